"""Whether a lesson that is due may be taught, given what the model already holds and thinks."""

from typing import NamedTuple

from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.life import Lesson, Message, Reason

_REPLACE_AN_EXTRA_CLASS = (Reason.MOVED_FROM_FOLDER, Reason.UNDONE)
_NOBODYS_ACT = (Reason.FOUND, Reason.FOUND_IN_JUNK, Reason.SETTLED)
_ASKED_OF_THIS_RUN = (Reason.UNDONE, Reason.NEW_ROLE, Reason.LEFT_OUT)
_A_MOMENT = 1e-6


class Opinion(NamedTuple):
    """What the model and the account's history say of a message before its lesson."""

    known: str | None = None
    """Its label in the model."""
    verdict: str = UNSURE
    guess: str = HAM
    """Its likeliest wanted class."""
    protected: bool = False
    """Whether it comes from someone whose mail is never filed as spam."""
    acted_at: float = 0
    """The time of the model's act on it, which may be one that took its label away."""


def time_of_act(message: Message, last_run: float, now: float) -> float:
    """Date a message's new lesson. Mail that merely lies somewhere has the earliest time.

    A move or a mark was made at some time since the last run. It is dated just after that run, so
    that any `learn` in between wins; but after the act that it replaces, whatever the clock says.
    """
    lesson = message.lesson
    if not lesson or not lesson.certain or lesson.reason in _NOBODYS_ACT:
        return 0
    time = now if lesson.reason in _ASKED_OF_THIS_RUN else min(last_run + _A_MOMENT, now)
    return max(time, (message.acted_at or 0) + _A_MOMENT)


def is_disputed(lesson: Lesson, opinion: Opinion) -> bool:
    """Say whether an uncertain lesson would be taught against the present verdict on spam."""
    if lesson.certain or opinion.known or opinion.acted_at:
        return False
    if lesson.label == SPAM:
        return opinion.protected or opinion.verdict not in (SPAM, UNSURE)
    return opinion.verdict == SPAM


def label_to_keep(lesson: Lesson, opinion: Opinion, unfiled_classes: set[str]) -> str | None:
    """Give the label that the model should have once this lesson is dealt with.

    `unfiled_classes` has the model's extra classes that none of the account's folders stands for.
    """
    known = opinion.known
    # Only the user's own act replaces a label, and only if it is newer: the model wins a tie.
    if (known or opinion.acted_at) and (lesson.time or 0) <= opinion.acted_at:
        is_old_ham = known == HAM and lesson.reason == Reason.FOUND and not lesson.time
        # That may turn out to be of a folder's class.
        return lesson.label if is_old_ham and lesson.label not in (SPAM, FORGET) else known
    if lesson.label == FORGET or is_disputed(lesson, opinion):
        return None
    # Most lessons of ham only say "wanted", which mail of an extra class is too.
    if lesson.label == HAM and lesson.reason not in _REPLACE_AN_EXTRA_CLASS:
        if known not in (None, SPAM):
            return known
        if opinion.guess in unfiled_classes:  # as ham, it would blur that class
            return opinion.guess if known or lesson.reason == Reason.RESCUED else None
    # Our own filing in a folder settles only if the model would still make it.
    if lesson.reason == Reason.SETTLED and lesson.label not in (HAM, SPAM, opinion.guess):
        return None
    return lesson.label
