"""Accounts that are saved under a name."""

import json
import signal
import stat
import subprocess
import tomllib

import pytest

from tests.sorting.conftest import only, roles
from tests.sorting.users import MaildirUser, a_spam
from tests.support import COMMAND

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def accounts_file(tmp_path):
    (tmp_path / ".config/spamnb").mkdir(parents=True, mode=0o700)
    return tmp_path / ".config/spamnb/accounts.toml"


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(0o600)


def test_a_name_stands_for_the_account_and_its_options(user, cli, accounts_file):
    user.create("Nonsense")
    ran = cli("sort", *user.arguments, "--junk", "Nonsense", "--settle", 3, "--save", "home")
    saved = tomllib.loads(accounts_file.read_text())["home"]
    assert (ran.status, saved["junk"], saved["settle"]) == (0, "Nonsense", 3)
    assert stat.S_IMODE(accounts_file.stat().st_mode) == 0o600
    for arguments in (["home"], []):
        spam = user.deliver(a_spam())
        assert cli("sort", *arguments, "--json").json_lines()[0]["account"] == "home"
        assert user.where(spam) == ["Nonsense"]
    assert cli("undo", "--since", "1h", "--account", "home").status == 0
    assert user.where(spam) == ["INBOX"]
    assert [each["account"] for each in cli("status", "--json").json()["accounts"]] == ["home"]


@only("maildir")
def test_saving_keeps_comments_and_other_accounts(user, cli, accounts_file, tmp_path, monkeypatch):
    write(accounts_file, "# Mine.\n[other]\naccount = '~/Other'  # at work\n")
    monkeypatch.chdir(tmp_path)
    cli("sort", "Maildir", "--save", "home")
    assert accounts_file.read_text().startswith(
        "# Mine.\n[other]\naccount = '~/Other'  # at work\n"
    )
    assert tomllib.loads(accounts_file.read_text())["home"]["account"] == str(user.root)


@only("maildir")
def test_a_mistyped_account_is_not_saved(user, cli, accounts_file):
    cli("sort", user.root, "--junk", "Nowhere", "--save", "home").assert_refused("Nowhere")
    cli("sort", user.root, "--save", "a/b").assert_refused("letters")
    cli("sort").assert_refused("No account is saved")
    assert not accounts_file.exists()


@only("maildir")
@pytest.mark.parametrize("by_path", [False, True])
def test_what_was_said_of_the_folders_holds_for_any_model(user, cli, tmp_path, by_path):
    user.create("Nonsense")
    cli("sort", user.root, "--junk", "Nonsense", "--unsure", "off", "--save", "home")
    ran = cli("sort", user.root if by_path else "home", "-m", tmp_path / "other.npz", "--json")
    assert (roles(ran.json_lines())["Nonsense"], "Unsure" in ran.out) == ("junk", False)


@only("maildir")
def test_only_save_changes_how_an_account_is_run(user, cli, accounts_file):
    for folder in ("Junk", "News"):
        user.create(folder)
    cli("sort", user.root, "--save", "home")
    before = tomllib.loads(accounts_file.read_text())["home"]
    cli("sort", "home", "--file", "Junk").assert_refused("role junk")
    cli("sort", "home", "--file", "News", "--settle", 0)
    assert tomllib.loads(accounts_file.read_text())["home"] == before | {"file": ["News"]}
    cli("sort", "home", "--junk", "Jnuk").assert_refused("Jnuk")
    assert (cli("sort", "home", "--role", "News=junk").status, cli("sort").status) == (0, 0)
    cli("sort", "hom").assert_refused("saved accounts are home")


@only("maildir")
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_the_file_may_be_written_by_hand(user, cli, accounts_file, mark):
    user.create("Old spam")
    text = '[home]\r\naccount = "~/Maildir"\r\nlog-text = false\r\nroles."Old spam" = "junk"\r\n'
    write(accounts_file, mark + text.encode())
    spam = user.deliver(a_spam())
    assert (cli("sort").status, user.where(spam)) == (0, ["Old spam"])
    assert tomllib.loads(accounts_file.read_text())["home"].keys() == {"account", "roles", "unsure"}
    spam = user.deliver(a_spam())
    assert (cli("sort").status, user.where(spam)) == (0, ["Old spam"])


