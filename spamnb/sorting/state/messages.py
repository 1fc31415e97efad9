"""The messages of an account, each as a row that outlasts its copies."""

import sqlite3
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from spamnb.history.reading import Tally
from spamnb.sorting.accounts.account import SEEN
from spamnb.sorting.life import JUNKINGS, CopyChange, Lesson, Message, Place, Reason, Stage
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.rules.thresholds import GUESSES_KEPT, Guessed
from spamnb.sorting.state.schema import stored_values

_PLAIN = [each.name for each in fields(Message) if each.name not in ("place", "lesson")]
"""The fields that are one column each."""
_NAMES = [*Place._fields, *(f"lesson_{name}" for name in Lesson._fields), *_PLAIN]
_COLUMNS = ", ".join(_NAMES)
_MARKS = ", ".join("?" * len(_NAMES))
_HAS_A_COPY = "EXISTS (SELECT 1 FROM live WHERE message = messages.id)"
_IS_IN_ITS_PLACE = """EXISTS (
    SELECT 1 FROM live WHERE message = messages.id AND live.role = messages.role)"""
_IS_JUNKED = "reason IN ({})".format(", ".join(f"'{reason}'" for reason in JUNKINGS))
_GONE_KEPT, _JUNKED_KEPT = 90 * DAY, 365 * DAY


