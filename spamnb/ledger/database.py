"""Connect to one of our SQLite files, and turn its errors into one line."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from spamnb.errors import CannotSave, SpamnbError

PATIENCE_SECONDS = 30
_NO_ROOM = ("FULL", "IOERR", "NOMEM")
_NO_RIGHTS = ("READONLY", "CANTOPEN", "PERM")


def connect(path: str, patience: float = PATIENCE_SECONDS) -> sqlite3.Connection:
    """Connect. There is no write-ahead log, since that fails on NFS and in a read-only folder."""
    database = sqlite3.connect(path, timeout=patience)
    database.execute("PRAGMA secure_delete = ON")  # what expires is overwritten
    # A large change stays in memory until its commit, so that it keeps no reader waiting.
    database.execute("PRAGMA cache_spill = OFF")
    return database


def copy_in_memory(path: str) -> sqlite3.Connection:
    """Connect to a copy of a file; to an empty database if there is no file."""
    copy = connect(":memory:")
    if os.path.exists(path):
        with closing(connect(path)) as saved:
            saved.executescript("BEGIN; PRAGMA user_version")  # `backup` would wait for ever
            saved.backup(copy)
    return copy


def is_sound(path: str) -> bool:
    """Read a whole file, and say whether SQLite finds it in order. A missing one is."""
    if not os.path.exists(path):
        return True
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError), closing(connect(path)) as database:
        return bool(database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    return False


@contextmanager
def explained(cures: dict[str, str]) -> Iterator[None]:
    """Turn SQLite's errors into one line. `cures` has the files in use, each with its cure.

    The error's own text is left out for a damaged file, since that file's bytes may be in it.
    """
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        first = next(iter(cures))
        if code.startswith(_NO_ROOM):
            raise CannotSave(f"cannot save {first}: {error}; check the disk's room") from None
        if code.startswith("BUSY"):
            raise SpamnbError(f"another program keeps {first} locked; let it end") from None
        if code.startswith(_NO_RIGHTS):
            raise SpamnbError(f"cannot use {first}: {error}; check its rights") from None
        path = next((each for each in cures if not is_sound(each)), first)
        raise SpamnbError(f"{path} is damaged; {cures[path]}") from None


@contextmanager
def stored_values() -> Iterator[None]:
    """Surround the conversion of what was read, so that a bad value counts as damage."""
    try:
        yield
    except (TypeError, ValueError, KeyError) as error:
        raise sqlite3.DataError(error) from None
