"""A folder of Maildirs, as Dovecot, mbsync and offlineimap lay them out."""

import math
import os
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

from spamnb.errors import SpamnbError, reason
from spamnb.sorting.accounts import account, dovecot
from spamnb.sorting.accounts.account import Copy, Download, Failure, Folder, Listing, Summary
from spamnb.stores import files, streams
from spamnb.stores.folders import INBOX, readable_name
from spamnb.stores.maildir import FLAGS, is_maildir, list_files, unique_part

_LETTERS = {"S": account.SEEN, "R": account.ANSWERED, "F": account.FLAGGED, "T": account.DELETED}
_PARTS = ("new", "cur", "tmp")
_COARSEST_CLOCK = 2
_TRIES = 5
_MOVED = ".spamnb"
"""In the name of each file that we have moved."""
_SUMMARY_BYTES = 64_000

Done = TypeVar("Done")


class Maildirs:
    """An `Account` on disk."""

    daily_bytes = math.inf

    def __init__(self, path: str) -> None:
        self.name = os.path.realpath(os.path.expanduser(path))
        self._paths: dict[Folder, dict[str, str]] = {}
        self._inbox_times: dict[Folder, list[int]] = {}

    def connect(self, refused: str = "") -> None:
        parent, own = os.path.split(self.name)
        # A Junk made inside one folder of an account would be seen by no client or syncer.
        if (own.startswith(".") and is_maildir(parent)) or (
            own.upper() == "INBOX" and len(list(_maildirs_in(parent, deep=False))) > 1
        ):
            raise SpamnbError(f"{self.name} is one folder of an account; give {parent} instead")
        self._refuse_tags()

    def _refuse_tags(self) -> None:
        """Refuse a store that keeps all mail in one folder, where its spam would pass for ham."""
        for top in (self.name, os.path.dirname(self.name)):
            lieer = os.path.exists(os.path.join(top, ".gmailieer.json"))
            if lieer or os.path.isdir(os.path.join(top, ".notmuch")):
                folders = is_maildir(top) + len(list(_maildirs_in(top, deep=True)))
                if lieer or folders == 1:
                    raise SpamnbError(
                        f"{self.name} sorts its mail by tags, and `sort` needs folders; "
                        "use the recipe for notmuch in docs/notmuch.md"
                    )

    def disconnect(self) -> None:
        self._paths.clear()

    def folders(self) -> list[Folder]:
        found = [Folder("INBOX", self.name, INBOX)] if is_maildir(self.name) else []
        top = _maildirs_in(self.name, deep=False) if os.path.isdir(self.name) else ()
        if not (found or any(os.path.basename(path).upper() == "INBOX" for path in top)):
            cure = "give a Maildir, a folder with one called INBOX, or imaps://user@host"
            raise SpamnbError(f"there is no inbox in {self.name}; {cure}")
        for path in _maildirs_in(self.name, deep=True):
            name = self._name_of(os.path.relpath(path, self.name))
            found.append(Folder(name, path, INBOX if name.upper() == "INBOX" else ""))
        return found

    def _name_of(self, inner: str) -> str:
        """Turn a path into a folder's name.

        A dot separates levels in .Junk, INBOX.Junk and [Gmail].Spam, but not in example.org.
        """
        top = inner.partition(".")[0]
        dotted = re.fullmatch(r"|INBOX|\[.*\]", top) or is_maildir(os.path.join(self.name, top))
        return readable_name(inner.replace("/.", "/").lstrip("."), "." if dotted else "/")

    def listing(self, folder: Folder, known_version: str = "") -> Listing:
        generation, times = str(os.stat(folder.place).st_ino), _times(folder)
        if folder.declared == INBOX:
            self._inbox_times[folder] = times
        # A second change within one tick of the clock would leave the times as they are.
        still = time.time() - max(times) / 1e9 > _COARSEST_CLOCK
        version = f"{generation} {times}" if still else ""
        if version and version == known_version:
            self._paths.pop(folder, None)  # another run may have seen files that this one has not
            return Listing(generation, version, None)
        letters = _LETTERS | {
            letter: account.KEYWORDS.get(keyword.lower(), 0)
            for letter, keyword in dovecot.keywords_in(folder.place).items()
        }
        flags_of = cache(lambda info: sum({letters.get(letter, 0) for letter in info}))
        paths = sorted(self._list(folder).items())  # a name starts with the time of delivery
        moved = account.MOVED_BY_SORT
        flags = {key: flags_of(_info(path)) | moved * (_MOVED in key) for key, path in paths}
        return Listing(generation, version, flags)

    def _list(self, folder: Folder) -> dict[str, str]:
        """List a folder's files by their keys."""
        self._paths[folder] = {
            unique_part(path).encode(errors="backslashreplace").decode(): path
            for path in list_files(folder.place)
            if "/." not in path
        }
        return self._paths[folder]

    def _with_file(self, copy: Copy, act: Callable[[str], Done]) -> Done | None:
        """Act on a copy's file, following it while clients rename it. None if it has gone."""
        paths = self._paths.get(copy.folder) or self._list(copy.folder)
        for _ in range(_TRIES):
            if copy.key not in paths:
                break
            path = os.path.join(copy.folder.place, paths[copy.key])
            try:
                return act(path)
            except FileNotFoundError:
                if os.path.exists(path):
                    raise
                paths = self._list(copy.folder)
        return None

    def summaries(self, copies: Sequence[Copy]) -> Iterator[Summary | Failure]:
        return self._read_each(copies, _summary)

    def download(self, copies: Sequence[Copy]) -> Iterator[Download | Failure]:
        return self._read_each(copies, _download)

    def _read_each(
        self, copies: Sequence[Copy], read: Callable[[Copy, str], Done]
    ) -> Iterator[Done | Failure]:
        for copy in copies:
            try:
                if found := self._with_file(copy, partial(read, copy)):
                    yield found
            except IsADirectoryError:
                continue
            except (SpamnbError, OSError) as error:
                yield Failure(copy, reason(error))

    def create_folder(self, name: str) -> Folder:
        from imapclient import imap_utf7

        others = {os.path.basename(path)[0] for path in _maildirs_in(self.name, deep=False)}
        dotted = is_maildir(self.name) and (not others or "." in others)
        inner = imap_utf7.encode(name).decode().replace("/", ".") if dotted else name
        path = os.path.join(self.name, "." * dotted + inner)
        if os.path.isfile(path) or {"", ".", "..", *_PARTS} & set(name.split("/")):
            raise SpamnbError(f"{path} cannot be made a Maildir; name another folder")
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        self._complete(path)
        dovecot.subscribe(self.name, inner)
        return Folder(self._name_of(os.path.relpath(path, self.name)), path)

    def add_to_inbox(self, raw: bytes) -> None:
        inbox = next(folder.place for folder in self.folders() if folder.declared == INBOX)
        self._complete(inbox)
        with open(path := os.path.join(inbox, "tmp", name := _new_name()), "xb") as file:
            dovecot.own_like(path, inbox, 0o666)
            file.write(raw)
        os.rename(path, os.path.join(inbox, "new", name))

    def _complete(self, maildir: str) -> None:
        """Make whichever of a Maildir's directories are missing."""
        for path in [maildir, *(os.path.join(maildir, part) for part in _PARTS)]:
            if not os.path.isdir(path):
                os.mkdir(path, 0o700)
                dovecot.own_like(path, self.name, 0o2777)

    def move(self, copy: Copy, target: Folder, copied: bool) -> bool:
        """Move by one rename. The name is new, as a syncer's UID in the old one would clash."""

        def rename(path: str) -> bool:
            here, there = dovecot.keywords_in(copy.folder.place), dovecot.keywords_in(target.place)
            letters = {
                dovecot.letter_for(target.place, here[letter]) if letter in here else letter
                for letter in _info(path)
                if letter in here or letter not in there
            }
            if dovecot.serves(target.place):
                with suppress(OSError, SpamnbError):  # only a hint, for a `sort` that uses IMAP
                    letters.add(dovecot.letter_for(target.place, account.MOVED_KEYWORD))
            name = _new_name() + _MOVED
            name += "".join(re.findall(r",[SW]=\d+", copy.key))  # sizes, for quotas
            if (info := FLAGS.search(path)) or any(letters):
                name += (info[0][:3] if info else ":2,") + "".join(sorted(letters))
            os.rename(path, os.path.join(target.place, path.split("/")[-2], name))
            with suppress(OSError):  # Dovecot misses a file's leaving `new` until `cur` changes
                os.utime(os.path.join(copy.folder.place, "cur"))
            return True

        try:
            self._complete(target.place)
            return bool(self._with_file(copy, rename))
        except OSError as error:
            cure = "both folders must be writable, and on one file system"
            raise SpamnbError(f"{reason(error)}; {cure}") from None

    def mark_unsure(self, copies: Iterable[Copy]) -> None:
        def rename(path: str) -> None:
            letter = dovecot.letter_for(path.rsplit("/", 2)[0], account.UNSURE_KEYWORD)
            stem = path.removesuffix(_info(path)) if FLAGS.search(path) else path + ":2,"
            os.rename(path, stem + "".join(sorted({*_info(path), letter})))

        for copy in copies:
            if dovecot.serves(copy.folder.place):
                with suppress(OSError, SpamnbError):  # the keyword is only a hint
                    self._with_file(copy, rename)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.5)
            if any(_times(inbox) != times for inbox, times in self._inbox_times.items()):
                return


