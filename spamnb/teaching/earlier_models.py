"""The earlier models that are kept beside a model, and going back to one."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from spamnb.errors import SpamnbError
from spamnb.model import atomic
from spamnb.model.location import file_version
from spamnb.model.model import Model

PREVIOUS, UNPRUNED, UNREADABLE, EARLIER = ".previous", ".unpruned", ".unreadable", ".earlier."
_NEWEST_KEPT = 2
"""How many `.earlier.N` files are kept, besides the one with the most messages."""


class Kept(NamedTuple):
    """An earlier model, as `info` lists it."""

    path: str
    messages: int
    tokens: int
    bytes: int
    changed: float


def kept(path: str) -> list[Kept]:
    """List the earlier models that can be read: previous, unpruned, then the newest first."""
    real = os.path.realpath(path)
    names = [real + PREVIOUS, real + UNPRUNED, *reversed(_earlier(real).values())]
    return [one for one in map(_describe, names) if one]


def _describe(path: str) -> Kept | None:
    # Damage shows as any of a dozen errors from zipfile and NumPy.
    with suppress(Exception), open(path, "rb") as file, np.load(file) as arrays:
        status = os.fstat(file.fileno())
        messages, tokens = int(arrays["messages"].sum()), len(arrays["keys"])
        return Kept(path, messages, tokens, status.st_size, status.st_mtime)
    return None


def _earlier(real: str) -> dict[int, str]:
    """The paths of the `.earlier.N` files by their number, oldest first."""
    folder, name = os.path.split(real)
    pattern = re.compile(re.escape(name + EARLIER) + "([1-9][0-9]*)")
    with suppress(OSError):
        numbers = sorted(
            int(found[1]) for found in map(pattern.fullmatch, os.listdir(folder)) if found
        )
        return {number: f"{real}{EARLIER}{number}" for number in numbers}
    return {}


def generation(path: str) -> tuple[int, ...]:
    """A value that changes when `train` or `restore` puts a model in place, but not on `learn`."""
    return file_version(os.path.realpath(path) + PREVIOUS) or (os.path.exists(path),)


def place_for(path: str, sound: bool) -> str:
    """The path at which to keep a replaced model. A damaged one never replaces a sound one."""
    return os.path.realpath(path) + (PREVIOUS if sound else UNREADABLE)


@contextmanager
def making_room(path: str, place: str | None) -> Iterator[None]:
    """Keep the model at `place` as `.earlier.N` while a save overwrites it.

    The oldest are deleted only once the save has succeeded. Call with the writers' lock held.
    """
    real = os.path.realpath(path)
    if place != real + PREVIOUS or not os.path.exists(place):
        yield
        return
    copy = f"{real}{EARLIER}{max(_earlier(real), default=0) + 1}"
    with atomic.explained(path):
        atomic.keep(place, copy)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            if os.path.samefile(place, copy):
                os.unlink(copy)
        raise
    newest_first = list(reversed(_earlier(real).values()))
    sound = list(filter(None, map(_describe, [place, *newest_first])))
    sizes = (lambda one: one.messages), (lambda one: one.tokens)
    largest = {max(sound, key=size).path for size in sizes if sound}
    for name in newest_first[_NEWEST_KEPT:]:
        if name not in largest:
            with suppress(OSError):
                os.unlink(name)


def restore(path: str, earlier: str | None) -> tuple[Model, str | None]:
    """Put a copy of an earlier model in place. Returns it, and where the replaced one went."""
    real = os.path.realpath(path)
    source = os.path.expanduser(earlier or real + PREVIOUS)
    if not os.path.exists(source):
        raise SpamnbError(f"there is no {source}; `spamnb info` lists the earlier models")
    with atomic.writers_lock(path):
        restored, place = Model.load(source), None
        if os.path.exists(real):
            try:
                Model.load(real)
                place = place_for(path, sound=True)
            except SpamnbError:
                place = place_for(path, sound=False)
        with open(source, "rb") as old, making_room(path, place):
            atomic.replace(path, lambda file: shutil.copyfileobj(old, file), place)
    return restored, place
