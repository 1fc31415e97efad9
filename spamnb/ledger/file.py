"""Open a model's ledger.

`FILE.ledger` can be read by whoever can read the model, since a delivery needs its senders. What
could reveal the text of mail is in `FILE.ledger.recent`, which only the model's writers can read.
"""

import json
import os
import sqlite3
from _thread import get_ident
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache

from spamnb.errors import CannotSave, SpamnbError, reason
from spamnb.ledger.database import PATIENCE_SECONDS, connect, copy_in_memory, explained, is_sound
from spamnb.ledger.lessons import Lessons
from spamnb.ledger.recent import Recent
from spamnb.ledger.senders import ListEntry, Senders
from spamnb.model.location import file_version
from spamnb.model.lookup import ModelFile, NeedsFullReader
from spamnb.model.ownership import SharedWith, ensure_beside

VERSION = 1
_OLD_ENDINGS = ".lists", ".digests"
_A_COMMIT_SECONDS = 0.1
"""How long a delivery lets a writer finish, before it reads without the lock."""

# The columns of `lessons` are described in the class `Row`, and those of `tokens` in `Tokens`.
_TABLES = {
    "main": """
CREATE TABLE lessons (
    identity BLOB, label TEXT, time REAL, is_correction INTEGER, account TEXT, reason TEXT,
    sender BLOB, event INTEGER, replaced TEXT, is_undo INTEGER, undone INTEGER,
    number INTEGER PRIMARY KEY);
CREATE INDEX lessons_by_identity ON lessons (identity);
CREATE INDEX lessons_by_sender ON lessons (sender, time) WHERE sender NOT NULL;
CREATE INDEX lessons_by_event ON lessons (event) WHERE event NOT NULL;
CREATE TABLE lists (list TEXT, who TEXT, field TEXT, PRIMARY KEY (who, field)) WITHOUT ROWID;
CREATE TABLE contacts (key BLOB PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE TABLE held_rescues (sender BLOB, account TEXT, PRIMARY KEY (sender, account)) WITHOUT ROWID;
CREATE TABLE warnings_told (reader TEXT PRIMARY KEY, keys TEXT) WITHOUT ROWID;
CREATE TABLE digests (key BLOB PRIMARY KEY) WITHOUT ROWID""",
    "recent": """
CREATE TABLE recent.tokens (
    identity BLOB, words_only INTEGER, keys BLOB, facts BLOB, encoder TEXT, vector BLOB, time REAL,
    UNIQUE (identity, words_only));
CREATE INDEX recent.tokens_by_time ON tokens (time, identity);
CREATE TABLE recent.events (number INTEGER PRIMARY KEY, time REAL, event TEXT);
CREATE INDEX recent.events_by_time ON events (time);
CREATE TABLE recent.queue (
    number INTEGER PRIMARY KEY, identity BLOB, label TEXT, time REAL, raw BLOB)""",
}


class Ledger:
    """Changes count only once they are committed."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.lessons, self.senders = Lessons(database), Senders(database)
        self.recent = Recent(database)

    def begin(self) -> None:
        """Keep other writers out until the commit, so that what is read now stays true."""
        if not self._database.in_transaction:
            self._database.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._database.commit()

    def applied_by(self, model: str) -> int:
        """Give the number of the last row that the saved model has applied, without loading it."""
        with suppress(OSError, NeedsFullReader, KeyError), open(model, "rb") as file:
            number, when = ModelFile(file.fileno()).meta["last_row"]
            return int(number) if self.lessons.has((number, when)) else 0
        return 0


def ledger_path(model: str) -> str:
    return os.path.realpath(model) + ".ledger"


def cures(model: str) -> dict[str, str]:
    """Give the ledger's two files, each with what to do if it is damaged."""
    return {
        ledger_path(model): "restore a copy, or delete it and `allow` and `block` again",
        ledger_path(model) + ".recent": "delete it, which loses queued mail and what `undo` needs",
    }


@contextmanager
def open_ledger(model: str, patience: float = PATIENCE_SECONDS) -> Iterator[Ledger]:
    """Open a ledger to write to it, or make it. The end of the block commits, unless it raises."""
    path, recent = files = cures(model)
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        ensure_beside(model, path, SharedWith.READERS)
        ensure_beside(model, recent, SharedWith.WRITERS)
    except OSError as error:
        cure = "check its rights, and that its folder is writable and has room"
        raise CannotSave(f"cannot write {error.filename}: {reason(error)}; {cure}") from None
    with explained(files), closing(connect(path, patience)) as database:
        ledger = _prepared(database, model, recent)
        old = [os.path.realpath(model) + ending for ending in _OLD_ENDINGS]
        if old := list(filter(os.path.exists, old)):
            with database:  # they may have been copied here since the ledger was made
                _take_over(ledger.senders, os.path.realpath(model))
        for each in old:
            with suppress(OSError):
                os.unlink(each)
        yield ledger
        ledger.commit()


