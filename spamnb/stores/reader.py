"""Read the messages under paths: folders, Maildir, MH, mbox and .emlx."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from errno import ENOENT
from functools import cache
from stat import S_ISDIR

from spamnb.errors import SpamnbError, reason
from spamnb.mail.stamp import envelope_length
from spamnb.stores import files, flags, maildir, mbox, path_lists, skips
from spamnb.stores.mail import Mail as Mail
from spamnb.stores.streams import DovecotOnly

STDIN = "-"
_MOST_RENAMES = 100  # of one file, between finding and opening it


class Reader:
    """Reads stores, and counts what it skips by reason."""

    def __init__(
        self,
        warn: Callable[[str], None] = lambda _: None,
        allow_path_list: bool = False,
        split_stdin: bool = False,
    ) -> None:
        self.skipped: Counter[str] = Counter()
        self.missed_a_path = False
        """Whether a file that was named, and not just found in a folder, could not be read."""
        self._warn = warn
        self._allow_path_list = allow_path_list
        self._split_stdin = split_stdin
        self._causes: set[str] = set()
        self._named: set[str] = set()
        self._not_wanted: list[str] = []
        self._maildir = cache(maildir.Maildir)
        self._visited: set[str] = set()
        self._other_labels: set[tuple[int, int]] = set()

    def summary(self) -> str:
        return ", ".join(f"{count:,} {why}" for why, count in self.skipped.most_common())

    def read_labelled(self, paths: Mapping[str, Sequence[str]]) -> Iterator[Mail]:
        """Every class's mail. One class's store inside another's belongs to the inner class."""
        owners: dict[tuple[int, int], str] = {}
        for label, stores in paths.items():
            for path in stores:
                other = label if path == STDIN else owners.setdefault(_identify(path), label)
                if other != label and not (label == "spam" and files.is_whole_gmail_export(path)):
                    raise SpamnbError(
                        f"{path} is given as both {other} and {label}; give each its own"
                    )
        for label in paths:
            self._other_labels = {place for place, owner in owners.items() if owner != label}
            yield from self.read_some(paths[label], label)
        for path in self._not_wanted:
            self._warn(f"skipped {path}: junk and trash are not ham; give it as a PATH to read it")

    def read_some(self, paths: Sequence[str], label: str = "") -> Iterator[Mail]:
        """Like `read`, but finding nothing is an error."""
        before = self.skipped.copy()
        mails = self.read(paths, label)
        if first := next(mails, None):
            yield first
            yield from mails
            return
        where = ", ".join("standard input" if path == STDIN else path for path in paths)
        skipped = ", ".join(sorted(self.skipped - before))
        why = f" (skipped: {skipped})" if skipped else ""
        raise SpamnbError(f"no mail in {where}{why}; give a message, a folder of mail or an mbox")

    def read(self, paths: Sequence[str], label: str = "") -> Iterator[Mail]:
        """The messages under the paths, in order. A bad file is reported and passed over."""
        self._maildir.cache_clear()
        self._named = set(map(os.path.abspath, paths))
        for path in paths:
            self._visited = set()
            if path == STDIN:
                yield from self._stdin(label)
                continue
            try:
                if os.path.isdir(path):
                    yield from self._folder(path, label)
                else:
                    yield from self._named_file(path, label)
            except DovecotOnly as error:
                raise unreadable(path, error) from None
            except (SpamnbError, OSError) as error:
                if len(paths) == 1:
                    raise unreadable(path, error) from None
                self._fail(path, error)
                self.missed_a_path = True

    def _named_file(self, path: str, label: str) -> Iterator[Mail]:
        """Read a file that the user named. `inbox:12` is the twelfth message of that mbox."""
        store, _, number = path.rpartition(":")
        if number.isdigit() and os.path.isfile(store) and not os.path.exists(path):
            for mail in self._file(store, "", one_message=False, named=True):
                if mail.source == path:  # whatever its Gmail labels say
                    yield mail._replace(label=label)
                    return
            raise SpamnbError(f"there is no message {number}; `spamnb classify {store}` lists them")
        root = maildir.root_of(os.path.dirname(path))
        for place in self._places(path, root):
            with suppress(FileNotFoundError):
                yield from self._file(place, label, one_message=bool(root), named=True)
                return
        raise FileNotFoundError(ENOENT, os.strerror(ENOENT))

    def _places(self, path: str, root: str | None) -> Iterator[str]:
        """The path; then, each time that it turns out to be gone, its new name in its Maildir."""
        yield path
        for _ in range(_MOST_RENAMES if root else 0):
            if not (moved := self._maildir(root).follow(path)):
                return
            yield moved

    def _stdin(self, label: str) -> Iterator[Mail]:
        try:
            raw = files.read_bytes(sys.stdin.buffer.read() if sys.stdin else b"")
        except (SpamnbError, OSError) as error:
            raise unreadable("standard input", error) from None
        if path_lists.is_path_list(raw):
            if not self._allow_path_list:
                raise SpamnbError(path_lists.complaint(raw))
            self._warn(path_lists.complaint(raw))
        if envelope_length(raw) and len(next(mbox.split(iter([raw])))) < len(raw):
            if self._split_stdin or label:
                found = files.read_mbox("", mbox.split(iter([raw])))
                yield from self._wanted(found, STDIN, label)
                return
            self._warn(
                "standard input looks like an mbox, but is read as one message; name the file"
            )
        if raw.strip():
            yield Mail(STDIN, raw, label)

    def _fail(self, path: str, error: Exception) -> None:
        """Count an unreadable file. Warn once for each format, since a folder may be full of it."""
        self.skipped["unreadable"] += 1
        if isinstance(error, OSError) or str(error) not in self._causes:
            self._causes.add(str(error))
            self._warn(str(unreadable(path, error)))

    def _file(self, path: str, label: str, one_message: bool, named: bool) -> Iterator[Mail]:
        return self._wanted(files.read_file(path, one_message, named), path, label)

    def _wanted(
        self, found: Iterable[files.StoredMessage], path: str, label: str
    ) -> Iterator[Mail]:
        ruled_out = {"": False}
        for suffix, raw, flag in found:
            if flag not in ruled_out:
                ruled_out[flag] = _rules_out(flag, label, path)
            if ruled_out[flag]:
                self.skipped[flag] += 1
            else:
                yield Mail(path + suffix, raw, label)

    def _folder(self, path: str, label: str) -> Iterator[Mail]:
        if (place := os.path.realpath(path)) in self._visited:
            self.skipped["link to a folder already read"] += 1
            return
        self._visited.add(place)
        root, is_maildir = maildir.root_of(path), maildir.is_maildir(path)
        names = self._maildir(root).names_in(path) if root else os.listdir(path)
        one_message = bool(root) or ".mh_sequences" in names
        for name in sorted(names, key=_reading_order):
            inner = os.path.join(path, name)
            try:
                yield from self._entry(self._places(inner, root), label, one_message, is_maildir)
            except DovecotOnly:
                raise
            except (OSError, SpamnbError) as error:
                self._fail(inner, error)

    def _entry(
        self, places: Iterable[str], label: str, one_message: bool, in_maildir_root: bool
    ) -> Iterator[Mail]:
        for path in places:
            try:
                status = os.stat(path)
                if why := self._why_skip(path, status, label, in_maildir_root):
                    count = len(os.listdir(path)) if why == skips.MAILDIR_TMP else 1
                    self.skipped.update([why] * count)
                elif S_ISDIR(status.st_mode):
                    yield from self._folder(path, label)
                else:
                    yield from self._file(path, label, one_message, named=False)
                return
            except FileNotFoundError:
                if os.path.islink(path):
                    raise
        self.skipped["vanished"] += 1

    def _why_skip(
        self, path: str, status: os.stat_result, label: str, in_maildir_root: bool
    ) -> str:
        if (status.st_dev, status.st_ino) in self._other_labels:
            return "given as another class"
        if why := skips.why_skip(path, status.st_mode, in_maildir_root):
            return why
        if label in ("", "spam") or not skips.is_junk_or_trash(path, status.st_mode):
            return ""
        if os.path.abspath(path) in self._named:
            return "given by itself"
        self._not_wanted.append(path)
        return f"folder named {os.path.basename(path)}"


def _rules_out(flag: str, label: str, path: str) -> bool:
    if flag == flags.JUNK:
        return label not in ("", "spam")
    if flag == flags.NOT_JUNK:
        return label == "spam" and files.is_whole_gmail_export(path)
    return True


def _identify(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError as error:
        raise unreadable(path, error) from None
    return status.st_dev, status.st_ino


def unreadable(path: str, error: Exception) -> SpamnbError:
    if isinstance(error, SpamnbError):
        cure = ""
    elif isinstance(error, PermissionError):
        cure = "; check its permissions"
    else:
        cure = "; check the path" if getattr(error, "errno", None) else "; the file is damaged"
    return SpamnbError(f"cannot read {path}: {reason(error)}{cure}")


def _reading_order(name: str) -> tuple[int, str]:
    """A sort key that puts MH's numbered files first, in numeric order."""
    return len(name) if name.isdigit() else 1000, name
