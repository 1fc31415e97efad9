"""`spamnb learn --queue`: store a lesson, and leave the learning to a background process.

A mail server waits for this command, so it must not import NumPy.
"""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BytesIO, TextIOWrapper

from spamnb.cli.filter import complain
from spamnb.errors import CannotSave, SpamnbError, reason
from spamnb.history.record import LEARNING, History
from spamnb.ledger.file import read_ledger
from spamnb.model.atomic import writers_lock
from spamnb.model.location import model_path
from spamnb.stores.mail import Mail
from spamnb.teaching import queue

_PAUSE = 0.5
"""Seconds to wait for a further lesson, so that a burst of them is saved once."""
_LONGEST_BURST = 20
"""Lessons. One in so many is learned without waiting for the burst's end."""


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
        enqueue(model_path(model), [Mail("-", raw, flag.removeprefix("--"))], complain)
    except (SpamnbError, OSError, MemoryError) as error:
        complain(reason(error))
        return 3
    return 0


def enqueue(path: str, mails: Iterable[Mail], warn: Callable[[str], None]) -> int:
    """Add the mail to the model's queue, start a process to learn it, and return the count."""
    rows = queue.enqueue(path, mails)
    if failure := queue.failure(path):
        warn(failure)
    with suppress(OSError):  # if the fork fails, the next command that learns applies the queue
        if rows and os.fork() == 0:
            try:
                _detach()
                _learn_after_a_pause(path, rows)
            finally:
                os._exit(0)
    return len(rows)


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


def _learn_after_a_pause(path: str, rows: range) -> None:
    """Learn the queue, unless another process has done so or a later hook's will."""
    time.sleep(_PAUSE)
    try:
        is_followed = max(_queued(path), default=0) > rows[-1]
        if is_followed and all(row % _LONGEST_BURST for row in rows):
            return
        with writers_lock(path):  # first, so that only one process at a time loads NumPy
            if _queued(path):
                from spamnb.teaching.writer import catch_up

                catch_up(path)
    except CannotSave:  # which the writer has noted
        pass
    except Exception as error:
        History(path).note_failure(LEARNING, _cause(error))


def _queued(path: str) -> list[int]:
    with read_ledger(path) as ledger:
        return ledger.recent.queued()


def _cause(error: Exception) -> str:
    """Describe a failure of the background process, for the next command to report."""
    if isinstance(error, MemoryError | ImportError):  # a library that cannot be mapped
        return f"{error!r}; raise the mail server's limit on memory, such as Dovecot's vsz_limit"
    return str(error) if isinstance(error, SpamnbError) else f"internal error: {error!r}"
