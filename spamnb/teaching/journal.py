"""The journal, `FILE.training`: copies of the lessons that arrive while `train` runs.

The new model learns them before it replaces the old one, so that no correction is lost.
"""

import fcntl
import os
import shutil
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress

from spamnb.errors import SpamnbError
from spamnb.model import atomic
from spamnb.stores.mail import Mail
from spamnb.teaching.spool import Spool

_SUFFIX = ".training"


class Journal:
    """The journal as one run of `train` reads it.

    Each run holds a shared lock on it, so the journal of a killed run is seen to be unused.
    """

    def __init__(self, path: str) -> None:
        self._spool, self._held = Spool(path, _SUFFIX), ExitStack()
        self.model = self._spool.model
        self.carried = 0
        """How many of its lessons have changed the new model."""
        self.missed = False
        """Whether it had lessons for a kind of model that cannot learn."""
        with atomic.writers_lock(path):
            _remove_if_unused(self._spool)
            self._spool.create()
            self._held.enter_context(atomic.lock(self._spool.path("lock"), path, fcntl.LOCK_SH))
            self._seen = set(self._spool.files())
        # Clean up if a program drops its model unsaved. That must not wait for the writers'
        # lock, which the same program may be holding.
        self._dropped = weakref.finalize(self, _release, self._spool, self._held, fcntl.LOCK_NB)

    def has_news(self) -> bool:
        """Whether there are lessons that `news` has not yet returned."""
        return not self._seen.issuperset(self._spool.files())

    def news(self) -> Iterator[Mail]:
        """The lessons recorded since the last call, or since the journal was opened."""
        files = [name for name in self._spool.files() if name not in self._seen]
        self._seen.update(files)
        return self._spool.read(files)

    def close(self) -> None:
        self._dropped.detach()
        _release(self._spool, self._held)


def is_open(path: str) -> bool:
    """Whether this model has a journal, as it does while `train` runs."""
    return os.path.isdir(Spool(path, _SUFFIX).folder)


def record(path: str, mails: Iterable[Mail]) -> None:
    """Copy these lessons to the journal, if there is one. Call with the writers' lock held."""
    spool = Spool(path, _SUFFIX)
    _remove_if_unused(spool)
    if is_open(path):
        spool.add(mails)


def _release(spool: Spool, held: ExitStack, flags: int = 0) -> None:
    """Give up one run's hold on the journal, and remove it if that was the last."""
    held.close()
    name = spool.model + atomic.LOCK
    with suppress(SpamnbError), atomic.lock(name, spool.model, fcntl.LOCK_EX | flags) as locked:
        if locked:
            _remove_if_unused(spool)


def _remove_if_unused(spool: Spool) -> None:
    """Remove a journal that no training holds."""
    if os.path.isdir(spool.folder):
        with atomic.lock(spool.path("lock"), spool.model, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
            pass
        if unused:
            shutil.rmtree(spool.folder, ignore_errors=True)
