"""Which lessons are counted. This one rule guards the score against repetition."""

from collections.abc import Sequence
from enum import IntEnum

from spamnb.score.constants import FIRST_LESSONS, KNOWN_WELL, MOSTLY_KNOWN
from spamnb.score.observed import Observed


class Counted(IntEnum):
    """Whether a lesson's tokens are in the counts, and why."""

    NO = 0
    SELECTED = 1
    """Its score showed that the model did not know it well."""
    UNSELECTED = 2
    """Its score had no say."""


def whether_to_count(
    message: Observed, tokens: int, score: float, is_spam: bool, cutoffs: Sequence[float]
) -> Counted:
    """Count a lesson, which has so many tokens and this score, unless it is known well already.

    `cutoffs` has the scores at which it would be called spam, and ham, so that a lesson which
    corrects a verdict is always counted.
    """
    comparison = message.comparison
    if (comparison.inside if is_spam else comparison.outside) < FIRST_LESSONS:
        return Counted.UNSELECTED
    if comparison.trust < 1:
        is_repetition = sum(message.tokens.known) > MOSTLY_KNOWN * tokens
        return Counted.NO if is_repetition else Counted.UNSELECTED
    if is_spam:
        is_known_well = score > max(KNOWN_WELL, cutoffs[0])
    else:  # where spam is scarce, counted ham would soon hold all its words, so less is counted
        is_known_well = score < min(-KNOWN_WELL / max(comparison.size_ratio, 1), cutoffs[1])
    return Counted.NO if is_known_well else Counted.SELECTED
