"""`spamnb learn --queue`: store a lesson, and leave the learning to a background process.

A mail server waits for this command, so it must not import NumPy.
"""

import fcntl
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BytesIO, TextIOWrapper

from spamnb.errors import SpamnbError, reason
from spamnb.history.record import LEARNING, History
from spamnb.model.location import model_path
from spamnb.stores.mail import Mail
from spamnb.teaching.queue import Queue
from spamnb.text import printable

_PAUSE, _MOST_PAUSES = 0.5, 20
"""Seconds to wait for a further lesson, and how often, so that a burst of them is saved once."""


def run_hook(arguments: list[str]) -> int | None:
    """Queue one plain message, if the options are as `setup` prints them, and return the status.

    Return None for anything else, which the full `learn` command then handles.
    """
    match arguments:
        case ["--spam" | "--ham" as flag, "--quiet"]:
            model = None
        case ["--spam" | "--ham" as flag, "--quiet", "--model", model]:
            pass
        case _:
            return None
    try:
        raw = sys.stdin.buffer.read() if sys.stdin else b""
        may_be_mbox = raw.startswith(b"From ") and b"\nFrom " in raw
        if may_be_mbox or not re.match(rb"From |[\w-]+:", raw):
            sys.stdin = TextIOWrapper(BytesIO(raw))  # to be unpacked, warned of or refused
            return None
        enqueue(model_path(model), [Mail("-", raw, flag.removeprefix("--"))], _warn)
    except (SpamnbError, OSError, MemoryError) as error:
        _warn(reason(error))
        return 3
    return 0


def enqueue(path: str, mails: Iterable[Mail], warn: Callable[[str], None]) -> int:
    """Add the mail to the model's queue, start a process to learn it, and return the count."""
    queue = Queue(path)
    count = queue.add(mails)
    if failure := queue.failure():
        warn(failure)
    with suppress(OSError):  # if the fork fails, the next command that learns applies the queue
        if os.fork() == 0:
            try:
                _detach()
                _apply_in_batches(queue, path)
            finally:
                os._exit(0)
    return count


def _detach() -> None:
    """Leave the caller's session and close its files: it waits on them, and may kill its group."""
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    for name in os.listdir("/dev/fd"):
        if int(name) > 2:
            with suppress(OSError):
                os.close(int(name))


def _apply_in_batches(queue: Queue, path: str) -> None:
    """Learn the queued lessons until none is left, unless another process is doing so."""
    while queue:  # checked again after unlocking: a lesson may have come while we held the lock
        with queue.folder.lock("background", fcntl.LOCK_EX | fcntl.LOCK_NB) as alone:
            if not alone:
                return
            for _ in range(_MOST_PAUSES):
                waiting = len(queue)
                time.sleep(_PAUSE)
                if len(queue) == waiting:
                    break
            try:
                from spamnb.teaching.writer import catch_up

                catch_up(path)
            except Exception as error:
                queue.note_failure(_cause(error))
                History(path).note_failure(LEARNING, _cause(error))
                return


def _cause(error: Exception) -> str:
    """Describe a failure of the background process, for the next command to report."""
    if isinstance(error, MemoryError | ImportError):  # a library that cannot be mapped
        return f"{error!r}; raise the mail server's limit on memory, such as Dovecot's vsz_limit"
    return str(error) if isinstance(error, SpamnbError) else f"internal error: {error!r}"


def _warn(text: str) -> None:
    with suppress(OSError):
        print(f"spamnb: {printable(text)}", file=sys.stderr)
