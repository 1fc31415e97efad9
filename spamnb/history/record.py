"""Add to a model's history: a folder beside it, with a file of JSON lines for each day.

Each addition is one append, so writers need no lock and never wait for each other.
"""

import fcntl
import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from spamnb.decision.decide import Decision
from spamnb.errors import SpamnbError
from spamnb.frozen.identity import identity
from spamnb.ledger import old_files
from spamnb.ledger.file import ledger_path, open_ledger
from spamnb.ledger.recent import LessonEvent
from spamnb.mail.headline import sender_and_subject
from spamnb.model.ownership import open_beside
from spamnb.score.verdict import SPAM

DAY, DAYS_KEPT = 86_400, 30
FILTERED, TAUGHT, QUEUED, FAILED = "filtered", "taught", "queued", "failed"
"""The kinds of event beside `sort`'s."""
UNDONE, EXPLAINED = "undone", "explained"
"""These only add to another event: the one with their id, and the delivery of their message."""
FILTERING, LEARNING = "filtering", "learning"
"""What can fail."""
TRAINING_LOCK = ".training.lock"
"""Where no text is kept, `train` holds this so that it gets the lessons which come meanwhile."""
_DAYS_THAT_AGREE = 3
"""Nothing expires until it is too old by this many days' dates, so a wrong clock erases nothing."""
_ROOM_FOR_CLUES = 3_000_000
"""In a day's file, in bytes. That is about a thousand explanations."""
_MOST_EXPIRED_BY_A_DELIVERY = 3_000
"""Lessons' tokens. That takes about a quarter of a second, once a day."""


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
    number: int | None = None
    """For an event of lessons, its number in the ledger."""

    @property
    def is_filed_by_recipe(self) -> bool:
        """Whether it is a delivery that the printed recipes put in Junk or Unsure."""
        values = self.values
        return self.kind == FILTERED and (values["verdict"] == SPAM or "doubtful" in values)

    def without_text(self) -> "Entry":
        blanks = dict.fromkeys(self.values.keys() & {"sender", "subject"}, "")
        return self._replace(values=self.values | blanks, explanation=None)

    def line(self) -> bytes:
        fields = {name: value for name, value in self._asdict().items() if value}
        return json.dumps(fields, separators=(",", ":")).encode()

    @classmethod
    def parse(cls, line: bytes) -> "Entry | None":
        """Read a line. None if it is empty, damaged, or was cut short by a full disk."""
        try:
            entry = cls(**{"values": {}} | json.loads(line))
            bytes.fromhex("".join(entry.identities))
        except (TypeError, ValueError):
            return None
        needed = {"verdict", "probability", "sender", "subject"}
        is_whole = entry.account or entry.kind in (TAUGHT, UNDONE, FAILED)
        return entry if is_whole or (entry.kind == FILTERED and needed <= {*entry.values}) else None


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
        self._folder = self._model + ".history"
        # Dovecot can show any folder inside a Maildir as a mail folder, so there we make none.
        self._is_in_maildir = os.path.isdir(os.path.join(os.path.dirname(self._model), "cur"))
        has_folder = not self._is_in_maildir or os.path.isdir(self._folder)
        self._prefix = self._folder + ("/" if has_folder else "-")

    def note_delivery(self, raw: bytes, decision: Decision) -> None:
        """Record a verdict of `filter` or `serve`."""
        with suppress(Exception):
            values = {"verdict": decision.verdict, "probability": decision.probability}
            values |= self._headline(raw)
            more = {"doubtful": decision.doubtful, "reason": decision.reason}
            values |= {key: value for key, value in more.items() if value}
            values |= {"listed": decision.list_name} if decision.list_name else {}
            self.add([Entry(FILTERED, time.time(), values, [identity(raw).hex()])], sync=False)

    def note_failure(self, job: str, cause: str) -> None:
        """Record that FILTERING or LEARNING has failed."""
        with suppress(OSError):
            self.add([Entry(FAILED, time.time(), {"job": job, "cause": cause})], sync=False)

    def taught(self, label: str, source: str, alone: bytes | None) -> LessonEvent:
        """Describe a `learn` or `forget` for the ledger, with the message if it came alone."""
        values = {"label": label or None, "source": source} | self._headline(alone)
        return LessonEvent(TAUGHT, time.time(), values)

    def _headline(self, raw: bytes | None) -> dict[str, str]:
        sender, subject = sender_and_subject(raw) if raw and self.keeps_text() else ("", "")
        return {"sender": sender, "subject": subject}

    def add(self, entries: Sequence[Entry], sync: bool = True, now: float | None = None) -> None:
        """Append entries to today's file. With `sync`, they are on disk when this returns."""
        files, today = self.files(), int((now or time.time()) // DAY)
        if not files or files[-1].day != today:
            self.expire(now, _MOST_EXPIRED_BY_A_DELIVERY)
            files = self.files()
        if not files:
            raise OSError(f"cannot write {self._folder}")
        with open(files[-1].path, "ab", buffering=0, opener=self._open) as file:
            if file.tell() > _ROOM_FOR_CLUES:
                entries = [each._replace(explanation=None) for each in entries]
            # The line end comes first, so that a line which was cut short spoils no other.
            data = b"".join(b"\n" + each.line() for each in entries)
            if file.write(data) < len(data):
                raise OSError(f"no room in {self._folder}")
            if sync:
                os.fsync(file.fileno())

    def files(self) -> list[DayFile]:
        """List the days' files, in the order in which they were begun."""
        folder, start = os.path.split(self._prefix)
        names = os.listdir(folder) if os.path.isdir(folder) else []
        pattern = re.compile(rf"{re.escape(start)}(\d+)-(\d+)\.jsonl")
        found = filter(None, map(pattern.fullmatch, names))
        return sorted(DayFile(int(m[1]), int(m[2]), f"{folder}/{m[0]}") for m in found)

    def expire(self, now: float | None = None, most: int = -1) -> None:
        """Begin today's file, and delete what is too old: days' files, and the ledger's tokens.

        It neither waits nor fails. What it cannot delete now goes at a later time.
        """
        with suppress(OSError, SpamnbError):
            self._leave_maildir()
            files, today = self.files(), int((now or time.time()) // DAY)
            if not files or files[-1].day != today:
                number = files[-1].number + 1 if files else 1
                files.append(DayFile(number, today, f"{self._prefix}{number}-{today}.jsonl"))
                self._touch(files[-1].path)
            days = [each.day for each in files[-_DAYS_THAT_AGREE:]]
            kept = [((day - DAYS_KEPT) * DAY, (day + DAYS_KEPT + 1) * DAY - 1) for day in days]
            dated = [(each.day * DAY, each.path) for each in files] + old_files.applied(self._model)
            for when, path in dated:
                if not any(start <= when <= end for start, end in kept):
                    os.unlink(path)
            if os.path.exists(ledger_path(self._model)):
                self._expire_in_ledger(kept, most)

    def _expire_in_ledger(self, kept: Sequence[tuple[float, float]], most: int) -> None:
        no_training: Any = nullcontext(False)
        if self.text_is_wanted() is False:
            from spamnb.model.atomic import lock  # slow to import

            at_once = fcntl.LOCK_EX | fcntl.LOCK_NB
            no_training = lock(self._model + TRAINING_LOCK, self._model, at_once)
        with no_training as erases_all, open_ledger(self._model, patience=0) as ledger:
            applied = ledger.applied_by(self._model)
            ledger.recent.expire("events", kept, applied, most)
            ledger.recent.expire("tokens", [] if erases_all else kept, applied, most)

    def _leave_maildir(self) -> None:
        """Replace the folder that release 2.0 made inside a Maildir by plain files."""
        if self._is_in_maildir and os.path.isdir(self._folder) and not os.path.islink(self._folder):
            for name in os.listdir(self._folder):
                os.rename(f"{self._folder}/{name}", f"{self._folder}-{name}")
            os.rmdir(self._folder)
            self._prefix = self._folder + "-"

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
            self._touch(self._prefix + "shared")

    def keep_text(self, wanted: bool) -> None:
        """Keep text from now on; or keep none, and erase all text and lessons' tokens."""
        self._touch(self._prefix + ("text" if wanted else "no-text"))
        with suppress(FileNotFoundError):
            os.unlink(self._prefix + ("no-text" if wanted else "text"))
        if not wanted:
            for each in self.files():
                _overwrite_text(each.path)
            with open_ledger(self._model) as ledger:
                ledger.recent.erase_text()
            self.expire()

    def _has(self, marker: str) -> bool:
        return os.path.exists(self._prefix + marker)

    def _touch(self, path: str) -> None:
        os.makedirs(os.path.dirname(self._model), 0o700, exist_ok=True)
        if self._prefix.endswith("/"):
            with suppress(FileExistsError):
                os.mkdir(self._folder, 0o700)
            os.close(open_beside(self._model, self._folder, os.O_RDONLY))
        os.close(self._open(path, os.O_WRONLY | os.O_CREAT))

    def _open(self, path: str, flags: int) -> int:
        if os.path.islink(self._folder):  # root must not be led to write somewhere else
            raise OSError(f"{self._folder} is a link")
        return open_beside(self._model, path, flags)


def _overwrite_text(path: str) -> None:
    """Blank the text in place. Each line keeps its length, so other writers are not disturbed."""
    with open(path, "r+b") as file:
        end = 0
        for line in file.read().split(b"\n"):
            entry = Entry.parse(line)
            if entry and (bare := entry.without_text()) != entry:
                os.pwrite(file.fileno(), bare.line().ljust(len(line)), end)
            end += len(line) + 1
