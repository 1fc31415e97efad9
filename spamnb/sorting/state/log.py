"""An account's events on their way to the model's history.

An event is committed here with the change that it tells of, so a kill cannot part them.
"""

import json
import sqlite3
from enum import StrEnum, auto
from typing import Any

from spamnb.history import reading
from spamnb.history.record import FILTERED, UNDONE, Entry, History
from spamnb.ledger.database import stored_values
from spamnb.sorting.events import Event, EventKind


class EntryState(StrEnum):
    PLANNED = auto()
    """A move that may not have been made yet. It is not shown."""
    DONE = auto()
    TO_UNDO = auto()
    UNDONE = auto()


class Log:
    def __init__(self, database: sqlite3.Connection, path: str) -> None:
        self._run = database.execute
        self._model, self.account = model_of(path), account_tag(path)
        self.history = History(self._model)

    def keeps_text(self) -> bool:
        """An account is one person's, so it has text by default even with a shared model."""
        return self.history.text_is_wanted() is not False

    def add(self, event: Event, time: float, status: EntryState = EntryState.DONE) -> None:
        self._save(None, self.entry_for(event, time), status)

    def entry_for(self, event: Event, time: float) -> Entry:
        entry = Entry(event.kind, time, event.values, (), "", "", event.message, event.explanation)
        return entry if self.keeps_text() else entry.without_text()

    def mark(self, entry: Entry, status: EntryState) -> None:
        """Note how far the undoing of an entry of the history has come."""
        self._save(_number(entry), entry, status)

    def ask_to_undo(self, entry: Entry) -> None:
        """Mark an entry for the next run. Its message has another id if the file is a new one."""
        query = "SELECT id FROM messages WHERE identity = ? ORDER BY id != ?"
        for identity in map(bytes.fromhex, entry.identities):
            found = self._run(query, (identity, entry.message)).fetchone()
            entry = entry._replace(message=found[0] if found else None)
        if entry.kind == FILTERED:  # a recipe filed it, so it has no number here
            values = entry.values | {"delivery": entry.id}
            self._save(
                None, entry._replace(kind=EventKind.FILED, values=values), EntryState.TO_UNDO
            )
        else:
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

    def finish_move(self, message: int, **values: Any) -> Event | None:
        """Show a message's planned move from now on, with these further values."""
        plans, event = self.at(EntryState.PLANNED, message), None
        for entry in plans:
            self._run("DELETE FROM log WHERE id = ?", (_number(entry),))
        for entry in plans[-1:]:
            event = Event(EventKind(entry.kind), entry.values | values, message)
            self.mark(entry._replace(values=event.values), EntryState.DONE)
        return event

    def waiting(self) -> list[Entry]:
        """Give the lines that the history may still lack."""
        undone = self.at(EntryState.UNDONE)
        own = self.at(EntryState.DONE) + self.at(EntryState.TO_UNDO) + undone
        lines = [each for each in own if "delivery" not in each.values]
        lines += [Entry(UNDONE, e.time, {}, id=e.values.get("delivery", e.id)) for e in undone]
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
        own = [
            each
            for each in reading.from_files(self._model, deliveries=())
            if each.account == self.account
        ]
        last = max(map(_number, own), default=0)
        self._run("DELETE FROM sqlite_sequence WHERE name = 'log'")
        self._run("INSERT INTO sqlite_sequence VALUES ('log', ?)", (last,))


def model_of(path: str) -> str:
    """Give the model that an account's file lies beside."""
    return path.rpartition(".sort-")[0]


def account_tag(path: str) -> str:
    """Give the part of an account file's name with which its events' ids begin."""
    return path.removesuffix(".sqlite")[-4:]


def _number(entry: Entry) -> int:
    return int(entry.id.rpartition("-")[2])
