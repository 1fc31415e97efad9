"""A raw message, with where it came from and any label."""

from typing import NamedTuple


class Mail(NamedTuple):
    source: str
    raw: bytes
    label: str = ""
    time: float = 0.0
    """When the user gave it that label. Mail that merely lies in a folder has the earliest, 0."""