@only("maildir")
def test_a_name_has_one_account_and_an_account_one_name(user, cli, accounts_file, tmp_path):
    cli("sort", user.root, "--save", "home", "--settle", 3)
    before, other = accounts_file.read_text(), MaildirUser(tmp_path / "Other")
    cli("sort", other.root, "--save", "home").assert_refused("already saved as home")
    cli("sort", user.root, "--save", "work").assert_refused("already saved as home")
    assert accounts_file.read_text() == before
    assert cli("sort", user.root, "--save", "home", "--on-login-failure", "true").status == 0
    saved = tomllib.loads(accounts_file.read_text())["home"]
    assert (saved["settle"], saved["on_login_failure"]) == (3, "true")


@only("maildir")
@pytest.mark.parametrize(
    "options",
    [
        "--file News --unfile News",
        "--file News --unsure News",
        "--junk News --role News=ham",
        "--role News=junk --role News=ham",
        "--unsure Maybe --file Nwes",
        "--unsure Junk",
        "--unsure Trash",
        "--unsure INBOX",
    ],
)
def test_a_slip_is_refused_before_anything_changes(user, cli, accounts_file, options):
    for folder in ("News", "Junk"):
        user.create(folder)
    spam, before = user.deliver(a_spam()), sorted(user.root.iterdir())
    cli("sort", user.root, "--save", "home", *options.split()).assert_refused()
    assert (user.where(spam), sorted(user.root.iterdir())) == (["INBOX"], before)
    assert not accounts_file.exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[home\n", "not valid TOML"),
        ("account = 'x'\n", "Expected `object`"),
        ("[home]\naccount = 'x'\npassword = 'hunter2'\n", "unknown field `password`"),
        ("[home]\naccount = 'x'\nsettle = -1\n", "settle"),
        ("[home]\naccount = 'x'\nfile = 'News'\n", "array"),
        ("[home]\naccount = 'x'\nroles = {A = 'good'}\n", "roles"),
        ("[home]\naccount = 'x'\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_explained(cli, accounts_file, text, words):
    write(accounts_file, text)
    cli("sort").assert_refused("accounts.toml", words)


@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_a_file_that_others_may_write_is_refused(cli, accounts_file, tmp_path, mode):
    command = f"touch {tmp_path}/ran"
    write(
        accounts_file, f"[home]\naccount = 'imap://me@127.0.0.1:1'\npassword_command = '{command}'"
    )
    accounts_file.chmod(mode)
    cli("sort").assert_refused("chmod go-w")
    assert not (tmp_path / "ran").exists()


@only("maildir")
def test_one_failing_account_stops_no_other(user, cli, accounts_file):
    write(
        accounts_file, "[gone]\naccount = '~/Gone'\n[home]\naccount = '~/Maildir'\nfile = ['X']\n"
    )
    spam, ran = user.deliver(a_spam()), cli("sort")
    assert (ran.status, user.where(spam)) == (3, ["Junk"])
    assert "gone: there is no inbox" in ran.err
    accounts = json.loads(cli("status", "--json").out)["accounts"]
    states = {each["account"]: each["state"] for each in accounts}
    assert states == {"gone": "failing", "home": "sorting"}


@only("imap")
def test_watch_serves_every_account(user, cli, accounts_file, tmp_path):
    other = MaildirUser(tmp_path / "Other")
    cli("sort", *user.arguments, "--save", "work")
    cli("sort", other.root, "--save", "home")
    write(accounts_file, accounts_file.read_text() + "\n[gone]\naccount = '~/Gone'\n")
    with subprocess.Popen(
        [*COMMAND, "sort", "--watch", "--json"], stdout=subprocess.PIPE
    ) as watcher:
        try:
            events = map(json.loads, watcher.stdout)
            filed = (event["account"] for event in events if event["event"] == "filed")
            for name, owner in (("work", user), ("home", other)):
                owner.deliver(a_spam())
                assert next(filed) == name
        finally:
            watcher.send_signal(signal.SIGTERM)
        watcher.stdout.read()
    assert watcher.returncode == 3
