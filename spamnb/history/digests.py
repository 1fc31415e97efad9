"""A model's record of its own digests, which are never learned or filed.

A digest is known by its body. Servers add to a header, and anyone can copy one.
"""

import os

from spamnb.frozen.identity import digest, normalise

_MOST_KEPT = 1_000


def remember(model: str, raw: bytes) -> None:
    """Record a digest, before it is delivered."""
    from spamnb.model import atomic  # `filter` imports this module, and must start quickly

    kept = [*_known(model), _name(raw)][-_MOST_KEPT:]
    atomic.replace(_path(model), lambda file: file.write(b"\n".join(kept)))


def is_digest(model: str, raw: bytes) -> bool:
    """Say whether a message is one of this model's digests."""
    return b"spamnb" in raw and _name(raw) in _known(model)


def _name(raw: bytes) -> bytes:
    return digest(normalise(raw).partition(b"\n\n")[2]).hex().encode()


def _known(model: str) -> list[bytes]:
    if not os.path.exists(_path(model)):
        return []
    with open(_path(model), "rb") as file:
        return file.read().split()


def _path(model: str) -> str:
    return os.path.realpath(model) + ".digests"
