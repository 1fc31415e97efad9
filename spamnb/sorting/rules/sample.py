"""Which copies to read when an account holds more than is worth reading."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from spamnb.sorting.accounts.account import DELETED, SEEN
from spamnb.sorting.message import CopySeen
from spamnb.sorting.rules.roles import TEACHING
from spamnb.stores.folders import INBOX, JUNK, SENT

MOST_LESSONS = 8_000
"""docs/sort.md shows what more mail adds, and what it costs."""
_MOST_UNREAD = 1_000
"""Of the mail that is unread in the inbox at first. It teaches nothing, and is only listed."""
_MOST_IGNORED = 5_000
"""Headers from Trash and ignored folders, which only show what has not been archived."""

Key = TypeVar("Key")
Item = TypeVar("Item")


def to_leave_out(copies: Sequence[CopySeen], backlog: bool) -> list[CopySeen]:
    """Choose among newly listed copies, oldest first, the old ones that will not be read."""
    spam, wanted, unread, ignored = (list[CopySeen]() for _ in range(4))
    for copy in copies:
        role = copy.place.role
        if role == INBOX and not copy.flags & SEEN:
            unread.append(copy)
        elif role != SENT and not copy.flags & DELETED:
            (spam if role == JUNK else wanted if role in TEACHING else ignored).append(copy)
    room = fair_shares({"spam": len(spam), "wanted": len(wanted)}, MOST_LESSONS)
    return [
        *_beyond(spam, room["spam"]),
        *_beyond(wanted, room["wanted"]),
        *_beyond(ignored, _MOST_IGNORED),
        *(_beyond(unread, _MOST_UNREAD) if backlog else ()),
    ]


def _beyond(copies: Sequence[CopySeen], room: int) -> list[CopySeen]:
    """Give all but the newest copies of each folder, with the room shared among the folders."""
    by_folder: dict[int, list[CopySeen]] = {}
    for copy in copies:
        by_folder.setdefault(copy.folder, []).append(copy)
    shares = fair_shares({folder: len(own) for folder, own in by_folder.items()}, room)
    return [copy for folder, own in by_folder.items() for copy in own[: len(own) - shares[folder]]]


def fair_shares(wants: Mapping[Key, int], room: int) -> dict[Key, int]:
    """Share out room equally. What one does not need goes to the others."""
    shares = {}
    for done, key in enumerate(sorted(wants, key=wants.__getitem__)):
        shares[key] = min(wants[key], room // (len(wants) - done))
        room -= shares[key]
    return shares


def interleaved(*queues: Sequence[Item]) -> list[Item]:
    """Merge queues so that each is spread evenly through the result."""
    shares = [(at / len(queue), item) for queue in queues for at, item in enumerate(queue)]
    return [item for _, item in sorted(shares, key=lambda pair: pair[0])]
