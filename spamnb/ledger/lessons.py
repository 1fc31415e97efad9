"""The ledger's lessons: a row for each time that a message was given a label.

A message's label is that of its newest row which is not undone. The clock has no say in that.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from spamnb.ledger.database import stored_values

IS_SPAM = "label = 'spam'"
STANDS = """NOT undone AND NOT EXISTS (
    SELECT 1 FROM lessons WHERE identity = own.identity AND number > own.number AND NOT undone
        AND (label = '' OR (label = 'spam') != (own.label = 'spam')))"""
"""Whether the row `own` is neither undone nor reversed by a later one."""

Position = tuple[int, float]
"""A row's number with its time, which tells it from that row of any other ledger."""


class Row(NamedTuple):
    identity: bytes
    label: str
    """Empty for a message that is to be forgotten."""
    time: float
    is_correction: bool = True
    """Whether the user gave the label. If not, `sort` presumed it from where the mail lay."""
    account: str = ""
    reason: str = ""
    sender: bytes | None = None
    """For a lesson of `sort`: its account's tag, why it was taught, and a hash of the sender."""
    event: int | None = None
    """The line of `log` that it belongs to."""
    replaced: str | None = None
    """For `undo`, the model's record of the message before this row, as JSON."""
    is_undo: bool = False
    undone: bool = False
    number: int = 0


_COLUMNS = ", ".join(Row._fields)


class Lessons:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany

    def _where(self, condition: str, *values: Any) -> list[Row]:
        rows = self._run(f"SELECT {_COLUMNS} FROM lessons WHERE {condition}", values)
        with stored_values():
            return [Row(bytes(row[0]), row[1] + "", float(row[2]), *row[3:]) for row in rows]

    def add(self, rows: Iterable[Row]) -> None:
        """Add rows after all others."""
        marks = "?, " * (len(Row._fields) - 1)
        self._run_each(
            f"INSERT INTO lessons ({_COLUMNS}) VALUES ({marks} NULL)", (row[:-1] for row in rows)
        )

    def add_older(self, rows: Iterable[Row]) -> int:
        """Add lessons that were stored outside this ledger, and count those that it took.

        Only their times can order them, so one that is older than its message's rows is left out.
        """
        added = 0
        for row in sorted(rows, key=lambda each: each.time):
            known = self.of_message(row.identity)
            is_outdated = any(each.is_correction and each.time >= row.time for each in known)
            if not known or (row.is_correction and not is_outdated):
                self.add([row])
                added += 1
            elif row.account:  # the model's record of this lesson came first, and told less
                self._run(
                    """UPDATE lessons
                    SET (account, reason, sender, event, replaced) = (?, ?, ?, ?, ?)
                    WHERE (identity, label) = (?, ?) AND event IS NULL AND NOT is_undo""",
                    (row.account, row.reason, row.sender, row.event, row.replaced, *row[:2]),
                )
        return added

    def end(self) -> Position:
        query = "SELECT number, time FROM lessons ORDER BY number DESC LIMIT 1"
        return self._run(query).fetchone() or (0, 0.0)

    def has(self, position: Position) -> bool:
        return bool(self._where("(number, time) = (?, ?)", *position))

    def between(self, after: int, up_to: int) -> list[Row]:
        """Give the rows that a model must apply. Old mail that merely lay somewhere is left out."""
        matters = "(is_correction OR is_undo OR event NOT NULL)"
        return self._where(
            f"number BETWEEN ? AND ? AND {matters} ORDER BY number", after + 1, up_to
        )

    def corrected_since(self, number: int) -> set[bytes]:
        """Give the messages corrected after a row. Corrections found in a model are older."""
        is_new = "(event NOT NULL OR account != '')"
        rows = self._where(f"number > ? AND is_correction AND NOT undone AND {is_new}", number)
        return {row.identity for row in rows}

    def of_message(self, identity: bytes) -> list[Row]:
        return self._where("identity = ? ORDER BY number", identity)

    def of_event(self, event: int | None) -> list[Row]:
        return self._where("event = ? ORDER BY number", event)

    def newest(self, identity: bytes | None) -> Row | None:
        """Give the row that decides a message's label."""
        found = self._where("identity = ? AND NOT undone ORDER BY number DESC LIMIT 1", identity)
        return found[0] if found else None

    def label_of(self, identity: bytes | None) -> str | None:
        query = "SELECT label FROM lessons WHERE identity = ? AND NOT undone ORDER BY number DESC"
        row = self._run(query, (identity,)).fetchone() if identity else None
        return row[0] or None if row else None

    def all_newest(self) -> dict[bytes, Row]:
        return {row.identity: row for row in self._where("NOT undone ORDER BY number")}

    def set_replaced(self, records: Iterable[tuple[Row, Sequence[Any] | None]]) -> None:
        """Note what these rows replace in the model that now applies them."""
        texts = [(json.dumps(record), row) for row, record in records]
        changed = [(text, row.number) for text, row in texts if text != row.replaced]
        self._run_each("UPDATE lessons SET replaced = ? WHERE number = ?", changed)

    def set_label(self, row: Row, label: str) -> None:
        if label != row.label:
            self._run("UPDATE lessons SET label = ? WHERE number = ?", (label, row.number))

    def undo(self, row: Row, time: float) -> bool:
        """Mark a row as undone, and say whether it was the row that gave its message the label.

        If it was, a new row tells every model to go back to what it had before.
        """
        decides = self.decides(row)
        self._run("UPDATE lessons SET undone = 1 WHERE number = ?", (row.number,))
        if decides:
            label, record = self.before_undone(row.identity, row.number)
            # What the user took back from `sort` must not be presumed again.
            is_correction = bool(row.account or (record and record[1]))
            self.add([Row(row.identity, label, time, is_correction, row.account, is_undo=True)])
        return decides

    def decides(self, row: Row) -> bool:
        """Say whether no later lesson has taken a row's place."""
        later = "identity = ? AND number > ? AND NOT (undone OR is_undo)"
        return not self._where(later, row.identity, row.number)

    def before_undone(self, identity: bytes, number: int) -> tuple[str, list[Any] | None]:
        """Give a message's label and the model's record of it, before its latest undone rows.

        Rows after `number` are left out.
        """
        label, replaced = "", None
        for row in reversed(
            self._where("identity = ? AND number <= ? ORDER BY number", identity, number)
        ):
            if not (row.is_undo or row.undone):
                label = row.label
                break
            replaced = row.replaced or replaced
        with stored_values():
            record = json.loads(replaced or "null")
            return record[0] if record else label, record
