"""What a run reports as it goes. Events hold values, and `cli/sort_wording.py` words them."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any, NamedTuple


class EventKind(StrEnum):
    """The `event` of `--json`."""

    FOLDER = auto()
    TRAINED = auto()
    LEARNED = auto()
    HELD = auto()
    FILED = auto()
    RETURNED = auto()
    UNSURE = auto()
    KEPT = auto()
    MISPLACED = auto()
    ESTIMATE = auto()
    EXPLAINED = auto()
    """Only for the history: the model's reasons for mail that a recipe filed."""
    NOTE = auto()
    TOTAL = auto()


class Topic(StrEnum):
    """What a note is about, or what needs the user's attention."""

    ADVICE = auto()
    BAD_FOLDER = auto()
    CANNOT_LEARN = auto()
    CANNOT_LEARN_FOLDER = auto()
    CANNOT_MOVE = auto()
    CANNOT_READ = auto()
    CANNOT_UNDO = auto()
    CUT_SHORT = auto()
    FAILING = auto()
    FOLDER_HOLDS_SPAM = auto()
    FOLDER_SOUNDS_LIKE_SPAM = auto()
    GOOD_MAIL_IN_JUNK = auto()
    HELD = auto()
    HELD_DROPPED = auto()
    INTERRUPTED = auto()
    FOLDER_MADE = auto()
    JUNK_WAITS = auto()
    LEFT_OUT = auto()
    NEVER_RUN = auto()
    NO_SUCH_FOLDER = auto()
    RECIPE_IS_OUTDATED = auto()
    RETRYING = auto()
    SPAM_IN_INBOX = auto()
    STOPPED = auto()
    STUCK = auto()
    TOO_LITTLE_MAIL = auto()
    UNSURE_IS_ON = auto()
    UNSURE_WOULD_HELP = auto()
    WITHOUT_MEANING = auto()


class Event(NamedTuple):
    kind: EventKind
    values: dict[str, Any]
    """The keys of `--json`, with a `Reason` or a `Topic` in place of any sentence."""
    message: int | None = None
    """The id of the message that it is about."""
    explanation: dict[str, Any] | None = None
    """The parts and clues of that message's score."""


Report = Callable[[Event], None]


def note(topic: Topic, **values: Any) -> Event:
    """Make an event that only tells the user something."""
    return Event(EventKind.NOTE, {"topic": topic, **values})
