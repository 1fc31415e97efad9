"""`setup dovecot --per-user`, with two users in a real Dovecot of either version."""

import fcntl
import imaplib
import mailbox
import os
import stat
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import spamnb
from tests.delivery.dovecot import Dovecot
from tests.delivery.per_user import install
from tests.support import A_HAM, A_SPAM, HAM, SPAM, arrays_of, folder_of, mail, read_all

HAM_MAIL, SPAM_MAIL = A_HAM.read_bytes(), A_SPAM.read_bytes()
A_MAILDIR_EACH = {
    "2.3": "mail_location = maildir:{home}/the mail/%n\n",
    "2.4": "mail_path = {home}/the mail/%{{user}}\n",
}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as several users")


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


class User:
    def __init__(self, dovecot, name, imap):
        self.dovecot, self.name, self.imap = dovecot, name, imap
        self.model = dovecot.home / "the mail" / name / "spamnb.npz"

    def receive(self, *messages):
        as_user = self.dovecot.as_user | {"env": {"HOME": self.dovecot.home, "USER": self.name}}
        for raw in messages:
            subprocess.run(self.dovecot.command("dovecot-lda"), input=raw, check=True, **as_user)

    def count(self, folder):
        return int(self.imap.select(folder)[1][0])

    def read_inbox(self):
        self.imap.select("INBOX")
        self.imap.store("1:*", "+FLAGS", "\\Seen")

    def move(self, numbers, source, target):
        self.imap.select(source)
        assert self.imap.xatom("MOVE", numbers, target)[0] == "OK"


@contextmanager
def two_users(home, spamnb_program, *options):
    dovecot = Dovecot(home, spamnb_program)
    dovecot.configure(A_MAILDIR_EACH[dovecot.version])
    sort_all = install(home, "dovecot", spamnb_program, f"{home}/the mail/*", *options)
    dovecot.hand_over()

    def a_minute_passes():
        done = sort_all()
        assert done.returncode == 0, done.stderr
        return done.stderr

    address = "127.0.0.1", dovecot.port
    with dovecot.serving(), imaplib.IMAP4(*address) as first, imaplib.IMAP4(*address) as second:
        first.login("alice", "secret")
        second.login("bob", "secret")
        yield User(dovecot, "alice", first), User(dovecot, "bob", second), a_minute_passes


def test_with_no_model_each_user_teaches_one_by_reading_and_moving_mail(home, spamnb_program):
    """What is spam to Alice is ham to Bob, and the reverse."""
    with two_users(home, spamnb_program) as (alice, bob, a_minute_passes):
        assert alice.imap.lsub()[1] == [b'(\\Junk) "." Junk']
        for user in (alice, bob):
            assert user.count("INBOX") == 0
        a_minute_passes()
        for user, unwanted in ((alice, "31:60"), (bob, "1:30")):
            user.receive(*read_all(HAM), *read_all(SPAM))
            a_minute_passes()
            user.read_inbox()
            user.move(unwanted, "INBOX", "Junk")
        a_minute_passes()
        for user in (alice, bob):
            assert spamnb.load(user.model).messages == {"ham": 30, "spam": 30}

        for user in (alice, bob):
            user.receive(SPAM_MAIL)
        assert a_minute_passes() == ""
        assert (alice.count("INBOX"), alice.count("Junk")) == (30, 31)
        assert (bob.count("INBOX"), bob.count("Junk")) == (31, 30)


@pytest.mark.parametrize(
    ("options", "junk"), [([], "Junk"), (["--junk", "Müll's #1"], '"M&APw-ll\'s #1"')]
)
def test_with_a_model_to_start_from_the_first_spam_is_filed(
    options, junk, home, spamnb_program, trained
):
    shared = trained.read_bytes()
    with two_users(home, spamnb_program, "--model", trained, *options) as (
        alice,
        bob,
        a_minute_passes,
    ):
        for user in (alice, bob):
            user.receive(HAM_MAIL, SPAM_MAIL)
        a_minute_passes()
        assert [user.count(name) for user in (alice, bob) for name in ("INBOX", junk)] == [1] * 4
        alice.move("1", junk, "INBOX")
        a_minute_passes()
        verdicts = [spamnb.load(user.model).classify(SPAM_MAIL).verdict for user in (alice, bob)]
        assert verdicts == ["ham", "spam"]
        assert alice.count("INBOX") == 2
    assert trained.read_bytes() == shared


