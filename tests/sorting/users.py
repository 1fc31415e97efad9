"""A person with a mail client, on either kind of store. None of this uses spamnb's own code."""

import itertools
import os
import shutil
import socket
import time
from datetime import UTC, datetime
from types import SimpleNamespace

from imapclient import IMAPClient

from tests.support import HAM, SPAM, read_all

SEEN, ANSWERED, FLAGGED, DELETED = r"\Seen", r"\Answered", r"\Flagged", r"\Deleted"
KEYWORDS = {
    "$Junk": "a",
    "$NotJunk": "b",
    "$Unsure": "c",
    "Junk": "d",
    "NonJunk": "e",
    "$SpamnbMoved": "f",
}
LETTERS = {SEEN: "S", ANSWERED: "R", FLAGGED: "F", DELETED: "T", **KEYWORDS}
HAMS, SPAMS = read_all(HAM), read_all(SPAM)
_numbers, _users = itertools.count(), itertools.count()
turns = SimpleNamespace()


def start_over():
    """So that a test's mail does not depend on the tests before it."""
    turns.ham, turns.spam, turns.variant = itertools.count(), itertools.count(), itertools.count()


def variant(raw, sender=None, headers=""):
    """Another message that reads much the same."""
    own = f"From: {sender}\n" if sender else ""
    return (
        (headers + own).encode()
        + (raw.replace(b"\nFrom:", b"\nX-Was:") if sender else raw)
        + b"\n%d\n" % next(turns.variant)
    )


def a_spam(**changes):
    return variant(SPAMS[next(turns.spam) % len(SPAMS)], **changes)


def a_ham(**changes):
    return variant(HAMS[next(turns.ham) % len(HAMS)], **changes)


def letter(to, message_id="<mine@example.org>"):
    head = f"From: Me <me@example.org>\nTo: {to}\nMessage-ID: {message_id}\nSubject: Hello\n"
    return variant(f"{head}\nHello.\n".encode())


class User:
    def furnish(self, junk="Junk"):
        for folder in ("Archive", junk, "Sent", "Trash"):
            self.create(folder)
        for folder, mails in (("Archive", HAMS), (junk, SPAMS)):
            for raw in mails:
                self.add(folder, raw, SEEN)
        return self

    def where(self, raw):
        return sorted(folder for folder, found, *_ in self.everything() if found == raw)

    def flags(self, raw):
        (flags,) = [flags for _, found, flags, _ in self.everything() if found == raw]
        return flags

    def deliver(self, raw, *flags, **options):
        self.add("INBOX", raw, *flags, **options)
        return raw


class MaildirUser(User):
    def __init__(self, root):
        self.root, self.arguments = root, [str(root)]
        self.create("INBOX")

    def path(self, folder):
        return self.root if folder == "INBOX" else self.root / f".{folder.replace('/', '.')}"

    def create(self, folder):
        for part in ("cur", "new", "tmp"):
            (self.path(folder) / part).mkdir(parents=True)
        lines = [f"{number} {keyword}\n" for number, keyword in enumerate(KEYWORDS)]
        (self.path(folder) / "dovecot-keywords").write_text("".join(lines))

    def add(self, folder, raw, *flags, days_old=0):
        name = f"{next(_numbers):08d}.test"
        info = "".join(sorted(LETTERS[flag] for flag in flags))
        draft = self.path(folder) / "tmp" / name
        draft.write_bytes(raw)
        os.utime(draft, (time.time() - days_old * 86_400,) * 2)
        draft.rename(self.path(folder) / (f"cur/{name}:2,{info}" if flags else f"new/{name}"))

    def files(self, folder):
        return [path for path in self.path(folder).glob("[cn][ue][rw]/*") if path.is_file()]

    def file(self, folder, raw):
        return next(path for path in self.files(folder) if path.read_bytes() == raw)

    def move(self, raw, source, target):
        path = self.file(source, raw)
        path.rename(self.path(target) / path.parent.name / path.name)

    def copy(self, raw, source, target):
        path = self.file(source, raw)
        shutil.copy2(path, self.path(target) / path.parent.name / path.name)

    def mark(self, folder, raw, *flags):
        path = self.file(folder, raw)
        name, _, info = path.name.partition(":2,")
        info = "".join(sorted({*info, *(LETTERS[flag] for flag in flags)}))
        path.rename(self.path(folder) / "cur" / f"{name}:2,{info}")

    def expunge(self, folder, raw):
        self.file(folder, raw).unlink()

    def rename(self, folder, name):
        self.path(folder).rename(self.path(name))

    def renumber(self, folder):
        """As when a syncer fetches the folder afresh."""
        old = self.path(folder)
        for path in self.files(folder):
            path.rename(path.with_name(f"again{path.name}"))
        if folder != "INBOX":
            shutil.copytree(old.rename(self.root / "old"), old)
            shutil.rmtree(self.root / "old")

    def everything(self):
        names = {letter: flag for flag, letter in LETTERS.items()}
        folders = ["INBOX", *(path.name[1:].replace(".", "/") for path in self.root.glob(".*"))]
        return sorted(
            (
                folder,
                path.read_bytes(),
                sorted(names[each] for each in path.name.partition(":2,")[2]),
                path.stat().st_mtime,
            )
            for folder in folders
            for path in self.files(folder)
        )


