"""The cron line that `setup procmail` and `setup maildrop` print, run beside their recipe."""

import mailbox
import re
import subprocess

import pytest

import spamnb
from tests.delivery.test_delivery import HAM_MAIL, SPAM_MAIL, deliver
from tests.support import HAM, SPAM, process, read_all


def fill(folder, messages):
    mailbox.Maildir(folder)
    for number, raw in enumerate(messages):
        (folder / "cur" / f"{number}.old:2,S").write_bytes(raw)


def shell(command, home):
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    subprocess.run(["/bin/sh", "-c", command], env=environment, cwd="/", check=True)


@pytest.mark.parametrize(("agent", "name"), [("procmail", ".Junk"), ("maildrop", ".It's 100% bad")])
def test_the_recipe_files_and_cron_learns_a_rescue_but_no_verdict(agent, name, tmp_path):
    inbox, junk = tmp_path / "Maildir", tmp_path / "Maildir" / name
    fill(inbox, read_all(HAM))
    fill(junk, read_all(SPAM))
    recipe = process("setup", agent, *["--junk", f"{junk}/"] * (name != ".Junk")).stdout
    cron = re.search(r"(?m)^# \*/5 \* \* \* \* (.*)", recipe.decode())[1]
    assert not re.search(r"(?<!\\)%", cron)
    cron = cron.replace("\\%", "%")
    shell(re.search(r"(?m)^#   (.*)", recipe.decode())[1], tmp_path)

    deliver(agent, recipe, tmp_path, HAM_MAIL, SPAM_MAIL)
    shell(cron, tmp_path)
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
    (filed,) = junk.glob("new/*")
    filed.rename(inbox / "cur" / f"{filed.name}:2,S")
    shell(cron, tmp_path)
    assert spamnb.load().messages == {"ham": 31, "spam": 30}


@pytest.mark.parametrize(
    ("junk", "account"),
    [
        (".Spam/", "Maildir"),
        ("Maildir/.INBOX.Spam/", "Maildir"),
        ("~/Mail/Spam/", "Mail"),
        ("~/Maildir/Junk", None),
        ("~/spam/", None),
    ],
)
def test_sort_is_given_the_account_that_junk_is_in(junk, account, cli, tmp_path):
    (tmp_path / "Mail").mkdir()
    for inbox in ("Maildir", "Mail/INBOX"):
        mailbox.Maildir(tmp_path / inbox)
    found = re.findall(r"\* \* .* sort (\S+) --model", cli("setup", "procmail", "--junk", junk).out)
    assert found == ([str(tmp_path / account)] if account else [])


def test_the_mbox_user_gets_no_cron_line_but_is_told_how_to_teach(cli):
    printed = cli("setup", "procmail").out
    assert "* * *" not in printed
    assert "spamnb setup sort imaps://" in printed
    assert "spamnb learn" in printed
