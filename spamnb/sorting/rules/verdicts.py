"""What to do with a new message, once the model has scored it."""

from typing import NamedTuple

from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.events import EventKind
from spamnb.sorting.life import Place, Reason
from spamnb.stores.folders import JUNK


class Grounds(NamedTuple):
    """All that a decision on one message rests on."""

    verdict: str
    has_verdicts: bool = True
    """False while the model has too little mail, and calls everything unsure."""
    protection: Reason | None = None
    """Why it must not be filed as spam."""
    sender_is_unwanted: bool = False
    sure_class: str | None = None
    """The class of a --file folder, if the guess is above that folder's threshold."""
    may_be_moved: bool = True
    """Only new, unread mail may."""
    has_unsure_folder: bool = False
    listed: Reason | None = None
    """ALLOWED or BLOCKED, if the sender is on a list."""


class Decision(NamedTuple):
    kind: EventKind
    reason: Reason | None = None
    destination: str | None = None
    """The class whose folder it goes to."""


def decide(place: Place, grounds: Grounds) -> Decision | None:
    """Decide on a message that has been scored. None means that it is where it should be."""
    verdict, is_allowed = grounds.verdict, grounds.listed == Reason.ALLOWED
    protection = Reason.ALLOWED if is_allowed else grounds.protection
    if grounds.listed == Reason.BLOCKED:
        is_filed = grounds.may_be_moved and place.role != JUNK
        return Decision(EventKind.FILED, Reason.BLOCKED, SPAM) if is_filed else None
    if place.role == JUNK:  # the host put it there, and only the user's word takes mail out
        if is_allowed and grounds.may_be_moved:
            return Decision(EventKind.RETURNED, Reason.ALLOWED, HAM)
        looks_good = protection or verdict not in (SPAM, UNSURE)
        return Decision(EventKind.MISPLACED, protection) if looks_good else None
    if verdict == SPAM and protection:
        return Decision(EventKind.KEPT, protection)
    if not grounds.may_be_moved:
        return Decision(EventKind.MISPLACED) if verdict == SPAM else None
    if verdict == SPAM:
        return Decision(EventKind.FILED, Reason.LOOKS_LIKE_SPAM, SPAM)
    if grounds.sender_is_unwanted and not protection:
        return Decision(EventKind.FILED, Reason.SENDER_JUNKED, SPAM)
    if verdict == UNSURE and grounds.has_verdicts:
        if grounds.has_unsure_folder and not protection:
            return Decision(EventKind.FILED, Reason.UNSURE, UNSURE)
        return Decision(EventKind.UNSURE)
    if grounds.sure_class and protection != Reason.PUT_BACK:
        return Decision(EventKind.FILED, Reason.BELONGS_THERE, grounds.sure_class)
    return None
