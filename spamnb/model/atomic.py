"""Replace a file so that any crash leaves the old one or the new one, one writer at a time."""

import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import get_ident
from typing import BinaryIO

from spamnb.errors import CannotSave, SpamnbError, reason
from spamnb.model.ownership import SharedWith, open_beside

LOCK = ".lock"
_held_locks: set[int] = set()
_writers: set[tuple[int, int, str]] = set()
"""The process, the thread and the file of each writers' lock that is held."""


def _drop_inherited_locks() -> None:
    while _held_locks:
        os.close(_held_locks.pop())


# A forked worker would otherwise keep the lock alive after its owner died.
os.register_at_fork(after_in_child=_drop_inherited_locks)


@contextmanager
def writers_lock(path: str) -> Iterator[None]:
    """Hold the lock that lets one writer at a time change the model, waiting for it.

    A writer that already holds it may ask again.
    """
    if (holder := (os.getpid(), get_ident(), name := os.path.realpath(path) + LOCK)) in _writers:
        yield
        return
    make_folder_for(path)
    with lock(name, path):
        _writers.add(holder)
        try:
            yield
        finally:
            _writers.remove(holder)


def make_folder_for(path: str) -> None:
    """Create the model's folder, and refuse a path that cannot be a model file."""
    target = os.path.realpath(path)
    if path.endswith("/") or (os.path.exists(target) and not os.path.isfile(target)):
        raise SpamnbError(f"{path} is not a file; name the model file itself with --model")
    with explained(path):
        os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)


@contextmanager
def lock(name: str, model: str, operation: int = fcntl.LOCK_EX) -> Iterator[bool]:
    """Hold a lock on the file `name`, which the kernel frees if the process dies.

    Yields False if `operation` says not to wait and another process has the lock.
    """
    with explained(model):
        descriptor = open_beside(model, name, os.O_RDWR | os.O_CREAT, SharedWith.WRITERS)
    _held_locks.add(descriptor)
    try:
        held = False
        with explained(model), suppress(BlockingIOError):
            fcntl.flock(descriptor, operation)
            held = True
        yield held
    finally:
        with suppress(KeyError):  # a fork has closed it
            _held_locks.remove(descriptor)
            os.close(descriptor)


def replace(path: str, write: Callable[[BinaryIO], object], keep_old_as: str | None = None) -> None:
    """Replace the file with what `write` writes, in one step.

    Call with the lock held, which lets every save reuse one temporary name.
    """
    target = os.path.realpath(path)
    temporary = target + ".tmp"
    with explained(path):
        try:
            write_new(temporary, write, like=target)
            if keep_old_as:
                keep(target, keep_old_as)
            os.replace(temporary, target)
        finally:
            with suppress(OSError):
                os.unlink(temporary)
    sync_folder(os.path.dirname(target))


def sync_folder(path: str) -> None:
    """Flush a folder's entries to disk, so that a rename in it survives a power cut."""
    with suppress(OSError):  # some file systems cannot; the change is made anyway
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_new(path: str, write: Callable[[BinaryIO], object], like: str) -> None:
    """Write and sync a new file, with the owner and mode of `like`, or the owner of its folder."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(open_beside(like, path, flags, SharedWith.READERS), "wb") as file:
        with suppress(FileNotFoundError):
            os.fchmod(file.fileno(), stat.S_IMODE(os.stat(like).st_mode))
        write(file)
        file.flush()
        os.fsync(file.fileno())


def keep(target: str, copy: str) -> None:
    """Keep the present content of `target` under the name `copy`."""
    with suppress(FileNotFoundError):
        os.unlink(copy)
    try:
        os.link(target, copy)
    except OSError:  # a file system without hard links
        with open(target, "rb") as old:
            write_new(copy, lambda file: shutil.copyfileobj(old, file), like=target)


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn an OSError into a one-line message that the model could not be saved."""
    try:
        yield
    except OSError as error:
        cure = "check that its folder is writable and has room; the model is unchanged"
        raise CannotSave(f"cannot save {path}: {reason(error)}; {cure}") from None
