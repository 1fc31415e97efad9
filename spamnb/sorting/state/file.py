"""Open an account's file, and keep the few facts about the account as a whole."""

import fcntl
import glob
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field

from spamnb.errors import SpamnbError, reason
from spamnb.model import atomic
from spamnb.model.location import create_private
from spamnb.sorting.accounts.failures import TryLater
from spamnb.sorting.rules.clock import Clock
from spamnb.sorting.state import schema
from spamnb.sorting.state.contacts import Contacts
from spamnb.sorting.state.folders import Copies, Folders
from spamnb.sorting.state.log import Log
from spamnb.sorting.state.messages import Messages
from spamnb.sorting.traces import digest_of

_PATIENCE_SECONDS = 30
_OUTSIDE_THE_FILE = ("READONLY", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM")
"""SQLite's errors that are no sign of damage."""


class AnotherRun(TryLater):
    """Another process is sorting the account."""

    def __init__(self) -> None:
        super().__init__("another `spamnb sort` is at work on this account; let it end")


class NoRoom(SpamnbError):
    """The account's file cannot be written."""


@dataclass
class Facts:
    account: str = ""
    """The account's name. Empty in a file from release 1.1.0, until the next run."""
    clock: Clock | None = None
    """As it was at the last look; None before the first."""
    met_trained_model: bool = False
    """Whether the model could already filter at the first look."""
    backlog_is_done: bool = False
    """Whether the mail that was there at the first look has all been dealt with."""
    junk: str = ""
    """The digest, in hex, of the folder last given as --junk."""
    last_run: float | None = None
    """When a run last ended well."""
    failure: str = ""
    """The error that has ended a run since then."""
    lacks_ham: int = 0
    lacks_spam: int = 0
    """How many more messages the model needs before it gives verdicts."""
    model_version: list[int] = field(default_factory=list)
    """The version of the model's file with which the account's acts were last compared."""
    logs_text: bool = True
    """Only a file of version 2 has False, until a run has told the history."""
    digest_days: int = 0
    digest_at: float = 0
    """How often a digest is due, or 0 for never; and when the last one was made."""
    spam_lessons: int = 0
    """The model's count of them at the last second look."""
    dates_agree: bool = False
    """Whether the dates in Received fields match the store's."""
    old_mail_since: float = 0
    old_mail_bytes: int = 0
    """How much old mail has been downloaded in the day that began then."""
    login_failed: bool = False
    """Whether a login is among the failures since the last good run."""
    tidied: float = 0
    """When old rows were last deleted."""


class State:
    """Changes count only once they are committed, so a kill leaves the last whole step."""

    def __init__(self, database: sqlite3.Connection, path: str, is_copy: bool) -> None:
        self._database, self._is_copy = database, is_copy
        self._saved = dict(database.execute("SELECT name, value FROM facts"))
        with schema.stored_values():
            self.facts = Facts(**{name: json.loads(value) for name, value in self._saved.items()})
            self.facts.clock = self.facts.clock and Clock(*self.facts.clock)
        self.folders, self.copies = Folders(database), Copies(database)
        self.messages, self.contacts = Messages(database), Contacts(database)
        self.log = Log(database, path)

    def commit(self) -> None:
        """Save what has changed, with the facts. Then pass its events to the history."""
        for name, value in vars(self.facts).items():
            if (text := json.dumps(value)) != self._saved.get(name):
                self._database.execute("REPLACE INTO facts VALUES (?, ?)", (name, text))
                self._saved[name] = text
        self._database.commit()
        if not self._is_copy:
            with suppress(OSError):  # the events wait here, where `log` finds them too
                self.log.publish(self.facts.clock.wall if self.facts.clock else time.time())
                self._database.commit()


def state_path(model: str, account: str) -> str:
    """Give the path of an account's file."""
    return f"{os.path.realpath(model)}.sort-{digest_of(account).hex()[:12]}.sqlite"


def state_paths(model: str) -> list[str]:
    """Find the files of all accounts that share a model."""
    return sorted(glob.glob(f"{glob.escape(os.path.realpath(model))}.sort-{'?' * 12}.sqlite"))


@contextmanager
def sole_run(path: str) -> Iterator[None]:
    """Keep other runs out of the account. `status` and `log` do not wait for this."""
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with suppress(FileExistsError):
            create_private(path, exclusive=True).close()
    except OSError as error:
        cure = "check that its folder is writable, or choose another --model"
        raise SpamnbError(f"cannot create {path}: {reason(error)}; {cure}") from None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with atomic.lock(path + atomic.LOCK, path, fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                yield
                return
        if time.monotonic() > deadline:
            raise AnotherRun
        time.sleep(0.05)


@contextmanager
def open_state(path: str, copy: bool = False) -> Iterator[State]:
    """Open an account's file. With `copy`, work on a copy in memory, and change nothing."""
    with ExitStack() as stack, _explained(path):
        database = stack.enter_context(closing(_connect(":memory:" if copy else path)))
        if copy and os.path.exists(path):
            with closing(_connect(path)) as saved:
                saved.executescript("BEGIN; PRAGMA user_version")  # `backup` would wait for ever
                saved.backup(database)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > schema.VERSION:
            raise SpamnbError(f"{path} is from a newer spamnb; upgrade, or delete that file")
        if version < schema.VERSION:
            schema.bring_up_to_date(database, version)
        state = State(database, path, copy)
        if not (version or copy):
            state.log.number_after_history()
            state.commit()
        yield state


@contextmanager
def read_state(path: str) -> Iterator[State]:
    """Open an account's file only to read it. An older one is migrated in memory."""
    if os.path.exists(path):
        with _explained(path), closing(_connect(path)) as database:
            database.executescript("PRAGMA query_only = ON; BEGIN")
            if database.execute("PRAGMA user_version").fetchone() == (schema.VERSION,):
                yield State(database, path, is_copy=True)
                return
    with open_state(path, copy=True) as state:
        yield state


def _connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_PATIENCE_SECONDS)
    database.execute("PRAGMA secure_delete = ON")  # expired mail text is overwritten
    # A large change stays in memory until its commit, so that it keeps no reader waiting.
    database.execute("PRAGMA cache_spill = OFF")
    return database


@contextmanager
def _explained(path: str) -> Iterator[None]:
    """Turn SQLite's errors into one line. A damaged file's own bytes may be in their text."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        if code.startswith("BUSY"):
            raise AnotherRun from None
        if code.startswith(_OUTSIDE_THE_FILE):
            failure = NoRoom if code.startswith(("FULL", "IOERR")) else SpamnbError
            raise failure(f"cannot use {path}: {error}; check its rights and the disk") from None
        raise SpamnbError(f"{path} is damaged; delete it, which loses no lesson") from None
