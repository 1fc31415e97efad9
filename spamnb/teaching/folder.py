"""The folder `FILE.lessons`, which has a file for each call of `learn` or `forget`.

A file is named by its time. A hook writes to the folder, so nothing here may import NumPy.
"""

import fcntl
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import BinaryIO, NamedTuple

from spamnb.errors import SpamnbError, reason
from spamnb.history.record import DAY, DAYS_KEPT, History
from spamnb.model import atomic
from spamnb.model.lookup import OLDER_LESSONS_TIME, ModelFile, NeedsFullReader

QUEUED, KEPT, UNDONE = "", ".call", ".undone"
"""The endings of raw mail from `learn --queue`, of a call's tokens, and of those after `undo`."""
MOST_KEPT_BYTES = 200_000_000
_TICK = 1e-5  # seconds; well above the precision of a float


class CallFile(NamedTuple):
    nanoseconds: int
    part: int
    """A large call has several files, numbered from 0."""
    path: str = ""

    @property
    def time(self) -> float:
        return self.nanoseconds / 10**9


class LessonFolder:
    def __init__(self, model: str) -> None:
        self.model = os.path.realpath(model)
        self.path = self.model + ".lessons"

    def files(self, *endings: str) -> list[CallFile]:
        """The files with these endings, oldest first."""
        found = []
        for folder in filter(os.path.isdir, (self.path, self.model + ".queue")):  # as in 1.2.0
            with reading(folder):
                for name in os.listdir(folder):
                    match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?(.*)", name)
                    if match and match[3] in endings:
                        part = int(match[2] or 0)
                        found.append(CallFile(int(match[1]), part, f"{folder}/{name}"))
        return sorted(found)

    def waiting(self) -> list[CallFile]:
        """The queued mail, and the calls that are newer than every act in the saved model."""
        seen = self._newest_saved()
        return sorted([*self.files(QUEUED), *(f for f in self.files(KEPT) if f.time > seen)])

    def waiting_since(self) -> float | None:
        return min((file.time for file in self.waiting()), default=None)

    def newest_time(self) -> float:
        """The time of the newest act, in the model or in the folder."""
        return max([self._newest_saved(), *(f.time for f in self.files(QUEUED, KEPT, UNDONE))])

    def next_time(self) -> float:
        """A time for a new act: now, but after all earlier acts, whatever the clock says."""
        return max(time.time(), self.newest_time() + _TICK)

    def _newest_saved(self) -> float:
        with suppress(OSError, NeedsFullReader), open(self.model, "rb") as file:
            return float(ModelFile(file.fileno()).meta["newest_time"])
        return OLDER_LESSONS_TIME

    def write(
        self,
        ending: str,
        lines: Iterable[bytes],
        like: CallFile | None = None,
        announce: Callable[[CallFile], None] = lambda _: None,
    ) -> CallFile:
        """Write and sync a whole file or none. It is named as `like` is, or has a new time.

        `announce` is called once there has been room for the file, but before it gets its name.
        """

        def fill(file: BinaryIO) -> None:
            self._share(file.fileno(), 0o660)
            file.writelines(lines)
            file.flush()
            announce(written)

        self._create()
        with atomic.lock(self.path, self.model):  # so that no two get the same time
            nanoseconds, part, _ = like or CallFile(int(self.next_time() * 1e9), 0)
            written = CallFile(nanoseconds, part, f"{self.path}/{nanoseconds}-{part}{ending}")
            atomic.replace(written.path, fill, temporary=f"{self.path}/tmp")
        return written

    def _create(self) -> None:
        atomic.make_folder_for(self.model)
        with atomic.explained(self.model), suppress(FileExistsError):
            os.mkdir(self.path, 0o700)
            folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                self._share(folder, 0o770)
            finally:
                os.close(folder)
            atomic.sync_folder(os.path.dirname(self.path))

    def _share(self, descriptor: int, mode: int) -> None:
        """Give a file to the model's owner, and to its group only if that may write the model."""
        like = os.stat(self.model if os.path.exists(self.model) else os.path.dirname(self.model))
        shared = stat.S_ISREG(like.st_mode) and like.st_mode & stat.S_IWGRP
        atomic.copy_owner(descriptor, like, mode if shared else mode & 0o700)

    def lock(self, name: str, operation: int) -> AbstractContextManager[bool]:
        self._create()
        return atomic.lock(f"{self.path}/{name}.lock", self.model, operation)

    def expire(self, now: float) -> None:
        """Delete the calls that are too old or too many; all, if the history keeps no text.

        Call with the writers' lock held. A call that still waits is never deleted.
        """
        files = sorted(set(self.files(KEPT, UNDONE)) - set(self.waiting()))
        room, keeps = MOST_KEPT_BYTES, True
        if files and not History(self.model).keeps_text():
            with self.lock("training", fcntl.LOCK_EX | fcntl.LOCK_NB) as no_training_needs_them:
                keeps = not no_training_needs_them
        for file in reversed(files):
            status = os.stat(file.path)
            room -= status.st_size
            fits = room >= 0 or file.time == files[-1].time
            if not (keeps and fits and status.st_mtime > now - DAYS_KEPT * DAY):
                os.unlink(file.path)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn a failure to read the folder, or a file in it, into one line."""
    try:
        yield
    except OSError as error:
        raise SpamnbError(f"cannot read {path}: {reason(error)}; check its owner") from None
    except (ValueError, TypeError, KeyError):
        raise SpamnbError(f"the lessons in {path} are damaged; remove that file") from None
