"""The interface that every kind of account offers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

SEEN, ANSWERED, FLAGGED, DELETED, MARKED_JUNK, MARKED_NOT_JUNK = (1 << bit for bit in range(6))
MOVED_BY_SORT = 1 << 6
UNSURE_KEYWORD, MOVED_KEYWORD = "$Unsure", "$SpamnbMoved"
KEYWORDS = {
    MOVED_KEYWORD.lower(): MOVED_BY_SORT,
    "$spamnbsorted": MOVED_BY_SORT,  # which the printed Sieve script puts in its place
    "$junk": MARKED_JUNK,
    "junk": MARKED_JUNK,  # Thunderbird's
    "$notjunk": MARKED_NOT_JUNK,
    "nonjunk": MARKED_NOT_JUNK,
    "notjunk": MARKED_NOT_JUNK,
}
"""The flag for each keyword, in lower case."""
SUMMARY_FIELDS = """from to cc bcc subject date message-id reply-to auto-submitted content-type
    precedence x-autoreply x-autorespond x-apple-unsubscribe x-original-to envelope-to
    delivered-to""".split()


class Folder(NamedTuple):
    name: str
    """As people read it, with / between levels."""
    place: str
    """As the store names it."""
    declared: str = ""
    """Its role, if the store itself gives one."""


class Listing(NamedTuple):
    generation: str
    """Changes when another folder takes this one's name, or its messages are renumbered."""
    version: str
    """The same for as long as nothing in the folder changes; empty if the store cannot tell."""
    flags: dict[str, int] | None
    """By key, oldest first. None if the caller has this version."""
    unlisted: int = 0
    """How many more messages the store says that the folder has."""


class Copy(NamedTuple):
    """A message in one folder. A move makes another copy, under another key."""

    folder: Folder
    key: str


class Summary(NamedTuple):
    """Enough of a copy to recognise it. A move changes none of it."""

    copy: Copy
    header: bytes
    """At least the SUMMARY_FIELDS."""
    size: int
    arrived: float


class Download(NamedTuple):
    copy: Copy
    raw: bytes


class Failure(NamedTuple):
    """A copy that could not be read, with the store's own words for why."""

    copy: Copy
    cause: str


class Account(Protocol):
    """A store of mail. Reading it marks nothing as read, and passes over copies that are gone."""

    name: str
    """The same however the user spelt it."""
    daily_bytes: float
    """How much old mail may be downloaded in a day."""

    def connect(self, refused: str = "") -> None:
        """Log in; but fail without trying if the password has this `LoginRefused.mark`."""

    def disconnect(self) -> None: ...

    def folders(self) -> list[Folder]: ...

    def listing(self, folder: Folder, known_version: str = "") -> Listing: ...

    def summaries(self, copies: Sequence[Copy]) -> Iterator[Summary | Failure]: ...

    def download(self, copies: Sequence[Copy]) -> Iterator[Download | Failure]: ...

    def create_folder(self, name: str) -> Folder:
        """Make a folder, whose name has / between its levels."""

    def add_to_inbox(self, raw: bytes) -> None: ...

    def move(self, copy: Copy, target: Folder, copied: bool) -> bool:
        """Move a copy; False if it had gone. `copied` says that it is already in the target too."""

    def mark_unsure(self, copies: Iterable[Copy]) -> None:
        """Add the keyword, if the store keeps keywords."""

    def wait(self, seconds: float) -> None:
        """Wait, but return early once the inbox differs from its last listing."""
