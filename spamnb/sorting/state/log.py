"""An account's events on their way to the model's history.

An event is committed here with the change that it tells of, so a kill cannot part them.
"""

import json
import sqlite3
from enum import StrEnum, auto
from typing import Any

from spamnb.history import reading
from spamnb.history.record import UNDONE, Entry, History
from spamnb.sorting.events import Event, EventKind
from spamnb.sorting.state.schema import stored_values


class EntryState(StrEnum):
    PLANNED = auto()
    """A move or a lesson that may not have been made yet. It is not shown."""
    DONE = auto()
    TO_UNDO = auto()
    UNDONE = auto()


class Log:
    def __init__(self, database: sqlite3.Connection, path: str) -> None:
        self._run = database.execute
        self._model, self.account = path.rpartition(".sort-")[0], account_tag(path)
        self.history = History(self._model)

    def keeps_text(self) -> bool:
        """An account is one person's, so it has text by default even with a shared model."""
        return self.history.text_is_wanted() is not False

    def add(self, event: Event, time: float, status: EntryState = EntryState.DONE) -> None:
        entry = Entry(event.kind, time, event.values, (), "", "", event.message, event.explanation)
        self._save(None, entry if self.keeps_text() else entry.without_text(), status)

    def mark(self, entry: Entry, status: EntryState) -> None:
        """Note how far the undoing of an entry of the history has come."""
        self._save(_number(entry), entry, status)

    def ask_to_undo(self, entry: Entry) -> None:
        """Mark an entry for the next run. Its message has another id if the file is a new one."""
        query = "SELECT id FROM messages WHERE identity = ? ORDER BY id != ?"
        for identity in map(bytes.fromhex, entry.identities):
            found = self._run(query, (identity, entry.message)).fetchone()
            entry = entry._replace(message=found[0] if found else None)
        self.mark(entry, EntryState.TO_UNDO)

    def _save(self, number: int | None, entry: Entry, status: EntryState) -> None:
        texts = json.dumps(entry.values), entry.explanation and json.dumps(entry.explanation)
        row = number, entry.time, status, entry.kind, entry.message, *texts
        self._run("REPLACE INTO log VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def at(self, status: EntryState, message: int | None = None) -> list[Entry]:
        """Give the entries that have come so far, oldest first; or only one message's."""
        query = f"""SELECT log.id, time, kind, details, message, explanation, lower(hex(identity))
            FROM log LEFT JOIN messages ON messages.id = message
            WHERE status = ? AND {"message = ?" if message else "? IS NULL"} ORDER BY log.id"""
        with stored_values():
            return [self._entry(*row) for row in self._run(query, (status, message))]

    def _entry(self, number: int, time: float, kind: str, details: str, *about: Any) -> Entry:
        message, why, identity = about
        entry = Entry(
            EventKind(kind), float(time), json.loads(details), [identity] if identity else []
        )
        own = {"id": f"{self.account}-{number}", "account": self.account, "message": message}
        return entry._replace(explanation=why and json.loads(why), **own)

    def planned_lessons(self) -> list[Entry]:
        return [each for each in self.at(EntryState.PLANNED) if each.kind == EventKind.LEARNED]

    def finish(self, message: int, kinds: tuple[EventKind, ...], **values: Any) -> Event | None:
        """Show a message's planned move or lesson from now on, with these further values."""
        event = None
        for entry in self.drop_plans(message, kinds)[-1:]:
            event = Event(EventKind(entry.kind), entry.values | values, message)
            self.mark(entry._replace(values=event.values), EntryState.DONE)
        return event

    def drop_plans(self, message: int, kinds: tuple[EventKind, ...]) -> list[Entry]:
        plans = [each for each in self.at(EntryState.PLANNED, message) if each.kind in kinds]
        for entry in plans:
            self._run("DELETE FROM log WHERE id = ?", (_number(entry),))
        return plans

    def waiting(self) -> list[Entry]:
        """Give the lines that the history may still lack."""
        done, undone = (
            self.at(EntryState.DONE) + self.at(EntryState.TO_UNDO),
            self.at(EntryState.UNDONE),
        )
        lines = done + undone + [Entry(UNDONE, each.time, {}, id=each.id) for each in undone]
        return lines if not lines or self.keeps_text() else [e.without_text() for e in lines]

    def publish(self, now: float) -> None:
        """Move what has been committed to the history."""
        if lines := self.waiting():
            self.history.add(lines, now=now)
            self._run(
                "DELETE FROM log WHERE status IN (?, ?)", (EntryState.DONE, EntryState.UNDONE)
            )

    def number_after_history(self) -> None:
        """Make a new file's ids differ from those of a file that was lost."""
        own = [each for each in reading.entries(self._model) if each.account == self.account]
        last = max(map(_number, own), default=0)
        self._run("DELETE FROM sqlite_sequence WHERE name = 'log'")
        self._run("INSERT INTO sqlite_sequence VALUES ('log', ?)", (last,))


def account_tag(path: str) -> str:
    """Give the part of an account file's name with which its events' ids begin."""
    return path.removesuffix(".sqlite")[-4:]


def _number(entry: Entry) -> int:
    return int(entry.id.rpartition("-")[2])
