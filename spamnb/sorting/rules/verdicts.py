"""Where a new message goes, once it has its verdict."""

from enum import StrEnum, auto
from typing import NamedTuple

from spamnb.decision.decide import Decision
from spamnb.decision.reasons import ALWAYS_HAM, ALWAYS_SPAM
from spamnb.decision.reasons import Reason as Rule
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.events import EventKind
from spamnb.sorting.message import Place
from spamnb.stores.folders import INBOX, JUNK

ALLOWING = (Rule.ALLOWED, Rule.ALLOWED_TO, Rule.ALLOWED_BUT_UNPROVEN)


class Finding(StrEnum):
    """Why mail stays or is filed, where no rule about its sender applies. The values are stored."""

    LEARNED_AS_WANTED = auto()
    STAMPED = auto()
    PUT_BACK = auto()
    LOOKS_LIKE_SPAM = auto()
    BELONGS_THERE = auto()
    UNSURE = auto()


class Grounds(NamedTuple):
    """What the account adds to the verdict that a delivery would get."""

    decision: Decision
    looks_like_spam: bool
    """By its score alone."""
    stays_because: Finding | None = None
    """What the user has already done with this very message, which goes before any verdict."""
    may_be_moved: bool = True
    """Only new, unread mail may."""
    filed_by_recipe: bool = False
    has_unsure_folder: bool = False
    sure_class: str | None = None
    """The class of a --file folder, if the guess is above that folder's threshold."""


class Outcome(NamedTuple):
    kind: EventKind
    reason: Finding | Rule | None = None
    destination: str | None = None
    """The class whose folder it goes to."""


def outcome(place: Place, grounds: Grounds) -> Outcome | None:
    """Say what becomes of a message. None means that it is where it should be."""
    decision, stays = grounds.decision, grounds.stays_because
    verdict, rule = decision.verdict, decision.reason
    is_wanted = verdict not in (SPAM, UNSURE)
    # Only the user's own word overrules the host. Our recipe may just have known less.
    may_return = rule in ALLOWING or (grounds.filed_by_recipe and rule in ALWAYS_HAM)
    if place.role != INBOX and is_wanted and may_return and grounds.may_be_moved and not stays:
        return Outcome(EventKind.RETURNED, rule, HAM)
    if place.role == JUNK:
        is_misplaced = stays or is_wanted
        return Outcome(EventKind.MISPLACED, stays or rule) if is_misplaced else None
    if verdict == SPAM and not stays:
        if grounds.may_be_moved:
            return Outcome(EventKind.FILED, rule or Finding.LOOKS_LIKE_SPAM, SPAM)
        return None if rule in ALWAYS_SPAM else Outcome(EventKind.MISPLACED)
    is_movable = place.role == INBOX and grounds.may_be_moved
    if decision.doubtful and grounds.has_unsure_folder and is_movable and not stays:
        return Outcome(EventKind.FILED, rule or Finding.UNSURE, UNSURE)
    if grounds.looks_like_spam and place.role == INBOX:
        return Outcome(EventKind.KEPT, stays or rule)
    if not is_movable:
        return None
    if verdict == UNSURE and not decision.too_young:
        return Outcome(EventKind.UNSURE)
    if grounds.sure_class and verdict != SPAM and stays != Finding.PUT_BACK:
        return Outcome(EventKind.FILED, Finding.BELONGS_THERE, grounds.sure_class)
    return None
