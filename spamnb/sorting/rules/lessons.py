"""Whether a lesson that is due may be taught, given what the model already holds and thinks."""

from typing import NamedTuple

from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.life import Lesson, Reason

_REPLACE_AN_EXTRA_CLASS = (Reason.MOVED_FROM_FOLDER, Reason.UNDONE)


class Opinion(NamedTuple):
    """What the model and the account's history say of a message before its lesson."""

    known: str | None = None
    """Its label in the model."""
    verdict: str = UNSURE
    guess: str = HAM
    """Its likeliest wanted class."""
    protected: bool = False
    """Whether it comes from someone whose mail is never filed as spam."""


def is_disputed(lesson: Lesson, opinion: Opinion) -> bool:
    """Say whether an uncertain lesson would be taught against the present verdict on spam."""
    if lesson.certain or opinion.known:
        return False
    if lesson.label == SPAM:
        return opinion.protected or opinion.verdict not in (SPAM, UNSURE)
    return opinion.verdict == SPAM


def label_to_keep(lesson: Lesson, opinion: Opinion, unfiled_classes: set[str]) -> str | None:
    """Give the label that the model should have once this lesson is dealt with.

    `unfiled_classes` has the model's extra classes that none of the account's folders stands for.
    """
    known = opinion.known
    if lesson.label == FORGET or is_disputed(lesson, opinion):
        return None
    # Only the user's own act replaces a label. But old ham may turn out to be of a folder's class.
    if known and (lesson.reason == Reason.FOUND or not lesson.certain):
        is_sorted_further = known == HAM and lesson.label != SPAM and lesson.reason == Reason.FOUND
        return lesson.label if is_sorted_further else known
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
