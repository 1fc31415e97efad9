"""The process that reads documents. It limits itself before it sees the first.

It writes one byte when it is ready. Then for each request it writes each piece that it finds as a
line of JSON, and last the milliseconds that it has used. It ends when its input does.
"""

import encodings.cp437  # noqa: F401  # for names in zip archives; later, no file can be opened
import json
import marshal
import mmap
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from spamnb.mail.documents import office, pdf
from spamnb.mail.documents.document import BROKEN, MOST_LINKS, Document

_MEMORY = 128 << 20  # bytes, of which Python and the libraries take a quarter
_READERS = {"pdf": pdf.read, "zip": office.read}
_LONGEST_LINK = 10_000
_busy = threading.Event()


def main() -> None:
    for number in signal.SIGPROF, signal.SIGTERM:  # the parent may have ignored or blocked them
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    _limit_resources()
    os.write(1, b"\n")
    while True:
        form, data, milliseconds = marshal.load(sys.stdin.buffer)
        started = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, milliseconds / 1000)  # then SIGPROF ends the process
        _busy.set()
        for piece in filter(any, _pieces(form, data)):
            print(json.dumps(piece), flush=True)
        _busy.clear()
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(round(1000 * (time.process_time() - started)), flush=True)


def _pieces(form: str, data: bytes) -> Iterator[Document]:
    """With no more links than can count."""
    seen: set[str] = set()
    try:
        for piece in _READERS[form](data):
            links = dict.fromkeys(link[:_LONGEST_LINK] for link in piece.links)
            new = [link for link in links if link not in seen][: MOST_LINKS - len(seen)]
            seen.update(new)
            yield piece._replace(links=new)
    except MemoryError:
        raise
    except Exception:  # zipfile alone has a dozen ways to say that a file is damaged
        yield Document(fault=BROKEN)


def _limit_resources() -> None:
    _limit(resource.RLIMIT_AS, _MEMORY)
    with suppress(OSError), mmap.mmap(-1, _MEMORY):  # succeeds if that had no effect, as on macOS
        threading.Thread(target=_watch_memory, args=[_peak_memory()], daemon=True).start()
    # If a document took PDFium over, it could open no file or socket, and could not fork.
    # A core file would hold mail.
    for kind in resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC, resource.RLIMIT_CORE:
        _limit(kind, 0)


def _limit(kind: int, most: int) -> None:
    with suppress(ValueError, OSError):  # it is lower already, or this system refuses it
        resource.setrlimit(kind, (most, most))


def _watch_memory(at_start: int) -> None:
    while _busy.wait() and _peak_memory() - at_start < _MEMORY * 3 // 4:
        time.sleep(0.005)
    os._exit(1)


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
