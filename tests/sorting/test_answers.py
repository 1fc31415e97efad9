"""`status`, `log` and `undo`."""

import json
import random
import signal
import subprocess

import pytest

import spamnb
from tests.sorting.conftest import kinds, label_of, labels, lessons, only, without_our_keyword
from tests.sorting.users import HAMS, SEEN, SPAMS, a_ham, a_spam
from tests.support import COMMAND, process


def status(cli):
    ran = cli("status", "--json")
    (account,) = json.loads(ran.out)["accounts"]
    assert ran.status == (3 if account["state"] == "failing" else 0)
    return account


def logged(cli, kind):
    return [event for event in cli("log", "--json").json_lines() if event["event"] == kind]


@pytest.fixture
def undo(cli, user):
    return lambda *arguments: cli("undo", *arguments, *user.arguments[1:])


def test_status_counts_what_really_happened(user, sort, cli, settled_in, days_pass, monkeypatch):
    spam = [user.deliver(a_spam()) for _ in range(4)]
    ham = [user.deliver(a_ham()) for _ in range(5)]
    user.deliver(a_ham(), SEEN, days_old=900)
    sort()
    user.move(spam[0], "Junk", "INBOX")
    for raw in ham[:2]:
        user.move(raw, "INBOX", "Junk")
    sort()
    figures = [status(cli)[key] for key in ("state", "arrived", "filed", "rescued", "missed")]
    assert figures == ["sorting", 9, 4, 1, 2]
    assert "9 arrived, 4 filed, 1 of those rescued by you, 2 spam missed" in cli("status").out
    assert cli("status").out.endswith("Nothing needs attention.\n")
    days_pass(31)
    for module in ("cli.show_status", "history.reading"):
        monkeypatch.setattr(f"spamnb.{module}.time", spamnb.sorting.steps.context.time)
    assert (status(cli)["arrived"], cli("log").out) == (0, "")
    assert "not run for 31 days" in status(cli)["attention"][0]


def test_status_without_accounts(cli):
    assert cli("status", "--json").json()["accounts"] == []
    assert "No account yet" in cli("status").out
    assert cli("log") == (0, "", "")


def test_the_first_week_is_explained(user, sort, cli):
    for folder, mails in (("Archive", HAMS), ("Junk", SPAMS[:3]), ("Trash", SPAMS[3:])):
        user.create(folder)
        for raw in mails:
            user.add(folder, raw)
    sort()
    assert sort() == []
    (advice,) = status(cli)["attention"]
    assert status(cli)["state"] == "learning"
    assert all(words in advice for words in ("7 more spam", "to Junk", "Trash holds 27 unread"))
    for raw in SPAMS[3:10]:
        user.move(raw, "Trash", "Junk")
    sort()
    assert (status(cli)["state"], status(cli)["attention"]) == ("sorting", [])


@only("maildir")
def test_each_run_on_a_terminal_says_what_is_lacking(user, cli, monkeypatch):
    cli("sort", user.root)
    assert cli("sort", user.root) == (0, "", "")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert "10 more ham and 10 more spam" in cli("sort", user.root).err


def test_spam_that_a_first_run_lists_can_be_filed(user, sort, cli):
    user.furnish()
    spam, read = user.deliver(a_spam(), days_old=90), user.deliver(a_ham(), SEEN)
    assert "--file-misplaced" in " ".join(event.get("text", "") for event in sort())
    assert kinds(sort("--file-misplaced")) == ["filed"]
    assert (user.where(spam), user.where(read)) == (["Junk"], ["INBOX"])


@only("imap")
def test_a_failing_run_shows_until_one_works(user, sort, cli, settled_in):
    assert cli("sort", user.url, "--password-command", "echo wrong").status == 3
    assert status(cli)["state"] == "failing"
    assert "refused the login" in status(cli)["attention"][0]
    sort()
    assert status(cli)["state"] == "sorting"


