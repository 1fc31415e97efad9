"""The queue, `FILE.queue`: lessons that `learn --queue` has accepted but not yet applied."""

import fcntl
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import chain, islice

from spamnb.errors import SpamnbError
from spamnb.model import atomic
from spamnb.stores.mail import Mail
from spamnb.teaching.spool import Spool

MOST_FILES, MOST_BYTES = 10_000, 500_000_000


class Queue:
    """A model's queue. Each call of `add` makes one file in it."""

    def __init__(self, model: str) -> None:
        self._model, self._spool = model, Spool(model, ".queue")

    def __len__(self) -> int:
        """The number of files that are waiting."""
        return len(self._spool.files())

    def messages(self) -> int:
        """Count the messages that are waiting."""
        return sum(1 for _ in self._spool.read(self._spool.files()))

    def add(self, mails: Iterable[Mail]) -> int:
        """Queue all of the mail or none of it, and return how many messages are now on disk."""
        mails = iter(mails)
        opening = list(islice(mails, 1))  # a slow pipe must not hold up other hooks
        atomic.make_folder_for(self._model)
        self._spool.create()
        with self._lock("adding"):
            return self._spool.add(self._within_bounds(chain(opening, mails)))

    def _within_bounds(self, mails: Iterable[Mail]) -> Iterator[Mail]:
        files, size = self._spool.files(), 0
        for name in files:
            with suppress(FileNotFoundError):
                size += os.path.getsize(self._spool.path(name))
        for mail in mails:
            size += len(mail.raw)
            if len(files) >= MOST_FILES or size > MOST_BYTES:
                cure = "run `spamnb learn --flush`, or learn this mail without --queue"
                raise SpamnbError(f"{self._spool.folder} is full, so nothing was queued; {cure}")
            yield mail

    def batches(self, most_files: int) -> Generator[Iterator[Mail], None, None]:
        """Yield the waiting mail in batches, oldest first.

        A batch is removed only when the next is asked for, so a crash loses none.
        """
        files = self._spool.files()
        for start in range(0, len(files), most_files):
            with self._lock("applying"):
                left = set(self._spool.files())
                if batch := [name for name in files[start : start + most_files] if name in left]:
                    yield self._spool.read(batch)
                with atomic.explained(self._model):
                    for name in batch:  # oldest first, so that a crash leaves the newest labels
                        os.unlink(self._spool.path(name))
                    with suppress(FileNotFoundError):
                        os.unlink(self._spool.path("failure"))
                atomic.sync_folder(self._spool.folder)

    def attending(self) -> AbstractContextManager[bool]:
        """Take the lock of the process that empties the queue. Yields False if another has it."""
        return self._lock("attending", fcntl.LOCK_EX | fcntl.LOCK_NB)

    def note_failure(self, text: str) -> None:
        """Save why the queue could not be learned, since a background process cannot print."""
        line = text.encode(errors="backslashreplace")
        with suppress(OSError):
            atomic.write_new(self._spool.path("failure"), lambda f: f.write(line), self._model)

    def failure(self) -> str:
        """The saved reason why the waiting lessons were not learned; empty if there is none."""
        with suppress(OSError, SpamnbError), open(self._spool.path("failure"), "rb") as file:
            if self:
                return f"queued lessons are kept, but were not learned: {file.read().decode()}"
        return ""

    def _lock(self, name: str, operation: int = fcntl.LOCK_EX) -> AbstractContextManager[bool]:
        return atomic.lock(self._spool.path(f"{name}.lock"), self._model, operation)
