"""What is read from an attachment."""

from spamnb.mail.urls import split_links

ENCRYPTED, BROKEN = "encrypted", "broken"
ENOUGH_TEXT = 3_000  # characters; a reader may stop here, as fewer still are kept


class Document:
    """A reader fills it as it goes, so that what it found before a fault or a limit counts."""

    def __init__(self, text: str = "", links: list[str] | None = None) -> None:
        self.pieces: list[str] = []
        self.links = links or []
        self.fault = ""
        self.length = 0
        self.add(text)

    def add(self, text: str) -> None:
        self.pieces.append(text)
        self.length += len(text.strip())

    def prose_and_links(self) -> tuple[bytes, list[str]]:
        """Its text in UTF-8, without addresses or runs of blanks; and each different link."""
        prose, written = split_links("".join(self.pieces))
        lines = [" ".join(line.split()) for line in prose.split("\n") if line.strip()]
        return "\n".join(lines).encode(errors="replace"), list(dict.fromkeys(self.links + written))