def test_log_shows_why_as_explain_did_at_that_moment(user, sort, cli, settled_in):
    spam = user.deliver(a_spam(sender="Eve <eve@example.com>", headers="Subject: Win \x1b[2J\n"))
    then, table = cli("explain", "--json", stdin=spam).json(), cli("explain", stdin=spam).out
    sort()
    cli("learn", "--ham", stdin=spam)
    (filed,) = logged(cli, "filed")
    shown = cli("log", filed["id"], "--json").json()
    assert (shown["parts"], shown["clues"]) == (then["parts"], then["clues"])
    assert (shown["sender"], shown["reason"]) == ("Eve <eve@example.com>", "it looks like spam")
    assert cli("log", filed["id"]).out.endswith(table.partition("\n")[2])
    assert "filed in Junk: Eve <eve@example.com>: Win \\x1b[2J" in cli("log").out


@only("maildir")
@pytest.mark.parametrize("wrong", ["7", "abcd-1", "-", "x-²", "0000-" + "9" * 30])
def test_a_wrong_id_is_refused(user, cli, settled_in, wrong):
    for command in ("log", "undo"):
        cli(command, "--", wrong).assert_refused("no event", "spamnb log")


@only("maildir")
def test_undo_refuses_what_makes_no_sense(user, cli, settled_in):
    (trained,) = logged(cli, "trained")
    cli("undo", trained["id"]).assert_refused("cannot be undone")
    cli("undo").assert_refused("--since")
    cli("undo", "--since", "lately").assert_refused("3h")
    assert "nothing to undo" in cli("undo", "--since", "1h").err


@only("maildir")
def test_mail_text_can_be_kept_out_of_the_file(user, sort, cli, undo, settled_in, tmp_path):
    def holds_text():
        files = [
            *tmp_path.glob("*.sqlite"),
            *tmp_path.glob("*.history/*"),
            *tmp_path.glob("*.ledger*"),
        ]
        return any(b"zanzibar" in file.read_bytes().lower() for file in files)

    user.deliver(a_spam(headers="Subject: Zanzibar\n"))
    sort()
    assert holds_text()
    cli("learn", "--ham", stdin=a_ham())
    cli("log", "--no-text")
    spam = user.deliver(a_spam(headers="Subject: Zanzibar again\n"))
    assert [event["subject"] for event in sort()] == ["Zanzibar again"]
    assert undo(logged(cli, "filed")[-1]["id"]).status == 0
    assert (holds_text(), user.where(spam)) == (False, ["INBOX"])


@only("maildir", "imap", "plain")
def test_undone_mail_is_back_whole_and_left_alone(user, sort, cli, undo, settled_in):
    spam, before = user.deliver(a_spam()), (user.everything(), labels())
    sort()
    new = user.deliver(a_spam())
    assert "put back from Junk" in undo(logged(cli, "filed")[0]["id"]).out
    user.expunge("INBOX", new)  # `undo` has not filed it
    assert (without_our_keyword(user.everything()), labels()) == before
    user.mark("INBOX", spam, SEEN)
    assert (sort(), sort("--settle", 0), user.where(spam)) == ([], [], ["INBOX"])
    assert (logged(cli, "filed")[0]["undone"], status(cli)["rescued"]) == (True, 1)


def test_undoing_a_filing_forgets_it_if_it_has_settled(user, sort, cli, undo, settled_in):
    spam = user.deliver(a_spam())
    sort()
    assert lessons(sort("--settle", 0)) == [("spam", "settled")]
    undo(logged(cli, "filed")[0]["id"])
    assert (user.where(spam), label_of(spam), sort("--settle", 0)) == (["INBOX"], None, [])


def test_undo_since_a_time_restores_the_model(user, sort, cli, undo, settled_in):
    before, filed = labels(), user.deliver(a_spam())
    shop = {"sender": "offers@shop.example", "headers": "Authentication-Results: mx; dmarc=pass\n"}
    rescued = user.deliver(a_spam(**shop))
    user.move(HAMS[0], "Archive", "Junk")
    sort()
    user.move(HAMS[0], "Junk", "Archive")
    user.move(HAMS[1], "Archive", "Junk")
    user.move(rescued, "Junk", "INBOX")
    sort("--settle", 0)
    assert undo("--since", "1h").status == 0
    assert (labels(), user.where(filed), user.where(HAMS[1])) == (before, ["INBOX"], ["Junk"])
    assert (sort("--settle", 0), labels()) == ([], before)
    again = user.deliver(a_spam(**shop))
    sort()
    assert user.where(again) == ["Junk"]


