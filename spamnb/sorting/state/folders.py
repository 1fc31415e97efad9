"""The folders of an account, and the copies that were in them when they were last listed."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from spamnb.sorting.accounts.account import DELETED, SEEN
from spamnb.sorting.message import CopyChange, CopySeen, Place
from spamnb.stores.folders import HAM


@dataclass
class FolderRecord:
    id: int
    digest: bytes
    """Of the store's name for it."""
    name: str
    role: str
    """Empty while the account has no such folder."""
    chosen: str
    """The role that the user gave it."""
    inferred: str
    """The role that its mail has shown, as when it was another folder under a new name."""
    files_as: str
    """Its class, if it was given to --file."""
    generation: str
    version: str
    """As in its last `Listing`."""

    @property
    def place(self) -> Place:
        return Place(self.role, self.files_as if self.role == HAM else "")


class Folders:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def all(self) -> list[FolderRecord]:
        return [FolderRecord(*row) for row in self._run("SELECT * FROM folders")]

    def add(self, digest: bytes) -> FolderRecord:
        row = self._run("INSERT INTO folders (digest) VALUES (?)", (digest,)).lastrowid
        return FolderRecord(*self._run("SELECT * FROM folders WHERE id = ?", (row,)).fetchone())

    def save(self, record: FolderRecord) -> None:
        self._run("REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(record))

    def by_class(self) -> dict[str, FolderRecord]:
        """Give the folders that were given to --file."""
        return {each.files_as: each for each in self.all() if each.place.folder_class}


class Unrecognised(NamedTuple):
    """A copy whose header is yet to be read."""

    copy: CopySeen
    change: CopyChange
    backlog: bool
    left_out: bool
    message: int | None
    """Set already if release 1.1.0 recognised it, which kept no fingerprints."""


class Copies:
    """Adding or removing a copy, or changing its flags, marks its message as changed."""

    _SEEN = f"""SELECT folder, key, role, CASE role WHEN '{HAM}' THEN files_as ELSE '' END,
        flags, appeared, name"""
    _FROM = "FROM copies JOIN folders ON folder = folders.id"
    _ONE = "folder = ? AND key = ?"

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany

    def flags_in(self, folder: int) -> dict[str, int]:
        return dict(self._run("SELECT key, flags FROM copies WHERE folder = ?", (folder,)))

    def messages_in(self, folder: int) -> set[int]:
        query = "SELECT message FROM copies WHERE folder = ? AND message NOT NULL"
        return {message for (message,) in self._run(query, (folder,))}

    def of_message(self, message: int) -> list[CopySeen]:
        rows = self._run(f"{self._SEEN} {self._FROM} WHERE message = ?", (message,))
        return [_seen(*row) for row in rows]

    def add(self, copies: Iterable[CopySeen], backlog: bool) -> None:
        self._run_each(
            "INSERT INTO copies (folder, key, flags, appeared, backlog) VALUES (?, ?, ?, ?, ?)",
            [(each.folder, each.key, each.flags, each.appeared, backlog) for each in copies],
        )

    def remove(self, folder: int, keys: Iterable[str]) -> None:
        rows = [(folder, key) for key in keys]
        self._mark_changed(rows)
        self._run_each(f"DELETE FROM copies WHERE {self._ONE}", rows)

    def remove_moved(self, copy: CopySeen) -> None:
        """Remove a copy that we have moved. Its folder is listed afresh next time."""
        self._run(f"DELETE FROM copies WHERE {self._ONE}", copy[:2])
        self._run("UPDATE folders SET version = '' WHERE id = ?", (copy.folder,))

    def set_flags(self, folder: int, flags: Mapping[str, int]) -> None:
        self._mark_changed([(folder, key) for key in flags])
        rows = [(own, folder, key) for key, own in flags.items()]
        self._run_each(f"UPDATE copies SET flags = ? WHERE {self._ONE}", rows)

    def _mark_changed(self, copies: list[tuple[int, str]]) -> None:
        self._run_each(
            f"""UPDATE messages SET change = max(change, {CopyChange.ORDINARY:d})
            WHERE id = (SELECT message FROM copies WHERE {self._ONE})""",
            copies,
        )

    def mark_restored(self, appeared: float, folder: int | None = None) -> None:
        """Note that the copies which appeared at this look came from a backup.

        They count as having always been there, so that no later change makes a move of them.
        """
        query = """UPDATE copies SET change = ?, appeared = 0
            WHERE appeared = ? AND (? IS NULL OR folder = ?)"""
        self._run(query, (CopyChange.RESTORED, appeared, folder, folder))

    def leave_out(self, copies: Iterable[CopySeen]) -> None:
        """Do not read these. Of unread mail in the inbox, still read the header.

        That keeps its labels from passing for archived mail.
        """
        self._run_each(
            f"UPDATE copies SET left_out = 1, summarised = ? WHERE {self._ONE}",
            [(c.place.role != "inbox" or bool(c.flags & SEEN), *c[:2]) for c in copies],
        )

    def take_in_left_out(self) -> None:
        self._run(
            "UPDATE copies SET left_out = 0, summarised = 0, backlog = 1 "
            "WHERE left_out AND message IS NULL"
        )

    def read_sent_again(self) -> None:
        self._run(
            """UPDATE copies SET summarised = 0, message = NULL, backlog = 1
            WHERE NOT left_out AND folder IN (SELECT id FROM folders WHERE role = 'sent')"""
        )

    def unrecognised(self) -> list[Unrecognised]:
        """Give the copies whose headers are to be read: oldest first, and any that failed last."""
        rows = self._run(
            f"""{self._SEEN}, change, backlog, left_out, message {self._FROM}
            WHERE NOT summarised AND NOT flags & {DELETED}
            ORDER BY failure NOT NULL, copies.rowid"""
        )
        return [
            Unrecognised(_seen(*seen), CopyChange(change), bool(backlog), bool(left_out), message)
            for *seen, change, backlog, left_out, message in rows
        ]

    def recognise(self, copy: CopySeen, message: int) -> None:
        self._run(
            f"UPDATE copies SET message = ?, summarised = 1, failure = NULL WHERE {self._ONE}",
            (message, *copy[:2]),
        )

    def set_failure(self, copy: CopySeen, cause: str | None) -> None:
        self._run(f"UPDATE copies SET failure = ? WHERE {self._ONE}", (cause, *copy[:2]))

    def failures(self) -> list[tuple[str, str, int]]:
        """Give each folder in which copies could not be read or moved, a cause, and how many."""
        query = f"SELECT name, max(failure), count(*) {self._FROM} WHERE failure NOT NULL"
        return self._run(f"{query} GROUP BY 1").fetchall()

    def count_unread(self, role: str) -> int:
        query = f"SELECT count(*) FROM live WHERE role = ? AND NOT flags & {SEEN}"
        return int(self._run(query, (role,)).fetchone()[0])


def _seen(folder: int, key: str, role: str, own_class: str, *rest: Any) -> CopySeen:
    return CopySeen(folder, key, Place(role, own_class), *rest)
