"""Add to a model's history: a folder beside it, with a file of JSON lines for each day.

Each addition is one append, so writers need no lock and never wait for each other.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from spamnb.frozen.identity import identity
from spamnb.mail.headline import sender_and_subject
from spamnb.score.verdict import Result

DAY, DAYS_KEPT = 86_400, 30
FILTERED, TAUGHT, FAILED, UNDONE = "filtered", "taught", "failed", "undone"
"""The kinds of entry beside `sort`'s. The last only marks the entry with its id."""
FILTERING, LEARNING = "filtering", "learning"
"""What can fail."""
_DAYS_THAT_AGREE = 3
"""A file is deleted once it is too old by this many days' dates, so a wrong clock erases none."""
_ROOM_FOR_CLUES = 3_000_000
"""In a day's file, in bytes. That is about a thousand explanations."""


class Entry(NamedTuple):
    """One event in the history."""

    kind: str
    time: float
    values: dict[str, Any]
    """The keys of `log --json`."""
    identities: Sequence[str] = ()
    """Those of the messages that it is about, in hex."""
    id: str = ""
    """`sort` gives its own. Others get theirs when they are read, from the place of their line."""
    account: str = ""
    """For an event of `sort`, the tag of the account's file."""
    message: int | None = None
    """The message's id in that file."""
    explanation: dict[str, Any] | None = None
    undone: bool = False

    def without_text(self) -> "Entry":
        blanks = dict.fromkeys(self.values.keys() & {"sender", "subject"}, "")
        return self._replace(values=self.values | blanks, explanation=None)

    def line(self) -> bytes:
        fields = {name: value for name, value in self._asdict().items() if value}
        return json.dumps(fields, separators=(",", ":")).encode()

    @classmethod
    def parse(cls, line: bytes) -> "Entry | None":
        """Read a line. None if it is empty, or was cut short by a full disk."""
        try:
            entry = cls(**{"values": {}} | json.loads(line))
        except (TypeError, ValueError):
            return None
        return entry


class DayFile(NamedTuple):
    number: int
    """Files are numbered as they are begun, which gives their order whatever the clock said."""
    day: int
    """Since 1970."""
    path: str


