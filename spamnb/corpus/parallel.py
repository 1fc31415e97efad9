"""Run `extract` over a stream of mail, in order, holding only a few batches at a time."""

import gc
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from threading import Thread

from spamnb.corpus.batch import MOST_MESSAGES, Batch, Needs, extract
from spamnb.errors import SpamnbError
from spamnb.stores.reader import Mail

_BATCH_BYTES = 500_000
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # reading makes no cycles, and looking for them costs 9%
_MOST_TO_ENCODE = 32  # encoding is slow, and a hundred messages should still use every core


def extract_all(
    mails: Iterable[Mail], needs: Needs, jobs: int = 1
) -> Iterator[tuple[list[Mail], Batch]]:
    """Batches, each with the messages that it came from. The result does not depend on `jobs`."""
    chunks = _chunks(mails, _MOST_TO_ENCODE if needs.encoder else MOST_MESSAGES)
    opening = list(islice(chunks, jobs))
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # workers inherit it
    try:
        if len(opening) > 1:
            yield from _in_processes(chain(opening, chunks), needs, len(opening))
        else:
            for chunk in chain(opening, chunks):
                yield chunk, extract([mail.raw for mail in chunk], needs)
    finally:
        gc.set_threshold(*usual)


def _chunks(mails: Iterable[Mail], most: int) -> Iterator[list[Mail]]:
    chunk: list[Mail] = []
    size = 0
    for mail in mails:
        chunk.append(mail)
        size += len(mail.raw)
        if len(chunk) == most or size >= _BATCH_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _in_processes(
    chunks: Iterator[list[Mail]], needs: Needs, jobs: int
) -> Iterator[tuple[list[Mail], Batch]]:
    pool = ProcessPoolExecutor(jobs, get_context("fork"), _start_worker)
    try:
        submitted = ((c, pool.submit(extract, [mail.raw for mail in c], needs)) for c in chunks)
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

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=follow_parent, daemon=True).start()
