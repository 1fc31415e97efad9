"""The messages of an account, each as a row that outlasts its copies."""

import sqlite3
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, NamedTuple

from spamnb.history.reading import Tally
from spamnb.ledger.database import stored_values
from spamnb.sorting.accounts.account import FLAGGED, MOVED_BY_SORT, SEEN
from spamnb.sorting.message import CopyChange, Lesson, Message, Place, Reason, Stage
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.rules.thresholds import GUESSES_KEPT, Guessed

_PLAIN = [each.name for each in fields(Message) if each.name not in ("place", "lesson", "label")]
"""The fields that are one column each."""
_NAMES = [*Place._fields, *(f"lesson_{name}" for name in Lesson._fields), *_PLAIN]
_COLUMNS = ", ".join(_NAMES)
_MARKS = ", ".join("?" * len(_NAMES))
_HAS_A_COPY = "EXISTS (SELECT 1 FROM live WHERE message = messages.id)"
_IS_IN_ITS_PLACE = """EXISTS (
    SELECT 1 FROM live WHERE message = messages.id AND live.role = messages.role)"""
_LABEL = "coalesce(old_label, label_of(identity))"
_IS_SPAM_BY_HAND = f"{_LABEL} = 'spam' AND coalesce(reason, '') NOT IN ('settled', 'found')"
_GONE_KEPT = 90 * DAY


class OldLabel(NamedTuple):
    """A message's label as an earlier release kept it."""

    identity: bytes
    label: str | None
    time: float | None
    """That of the correction; 0 for none, and None if the release kept no times."""
    arrived: float
    reason: str | None
    sender: bytes | None


