"""Maildirs that other programs use too."""

import gzip
import subprocess

import pytest

import spamnb
from spamnb.sorting.accounts import maildir
from tests.sorting.conftest import kinds, label_of, lessons, only, roles
from tests.sorting.users import HAMS, SEEN, MaildirUser, a_ham, a_spam
from tests.support import program

MBSYNC = """
IMAPStore far
Host 127.0.0.1
Port {user.server.port}
User {user.name}
Pass secret
SSLType None
AuthMechs PLAIN

MaildirStore near
Path {near}/
Inbox {near}/INBOX
SubFolders Verbatim

Channel all
Far :far:
Near :near:
Patterns *
Create Both
Expunge Both
SyncState *
"""


@only("imap")
def test_mbsync_carries_our_moves_up_and_the_users_down(user, cli, tmp_path, an_unsure):
    (near := tmp_path / "Mail").mkdir()
    (tmp_path / "mbsyncrc").write_text(MBSYNC.format(user=user, near=near))

    def sync_and_sort():
        command = [program("mbsync"), "-c", tmp_path / "mbsyncrc", "all"]
        subprocess.run(command, check=True)
        events = cli("sort", near, "--json", "--unsure", "off").json_lines()
        subprocess.run(command, check=True)
        return events

    user.furnish()
    user.create("Archive/2024")
    assert roles(sync_and_sort())["Archive/2024"] == "ham"
    spam, unsure = user.deliver(a_spam()), user.deliver(an_unsure())
    assert kinds(sync_and_sort()) == ["unsure", "filed", "total"]
    ((folder, uploaded),) = [
        (folder, raw) for folder, raw, *_ in user.everything() if raw.endswith(spam[-300:])
    ]
    assert (folder, user.flags(uploaded), user.flags(unsure)) == ("Junk", [], [])
    assert sync_and_sort() == []
    user.move(uploaded, "Junk", "INBOX")
    assert lessons(sync_and_sort()) == [("ham", "moved out of Junk")]
    assert (label_of(spam), sync_and_sort()) == ("ham", [])
    cli("sort", near / "INBOX").assert_refused(f"give {near} instead")


@only("imap")
def test_dovecot_sees_the_same_keywords_after_a_move(user, cli, model, an_unsure):
    user.create("Junk")
    user.add("Junk", a_spam(), "$Junk")
    cli("sort", user.root, "--unsure", "off")
    spam, unsure = user.deliver(a_spam(), "Work"), user.deliver(an_unsure())
    cli("sort", user.root)
    assert (user.where(spam), user.flags(spam)) == (["Junk"], ["$SpamnbMoved", "Work"])
    assert user.flags(unsure) == ["$Unsure"]
    user.mark("INBOX", unsure, "$NotJunk", SEEN)
    events = cli("sort", user.root, "--json").json_lines()
    assert lessons(events) == [("ham", "marked as not junk")]
    assert "Error" not in user.server.log


@only("maildir")
def test_files_that_are_renamed_while_they_are_read_are_not_missed(user, sort, monkeypatch):
    user.furnish()
    read = maildir._download

    def meddled_with(copy, path):
        monkeypatch.setattr(maildir, "_download", read)
        for raw in HAMS:
            user.mark("Archive", raw, r"\Flagged")
        return read(copy, path)

    monkeypatch.setattr(maildir, "_download", meddled_with)
    sort()
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


@only("maildir")
def test_odd_files_are_borne(user, sort, settled_in):
    user.deliver(b"")
    user.deliver(damaged := gzip.compress(a_ham())[:99])
    (user.root / "cur" / "folder").mkdir()
    (user.root / "new" / "1.a,S=9,U=7,FMD5=ab\udcff").write_bytes(packed := gzip.compress(a_spam()))
    assert "cannot read INBOX:" in sort()[-1]["text"]
    assert (user.where(damaged), user.where(packed)) == (["INBOX"], ["Junk"])
    assert ".spamnb,S=9" in user.file("Junk", packed).name


@only("maildir")
def test_a_still_folder_is_not_listed_again_until_it_changes(user, sort, settled_in, monkeypatch):
    monkeypatch.setattr(maildir, "_COARSEST_CLOCK", 0)
    sort()
    with monkeypatch.context() as unlistable:
        unlistable.setattr(maildir.Maildirs, "_list", None)
        assert sort() == []
    user.deliver(a_spam())
    assert kinds(sort()) == ["filed"]


def test_what_is_no_account_is_refused_and_nothing_is_made(cli, tmp_path):
    user = MaildirUser(tmp_path / "Maildir")
    user.create("Junk")
    cli("sort", user.path("Junk")).assert_refused("one folder of an account")
    for wrong in (tmp_path, tmp_path / "missing"):
        cli("sort", wrong).assert_refused("no inbox")
    cli("sort", "").assert_refused("empty")
    for option in ("--settle=nan", "--settle=-1", "--role=Junk=good", "--role=INBOX=junk"):
        cli("sort", user.root, option).assert_refused()
    assert list(tmp_path.iterdir()) == [user.root]


def test_flattened_names_keep_their_roles(cli, tmp_path):
    names = "INBOX", "INBOX.Spam", "INBOX.Sent", "[Gmail].All Mail", "Trash", "Trash.Old", "a.trash"
    for name in names:
        (tmp_path / "Mail" / name / "cur").mkdir(parents=True)
    assert roles(cli("sort", tmp_path / "Mail", "--json").json_lines()) == {
        "INBOX": "inbox", "INBOX/Spam": "junk", "INBOX/Sent": "sent", "[Gmail]/All Mail": "all",
        "Trash": "trash", "Trash/Old": "trash", "a.trash": "ham", "Unsure": "unsure",
    }  # fmt: skip


def test_what_is_no_model_is_refused_and_nothing_is_made(cli, tmp_path):
    user = MaildirUser(tmp_path / "Maildir")
    (notes := tmp_path / "notes").write_text("no model")
    for wrong in (user.root, notes):
        cli("sort", user.root, "--model", wrong).assert_refused("model")
    assert set(tmp_path.iterdir()) == {user.root, notes}


@pytest.mark.parametrize("others", [[], ["Archive"]])
@only("imap")
def test_dovecot_sees_a_junk_that_we_make_as_subscribed(user, cli, model, others):
    for folder in others:
        user.create(folder)
        user.imap.subscribe_folder(folder)
    spam = user.deliver(a_spam())
    cli("sort", user.root)
    user.imap.logout()
    user.connect()  # a session that is open may not see a new folder at once
    assert sorted(name for *_, name in user.imap.list_sub_folders()) == [*others, "Junk", "Unsure"]
    assert user.where(spam) == ["Junk"]
    assert "Error" not in user.server.log


@pytest.mark.parametrize(
    ("marker", "maildir"),
    [(".notmuch/xapian", "."), (".notmuch/xapian", "all"), (".gmailieer.json", "mail")],
)
def test_a_store_with_tags_is_refused(cli, tmp_path, marker, maildir):
    store = tmp_path / "store"
    MaildirUser(store / maildir).deliver(a_spam(), SEEN)
    (store / marker).parent.mkdir(exist_ok=True)
    (store / marker).touch()
    for given in (store, store / maildir):
        cli("sort", given).assert_refused("tags", "notmuch", "docs/notmuch.md")
    assert list(tmp_path.iterdir()) == [store]


@only("maildir")
def test_folders_that_notmuch_indexes_are_sorted(user, sort, model):
    user.create("Junk")
    (user.root / ".notmuch" / "xapian").mkdir(parents=True)
    user.deliver(a_spam())
    assert "filed" in kinds(sort())