class Messages:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany

    def _where(self, condition: str, *values: Any) -> list[Message]:
        rows = self._run(f"SELECT {_COLUMNS} FROM messages WHERE {condition}", values)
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

    def identify(self, message: int, identity: bytes, route: bytes, is_forged: bool) -> None:
        """Record what only a message's download shows."""
        sender = "NULL" if is_forged else "sender"
        query = f"UPDATE messages SET identity = ?, route = ?, sender = {sender} WHERE id = ?"
        self._run(query, (identity, route, message))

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
            self._run(
                f"UPDATE OR REPLACE {table} SET message = ? WHERE message = ?", (into, duplicate.id)
            )
        self._run("DELETE FROM messages WHERE id = ?", (duplicate.id,))
        self.mark_changed([into], max(duplicate.change, CopyChange.ORDINARY))

    def mark_changed(self, messages: Iterable[int], change: CopyChange) -> None:
        rows = [(change, message) for message in messages]
        self._run_each("UPDATE messages SET change = max(change, ?) WHERE id = ?", rows)

    def changed(self) -> list[Message]:
        """Give the known messages whose copies differ from what was last made of them."""
        return self._where("change AND stage != ?", Stage.LISTED)

    def at(self, stage: Stage) -> list[Message]:
        """Give the messages at a stage that the account still has, oldest first."""
        return self._where(f"stage = ? AND {_HAS_A_COPY} ORDER BY arrived, id", stage)

    def settling_since(self, time: float) -> list[Message]:
        return self._where(f"stage = ? AND since <= ? AND {_IS_IN_ITS_PLACE}", Stage.SETTLING, time)

    def identified(self) -> list[Message]:
        """Give the messages that have been downloaded once, and that the account still has."""
        return self._where(f"identity NOT NULL AND {_HAS_A_COPY}")

    def with_undated_lessons(self) -> list[Message]:
        is_undated = "lesson_reason NOT NULL AND lesson_time IS NULL"
        return self._where(f"stage IN (?, ?) AND {is_undated}", Stage.DUE, Stage.HELD)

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
        """Forget the messages that have long had no copy, and doubts that are old.

        Junked mail counts against its sender, so it is remembered for longer.
        """
        has_copy = "id IN (SELECT message FROM copies WHERE message NOT NULL)"
        self._run(f"UPDATE messages SET gone_since = NULL WHERE gone_since AND {has_copy}")
        query = f"UPDATE messages SET gone_since = ? WHERE gone_since IS NULL AND NOT {has_copy}"
        self._run(query, (now,))
        query = f"DELETE FROM messages WHERE gone_since < CASE WHEN {_IS_JUNKED} THEN ? ELSE ? END"
        self._run(query, (now - _JUNKED_KEPT, now - _GONE_KEPT))
        self._run("DELETE FROM fingerprints WHERE message NOT IN (SELECT id FROM messages)")
        under_way = "SELECT id FROM messages WHERE stage IN ('moving', 'due')"
        self._run(f"DELETE FROM log WHERE status = 'planned' AND message NOT IN ({under_way})")
        query = "UPDATE messages SET seems_misplaced = 0 WHERE seems_misplaced AND since < ?"
        self._run(query, (doubts_before,))

    def were_moved_from(self, folder: int, keys: Iterable[str]) -> bool:
        """Say whether any of these keys is that of a copy which we have moved away."""
        query = (
            "SELECT 1 FROM messages WHERE from_key = ? AND from_folder = ? AND filed_as NOT NULL"
        )
        return any(self._run(query, (key, folder)).fetchone() for key in keys)

    def acts_on(self, sender: bytes) -> list[Reason | None]:
        """Give what the user has done with a sender's mail, as `SenderHistory.acts` has it."""
        query = f"""SELECT CASE WHEN is_held THEN lesson_reason WHEN is_junked THEN reason END
            FROM (
                SELECT *, stage = '{Stage.HELD}' AND lesson_reason = '{Reason.RESCUED}' AS is_held,
                    label = 'spam' AND {_IS_JUNKED} AS is_junked,
                    role IN ('inbox', 'ham', 'all') AND {_IS_IN_ITS_PLACE}
                        AND (label != 'spam' OR label IS NULL AND flags & {SEEN}) AS is_kept
                FROM messages WHERE sender = ?)
            WHERE is_held OR is_junked OR is_kept ORDER BY since DESC, arrived DESC LIMIT 10"""
        return [reason and Reason(reason) for (reason,) in self._run(query, (sender,))]

    def guesses(self, name: str) -> list[Guessed]:
        """Give the newest guesses of a class whose truth is known.

        Mail that settled unread proves nothing, since nobody looked.
        """
        query = f"""SELECT lead, label = guess FROM messages WHERE guess = ? AND label != 'spam'
            AND (reason != ? OR flags & {SEEN})
            ORDER BY arrived DESC, id DESC LIMIT {GUESSES_KEPT}"""
        return [Guessed(lead, bool(ok)) for lead, ok in self._run(query, (name, Reason.SETTLED))]

    def share_recognised(self, name: str, lead: float) -> float:
        """Give the share of a class's mail that was guessed rightly with at least this lead."""
        query = """SELECT avg(guess = label AND lead >= ?) FROM messages
            WHERE label = ? AND guess NOT NULL"""
        return float(self._run(query, (lead, name)).fetchone()[0] or 0)

    def forget_guesses(self) -> None:
        self._run("UPDATE messages SET guess = NULL WHERE guess NOT NULL")

    def tally(self, since: float, name: str | None = None) -> Tally:
        """Count what became of the new mail since a time; or only of that filed as one class."""
        query = f"""SELECT count(*), count(filed_as), total(label != filed_as AND label != 'spam'),
                total(label = 'spam' AND filed_as IS NOT 'spam' AND {_IS_JUNKED})
            FROM messages WHERE counted_at >= ? AND (? IS NULL OR filed_as = ?)"""
        values = since, name, name
        return Tally(*map(int, self._run(query, values).fetchone()))


def _row(message: Message) -> list[Any]:
    lesson = message.lesson or [None] * len(Lesson._fields)
    return [*message.place, *lesson, *(getattr(message, name) for name in _PLAIN)]


def _message(
    role: str,
    folder_class: str,
    label: str,
    reason: str | None,
    certain: int,
    time: float | None,
    *plain: Any,
) -> Message:
    values = dict(zip(_PLAIN, plain, strict=True))
    values["stage"], values["change"] = Stage(values["stage"]), CopyChange(values["change"])
    values["reason"] = values["reason"] and Reason(values["reason"])
    values["since"], values["flags"] = float(values["since"]), int(values["flags"])
    lesson = Lesson(label, Reason(reason), bool(certain), time) if reason else None
    return Message(place=Place(role, folder_class), lesson=lesson, **values)