class Messages:
    """The SQL function `label_of` gives a message's label in the ledger."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany

    def _where(self, condition: str, *values: Any) -> list[Message]:
        rows = self._run(f"SELECT {_LABEL}, {_COLUMNS} FROM messages WHERE {condition}", values)
        with stored_values():
            return [_message(*row) for row in rows]

    def add(self, message: Message) -> Message:
        """Save a new message, and give it with its id."""
        values = _row(message)
        values[_NAMES.index("id")] = None
        row = self._run(f"INSERT INTO messages ({_COLUMNS}) VALUES ({_MARKS})", values).lastrowid
        return replace(message, id=row or 0)

    def save(self, message: Message) -> None:
        self._run(f"REPLACE INTO messages ({_COLUMNS}) VALUES ({_MARKS})", _row(message))

    def get(self, message: int) -> Message:
        return self._where("id = ?", message)[0]

    def identify(self, message: int, identity: bytes, route: bytes, sender: bytes | None) -> None:
        """Record what only a message's download shows."""
        query = "UPDATE messages SET identity = ?, route = ?, sender = ? WHERE id = ?"
        self._run(query, (identity, route, sender, message))

    def with_identity(self, identity: bytes) -> list[Message]:
        return self._where("identity = ?", identity)

    def with_fingerprint(self, fingerprint: bytes) -> list[Message]:
        chosen = "id IN (SELECT message FROM fingerprints WHERE fingerprint = ?)"
        return self._where(chosen, fingerprint)

    def add_fingerprint(self, message: int, fingerprint: bytes) -> None:
        self._run("INSERT OR IGNORE INTO fingerprints VALUES (?, ?)", (fingerprint, message))

    def merge(self, duplicate: Message, into: int) -> None:
        """Give a message's copies to the one that it turned out to be."""
        for table in ("copies", "fingerprints"):
            query = f"UPDATE OR REPLACE {table} SET message = ? WHERE message = ?"
            self._run(query, (into, duplicate.id))
        self._run("DELETE FROM messages WHERE id = ?", (duplicate.id,))
        self.mark_changed([into], max(duplicate.change, CopyChange.ORDINARY))

    def mark_changed(self, messages: Iterable[int], change: CopyChange) -> None:
        rows = [(change, message) for message in messages]
        self._run_each("UPDATE messages SET change = max(change, ?) WHERE id = ?", rows)

    def changed(self) -> list[Message]:
        """Give the known messages whose copies differ from what was last made of them."""
        return self._where("change AND stage != ?", Stage.LISTED)

    def at(self, stage: Stage, reason: Reason | None = None) -> list[Message]:
        """Give the messages that the account has at a stage, oldest first; or one reason's."""
        is_chosen = "stage = ?1 AND (?2 IS NULL OR lesson_reason = ?2)"
        return self._where(f"{is_chosen} AND {_HAS_A_COPY} ORDER BY arrived, id", stage, reason)

    def settling_since(self, time: float) -> list[Message]:
        return self._where(f"stage = ? AND since <= ? AND {_IS_IN_ITS_PLACE}", Stage.SETTLING, time)

    def identities(self) -> list[tuple[int, bytes]]:
        """Give the id and identity of each downloaded message that the account still has."""
        query = f"SELECT id, identity FROM messages WHERE identity NOT NULL AND {_HAS_A_COPY}"
        return self._run(query).fetchall()

    def due_but_gone(self, reason: Reason) -> list[Message]:
        is_due = "stage = ? AND lesson_reason = ? AND identity NOT NULL"
        return self._where(f"{is_due} AND NOT {_HAS_A_COPY}", Stage.DUE, reason)

    def unread(self) -> list[Message]:
        """Give the untouched mail in the inbox and the unsure folder."""
        is_there = f"role IN ('inbox', 'unsure') AND {_IS_IN_ITS_PLACE}"
        return self._where(f"stage = ? AND NOT flags & {FLAGGED} AND {is_there}", Stage.UNREAD)

    def presumed_in_inbox(self, most: int) -> list[Message]:
        """Give the newest mail that was learned as ham only for lying read in the inbox."""
        is_presumed = f"stage = ? AND reason IN (?, ?) AND {_LABEL} = 'ham'"
        return self._where(
            f"""role = 'inbox' AND {is_presumed} AND {_IS_IN_ITS_PLACE}
            ORDER BY arrived DESC LIMIT ?""",
            *(Stage.DONE, Reason.FOUND, Reason.SETTLED, most),
        )

    def judged_and_unread(self, arrived: float, most: int) -> list[Message]:
        """Give the newest messages since a date that have lain untouched since their verdict."""
        is_waiting = f"role IN ('inbox', 'unsure') AND {_IS_IN_ITS_PLACE} AND NOT seems_misplaced"
        return self._where(
            f"""stage = ? AND verdict NOT NULL AND arrived >= ? AND {is_waiting}
            ORDER BY arrived DESC LIMIT ?""",
            *(Stage.UNREAD, arrived, most),
        )

    def misplaced(self) -> list[Message]:
        """Give the messages that seem to be on the wrong side of Junk, and still lie there."""
        where = f"role IN ('inbox', 'junk') AND {_IS_IN_ITS_PLACE}"
        return self._where(f"seems_misplaced AND {where} ORDER BY arrived")

    def expire(self, now: float, doubts_before: float) -> None:
        """Forget the messages that have long had no copy, and doubts that are old."""
        has_copy = "id IN (SELECT message FROM copies WHERE message NOT NULL)"
        self._run(f"UPDATE messages SET gone_since = NULL WHERE gone_since AND {has_copy}")
        query = f"UPDATE messages SET gone_since = ? WHERE gone_since IS NULL AND NOT {has_copy}"
        self._run(query, (now,))
        self._run("DELETE FROM messages WHERE gone_since < ?", (now - _GONE_KEPT,))
        self._run("DELETE FROM fingerprints WHERE message NOT IN (SELECT id FROM messages)")
        under_way = "SELECT id FROM messages WHERE stage = 'moving'"
        self._run(f"DELETE FROM log WHERE status = 'planned' AND message NOT IN ({under_way})")
        query = "UPDATE messages SET seems_misplaced = 0 WHERE seems_misplaced AND since < ?"
        self._run(query, (doubts_before,))

    def were_moved_from(self, folder: int, keys: Iterable[str]) -> bool:
        """Say whether any of these keys is that of a copy which we have moved away."""
        query = "SELECT 1 FROM messages WHERE (from_key, from_folder) = (?, ?) AND filed_as NOTNULL"
        return any(self._run(query, (key, folder)).fetchone() for key in keys)

    def recipe_files_doubtful(self) -> bool:
        """Say whether it was a delivery recipe that last filed mail in the unsure folder."""
        query = "SELECT flags FROM messages WHERE filed_as = 'unsure' ORDER BY id DESC LIMIT 1"
        return any(not flags & MOVED_BY_SORT for (flags,) in self._run(query))

    def guesses(self, name: str) -> list[Guessed]:
        """Give the newest guesses of a class whose truth is known.

        Mail that settled unread proves nothing, since nobody looked.
        """
        query = f"""SELECT lead, {_LABEL} = guess FROM messages
            WHERE guess = ? AND {_LABEL} != 'spam' AND (reason != ? OR flags & {SEEN})
            ORDER BY arrived DESC, id DESC LIMIT {GUESSES_KEPT}"""
        return [Guessed(lead, bool(ok)) for lead, ok in self._run(query, (name, Reason.SETTLED))]

    def share_recognised(self, name: str, lead: float) -> float:
        """Give the share of a class's mail that was guessed rightly with at least this lead."""
        query = f"""SELECT avg(guess = ?2 AND lead >= ?1) FROM messages
            WHERE guess NOT NULL AND {_LABEL} = ?2"""
        return float(self._run(query, (lead, name)).fetchone()[0] or 0)

    def forget_guesses(self) -> None:
        self._run("UPDATE messages SET guess = NULL WHERE guess NOT NULL")

    def tally(self, since: float, name: str | None = None) -> Tally:
        """Count what became of the new mail since a time; or only of that filed as one class."""
        now_is = f"coalesce({_LABEL}, CASE role WHEN 'inbox' THEN 'ham' END)"  # also if undone
        query = f"""SELECT count(*), total(filed_as != 'unsure'),
                total(filed_as != 'unsure' AND {now_is} NOT IN (filed_as, 'spam')),
                total(coalesce(filed_as, '') NOT IN ('spam', 'unsure') AND {_IS_SPAM_BY_HAND}),
                total(filed_as = 'unsure')
            FROM messages WHERE counted_at >= ?1 AND (?2 IS NULL OR filed_as = ?2)"""
        return Tally(*map(int, self._run(query, (since, name)).fetchone()))

    def unsure_in_inbox(self, since: float) -> tuple[int, int]:
        """Count the unsure mail that was left in the inbox: what the user junked, and all of it."""
        query = f"""SELECT total({_IS_SPAM_BY_HAND}), count(*) FROM messages
            WHERE counted_at >= ? AND verdict = 'unsure' AND filed_as IS NULL"""
        junked, count = self._run(query, (since,)).fetchone()
        return int(junked), count

    def old_labels(self) -> list[OldLabel]:
        query = """SELECT identity, old_label, old_label_time, arrived, reason, sender FROM messages
            WHERE identity NOT NULL AND (old_label NOT NULL OR old_label_time)"""
        return [OldLabel(*row) for row in self._run(query)]

    def old_contacts(self) -> list[tuple[bytes, float]]:
        return self._run("SELECT id, time FROM contacts").fetchall()

    def drop_old_labels(self) -> None:
        self._run("UPDATE messages SET old_label = NULL, old_label_time = NULL")
        self._run("DELETE FROM contacts")


def _row(message: Message) -> list[Any]:
    lesson = message.lesson or [None] * len(Lesson._fields)
    return [*message.place, *lesson, *(getattr(message, name) for name in _PLAIN)]


def _message(label: str | None, role: str, folder_class: str, *rest: Any) -> Message:
    (to_teach, reason, certain, *rows), plain = rest[: len(Lesson._fields)], rest[-len(_PLAIN) :]
    values = dict(zip(_PLAIN, plain, strict=True))
    values["stage"], values["change"] = Stage(values["stage"]), CopyChange(values["change"])
    values["reason"] = values["reason"] and Reason(values["reason"])
    values["since"], values["flags"] = float(values["since"]), int(values["flags"])
    lesson = Lesson(to_teach, Reason(reason), bool(certain), *rows) if reason else None
    return Message(place=Place(role, folder_class), lesson=lesson, label=label, **values)