def maildir_with_spam(path, owner=None):
    mailbox.Maildir(path).add(SPAM_MAIL)
    for each in [path, *path.rglob("*")] if os.geteuid() == 0 else ():
        os.chown(each, *[60001 if owner is None else owner] * 2)
    return path


def is_sorted(maildir):
    return len(list(maildir.glob(".Junk/new/*"))) == 1


def test_a_new_user_gets_no_lessons_and_no_rare_words(home, spamnb_program, tmp_path):
    mails = [
        mail(f"Number {number}: {'fivefold' * (number < 5)} {'fourfold' * (number < 4)}")
        for number in range(8)
    ]
    site = tmp_path / "site.npz"
    spamnb.train([HAM, folder_of(tmp_path / "more", mails)], SPAM).save(site)
    for path in maildir_with_spam(home / "ann").glob("new/*"):
        path.unlink()
    assert install(home, "postfix", spamnb_program, f"{home}/*", "--model", site)().returncode == 0

    def knows(path, word):
        return any(word in clue.feature for clue in spamnb.load(path).explain(mail(word)).clues)

    own = home / "ann" / "spamnb.npz"
    assert [knows(path, "fourfold") for path in (site, own)] == [True, False]
    assert knows(own, "fivefold")
    assert all(array == [] for name, array in arrays_of(own).items() if name.startswith("lesson"))
    assert spamnb.forget(mails[0], own).was is None


def test_a_starter_replaces_no_file(cli, model):
    before = model.read_bytes()
    cli("setup", "starter", model).assert_refused("new file")
    cli("setup", "starter").assert_refused("new file")
    assert model.read_bytes() == before


def test_one_users_trouble_holds_nobody_else_up(home, spamnb_program, trained):
    busy, damaged, fine = (maildir_with_spam(home / f"user {name}") for name in "a$'")
    (damaged / "spamnb.npz").write_bytes(b"PK")
    sort_all = install(home, "postfix", spamnb_program, f"{home}/user */", "--model", trained)
    with open(busy / "spamnb.cron.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = sort_all()
    assert [is_sorted(each) for each in (busy, damaged, fine)] == [False, False, True]
    assert done.returncode == 3
    assert f"{damaged} was not sorted" in done.stderr
    assert str(busy) not in done.stderr
    assert (damaged / "spamnb.npz").read_bytes() == b"PK"


@needs_root
def test_each_maildir_is_sorted_as_its_owner_and_never_as_root(home, spamnb_program, trained):
    owners = {maildir_with_spam(home / f"user{uid}", uid): uid for uid in (0, 60001, 60002)}
    (link := home / "user-link").symlink_to(maildir_with_spam(home / "private", 60003))
    os.lchown(link, 60001, 60001)
    sort_all = install(home, "postfix", spamnb_program, f"{home}/user*", "--model", trained)
    assert "user0 belongs to root" in sort_all().stderr
    assert not is_sorted(link)
    for maildir, uid in owners.items():
        assert is_sorted(maildir) == (uid != 0)
        assert {path.stat().st_uid for path in maildir.rglob("*")} == {uid}
        assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in maildir.glob("*.npz*"))


@needs_root
def test_check_tries_each_owner(home, spamnb_program):
    def check():
        command = [*spamnb_program, "setup", "postfix", "--per-user", f"{home}/*", "--check"]
        return subprocess.run(command, capture_output=True, text=True, cwd="/")

    assert "no Maildir matches" in check().stderr
    maildir = maildir_with_spam(home / "ann")
    assert check().returncode == 0
    maildir.chmod(0o500)
    assert "cannot write" in check().stderr


def test_what_cannot_work_is_refused(cli, model, tmp_path):
    cli("setup", "procmail", "--per-user").assert_refused("dovecot")
    cli("setup", "dovecot", "--per-user", "/home/a", "/home/b").assert_refused("quotes")
    cli("setup", "dovecot", "--per-user", "/a/*\nb").assert_refused("control character")
    cli("setup", "dovecot", "--per-user", "-m", tmp_path / "none").assert_refused("no model")
    cli("setup", "postfix", "--per-user", "--junk", "~/Maildir/.Junk/").assert_refused("name")
    assert str(model) not in cli("setup", "dovecot", "--per-user").out
