"""Labelled mail on its way into a model, kept in order in a private folder beside it."""

import json
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from spamnb.errors import SpamnbError, reason
from spamnb.model import atomic
from spamnb.model.location import create_private
from spamnb.stores.mail import Mail


def write_mail(file: IO[bytes], mail: Mail) -> None:
    """Append a line of JSON with the source, label and size, and then the raw message."""
    file.write(json.dumps([mail.source, mail.label, len(mail.raw)]).encode() + b"\n")
    file.write(mail.raw)


def read_mails(file: IO[bytes]) -> Iterator[Mail]:
    """Read back what `write_mail` wrote."""
    while line := file.readline():
        source, label, size = json.loads(line)
        if len(raw := file.read(size)) != size:
            raise ValueError("cut short")
        yield Mail(source, raw, label)


class Spool:
    """A folder of numbered files of mail. Each file appears whole or not at all."""

    def __init__(self, model: str, suffix: str) -> None:
        self.model = os.path.realpath(model)
        self.folder = self.model + suffix

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def create(self) -> None:
        with atomic.explained(self.model), suppress(FileExistsError):
            os.mkdir(self.folder, 0o700)
            folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                self._share(folder, 0o770)
            finally:
                os.close(folder)
            atomic.sync_folder(os.path.dirname(self.folder))

    def _share(self, descriptor: int, mode: int) -> None:
        """Give a file to the model's owner, and to its group only if that may write the model."""
        like = os.stat(self.model if os.path.exists(self.model) else os.path.dirname(self.model))
        shared = stat.S_ISREG(like.st_mode) and like.st_mode & stat.S_IWGRP
        atomic.copy_owner(descriptor, like, mode if shared else mode & 0o700)

    def files(self) -> list[str]:
        """The names of the files of mail, oldest first."""
        try:
            names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        except OSError as error:
            raise SpamnbError(
                f"cannot read {self.folder}: {reason(error)}; check its owner"
            ) from None
        return sorted(filter(str.isdecimal, names), key=int)

    def add(self, mails: Iterable[Mail]) -> int:
        """Write the mail as one new file, sync it, and count it. Call with a lock held."""
        temporary, count = self.path("tmp"), 0
        with atomic.explained(self.model):
            try:
                with suppress(FileNotFoundError):
                    os.unlink(temporary)
                with create_private(temporary, exclusive=True) as file:
                    self._share(file.fileno(), 0o660)
                    for mail in mails:
                        write_mail(file, mail)
                        count += 1
                    file.flush()
                    os.fsync(file.fileno())
                # The time makes the name unique; the maximum keeps order if the clock is set back.
                number = max([time.time_ns(), *(int(name) + 1 for name in self.files()[-1:])])
                if count:
                    os.rename(temporary, self.path(str(number)))
            finally:
                with suppress(OSError):
                    os.unlink(temporary)
        atomic.sync_folder(self.folder)
        return count

    def read(self, files: Iterable[str]) -> Iterator[Mail]:
        """The mail in these files, passing over any file that has gone."""
        for path in map(self.path, files):
            try:
                with open(path, "rb") as file:
                    yield from read_mails(file)
            except FileNotFoundError:
                continue  # it has just been learned
            except OSError as error:
                raise SpamnbError(f"cannot read {path}: {reason(error)}; check its owner") from None
            except (ValueError, TypeError):
                raise SpamnbError(f"the lessons in {path} are damaged; remove that file") from None
