"""Open the listening socket. The protocol has no authentication, so this alone limits access."""

import os
import shutil
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamnb.errors import SpamnbError, reason

_BACKLOG = 1024


@contextmanager
def tcp(host: str, port: int) -> Iterator[socket.socket]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = reason(error).partition(" (")[0]
        raise SpamnbError(f"cannot listen on {host}:{port}: {cause}; choose another") from None
    with listener:
        yield listener


@contextmanager
def unix(path: str, group: str | None) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        previous_mask = os.umask(0o177)
        try:
            _remove_if_stale(path)
            listener.bind(path)
            if group:
                shutil.chown(path, group=int(group) if group.isdecimal() else group)
                os.chmod(path, 0o660)
            listener.listen(_BACKLOG)
        except (LookupError, OverflowError):
            os.unlink(path)
            raise SpamnbError(f"there is no group {group}; `id` lists yours") from None
        except OSError as error:
            cure = "choose a short path in a folder of yours, and a group that you are in"
            raise SpamnbError(f"cannot listen on {path}: {reason(error)}; {cure}") from None
        finally:
            os.umask(previous_mask)
        ours = os.stat(path)
        try:
            yield listener
        finally:
            with suppress(OSError):
                now = os.stat(path)  # a successor may have taken the name meanwhile
                if (now.st_ino, now.st_mtime_ns) == (ours.st_ino, ours.st_mtime_ns):
                    os.unlink(path)


def _remove_if_stale(path: str) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise SpamnbError(f"{path} exists and is not a socket; choose another path")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        try:
            probe.connect(path)
        except ConnectionRefusedError:
            os.unlink(path)
            return
    raise SpamnbError(f"a server is already listening on {path}; stop it, or choose another path")
