"""Replace a file so that any crash leaves the old one or the new one, one writer at a time."""

import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from spamnb.errors import SpamnbError, reason
from spamnb.model.location import create_private

LOCK = ".lock"
_held_locks: set[int] = set()


class CannotSave(SpamnbError):
    """A file could not be written, as on a full disk. It is as it was."""


def _drop_inherited_locks() -> None:
    while _held_locks:
        os.close(_held_locks.pop())


# A forked worker would otherwise keep the lock alive after its owner died.
os.register_at_fork(after_in_child=_drop_inherited_locks)


@contextmanager
def writers_lock(path: str) -> Iterator[None]:
    """Hold the lock that lets one process at a time change the model, waiting for it."""
    make_folder_for(path)
    with lock(os.path.realpath(path) + LOCK, path):
        yield


def make_folder_for(path: str) -> None:
    """Create the model's folder, and refuse a path that cannot be a model file."""
    target = os.path.realpath(path)
    if path.endswith("/") or (os.path.exists(target) and not os.path.isfile(target)):
        raise SpamnbError(f"{path} is not a file; name the model file itself with --model")
    with explained(path):
        os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)


@contextmanager
def lock(name: str, model: str, operation: int = fcntl.LOCK_EX) -> Iterator[bool]:
    """Hold a lock on the file or folder `name`, which the kernel frees if the process dies.

    Yields False if `operation` says not to wait and another process has the lock.
    """
    is_folder = os.path.isdir(name)
    with explained(model):
        flags = os.O_RDONLY if is_folder else os.O_RDWR | os.O_CREAT
        descriptor = os.open(name, flags | os.O_NOFOLLOW, 0o600)
    _held_locks.add(descriptor)
    try:
        with suppress(OSError):  # one run as root must not lock the model's owner out
            if not is_folder and os.fstat(descriptor).st_nlink == 1:
                like = os.stat(model)
                copy_owner(descriptor, like, like.st_mode | 0o600)
        held = False
        with explained(model), suppress(BlockingIOError):
            fcntl.flock(descriptor, operation)
            held = True
        yield held
    finally:
        with suppress(KeyError):  # a fork has closed it
            _held_locks.remove(descriptor)
            os.close(descriptor)


def replace(
    path: str,
    write: Callable[[BinaryIO], object],
    keep_old_as: str | None = None,
    temporary: str | None = None,
) -> None:
    """Replace the file with what `write` writes, in one step.

    Call with the lock held, which lets every save reuse one temporary name.
    """
    target = os.path.realpath(path)
    temporary = temporary or target + ".tmp"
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
    """Write and sync a new file, with the owner and mode of `like` if that exists."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    with create_private(path, exclusive=True) as file:
        with suppress(FileNotFoundError):
            status = os.stat(like)
            copy_owner(file.fileno(), status, status.st_mode)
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


def copy_owner(descriptor: int, like: os.stat_result, mode: int) -> None:
    """Give an open file this mode, and the owner and group of `like` where that is allowed."""
    with suppress(PermissionError):  # only root may give a file away; others keep the group
        os.fchown(descriptor, -1, like.st_gid)
        os.fchown(descriptor, like.st_uid, -1)
    os.fchmod(descriptor, stat.S_IMODE(mode))


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn an OSError into a one-line message that the model could not be saved."""
    try:
        yield
    except OSError as error:
        cure = "check that its folder is writable and has room; the model is unchanged"
        raise CannotSave(f"cannot save {path}: {reason(error)}; {cure}") from None
