"""A raw message, with where it came from and any label."""

from typing import NamedTuple


class Mail(NamedTuple):
    source: str
    raw: bytes
    label: str = ""
