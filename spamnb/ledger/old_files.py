"""The files in which earlier releases kept lessons: `FILE.lessons/` of 2.0, and `FILE.queue/`."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spamnb.errors import SpamnbError, reason

QUEUED, APPLIED, UNDONE = "", ".call", ".undone"
"""The endings of raw mail from `learn --queue`, of one `learn`'s tokens, and of those undone."""


class OldFile(NamedTuple):
    time: float
    path: str


def folders(model: str) -> list[str]:
    names = (os.path.realpath(model) + ending for ending in (".lessons", ".queue"))
    return list(filter(os.path.isdir, names))


def listed(model: str, *endings: str) -> list[OldFile]:
    """Give the files with these endings, oldest first. Each is named by its nanosecond."""
    found = []
    for folder in folders(model):
        with reading(folder):
            for name in os.listdir(folder):
                match = re.fullmatch(r"([0-9]+)(?:-[0-9]+)?(.*)", name)
                if match and match[2] in endings:
                    found.append(OldFile(int(match[1]) / 10**9, f"{folder}/{name}"))
    return sorted(found)


def applied(model: str) -> list[OldFile]:
    """Give the files of tokens that the model was saved after, and so no longer needs."""
    files = listed(model, APPLIED, UNDONE)
    return [each for each in files if os.path.getmtime(each.path) <= os.path.getmtime(model)]


def queued_mail(file: OldFile) -> Iterator[tuple[str, str, bytes]]:
    """Give the source, the label and the bytes of each message in a file of the queue."""
    with reading(file.path), open(file.path, "rb") as lines:
        while line := lines.readline():
            source, label, size = json.loads(line)
            if len(raw := lines.read(size)) != size:
                raise ValueError("cut short")
            yield source, label, raw


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn a failure to read a folder, or a file in it, into one line."""
    try:
        yield
    except OSError as error:
        raise SpamnbError(f"cannot read {path}: {reason(error)}; check its owner") from None
    except (ValueError, TypeError, KeyError):
        raise SpamnbError(f"the lessons in {path} are damaged; remove that file") from None
