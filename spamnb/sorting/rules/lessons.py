"""Whether a lesson that is due may be taught, given what the user said and the model thinks."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.ledger.lessons import Row
from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.message import RESCUES, Lesson, Reason


class Opinion(NamedTuple):
    """What the ledger and the model say of a message before its lesson."""

    known: str | None = None
    """Its label."""
    is_corrected: bool = False
    """Whether the user gave it that label, or took it away."""
    verdict: str = UNSURE
    guess: str = HAM
    """Its likeliest wanted class."""
    protected: bool = False
    """Whether it comes from someone whose mail is never filed as spam."""


def rival_of(lesson: Lesson, rows: Sequence[Row], account: str) -> Row | None:
    """Find a message's last correction, if it was made elsewhere and may be later than a move."""
    standing = [row for row in rows if row.is_correction and not (row.undone or row.is_undo)]
    if not (standing and lesson.is_correction) or lesson.after_row is None:
        return None
    last = standing[-1]
    return last if last.number > lesson.after_row and last.account != account else None


def is_order_unknown(lesson: Lesson, rival: Row) -> bool:
    """Say whether a move and a `learn` or `forget` disagree, and both came between two runs."""
    if rival.label == FORGET:
        disagree = lesson.reason in RESCUES
    else:
        disagree = (rival.label == SPAM) != (lesson.label == SPAM)
    return disagree and rival.number <= (lesson.before_row or 0)


def yields_to(lesson: Lesson, rival: Row) -> bool:
    """Say whether a `learn` wins over a move. Where their order is unknown, good mail wins."""
    if is_order_unknown(lesson, rival):
        return lesson.label == SPAM
    return lesson.label != rival.label


def was_undone(lesson: Lesson, rows: Sequence[Row], account: str) -> bool:
    """Say whether a run that was cut short taught this lesson, and the user then took it back."""
    own = (row for row in rows if (row.account, row.reason) == (account, lesson.reason))
    seen_at = lesson.before_row
    return any(row.undone and row.number > seen_at for row in own) if seen_at else False


def is_disputed(lesson: Lesson, opinion: Opinion) -> bool:
    """Say whether an uncertain lesson would be taught against the present verdict on spam."""
    if lesson.certain or opinion.known or opinion.is_corrected:
        return False
    if lesson.label == SPAM:
        return opinion.protected or opinion.verdict not in (SPAM, UNSURE)
    return opinion.verdict == SPAM


def label_to_keep(lesson: Lesson, opinion: Opinion, unfiled_classes: set[str]) -> str | None:
    """Give the label that the model should have once this lesson is dealt with.

    `unfiled_classes` has the model's extra classes that none of the account's folders stands for.
    """
    known = opinion.known
    if lesson.reason == Reason.RECONSIDERED:
        return known if opinion.is_corrected or opinion.protected else None
    if (known or opinion.is_corrected) and not lesson.is_correction:
        # Old mail that was learned as ham may turn out to be of a folder's class.
        is_old_ham = known == HAM and lesson.reason == Reason.FOUND
        return lesson.label if is_old_ham and lesson.label not in (SPAM, FORGET) else known
    if lesson.label == FORGET or is_disputed(lesson, opinion):
        return None
    # Most lessons of ham only say "wanted", which mail of an extra class is too.
    if lesson.label == HAM and lesson.reason != Reason.MOVED_FROM_FOLDER:
        if known not in (None, SPAM):
            return known
        if opinion.guess in unfiled_classes:  # as ham, it would blur that class
            return opinion.guess if known or lesson.reason == Reason.RESCUED else None
    # Our own filing in a folder settles only if the model would still make it.
    if lesson.reason == Reason.SETTLED and lesson.label not in (HAM, SPAM, opinion.guess):
        return None
    return lesson.label