class ImapUser(User):
    def __init__(self, server):
        self.server, self.name = server, f"user{next(_users)}"
        self.root = server.home / self.name
        self.url = f"imap://{self.name}@127.0.0.1:{server.port}"
        self.arguments = [self.url, "--password-command", "echo secret"]
        self.connect()

    def connect(self):
        self.imap = IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=60)
        self.imap.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.imap.login(self.name, "secret")

    def create(self, folder):
        self.imap.create_folder(folder.replace("/", "."))

    def add(self, folder, raw, *flags, days_old=0):
        when = datetime.fromtimestamp(int(time.time()) - days_old * 86_400 - 100, UTC)
        self.imap.append(folder.replace("/", "."), raw, flags, when)

    def contents(self, folder):
        self.imap.select_folder(folder.replace("/", "."))
        found = self.imap.fetch(self.imap.search("ALL"), ["BODY.PEEK[]", "FLAGS", "INTERNALDATE"])
        return {
            uid: (
                items[b"BODY[]"].replace(b"\r\n", b"\n"),
                sorted(flag.decode() for flag in items[b"FLAGS"] if flag != rb"\Recent"),
                items[b"INTERNALDATE"],
            )
            for uid, items in found.items()
        }

    def uid(self, folder, raw):
        return [next(uid for uid, (found, *_) in self.contents(folder).items() if found == raw)]

    def copy(self, raw, source, target):
        self.imap.copy(self.uid(source, raw), target.replace("/", "."))

    def move(self, raw, source, target):
        self.copy(raw, source, target)
        self.expunge(source, raw)

    def mark(self, folder, raw, *flags):
        self.imap.add_flags(self.uid(folder, raw), flags)

    def expunge(self, folder, raw):
        self.imap.add_flags(uid := self.uid(folder, raw), [DELETED])
        self.imap.expunge(uid)

    def rename(self, folder, name):
        self.imap.select_folder("INBOX")
        self.imap.rename_folder(folder, name)

    def renumber(self, folder):
        """Without its list and its indexes, Dovecot starts a new UIDVALIDITY."""
        before = self.imap.select_folder(folder)[b"UIDVALIDITY"]
        self.imap.logout()
        path = self.root if folder == "INBOX" else self.root / f".{folder}"
        for index in [
            *path.glob("dovecot.index*"),
            path / "dovecot-uidlist",
            *self.root.glob("dovecot.list.index*"),
        ]:
            index.unlink(missing_ok=True)
        self.connect()
        assert self.imap.select_folder(folder)[b"UIDVALIDITY"] != before

    def everything(self):
        folders = [
            name for marks, _, name in self.imap.list_folders() if rb"\Noselect" not in marks
        ]
        return sorted(
            (name.replace(".", "/"), *mail)
            for name in folders
            for mail in self.contents(name).values()
        )


class CyrusUser(ImapUser):
    def renumber(self, folder):
        """Make the folder afresh. The inbox goes only with its account, so all else goes too."""
        before, mail = self.imap.select_folder(folder)[b"UIDVALIDITY"], {}
        names = [name for *_, name in self.imap.list_folders() if folder in ("INBOX", name)]
        for name in names:
            mail[name] = self.contents(name).values()
        self.imap.logout()
        with self.server.administrator() as admin:
            place = f"user.{self.name}" + f".{folder}" * (folder != "INBOX")
            admin.setacl(place, "admin", "lrswipkxtecdan")
            admin.delete_folder(place)
        self.connect()
        for name in names:
            if name != "INBOX":
                self.create(name)
            for raw, flags, when in mail[name]:
                self.imap.append(name, raw, flags, when)
        assert self.imap.select_folder(folder)[b"UIDVALIDITY"] != before
