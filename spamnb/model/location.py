"""Where the model's file is, whether it has changed, and who may read it."""

import os
from functools import partial
from typing import BinaryIO

from spamnb.errors import SpamnbError

PathLike = str | os.PathLike[str]
STARTER = ".shared"
"""In a server's folder of users' models, a symbolic link to the shared model."""


def model_path(given: PathLike | None = None) -> str:
    """The path given, else $SPAMNB_MODEL, else spamnb/model.npz under the XDG data folder."""
    if given == "":  # an unset variable in a script must not overwrite the usual model
        raise SpamnbError("the model's path is empty; name a file, or leave --model out")
    if chosen := given or os.environ.get("SPAMNB_MODEL"):
        return os.path.expanduser(chosen)
    data = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(data):
        data = os.path.expanduser("~/.local/share")  # without HOME, this asks the password file
    return os.path.join(data, "spamnb", "model.npz")


def starter_for(path: str) -> str | None:
    """The model that a new one at this path starts as a copy of, if its folder names one."""
    link = os.path.join(os.path.dirname(os.path.realpath(path)), STARTER)
    return os.path.realpath(link) if os.path.islink(link) else None


def file_version(file: PathLike | int) -> tuple[int, ...]:
    """A value that changes when the file is replaced or written to; empty if there is no file.

    Take it before reading the file, so that a change in between is seen the next time.
    """
    try:
        status = os.stat(file)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def create_private(path: PathLike) -> BinaryIO:
    """Open a file for writing that only its owner can read, since it holds words from mail."""
    return open(path, "wb", opener=partial(os.open, mode=0o600))
