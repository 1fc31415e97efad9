"""An account that a release has sorted goes on, with no false or repeated lesson."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

import spamnb
from spamnb.ledger.senders import key_of
from spamnb.model.lessons import NO_LABEL, Lessons
from spamnb.model.model import Model
from tests.sorting.conftest import kinds, label_of, labels, lessons, roles
from tests.sorting.saved_accounts import CHECKED, MAIL, unpack
from tests.sorting.users import HAMS, SPAMS, variant
from tests.support import DATA


@pytest.fixture(params=sorted(path.name for path in DATA.glob("account-*")))
def user(request, tmp_path, days_pass, enough_ham):
    user, saved_at = unpack(DATA / request.param, tmp_path / "Maildir", os.environ["SPAMNB_MODEL"])
    days_pass((saved_at - time.time()) / 86_400 + 1)
    return user


def test_nothing_is_moved_or_taught_again(user, sort, cli):
    before = user.everything(), labels()
    assert len(cli("status", "--json").json()["accounts"]) == 1
    assert (sort(), sort(), user.everything(), labels()) == ([], [], *before)
    assert cli("status", "--json").json()["accounts"][0]["state"] == "sorting"


def test_what_was_waiting_settles_in_its_time(user, sort, days_pass, enough_ham):
    assert sort() == []
    days_pass(6.5)
    assert sorted(lessons(sort())) == [("ham", "settled")] + [("spam", "settled")] * 2
    assert [label_of(MAIL[name]) for name in ("read", "unread", "trashed")] == ["ham", None, None]


@pytest.mark.parametrize("has_run", [False, True])
def test_moves_of_known_mail_teach_once(user, sort, has_run):
    if has_run:
        sort()
    user.move(MAIL["just filed"], "Nonsense", "INBOX")
    user.move(MAIL["no blank line"], "Archive", "Nonsense")
    user.move(MAIL["rescued"], "INBOX", "Archive")
    user.move(HAMS[0], "Archive", "INBOX")
    assert sorted(lessons(sort())) == [("ham", "moved out of Junk"), ("spam", "moved to Junk")]
    assert (spamnb.load().messages, sort()) == ({"ham": 14, "spam": 14}, [])


def test_junk_and_correspondents_are_remembered(user, sort):
    from_ann = user.deliver(variant(SPAMS[4], sender="ann@example.net", headers=CHECKED))
    spam = user.deliver(variant(SPAMS[5]))
    assert kinds(sort()) == ["kept", "filed"]
    assert (user.where(from_ann), user.where(spam)) == (["INBOX"], ["Nonsense"])


@pytest.mark.parametrize("user", ["account-2", "account-3", "account-4"], indirect=True)
@pytest.mark.parametrize("has_run", [False, True])
def test_the_log_goes_on_and_its_ids_can_be_undone(user, sort, cli, monkeypatch, has_run):
    for module in ("history.reading", "history.record", "teaching.undoing"):
        monkeypatch.setattr(f"spamnb.{module}.time", spamnb.sorting.steps.context.time)
    before = cli("log", "--json").json_lines()
    assert kinds(before).count("filed") == 3
    if has_run:
        assert (sort(), cli("log", "--json").json_lines()) == ([], before)
    last_filed = [event for event in before if event["event"] == "filed"][-1]
    assert cli("undo", last_filed["id"], before[kinds(before).index("learned")]["id"]).status == 0
    assert (user.where(MAIL["just filed"]), len(labels())) == (["INBOX"], 26)


@pytest.mark.parametrize("user", ["account-1", "account-2"], indirect=True)
def test_mail_that_was_forgotten_before_the_upgrade_stays_so(user, sort, cli):
    cli("forget", stdin=HAMS[0])
    model = Model.load(os.environ["SPAMNB_MODEL"])  # earlier formats keep no record of that
    model.lessons = Lessons(model.lessons.records[model.lessons.labels != NO_LABEL])
    model.write(os.environ["SPAMNB_MODEL"])
    os.unlink(os.environ["SPAMNB_MODEL"] + ".ledger")
    assert (sort(), label_of(HAMS[0])) == ([], None)


@pytest.mark.parametrize("user", ["account-3"], indirect=True)
def test_its_choices_go_to_accounts_toml_and_it_gets_no_unsure_folder(user, cli, tmp_path):
    (path := tmp_path / ".config/spamnb/accounts.toml").parent.mkdir(0o700, parents=True)
    path.write_text(f'[home]\naccount = "{user.root}"\nmodel = "{tmp_path}/model.npz"\n')
    path.chmod(0o600)
    found = roles(cli("sort", "home", "-m", tmp_path / "other.npz", "--json").json_lines())
    assert (found["Nonsense"], "Unsure" in found) == ("junk", False)
    assert "Nonsense" in path.read_text() and 'unsure = "off"' in path.read_text()


@pytest.mark.parametrize("user", ["account-1"], indirect=True)
def test_a_run_that_release_1_1_left_unfinished_is_finished(user, sort, tmp_path):
    unread, read = (spamnb.frozen.identity.identity(MAIL[name]) for name in ("unread", "read"))
    with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite")))) as database, database:
        database.execute("UPDATE copies SET filing = 1 WHERE message = ?", (unread,))
        database.execute("UPDATE messages SET places = 'junk' WHERE id = ?", (unread,))
        database.execute(
            "UPDATE messages SET label = 'ham', owed = 'answered' WHERE id = ?", (read,)
        )
        junk = key_of(str(user.path("Nonsense")))
        database.execute("UPDATE facts SET value = ? WHERE name = 'junk'", (junk,))
    assert lessons(sort()) == [("ham", "answered")]
    assert (user.where(MAIL["unread"]), sort()) == (["Nonsense"], [])
