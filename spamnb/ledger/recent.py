"""The private part of the ledger, which expires: lessons' tokens, their events, and queued mail."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from spamnb.ledger.database import stored_values


class Tokens(NamedTuple):
    """What it takes to learn or forget a message without its text."""

    identity: bytes
    words_only: bool
    keys: bytes
    facts: bytes | None = None
    encoder: str | None = None
    """The checksum of the encoder that made the vector."""
    vector: bytes | None = None


class LessonEvent(NamedTuple):
    """What `log` shows of some lessons, and `undo` takes back together."""

    kind: str
    time: float
    values: dict[str, Any]
    """The keys of `log --json`."""
    account: str = ""
    explanation: dict[str, Any] | None = None
    old_id: str | None = None
    """The id that an earlier release gave it."""


class Recent:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany

    def add_tokens(self, tokens: Iterable[Tokens], when: float | None = None) -> None:
        rows = ((*each, when or time.time()) for each in tokens)
        self._run_each("REPLACE INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def tokens_of(self, identity: bytes, words_only: bool) -> Tokens | None:
        query = "SELECT * FROM tokens WHERE identity = ? AND words_only = ?"
        row = self._run(query, (identity, words_only)).fetchone()
        return Tokens(*row[:-1]) if row else None

    def add_event(self, event: LessonEvent) -> int:
        """Add an event, and give its number. That is never one which a lesson has already had."""
        query = """SELECT 1 + max(
            (SELECT coalesce(max(event), 0) FROM lessons WHERE event NOT NULL),
            (SELECT coalesce(max(number), 0) FROM events))"""
        number: int = self._run(query).fetchone()[0]
        self._run("INSERT INTO events VALUES (?, ?, ?)", (number, event.time, json.dumps(event)))
        return number

    def events(self, since: float) -> Iterator[tuple[int, LessonEvent]]:
        rows = self._run("SELECT number, event FROM events WHERE time >= ?", (since,))
        with stored_values():
            yield from [(number, LessonEvent(*json.loads(text))) for number, text in rows]

    def erase_text(self) -> None:
        """Overwrite the senders, subjects and clues of all events."""
        for number, event in self.events(since=-1):
            blanks = dict.fromkeys(event.values.keys() & {"sender", "subject"}, "")
            bare = event._replace(values=event.values | blanks, explanation=None)
            self._run("UPDATE events SET event = ? WHERE number = ?", (json.dumps(bare), number))

    def enqueue(self, mails: Iterable[tuple[int, bytes]]) -> None:
        """Hold raw messages, each under the number of its lesson, until they are tokenized."""
        row = "SELECT number, identity, label, time, ?2 FROM lessons WHERE number = ?1"
        self._run_each(f"REPLACE INTO queue {row}", mails)

    def restore_queued_lessons(self) -> None:
        """Give a new ledger the lessons of the mail that a deleted one has left in the queue."""
        self._run(
            """INSERT OR IGNORE INTO lessons
                (number, identity, label, time, is_correction, account, reason, is_undo, undone)
            SELECT number, identity, label, time, 1, '', '', 0, 0 FROM queue"""
        )

    def queued(self) -> list[int]:
        return [number for (number,) in self._run("SELECT number FROM queue ORDER BY number")]

    def queued_bytes(self) -> int:
        return int(self._run("SELECT total(length(raw)) FROM queue").fetchone()[0])

    def first_queued(self) -> dict[int, bytes]:
        """Give as many of the oldest messages in the queue as are worth one commit."""
        return dict(self._run("SELECT number, raw FROM queue ORDER BY number LIMIT 200"))

    def dequeue(self, numbers: Iterable[int]) -> None:
        self._run_each("DELETE FROM queue WHERE number = ?", [(number,) for number in numbers])

    def expire(
        self, table: str, kept: Sequence[tuple[float, float]], applied: int, most: int
    ) -> None:
        """Delete `tokens` or `events` from outside these periods, unless their lesson still waits.

        `applied` is the number of the model's last row. `most` is -1 for no limit.
        """
        column, own = ("identity", "identity") if table == "tokens" else ("event", "number")
        is_kept = "".join(" OR time BETWEEN ? AND ?" for _ in kept)
        waits = f"{own} IN (SELECT {column} FROM lessons WHERE number > ? AND {column} NOT NULL)"
        query = f"SELECT rowid FROM {table} WHERE NOT ({waits} {is_kept}) LIMIT ?"
        rows = self._run(query, (applied, *(end for pair in kept for end in pair), most))
        self._run_each(f"DELETE FROM {table} WHERE rowid = ?", rows.fetchall())
