"""The one rule for who owns the files beside a model.

They belong to the model's owner and group; while there is no model, to those of its folder. So one
run as root locks nobody out.
"""

import os
import stat
from contextlib import suppress
from enum import Enum, auto


class SharedWith(Enum):
    """Who may use a file, besides the model's owner."""

    NOBODY = auto()
    WRITERS = auto()
    """The model's group, if it may write the model."""
    READERS = auto()
    """Whoever may use the model, and in the same way."""


def open_beside(model: str, path: str, flags: int, shared: SharedWith = SharedWith.NOBODY) -> int:
    """Open a file or folder beside a model, and give it its owner and mode. A link is refused."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    status = os.fstat(descriptor)
    is_folder = stat.S_ISDIR(status.st_mode)
    if is_folder or status.st_nlink == 1:  # root must not be led to give another file away
        owner, group, mode = _wanted(model, shared)
        with suppress(PermissionError):  # only root may give a file away; others keep the group
            os.fchown(descriptor, -1, group)
            os.fchown(descriptor, owner, -1)
        with suppress(PermissionError):
            os.fchmod(descriptor, mode | stat.S_IXUSR * is_folder)
    return descriptor


def ensure_beside(model: str, path: str, shared: SharedWith = SharedWith.NOBODY) -> None:
    """Create an empty file if there is none, and correct its owner and mode.

    A file that is right is not opened, since closing it would free SQLite's locks on it.
    """
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        if (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == _wanted(model, shared):
            return
    os.close(open_beside(model, path, os.O_RDONLY | os.O_CREAT, shared))


def _wanted(model: str, shared: SharedWith) -> tuple[int, int, int]:
    """Give the owner, the group and the mode."""
    if not os.path.exists(model):
        folder = os.stat(os.path.dirname(os.path.realpath(model)))
        return folder.st_uid, folder.st_gid, 0o600
    status, mode = os.stat(model), 0o600
    if shared == SharedWith.READERS:
        mode |= status.st_mode & 0o066
    elif shared == SharedWith.WRITERS and status.st_mode & stat.S_IWGRP:
        mode |= 0o060
    return status.st_uid, status.st_gid, mode
