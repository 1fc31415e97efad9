"""The brake: hold lessons that reverse much at once, since that is a slip more often than not."""

from collections import Counter
from collections.abc import Iterable

from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.message import CopyChange, Lesson, Message, Reason
from spamnb.sorting.rules.roles import TEACHING

MOST_REVERSALS = 35
"""Toward one class at once. Cleaning up after a holiday stays under it; a whole folder does not."""
_SAY_NOTHING = (HAM, UNSURE)
"""Lying in such a place is no sign of a class, since mail is there to be sorted."""
_CHANGE_THE_CLASS = (Reason.MOVED_TO_FOLDER, Reason.MOVED_FROM_FOLDER)


def reverses(before: Message, lesson: Lesson) -> bool:
    """Say whether a lesson contradicts a known message's label, its filing or its verdict."""
    if before.change == CopyChange.NEW_ROLE:  # the user asked for it by name
        return False
    by_place = before.place.label if before.place.label not in _SAY_NOTHING else None
    belief = before.label or by_place
    if not belief:  # old mail is not scored on arrival, and is wanted more often than not
        is_kept = before.place.role in TEACHING
        return contradicts(before.verdict or (HAM if is_kept else None), lesson)
    if SPAM in (belief, lesson.label):
        return belief != lesson.label
    return belief != lesson.label and lesson.reason in _CHANGE_THE_CLASS


def contradicts(verdict: str | None, lesson: Lesson) -> bool:
    """Say whether a verdict and a lesson are on opposite sides of spam."""
    return verdict not in (None, UNSURE) and (verdict == SPAM) != (lesson.label == SPAM)


def classes_in_doubt(held: Iterable[Message]) -> set[str | None]:
    """Give the classes that held lessons would take mail out of. Nothing more is filed as those."""
    return {
        m.label or m.filed_as for m in held if m.lesson and m.lesson.label not in (SPAM, m.label)
    }


def labels_to_hold(reversed_to: Iterable[str]) -> set[str]:
    """Given the new label of each reversal, give the labels whose lessons must wait."""
    return {label for label, count in Counter(reversed_to).items() if count > MOST_REVERSALS}
