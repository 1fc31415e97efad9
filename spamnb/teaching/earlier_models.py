"""The earlier models that are kept beside a model."""

import os
import re
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from spamnb.errors import SpamnbError
from spamnb.model import atomic
from spamnb.model.model import Model

PREVIOUS, UNREADABLE, EARLIER = ".previous", ".unreadable", ".earlier."
_NEWEST_KEPT = 2
"""How many `.earlier.N` files are kept, besides those with the most messages and tokens."""


class Kept(NamedTuple):
    """An earlier model, as `info` lists it."""

    path: str
    messages: int
    tokens: int
    bytes: int
    changed: float


def kept(path: str) -> list[Kept]:
    """List the earlier models that can be read: the newest first, then any that 1.2.0 pruned."""
    real = os.path.realpath(path)
    names = [real + PREVIOUS, *reversed(_earlier(real).values()), real + ".unpruned"]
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
        numbers = [int(found[1]) for found in map(pattern.fullmatch, os.listdir(folder)) if found]
        return {number: f"{real}{EARLIER}{number}" for number in sorted(numbers)}
    return {}


def write_keeping(model: Model, path: str) -> None:
    """Save the model, and keep the one that it replaces. Call with the writers' lock held."""
    real = os.path.realpath(path)
    previous = real + PREVIOUS
    if not load_if_sound(real):  # a damaged file never pushes out a sound one
        model.write(path, real + UNREADABLE if os.path.exists(real) else None)
        return
    copy = f"{real}{EARLIER}{max(_earlier(real), default=0) + 1}"
    if os.path.exists(previous):
        with atomic.explained(path):
            atomic.keep(previous, copy)
    try:
        model.write(path, previous)
    except BaseException:
        with suppress(OSError):
            if os.path.samefile(previous, copy):
                os.unlink(copy)
        raise
    newest_first = list(reversed(_earlier(real).values()))
    sound = list(filter(None, map(_describe, [previous, *newest_first])))
    largest = {max(sound, key=attrgetter(size)).path for size in ("messages", "tokens")}
    for name in set(newest_first[_NEWEST_KEPT:]) - largest:
        with suppress(OSError):
            os.unlink(name)


def load_if_sound(path: str) -> Model | None:
    with suppress(SpamnbError):
        return Model.load(path)
    return None