@contextmanager
def read_ledger(model: str) -> Iterator[Ledger]:
    """Open a ledger only to read it. A missing one is empty."""
    path, recent = files = cures(model)
    with explained(files), closing(connect(_if_made(path))) as database:
        yield _prepared(database, model, _if_made(recent))


@contextmanager
def copy_of_ledger(model: str) -> Iterator[Ledger]:
    """Open a copy in memory, without its private part, for a run that must change nothing."""
    with explained(cures(model)), closing(copy_in_memory(ledger_path(model))) as database:
        yield _prepared(database, model, ":memory:")


@contextmanager
def senders_of(model: str) -> Iterator[Senders]:
    """Open a ledger's senders for a delivery, which never waits for a writer.

    Raises SpamnbError if the ledger is damaged. One that is missing, or that belongs to another
    user, has only the senders in the files of release 2.0.
    """
    path = _if_made(ledger_path(model)) if os.access(ledger_path(model), os.R_OK) else ":memory:"
    with explained(cures(model)):
        if path == ":memory:":
            old = [file_version(os.path.realpath(model) + ending) for ending in _OLD_ENDINGS]
            yield _without_ledger(model, get_ident(), *old)
        else:
            with closing(_without_waiting(path)) as database:
                yield Senders(database)


@lru_cache(8)
def _without_ledger(model: str, *thread_and_versions: object) -> Senders:
    """Making the tables anew for each message would take a fifth of a server's time."""
    _create(database := sqlite3.connect(":memory:"), "main", model)
    return Senders(database)


def check(model: str) -> None:
    """Read a whole ledger, and raise SpamnbError if it is damaged."""
    for path, cure in cures(model).items():
        if os.access(path, os.R_OK) and not is_sound(path):
            raise SpamnbError(f"{path} is damaged; {cure}")


def _if_made(path: str) -> str:
    return path if os.path.exists(path) and os.path.getsize(path) else ":memory:"


def _without_waiting(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_A_COMMIT_SECONDS)
    try:
        database.executescript("BEGIN; PRAGMA user_version")
    except sqlite3.OperationalError:  # a writer changes the file only in the moment of its commit
        from urllib.parse import quote_from_bytes

        database.close()
        return sqlite3.connect(f"file:{quote_from_bytes(os.fsencode(path))}?immutable=1", uri=True)
    return database


def _prepared(database: sqlite3.Connection, model: str, recent: str) -> Ledger:
    database.execute("ATTACH ? AS recent", (os.fsencode(recent),))
    # `recent` is first: making `main` writes to it too, and `auto_vacuum` cannot be set after that.
    for name in ("recent", "main"):
        database.execute(f"PRAGMA {name}.synchronous = EXTRA")  # a commit outlasts a power cut
        if (version := _version(database, name)) > VERSION:
            raise SpamnbError(f"{ledger_path(model)} is from a newer spamnb; upgrade")
        if not version:
            _create(database, name, model)
            if name == "main":
                with database:
                    Recent(database).restore_queued_lessons()
    return Ledger(database)


def _version(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}.user_version").fetchone()[0])


def _create(database: sqlite3.Connection, name: str, model: str) -> None:
    """Make one file's tables, unless another process has just done so."""
    if name == "recent":
        database.execute("PRAGMA recent.auto_vacuum = FULL")  # the file shrinks as words expire
    with database:
        database.execute("BEGIN IMMEDIATE")
        if not _version(database, name):
            for statement in [*_TABLES[name].split(";"), f"PRAGMA {name}.user_version = {VERSION}"]:
                database.execute(statement)
            if name == "main":
                _take_over(Senders(database), os.path.realpath(model))


def _take_over(senders: Senders, model: str) -> None:
    """Add the lists and the digests that release 2.0 stored in files of their own."""
    try:
        with suppress(FileNotFoundError), open(model + ".lists", "rb") as file:
            senders.put_on_list(ListEntry(name, who) for who, name in json.load(file).items())
    except (OSError, ValueError, AttributeError):
        cure = "check its owner, or delete it and `allow` and `block` again"
        raise SpamnbError(f"{model}.lists cannot be read; {cure}") from None
    with suppress(OSError, ValueError), open(model + ".digests") as text:
        senders.add_digests(map(bytes.fromhex, text.read().split()))
