"""Run `extract` over a stream of mail, in order, holding only a few batches at a time."""

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from spamnb.errors import SpamnbError
from spamnb.features.batch import MOST_MESSAGES, Batch, Wanted, extract
from spamnb.mail.stores import Mail

Item = TypeVar("Item")
_BATCH_BYTES = 800_000


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def extract_all(
    mails: Iterable[Mail], wanted: Wanted, jobs: int = 1
) -> Iterator[tuple[list[Mail], Batch]]:
    """Batches, each with the messages that it came from. The result does not depend on `jobs`."""
    chunks = _chunks(mails)
    opening = list(islice(chunks, jobs))
    if len(opening) < 2:
        for chunk in chain(opening, chunks):
            yield chunk, extract([mail.raw for mail in chunk], wanted)
    else:
        yield from _in_processes(chain(opening, chunks), wanted, len(opening))


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Prepare the next item in a thread while the caller works. NumPy lets both run at once."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(items, 1))
        while ready := coming.result():
            coming = thread.submit(list, islice(items, 1))
            yield ready[0]


def _chunks(mails: Iterable[Mail]) -> Iterator[list[Mail]]:
    chunk: list[Mail] = []
    size = 0
    for mail in mails:
        chunk.append(mail)
        size += len(mail.raw)
        if len(chunk) == MOST_MESSAGES or size >= _BATCH_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _in_processes(
    chunks: Iterator[list[Mail]], wanted: Wanted, jobs: int
) -> Iterator[tuple[list[Mail], Batch]]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(jobs, get_context("fork"), _start_worker)
    try:
        submitted = ((c, pool.submit(extract, [mail.raw for mail in c], wanted)) for c in chunks)
        pending = deque(islice(submitted, 2 * jobs))
        while pending:
            chunk, future = pending.popleft()
            batch = future.result()
            pending.extend(islice(submitted, 1))
            yield chunk, batch
    except BrokenExecutor:
        raise SpamnbError("a worker process was killed; if memory ran out, try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    from multiprocessing import parent_process
    from threading import Thread

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=follow_parent, daemon=True).start()
