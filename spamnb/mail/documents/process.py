"""Have documents read by a child process, which the system ends if they cost too much.

The child is a new program and not a fork, so it has none of our locks, sockets or memory. It is
started for the first document and serves the later ones, until it meets a limit or we end.
"""

import atexit
import json
import marshal
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import spamnb
from spamnb.mail.budget import NO_PROCESS, Budget
from spamnb.mail.documents.document import Document, joined

_MILLISECONDS_EACH = 500  # half of a message's time, so that one document cannot starve the others
_DOCUMENTS_PER_CHILD = 1_000  # so that what a library may leak never adds up to the limit
_LONGEST_SILENCE = 30  # seconds, for a child that is stuck without using the processor
_START = "import sys; sys.path[:] = sys.argv[1:]; import spamnb.mail.documents.child as c; c.main()"


class _Child:
    def __init__(self) -> None:
        path = [*sys.path, os.path.dirname(spamnb.__path__[0])]
        self.documents = 0
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(_LONGEST_SILENCE)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-S", "-c", _START, *path],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=os.environ | {"LC_ALL": "C"},  # a locale's files may fill its address space
                process_group=0,  # Ctrl-C is for us to act on
            )
        if not self.socket.recv(1):
            self.end()
            raise ChildProcessError("it could not load its libraries")
        if workers := sys.modules.get("multiprocessing.util"):  # they end without running `atexit`
            workers.Finalize(None, end_child, exitpriority=0)

    def is_fit(self) -> bool:
        return self.documents < _DOCUMENTS_PER_CHILD and self.process.poll() is None

    def read(self, form: str, data: bytes, milliseconds: int, pieces: list[Document]) -> int:
        """Add the pieces as they come, and return the time that the child has used."""
        self.documents += 1
        self.socket.sendall(marshal.dumps((form, data, milliseconds)))
        with self.socket.makefile("rb") as replies:
            while not isinstance(reply := json.loads(replies.readline()), int):
                pieces.append(Document(*reply))
        return reply

    def end(self) -> None:
        self.socket.close()
        self.process.kill()
        self.process.wait()


_child: _Child | None = None
_turn = threading.Lock()


def read(form: str, data: bytes, budget: Budget) -> Document:
    """What was found in a PDF or a zip archive within the limits."""
    global _child
    milliseconds = min(budget.left("documents"), _MILLISECONDS_EACH)
    if not milliseconds:
        budget.exceeded.add("documents")
    if not milliseconds or NO_PROCESS in budget.exceeded or not budget.covers("files"):
        return Document()
    pieces: list[Document] = []
    with _turn:
        if _child and not _child.is_fit():
            end_child()
        try:
            _child = _child or _Child()
        except OSError:
            budget.exceeded.add(NO_PROCESS)
            return Document()
        used = None
        try:
            with suppress(OSError, ValueError):  # it was ended, perhaps in the middle of a line
                used = _child.read(form, data, milliseconds, pieces)
        finally:
            if used is None:  # also if we were interrupted: its replies would go to the next reader
                end_child()
                budget.exceeded.add("documents")
    budget.take("documents", milliseconds if used is None else used)
    return joined(pieces)


@atexit.register
def end_child() -> None:
    global _child
    if child := _child:
        _child = None
        child.end()


def _disown_child() -> None:
    """A fork starts its own. If it kept this socket open, the child could outlive its parent."""
    global _child, _turn
    if _child:
        os.close(_child.socket.detach())
        _child.process.returncode = 0  # not ours to wait for
    _child, _turn = None, threading.Lock()


os.register_at_fork(after_in_child=_disown_child)