class History:
    """The `note_` methods never raise: a history that cannot be written must stop nothing."""

    def __init__(self, model: str) -> None:
        self._model = os.path.realpath(model)
        self.folder = self._model + ".history"

    def note_delivery(self, raw: bytes, result: Result, listed: str | None = None) -> None:
        """Record a verdict of `filter` or `serve`, with the list that gave it, if one did."""
        with suppress(Exception):
            values = {"verdict": result.verdict, "probability": result.probability}
            values |= self._headline(raw) | ({"listed": listed} if listed else {})
            self.add([Entry(FILTERED, time.time(), values, [identity(raw).hex()])], sync=False)

    def note_call(
        self,
        when: float,
        label: str,
        identities: Iterable[bytes],
        source: str,
        raw: bytes | None = None,
    ) -> None:
        """Record lessons of `learn` or `forget`. All that have one time are one call."""
        with suppress(OSError):
            values = {"label": label or None, "source": source} | self._headline(raw)
            self.add([Entry(TAUGHT, when, values, [each.hex() for each in identities])])

    def note_failure(self, job: str, cause: str) -> None:
        """Record that FILTERING or LEARNING has failed."""
        with suppress(OSError):
            self.add([Entry(FAILED, time.time(), {"job": job, "cause": cause})], sync=False)

    def _headline(self, raw: bytes | None) -> dict[str, str]:
        sender, subject = sender_and_subject(raw) if raw and self.keeps_text() else ("", "")
        return {"sender": sender, "subject": subject}

    def add(self, entries: Sequence[Entry], sync: bool = True, now: float | None = None) -> None:
        """Append entries to today's file. With `sync`, they are on disk when this returns."""
        path = self.begin_day(time.time() if now is None else now)
        with open(path, "ab", buffering=0, opener=self._open) as file:
            if file.tell() > _ROOM_FOR_CLUES:
                entries = [each._replace(explanation=None) for each in entries]
            # The line end comes first, so that a line which was cut short spoils no other.
            data = b"".join(b"\n" + each.line() for each in entries)
            if file.write(data) < len(data):
                raise OSError(f"no room in {self.folder}")
            if sync:
                os.fsync(file.fileno())

    def files(self) -> list[DayFile]:
        """List the days' files, in the order in which they were begun."""
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        found = filter(None, map(partial(re.fullmatch, r"(\d+)-(\d+)\.jsonl"), names))
        return sorted(DayFile(int(m[1]), int(m[2]), f"{self.folder}/{m[0]}") for m in found)

    def begin_day(self, now: float) -> str:
        """Give the path of today's file. If it is new, delete the files that are too old."""
        files, today = self.files(), int(now // DAY)
        if files and files[-1].day == today:
            return files[-1].path
        number = files[-1].number + 1 if files else 1
        files.append(DayFile(number, today, f"{self.folder}/{number}-{today}.jsonl"))
        self._touch(files[-1].path)
        dates = [each.day for each in files[-_DAYS_THAT_AGREE:]]
        for each in files:
            if all(abs(day - each.day) > DAYS_KEPT for day in dates):
                with suppress(FileNotFoundError):  # another writer was first
                    os.unlink(each.path)
        return files[-1].path

    def text_is_wanted(self) -> bool | None:
        """Say whether the user has asked for senders, subjects and clues. None if never told."""
        if self._has("no-text"):
            return False
        return self._has("text") or None

    def keeps_text(self) -> bool:
        """Say whether deliveries and lessons have text. A shared model's have none by default."""
        if (wanted := self.text_is_wanted()) is not None:
            return wanted
        others_may_read = os.path.exists(self._model) and os.stat(self._model).st_mode & 0o044
        return not (others_may_read or self._has("shared"))

    def mark_shared(self) -> None:
        """Note that the model judges many people's mail."""
        with suppress(OSError):
            self._touch(f"{self.folder}/shared")

    def keep_text(self, wanted: bool) -> None:
        """Keep text from now on; or keep none, and overwrite what there is."""
        self._touch(f"{self.folder}/{'text' if wanted else 'no-text'}")
        with suppress(FileNotFoundError):
            os.unlink(f"{self.folder}/{'no-text' if wanted else 'text'}")
        for each in () if wanted else self.files():
            _overwrite_text(each.path)

    def _has(self, marker: str) -> bool:
        return os.path.exists(f"{self.folder}/{marker}")

    def _touch(self, path: str) -> None:
        os.makedirs(os.path.dirname(self.folder), 0o700, exist_ok=True)
        with suppress(FileExistsError):
            os.mkdir(self.folder, 0o700)
            self._give_to_owner(self.folder)
        os.close(self._open(path, os.O_WRONLY | os.O_CREAT))

    def _open(self, path: str, flags: int) -> int:
        if os.path.islink(self.folder):  # root must not be led to write somewhere else
            raise OSError(f"{self.folder} is a link")
        descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
        if os.fstat(descriptor).st_nlink == 1:
            self._give_to_owner(path)
        return descriptor

    def _give_to_owner(self, path: str) -> None:
        """One run as root must not lock the model's owner out."""
        if os.geteuid() == 0 and os.path.exists(self._model):
            model = os.stat(self._model)
            os.lchown(path, model.st_uid, model.st_gid)


def _overwrite_text(path: str) -> None:
    """Blank the text in place. Each line keeps its length, so other writers are not disturbed."""
    with open(path, "r+b") as file:
        end = 0
        for line in file.read().split(b"\n"):
            entry = Entry.parse(line)
            if entry and (bare := entry.without_text()) != entry:
                os.pwrite(file.fileno(), bare.line().ljust(len(line)), end)
            end += len(line) + 1
