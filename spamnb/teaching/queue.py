"""The raw mail that `learn --queue` has accepted, until it is learned."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from spamnb.errors import SpamnbError
from spamnb.model import atomic
from spamnb.stores.mail import Mail
from spamnb.teaching.folder import QUEUED, CallFile, LessonFolder, reading

MOST_FILES, MOST_BYTES = 10_000, 500_000_000


class Queue:
    def __init__(self, model: str) -> None:
        self.folder = LessonFolder(model)
        self._failure = f"{self.folder.path}/failure"

    def __len__(self) -> int:
        """The number of calls that are waiting."""
        return len(self.folder.files(QUEUED))

    def add(self, mails: Iterable[Mail]) -> int:
        """Queue all of the mail or none of it, and return how many messages are now on disk."""
        mails, count = iter(mails), 0
        first = next(mails, None)  # read with no lock held: a slow pipe must not hold up hooks

        def lines(mail: Mail | None) -> Iterator[bytes]:
            nonlocal count
            files, size = self.folder.files(QUEUED), 0
            for file in files:
                with suppress(FileNotFoundError):
                    size += os.path.getsize(file.path)
            while mail:
                count, size = count + 1, size + len(mail.raw)
                if len(files) >= MOST_FILES or size > MOST_BYTES:
                    cure = "run `spamnb learn --flush`, or learn this mail without --queue"
                    raise SpamnbError(f"{self.folder.path} is full, so nothing was queued; {cure}")
                yield json.dumps([mail.source, mail.label, len(mail.raw)]).encode() + b"\n"
                yield mail.raw
                mail = next(mails, None)

        if first:
            self.folder.write(QUEUED, lines(first))
        return count

    def note_failure(self, text: str) -> None:
        """Save why the queue could not be learned, since a background process cannot print."""
        line = text.encode(errors="backslashreplace")
        with suppress(OSError):
            atomic.write_new(self._failure, lambda file: file.write(line), self.folder.model)

    def failure(self) -> str:
        """The saved reason why the waiting lessons were not learned; empty if there is none."""
        with suppress(OSError, SpamnbError), open(self._failure, "rb") as file:
            queued = self.folder.files(QUEUED)
            if queued and os.stat(queued[0].path).st_mtime <= os.fstat(file.fileno()).st_mtime:
                return f"queued lessons are kept, but were not learned: {file.read().decode()}"
        return ""


def queued_mail(call: CallFile) -> Iterator[Mail]:
    """The mail in one file of the queue; none if it has just been learned."""
    with reading(call.path), suppress(FileNotFoundError), open(call.path, "rb") as file:
        while line := file.readline():
            source, label, size = json.loads(line)
            if len(raw := file.read(size)) != size:
                raise ValueError("cut short")
            yield Mail(source, raw, label)
