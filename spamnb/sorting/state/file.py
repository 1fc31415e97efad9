"""Open an account's file, and keep the few facts about the account as a whole."""

import fcntl
import glob
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from spamnb.errors import SpamnbError, reason
from spamnb.ledger import database as files
from spamnb.ledger.database import PATIENCE_SECONDS, connect, explained, stored_values
from spamnb.ledger.file import Ledger, copy_of_ledger, cures, open_ledger, read_ledger
from spamnb.ledger.senders import key_of
from spamnb.model import atomic
from spamnb.model.ownership import ensure_beside
from spamnb.sorting.accounts.failures import TryLater
from spamnb.sorting.rules.clock import Clock
from spamnb.sorting.settings.options import DIGEST_DAYS, OFF, Choices
from spamnb.sorting.state import schema
from spamnb.sorting.state.folders import Copies, Folders
from spamnb.sorting.state.log import Log, model_of
from spamnb.sorting.state.messages import Messages
from spamnb.stores.folders import JUNK, UNSURE

_CURE = "delete it, which loses no lesson"


class AnotherRun(TryLater):
    """Another process is sorting the account."""

    def __init__(self) -> None:
        super().__init__("another `spamnb sort` is at work on this account; let it end")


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
    unsure: str | None = None
    """The name of the folder for doubtful mail, or empty for none. None before the first look."""
    predates_unsure: bool = False
    """Whether it has none only because an earlier release made none."""
    follows_saved: bool = False
    """Whether accounts.toml has all the choices of folders, so that only it decides."""
    last_run: float | None = None
    """When a run last ended well."""
    earlier_runs: list[float] = field(default_factory=list)
    """The times of a few more, which tell whether it runs regularly."""
    failure: str = ""
    """The error that has ended a run since then."""
    ham_lessons: int = 0
    lacks_ham: int = 0
    lacks_spam: int = 0
    """How many more messages the model needs before it gives verdicts."""
    model_version: list[int] = field(default_factory=list)
    """The version of the model's file that was last found to have all the account's lessons."""
    ledger_row: int | None = None
    """The ledger's last row before the last whole look. Any move seen later came after it."""
    ledger_end: list[Any] = field(default_factory=list)
    """The `Position` of a row that the ledger had. One that lacks it is new, or from a backup."""
    block_list: str = ""
    """A digest of the block list, as it was when the unread mail was last compared with it."""
    has_old_labels: bool = False
    """Whether the file still has labels and contacts from before the ledger."""
    logs_text: bool = True
    """Only a file of version 2 has False, until a run has told the history."""
    digest_days: int = 0
    digest_at: float = 0
    """How often a digest is due, or 0 for never; and when the last one was made."""
    spam_lessons: int = 0
    """The model's count of them at the last second look."""
    spam_when_reconsidered: int = 0
    dates_agree: bool = False
    """Whether the dates in Received fields match the store's."""
    old_mail_since: float = 0
    old_mail_bytes: int = 0
    """How much old mail has been downloaded in the day that began then."""
    login_failed: bool = False
    """Whether a login is among the failures since the last good run."""
    refused_password: str = ""
    refusals: int = 0
    refused_at: float = 0
    """The mark of the password that was last refused, how many times running, and when."""
    tidied: float = 0
    """When old rows were last deleted."""


class State:
    """Changes count only once they are committed, so a kill leaves the last whole step."""

    def __init__(
        self, database: sqlite3.Connection, ledger: Ledger, path: str, is_copy: bool
    ) -> None:
        self._database, self.ledger, self._is_copy = database, ledger, is_copy
        database.create_function("label_of", 1, ledger.lessons.label_of)
        self._saved = dict(database.execute("SELECT name, value FROM facts"))
        with stored_values():
            self.facts = Facts(**{name: json.loads(value) for name, value in self._saved.items()})
            self.facts.clock = self.facts.clock and Clock(*self.facts.clock)
        self.folders, self.copies = Folders(database), Copies(database)
        self.messages, self.log = Messages(database), Log(database, path)

    def choices(self) -> Choices:
        """Give the user's choices as the folders have them. One that is gone may come back."""
        folders, facts = [each for each in self.folders.all() if each.name], self.facts
        chosen = {each.name: each.chosen for each in folders if each.chosen not in ("", UNSURE)}
        named = (each.name for each in folders if each.digest.hex() == facts.junk)
        junk = next((name for name in named if chosen.get(name) == JUNK), None)
        digests = (name for name, days in DIGEST_DAYS.items() if 0 < days == facts.digest_days)
        return Choices(
            junk,
            {name: role for name, role in chosen.items() if name != junk},
            tuple(each.name for each in folders if each.files_as),
            facts.unsure or OFF,
            next(digests, None),
        )

    def commit(self) -> None:
        """Save what has changed, with the facts. Then pass its events to the history."""
        self.ledger.commit()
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
    return f"{os.path.realpath(model)}.sort-{key_of(account).hex()[:12]}.sqlite"


def state_paths(model: str) -> list[str]:
    """Find the files of all accounts that share a model."""
    return sorted(glob.glob(f"{glob.escape(os.path.realpath(model))}.sort-{'?' * 12}.sqlite"))


@contextmanager
def sole_run(path: str) -> Iterator[None]:
    """Keep other runs out of the account. `status` and `log` do not wait for this."""
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        ensure_beside(model_of(path), path)
    except OSError as error:
        cure = "check that its folder is writable, or choose another --model"
        raise SpamnbError(f"cannot create {path}: {reason(error)}; {cure}") from None
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with atomic.lock(path + atomic.LOCK, model_of(path), fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                yield
                return
        if time.monotonic() > deadline:
            raise AnotherRun
        time.sleep(0.05)


@contextmanager
def open_state(path: str, copy: bool = False) -> Iterator[State]:
    """Open an account's file, and its model's ledger. With `copy`, work on copies in memory."""
    with ExitStack() as stack:
        ledger = stack.enter_context((copy_of_ledger if copy else open_ledger)(model_of(path)))
        stack.enter_context(_explained(path))
        database = stack.enter_context(closing((files.copy_in_memory if copy else connect)(path)))
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > schema.VERSION:
            raise SpamnbError(f"{path} is from a newer spamnb; upgrade, or delete that file")
        if version < schema.VERSION:
            schema.bring_up_to_date(database, version)
        state = State(database, ledger, path, copy)
        if not (version or copy):
            state.log.number_after_history()
            state.commit()
        yield state


@contextmanager
def read_state(path: str) -> Iterator[State]:
    """Open an account's file only to read it. An older one is migrated in memory."""
    model = model_of(path)
    if os.path.exists(path):
        with read_ledger(model) as ledger, _explained(path), closing(connect(path)) as file:
            file.executescript("PRAGMA query_only = ON; BEGIN")
            if file.execute("PRAGMA user_version").fetchone() == (schema.VERSION,):
                yield State(file, ledger, path, is_copy=True)
                return
    with open_state(path, copy=True) as state:
        yield state


def check_state(path: str) -> None:
    """Read a whole account's file, and raise SpamnbError if it is damaged."""
    if not files.is_sound(path):
        raise SpamnbError(f"{path} is damaged; {_CURE}")


def _explained(path: str) -> AbstractContextManager[None]:
    return explained({path: _CURE} | cures(model_of(path)))