@only("maildir")
def test_what_the_user_has_since_changed_is_not_undone(user, sort, cli, undo, settled_in):
    spam = user.deliver(a_spam())
    sort()
    user.move(spam, "Junk", "Trash")
    undo(logged(cli, "filed")[0]["id"]).assert_refused("was not undone")
    assert user.where(spam) == ["Trash"]


@only("maildir")
def test_undo_teaches_no_new_move(user, sort, cli, undo, settled_in):
    user.deliver(a_spam())
    sort()
    user.move(HAMS[0], "Archive", "Junk")
    assert (undo("--since", "1h").status, label_of(HAMS[0])) == (0, "ham")
    assert lessons(sort()) == [("spam", "moved to Junk")]


@only("maildir")
def test_the_log_expires_but_not_by_one_jump_of_the_clock(user, sort, cli, settled_in, days_pass):
    user.deliver(a_spam())
    for days in (0, 365, 0, 0, -365):
        days_pass(days)
        sort()
    assert len(logged(cli, "filed")) == 1
    for days in (31, 1.1, 1.1):
        days_pass(days)
        sort()
    assert logged(cli, "filed") == []


@pytest.fixture
def misdated(user, sort, settled_in, days_pass):
    """A spam that was filed while the clock was a year ahead."""
    days_pass(365)
    spam = user.deliver(a_spam())
    sort()
    days_pass(-365)
    return spam


@only("maildir")
def test_an_event_dated_in_the_future_is_not_recent(user, sort, cli, undo, misdated):
    recent = user.deliver(a_spam())
    sort()
    assert len(logged(cli, "filed")) == 2
    assert kinds(cli("log", "--since", "1h", "--json").json_lines()).count("filed") == 1
    undo("--since", "1h")
    assert (user.where(misdated), user.where(recent)) == (["Junk"], ["INBOX"])


@only("maildir")
def test_an_event_dated_in_the_future_expires_with_the_next(user, sort, cli, misdated, days_pass):
    user.deliver(a_spam())
    for days in (0, 31, 1.1, 1.1):
        days_pass(days)
        sort()
    assert logged(cli, "filed") == []


@only("maildir")
def test_a_clock_that_was_behind_expires_no_earlier_event(user, sort, cli, settled_in, days_pass):
    for days in (0, -365, 365, 0):
        days_pass(days)
        user.deliver(a_spam())
        sort()
    assert len(logged(cli, "filed")) == 3


@only("imap")
def test_without_a_login_the_next_run_undoes(user, sort, cli, settled_in):
    spam = user.deliver(a_spam())
    sort()
    cli("undo", logged(cli, "filed")[0]["id"]).assert_refused("--password-command", "next")
    assert (kinds(sort()), user.where(spam)) == (["returned"], ["INBOX"])


@only("maildir")
def test_they_work_while_watch_runs(user, model):
    user.create("Junk")
    command = [*COMMAND, "sort", user.root, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        try:
            events = (json.loads(line)["event"] for line in watcher.stdout)
            assert "total" in events
            spam = user.deliver(a_spam())
            assert "total" in events
            assert b"1 filed" in process("status").stdout
            filed = json.loads(process("log", "--json").stdout.splitlines()[-1])
            assert process("undo", filed["id"]).returncode == 0
        finally:
            watcher.send_signal(signal.SIGTERM)
    assert (watcher.returncode, user.where(spam)) == (0, ["INBOX"])


@only("maildir")
def test_a_damaged_file_is_named_with_the_cure(user, sort, cli, settled_in, tmp_path):
    user.deliver(a_spam())
    sort()
    (path,) = tmp_path.glob("*.sqlite")
    sound, dice, refused = path.read_bytes(), random.Random(1), 0
    for _ in range(60):
        at = dice.choice([dice.randrange(100, 4096), dice.randrange(len(sound))])
        path.write_bytes((sound[:at] + dice.randbytes(300) + sound[at + 300 :])[: len(sound)])
        for ran in (cli("status"), cli("log"), cli("sort", user.root, "--dry-run")):
            if ran.status:
                assert f"{path.name} is damaged; delete" in ran.out + ran.err
                refused += 1
    assert refused > 30
