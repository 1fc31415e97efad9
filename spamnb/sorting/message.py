"""What `sort` knows of one message, and its stages, which docs/sort-design.md draws."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from spamnb.score.verdict import HAM, SPAM
from spamnb.sorting.accounts.account import MOVED_BY_SORT, SEEN
from spamnb.stores.folders import ALL, INBOX, JUNK, UNSURE


class Stage(StrEnum):
    """What a message is waiting for."""

    LISTED = auto()
    """Its download. Only its header has been read."""
    NEW = auto()
    """The model's verdict."""
    MOVING = auto()
    """Our move to its `destination`."""
    UNREAD = auto()
    """The user, to read it. Until then, the place where it lies says nothing."""
    SETTLING = auto()
    """Time. If nobody objects, the place where it lies becomes its lesson."""
    DUE = auto()
    """Its `lesson`, to be taught."""
    HELD = auto()
    """The user, to accept a `lesson` that the brake has stopped."""
    DONE = auto()
    """Nothing, though the user may still move it."""


class CopyChange(IntEnum):
    """Why a message's copies differ from the last look. Of several causes, the highest counts."""

    NONE = 0
    ORDINARY = 1
    """Someone moved or marked it."""
    NEW_ROLE = 2
    """Its folder has been given another role or class."""
    RESTORED = 3
    """Its folder was restored, renumbered or renamed, so nobody meant anything by it."""


class Reason(StrEnum):
    """Why a lesson is taught. The values are stored, and `cli/sort_wording.py` words them."""

    FOUND = auto()
    """It merely lay in its folder; or the model lacks the ledger's lesson."""
    FOUND_JUNKED = auto()
    """Only for the ledger: it is old mail that lay read in Junk."""
    JUNKED = auto()
    JUNKED_UNREAD = auto()
    FOUND_IN_JUNK = auto()
    RESCUED = auto()
    MOVED_FROM_UNSURE = auto()
    DELETED_FROM_UNSURE = auto()
    ARCHIVED = auto()
    MOVED_TO_FOLDER = auto()
    MOVED_FROM_FOLDER = auto()
    MARKED_JUNK = auto()
    MARKED_NOT_JUNK = auto()
    ANSWERED = auto()
    FLAGGED = auto()
    SETTLED = auto()
    RECONSIDERED = auto()
    NEW_ROLE = auto()
    LEFT_OUT = auto()
    UNDONE = auto()
    GOOD_MAIL_WINS = auto()
    """Only for the log: a move and a `learn` disagree, and their order is unknown."""
    DIGEST = auto()
    """It is one of our digests, so it never teaches."""


RESCUES = (Reason.RESCUED, Reason.MOVED_FROM_UNSURE, Reason.MARKED_NOT_JUNK)


class Lesson(NamedTuple):
    label: str
    """Ham, spam or an extra class; FORGET takes the message out of the model."""
    reason: Reason
    certain: bool = True
    """Whether it is taught even against the model's verdict."""
    after_row: int | None = None
    before_row: int | None = None
    """The ledger's last row at the look before the move, and at the look that saw it.

    A `learn` between the two may have come before the move or after it.
    """

    @property
    def is_correction(self) -> bool:
        """Whether it is the user's own word. If not, it is presumed from where the mail lies."""
        return self.certain and self.reason not in (Reason.FOUND, Reason.FOUND_IN_JUNK)


class Place(NamedTuple):
    """The kind of folder in which a message lies."""

    role: str
    folder_class: str = ""
    """The folder's own class, if it was given to --file."""

    @property
    def label(self) -> str:
        """The class of mail that rightly lies here; or "unsure", which is no class."""
        return {JUNK: SPAM, UNSURE: UNSURE}.get(self.role) or self.folder_class or HAM


class CopySeen(NamedTuple):
    """A copy, as the state remembers it."""

    folder: int
    key: str
    place: Place
    flags: int
    appeared: float
    folder_name: str = ""


@dataclass(frozen=True)
class Message:
    """One delivery, wherever its copies are. It outlasts them, as mail comes back from Trash."""

    id: int
    place: Place
    """Where it was last seen. Going from Junk or an archive to Trash does not change it."""
    since: float
    """When it came there, or was read in the inbox, by the account's `Clock`."""
    stage: Stage = Stage.LISTED
    change: CopyChange = CopyChange.NONE
    flags: int = 0
    arrived: float = 0
    """By the store's clock."""
    backlog: bool = False
    """Whether it was already there when `sort` first met the account."""
    identity: bytes | None = None
    """What the model knows it by; None until it has been downloaded."""
    route: bytes = b""
    """A digest of its last hop, which tells a second delivery from a move."""
    sender: bytes | None = None
    """The ledger's key for its sender; None if it has none, or was forged."""

    lesson: Lesson | None = None
    """While it is DUE or HELD; and if a held lesson was dropped, until the message moves back."""
    label: str | None = None
    """Its label in the ledger. It is looked up there, and never saved here."""
    reason: Reason | None = None
    """That of its last lesson."""

    counted_at: float | None = None
    """When it came as new mail, by the wall clock. Only such mail counts in `status`."""
    verdict: str | None = None
    """The model's, when it was NEW. None if a list overruled it, or the user put the mail back."""
    seems_misplaced: bool = False
    """Whether it looks like spam outside Junk, or like good mail inside."""
    guess: str | None = None
    """The wanted class that the model gave it without having learned it."""
    lead: float = 0
    """How sure that guess was."""

    destination: str | None = None
    """The class whose folder we are to move it to. Ham's is the inbox."""
    from_folder: int | None = None
    from_key: str | None = None
    """The copy that we move, or moved."""
    filed_as: str | None = None
    """The class whose folder we put it in."""

    def source_among(self, copies: Iterable[CopySeen]) -> CopySeen | None:
        """Find the copy that we are to move, if it is still there."""
        source = self.from_folder, self.from_key
        return next((copy for copy in copies if (copy.folder, copy.key) == source), None)

    def with_lesson(self, lesson: Lesson) -> "Message":
        """Give the message a lesson to teach."""
        return replace(self, stage=Stage.DUE, lesson=lesson)

    def resting(self) -> "Message":
        """Leave the message be for now: learned, or waiting to be read or to settle."""
        unread = self.place.role in (INBOX, ALL, UNSURE) and not self.flags & SEEN
        is_done = self.label or (self.place.role == UNSURE and not unread)
        stage = Stage.DONE if is_done else Stage.UNREAD if unread else Stage.SETTLING
        return replace(self, stage=stage, lesson=None, destination=None)

    def after_move(self) -> "Message":
        """Give the message as it is once our move has been made."""
        moved = replace(self, flags=self.flags | MOVED_BY_SORT)
        if self.destination == HAM:  # undone or allowed, and left alone from now on
            return replace(moved, place=Place(INBOX), stage=Stage.DONE, destination=None)
        role = {SPAM: JUNK, UNSURE: UNSURE}.get(self.destination or "")
        place = Place(role) if role else Place(HAM, self.destination or "")
        filed = replace(moved, place=place, filed_as=self.destination).resting()
        # What was filed for its sender alone may read like good mail, and must not teach.
        by_sender = self.destination == SPAM and self.verdict != SPAM
        return replace(filed, stage=Stage.DONE) if by_sender else filed