def _maildirs_in(parent: str, deep: bool) -> Iterator[str]:
    """Find the Maildirs in a directory. A link to a folder nearby is passed over, as an alias."""
    for name in sorted(os.listdir(parent)):
        path = os.path.join(parent, name)
        if name not in _PARTS and os.access(path, os.R_OK) and os.path.isdir(path):
            if os.path.islink(path) and f"{os.path.realpath(path)}/".startswith(parent + "/"):
                continue
            if is_maildir(path):
                yield path
            if deep and not os.path.islink(path):
                yield from _maildirs_in(path, deep)


def _new_name() -> str:
    return f"{int(time.time())}.R{secrets.token_hex(8)}"


def _times(folder: Folder) -> list[int]:
    paths = [os.path.join(folder.place, name) for name in ("new", "cur", dovecot.KEYWORDS_FILE)]
    return [os.stat(path).st_ctime_ns if os.path.exists(path) else 0 for path in paths]


def _info(path: str) -> str:
    """Give the letters of a file's flags."""
    found = FLAGS.search(path)
    return found[1] if found else ""


def _summary(copy: Copy, path: str) -> Summary:
    with open(path, "rb") as file, streams.unpacked(file) as stream:
        status = os.fstat(file.fileno())
        return Summary(copy, stream.read(_SUMMARY_BYTES), status.st_size, status.st_mtime)


def _download(copy: Copy, path: str) -> Download:
    with open(path, "rb") as file:
        return Download(copy, files.read_bytes(file.read()))
