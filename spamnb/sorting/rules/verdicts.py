"""What to do with a new message, once the model has scored it."""

from typing import NamedTuple

from spamnb.score.verdict import SPAM, UNSURE
from spamnb.sorting.events import Kind
from spamnb.sorting.life import Place, Reason
from spamnb.stores.folders import JUNK


class Evidence(NamedTuple):
    verdict: str
    has_verdicts: bool = True
    """False while the model has too little mail, and calls everything unsure."""
    protection: Reason | None = None
    """Why it must not be filed as spam."""
    sender_is_unwanted: bool = False
    sure_class: str | None = None
    """The class of a --file folder, if the guess is above that folder's threshold."""
    may_be_filed: bool = True
    """Only new, unread mail may."""


class Decision(NamedTuple):
    kind: Kind
    reason: Reason | None = None
    destination: str | None = None
    """The class whose folder it goes to."""


def decide(place: Place, evidence: Evidence) -> Decision | None:
    """Decide on a message in the inbox or in Junk. None means that it is where it should be."""
    verdict = evidence.verdict
    if place.role == JUNK:  # the host put it there, and only the user takes mail out
        looks_good = evidence.protection or verdict not in (SPAM, UNSURE)
        return Decision(Kind.MISPLACED, evidence.protection) if looks_good else None
    if verdict == SPAM and evidence.protection:
        return Decision(Kind.KEPT, evidence.protection)
    if not evidence.may_be_filed:
        return Decision(Kind.MISPLACED) if verdict == SPAM else None
    if verdict == SPAM:
        return Decision(Kind.FILED, Reason.LOOKS_LIKE_SPAM, SPAM)
    if evidence.sender_is_unwanted and not evidence.protection:
        return Decision(Kind.FILED, Reason.SENDER_JUNKED, SPAM)
    if verdict == UNSURE and evidence.has_verdicts:
        return Decision(Kind.UNSURE)
    if evidence.sure_class:
        return Decision(Kind.FILED, Reason.BELONGS_THERE, evidence.sure_class)
    return None
