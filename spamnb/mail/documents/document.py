"""What is read from an attachment."""

from collections.abc import Sequence
from typing import NamedTuple

ENCRYPTED, BROKEN = "encrypted", "broken"
ENOUGH_TEXT = 3_000  # characters; a reader stops here, as fewer still are kept
MOST_LINKS = 30


class Document(NamedTuple):
    """All of it, or one piece. Readers yield pieces, so that what comes before a limit counts."""

    text: str = ""
    links: Sequence[str] = ()
    fault: str = ""
    hides_text: bool = False
    enclosed: Sequence[str] = ()
    """Files that it shows as part of itself, each as a MIME entity."""


def joined(pieces: list[Document]) -> Document:
    return Document(
        "".join([piece.text for piece in pieces]),
        [link for piece in pieces for link in piece.links],
        next((piece.fault for piece in pieces if piece.fault), ""),
        any(piece.hides_text for piece in pieces),
        [entity for piece in pieces for entity in piece.enclosed],
    )
