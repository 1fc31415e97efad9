"""Kills, dropped connections, rivals, and folders or state that change under us."""

import imaplib
import itertools
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time

import pytest

import spamnb
from spamnb.cli.app import run
from spamnb.errors import SpamnbError
from spamnb.sorting.accounts.account import MOVED_KEYWORD
from spamnb.sorting.accounts.imap import Imap
from spamnb.sorting.accounts.maildir import Maildirs
from spamnb.sorting.state import file as state
from spamnb.sorting.steps import download
from tests.sorting.conftest import kinds, label_of, labels, lessons, only, roles
from tests.sorting.users import DELETED, HAMS, SEEN, SPAMS, MaildirUser, a_ham, a_spam
from tests.support import COMMAND, process

FILE_CHANGES = {"os.rename", "os.link", "os.remove"}
"""As audit events. The first is raised by `os.replace` too."""
IMAP_CHANGE = re.compile(rb"\w+ (UID (?!FETCH|SEARCH)|APPEND|CREATE|EXPUNGE)", re.IGNORECASE)


def killed_at(step, user):
    """Run in a child that dies just before its nth lasting act. False if none."""
    steps, connect = itertools.count(), sqlite3.connect

    def count(is_lasting):
        if is_lasting and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, arguments):
        count(IMAP_CHANGE.match(arguments[1]) if event == "imaplib.send" else event in FILE_CHANGES)

    def connect_and_trace(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(lambda statement: count(statement.startswith("COMMIT")))
        return database

    if not (child := os.fork()):
        sqlite3.connect = connect_and_trace
        sys.addaudithook(audit)
        os._exit(run(["sort", *user.arguments]))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


@pytest.mark.parametrize(
    ("user", "rescuing"),
    [("maildir", False), ("maildir", True), ("imap", True), ("plain", False)],
    indirect=["user"],
)
def test_after_a_kill_at_any_step_the_next_run_finishes(user, sort, model, rescuing):
    user.create("Junk")
    marked = user.deliver(a_ham(), DELETED)
    sort()
    for step in itertools.count():
        counts, spam, missed = spamnb.load().messages, user.deliver(a_spam()), a_ham()
        user.add("Junk", missed, SEEN)
        was_killed = killed_at(step, user)
        if rescued := rescuing and user.where(spam) == ["Junk"]:
            user.move(spam, "Junk", "INBOX")
        sort()
        assert (user.where(spam), user.flags(spam)) == (
            ["INBOX" if rescued else "Junk"],
            [MOVED_KEYWORD],
        )
        assert spamnb.load().messages == {
            "ham": counts["ham"] + rescued,
            "spam": counts["spam"] + 1,
        }
        assert (sort(), label_of(missed), user.where(marked)) == ([], "spam", ["INBOX"])
        if not was_killed:
            break
    assert step > 4


@only("maildir")
def test_a_first_run_survives_a_kill_at_any_step(user, sort, tmp_path):
    user.furnish()
    spam = user.deliver(a_spam())
    for step in itertools.count():
        for path in tmp_path.glob("model.npz*"):
            path.is_dir() or path.unlink()
        was_killed = killed_at(step, user)
        sort()
        assert (spamnb.load().messages, user.where(spam)) == ({"ham": 30, "spam": 30}, ["INBOX"])
        if not was_killed:
            break
    assert step > 4


def test_an_interrupted_first_run_goes_on_where_it_was(user, sort, cli, monkeypatch):
    user.furnish()
    read, identity = [], download.identities

    def interrupting(raw):
        read.append(raw)
        if len(read) == 25:
            signal.raise_signal(signal.SIGTERM)
        return identity(raw)

    monkeypatch.setattr(download, "identities", interrupting)
    with pytest.raises(KeyboardInterrupt):
        run(["sort", *user.arguments])
    assert len(labels()) == 25
    cli("info")
    sort()
    assert (spamnb.load().messages, len(read)) == ({"ham": 30, "spam": 30}, 60)


@only("maildir")
def test_a_killed_worker_ends_the_run_and_the_next_finishes(user, sort, cli, monkeypatch):
    user.furnish()
    monkeypatch.setattr("spamnb.cli.sort_jobs._WORKERS_GRACE_SECONDS", 1)
    with monkeypatch.context() as broken:
        broken.setattr("spamnb.corpus.parallel.MOST_MESSAGES", 30)
        broken.setattr("spamnb.corpus.parallel.extract", _die_or_linger)
        ran = cli("sort", user.root, "--jobs", 2)
    assert (ran.status, "a worker process was killed" in ran.err) == (3, True)
    sort()
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


def _die_or_linger(raws, needs):
    """One worker dies. The other would keep the run waiting for ever, if it were not ended."""
    if HAMS[0] not in raws:
        while True:
            signal.pause()
    time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


@only("plain")
def test_a_connection_may_drop_after_any_command(user, sort, cli, model, monkeypatch):
    user.create("Junk")
    sort()
    send, left = imaplib.IMAP4.send, [-1]

    def dropping(self, data):
        send(self, data)
        left[0] -= (ends := data.endswith(b"\r\n"))
        if ends and left[0] == 0:  # the server acts on it, and its answer is lost
            self.sock.recv(1, socket.MSG_PEEK)
            self.sock.shutdown(socket.SHUT_RDWR)
            raise ConnectionResetError

    monkeypatch.setattr(imaplib.IMAP4, "send", dropping)
    for commands in itertools.count(1):
        spam = user.deliver(a_spam())
        left[0] = commands
        ran = cli("sort", *user.arguments)
        was_dropped, left[0] = left[0] <= 0, -1
        if not was_dropped:
            break
        if ran.status:
            ran.assert_refused("no connection")
        sort()
        assert (user.where(spam), user.flags(spam)) == (["Junk"], [MOVED_KEYWORD])
    assert commands > 15
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


@pytest.mark.parametrize("deed", [DELETED, r"\Answered"])
def test_the_user_may_overrule_a_move_that_was_cut_short(user, sort, cli, model, monkeypatch, deed):
    user.create("Junk")
    sort()
    spam = user.deliver(a_spam())
    with monkeypatch.context() as broken:
        for store in (Maildirs, Imap):
            broken.setattr(store, "move", lambda *_: os.rmdir("/no/such/folder"))
        assert cli("sort", *user.arguments).status == 3
    user.mark("INBOX", spam, deed)
    assert "filed" not in kinds(sort())
    assert (sort(), user.where(spam)) == ([], ["INBOX"])


@only("maildir", "plain")
def test_runs_at_once_and_rival_learns_lose_nothing(user, settled_in):
    spams, taught = [user.deliver(a_spam()) for _ in range(5)], [a_ham() for _ in range(2)]
    user.move(HAMS[0], "Archive", "Junk")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    sorts = [subprocess.Popen([*COMMAND, "sort", *user.arguments], **pipes) for _ in range(2)]
    learns = [subprocess.Popen([*COMMAND, "learn", "--ham"], **pipes) for _ in taught]
    for learn, raw in zip(learns, taught, strict=True):
        learn.stdin.write(raw)
        learn.stdin.close()
        learn.stdin = None
    said = b"".join(each.communicate()[0] for each in sorts + learns)
    assert [each.returncode for each in sorts + learns] == [0] * 4
    assert said.count(b"filed in Junk") == 5
    assert [user.where(raw) for raw in spams] == [["Junk"]] * 5
    assert spamnb.load().messages == {"ham": 31, "spam": 31}


@only("maildir")
def test_a_run_that_waits_too_long_says_why(user, settled_in, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(state, "PATIENCE_SECONDS", 0)
    with state.sole_run(str(next(tmp_path.glob("*.sqlite")))):
        cli("sort", user.root).assert_refused("another")
        assert cli("sort", user.root, "--dry-run").status == 0
        assert cli("status", "--json").json()["accounts"][0]["state"] == "sorting"


@only("maildir")
def test_a_model_made_during_a_first_run_is_kept(user, sort, tmp_path, monkeypatch):
    user.furnish()
    other, identity = MaildirUser(tmp_path / "other"), download.identities
    other.deliver(a_ham(), SEEN)

    def overtaken(raw):
        monkeypatch.setattr(download, "identities", identity)
        assert process("sort", other.root).returncode == 0
        return identity(raw)

    monkeypatch.setattr(download, "identities", overtaken)
    sort()
    assert spamnb.load().messages == {"ham": 31, "spam": 30}


@pytest.fixture
def lived_in(user, sort):
    """With mail that a forgetful run would move, or learn wrongly."""
    user.furnish()
    for _ in range(12):
        user.deliver(a_spam())
    user.add("Trash", a_spam(), SEEN)
    sort()
    rescued, _, _ = user.deliver(a_spam()), user.deliver(a_spam()), user.deliver(a_ham(), SEEN)
    sort()
    user.move(rescued, "Junk", "INBOX")
    sort()
    return labels()


def test_new_uids_move_and_teach_nothing(user, sort, lived_in):
    for folder in ("INBOX", "Junk", "Archive"):
        user.renumber(folder)
    assert (sort(), labels()) == ([], lived_in)
    user.deliver(a_spam())
    assert kinds(sort()) == ["filed"]


def test_lost_state_moves_and_teaches_nothing(user, sort, lived_in, tmp_path):
    before = user.everything()
    next(tmp_path.glob("*.sqlite")).unlink()
    assert any("1 in Junk wait" in event.get("text", "") for event in sort())
    assert (sort(), labels(), user.everything()) == ([], lived_in, before)


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_renamed_folder_keeps_its_role(user, sort, lived_in, renumbered):
    user.rename("Junk", "Nonsense")
    user.rename("Trash", "Gone")
    user.rename("Archive", "Kept")
    if renumbered:
        user.add("Nonsense", a_spam())
        user.renumber("Nonsense")
    assert roles(sort()) == {"Nonsense": "junk", "Gone": "trash", "Kept": "ham"}
    assert (sort(), labels()) == ([], lived_in)
    spam = user.deliver(a_spam())
    sort()
    assert user.where(spam) == ["Nonsense"]


def test_a_renamed_junk_is_known_though_most_of_it_has_expired(user, sort, settled_in):
    before = labels()
    for raw in SPAMS[:20]:
        user.expunge("Junk", raw)
    user.rename("Junk", "Nonsense")
    assert (roles(sort()), labels()) == ({"Nonsense": "junk"}, before)


def test_a_role_from_a_former_name_outlasts_mishaps(user, sort, cli, lived_in, monkeypatch):
    user.rename("Junk", "Nonsense")
    user.rename("Trash", "Gone")
    sort()
    store = Maildirs if isinstance(user, MaildirUser) else Imap
    listing = store.listing

    def failing(self, folder, version):
        if folder.name in failures:
            raise SpamnbError("it is locked")
        return listing(self, folder, version)

    monkeypatch.setattr(store, "listing", failing)
    for name, status in (("Nonsense", 3), ("Gone", 0)):
        failures = [name]
        assert cli("sort", *user.arguments).status == status
    failures = []
    user.renumber("Gone")
    assert (sort(), labels()) == ([], lived_in)


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_rescue_into_a_new_folder_is_no_rename(user, sort, settled_in, renumbered):
    user.create("Offers")
    user.move(SPAMS[0], "Junk", "Offers")
    if renumbered:
        user.renumber("Junk")
    assert lessons(sort()) == [("ham", "moved out of Junk")]


@only("maildir")
def test_lost_state_does_not_turn_a_renamed_junk_into_ham(user, sort, lived_in, tmp_path):
    user.rename("Junk", "Nonsense")
    next(tmp_path.glob("*.sqlite")).unlink()
    assert any("Nonsense holds spam" in event.get("text", "") for event in sort())
    user.add("Nonsense", a_spam())
    assert (sort(), labels()) == ([], lived_in)
