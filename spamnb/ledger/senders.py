"""What the ledger knows of senders: the lists, the user's correspondents, and our own digests."""

import math
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spamnb.frozen.identity import digest
from spamnb.ledger.lessons import IS_SPAM, STANDS

ALLOW, BLOCK = "allow", "block"
FROM, TO = "from", "to"
"""What a list's entry is compared with: the sender, or the address that mail was delivered to."""
NEVER = -math.inf
_MOST_LESSONS = 50


class ListEntry(NamedTuple):
    list_name: str
    who: str
    """An address or a domain."""
    field: str = FROM


class SenderLesson(NamedTuple):
    """A lesson that `sort` took from one of a sender's messages."""

    is_spam: bool
    reason: str
    """A value of `sort`'s `Reason`, such as `junked` or `rescued`."""
    time: float


class Senders:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany

    def is_empty(self) -> bool:
        """Say whether nothing is known of any sender."""
        tables = ["lists", "contacts", "held_rescues", "lessons WHERE sender NOT NULL"]
        return not self._run(" UNION ALL ".join(f"SELECT 1 FROM {t}" for t in tables)).fetchone()

    def entries(self) -> list[ListEntry]:
        return [ListEntry(*row) for row in self._run("SELECT * FROM lists ORDER BY field, who")]

    def entry(self, who: str, field: str = FROM) -> ListEntry | None:
        row = self._run("SELECT * FROM lists WHERE who = ? AND field = ?", (who, field)).fetchone()
        return ListEntry(*row) if row else None

    def put_on_list(self, entries: Iterable[ListEntry]) -> None:
        """Add entries. Each leaves the other list."""
        self._run_each("REPLACE INTO lists VALUES (?, ?, ?)", entries)

    def take_off_list(self, entries: Iterable[ListEntry]) -> None:
        self._run_each("DELETE FROM lists WHERE (list, who, field) = (?, ?, ?)", entries)

    def note_contacts(self, contacts: Iterable[tuple[bytes, float]]) -> None:
        """Remember when the user dealt with each `contact_key`. The later time stays."""
        self._run_each(
            """INSERT INTO contacts VALUES (?, ?)
            ON CONFLICT DO UPDATE SET time = max(time, excluded.time)""",
            contacts,
        )

    def last_contact(self, key: bytes) -> float:
        row = self._run("SELECT time FROM contacts WHERE key = ?", (key,)).fetchone()
        return float(row[0]) if row else NEVER

    def later_than_all(self, now: float) -> float:
        """Give a time for new contacts and lessons that follows even those of a fast clock."""
        query = """SELECT max(time) FROM contacts
            UNION SELECT max(time) FROM lessons WHERE sender NOT NULL"""
        return max([now, *(float(time) + 0.001 for (time,) in self._run(query) if time)])

    def lessons_of(self, sender: bytes) -> list[SenderLesson]:
        """Give a sender's newest lessons first, without those that were undone or reversed."""
        query = f"""SELECT {IS_SPAM}, reason, time FROM lessons AS own
            WHERE sender = ? AND {STANDS} ORDER BY time DESC, number DESC LIMIT {_MOST_LESSONS}"""
        rows = self._run(query, (sender,))
        return [SenderLesson(bool(is_spam), reason, time) for is_spam, reason, time in rows]

    def last_lesson(self, senders: Sequence[bytes], reasons: Sequence[str]) -> float:
        """Give the time of the latest such lesson, however many others have followed it."""
        query = f"""SELECT max(time) FROM lessons AS own WHERE sender IN ({_marks(senders)})
            AND reason IN ({_marks(reasons)}) AND {STANDS}"""
        (time,) = self._run(query, (*senders, *reasons)).fetchone()
        return NEVER if time is None else float(time)

    def set_held_rescues(self, account: str, senders: Iterable[bytes]) -> None:
        """Note the senders whose rescue in this account is held back as a possible slip."""
        self._run("DELETE FROM held_rescues WHERE account = ?", (account,))
        self._run_each("REPLACE INTO held_rescues VALUES (?, ?)", [(s, account) for s in senders])

    def held_rescues(self, account: str) -> set[bytes]:
        rows = self._run("SELECT sender FROM held_rescues WHERE account = ?", (account,))
        return {sender for (sender,) in rows}

    def has_held_rescue(self, sender: bytes) -> bool:
        return bool(self._run("SELECT 1 FROM held_rescues WHERE sender = ?", (sender,)).fetchone())

    def add_digests(self, keys: Iterable[bytes]) -> None:
        self._run_each("REPLACE INTO digests VALUES (?)", [(key,) for key in keys])

    def warnings_told(self, reader: str) -> list[str]:
        """Give hashes of the warnings that stood when this reader's last digest was made."""
        row = self._run("SELECT keys FROM warnings_told WHERE reader = ?", (reader,)).fetchone()
        return str(row[0]).split() if row else []

    def set_warnings_told(self, reader: str, keys: Iterable[str]) -> None:
        self._run("REPLACE INTO warnings_told VALUES (?, ?)", (reader, " ".join(keys)))

    def has_digest(self, key: bytes) -> bool:
        return bool(self._run("SELECT 1 FROM digests WHERE key = ?", (key,)).fetchone())


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def key_of(text: str) -> bytes:
    """Hash a name or an address, which our files keep in place of the text."""
    return digest(text.encode(errors="backslashreplace"))


def contact_key(kind: str, text: str) -> bytes:
    """Name one kind of contact with an address or a Message-ID. Saved files depend on it."""
    return key_of(f"{kind} {text}")
