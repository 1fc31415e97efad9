"""Which lessons are counted. This one rule guards the score against repetition."""

from collections.abc import Sequence

from spamnb.score.constants import FIRST_LESSONS, KNOWN_WELL, MOSTLY_KNOWN
from spamnb.score.observed import Observed


def is_known_well(
    message: Observed, tokens: int, score: float, is_spam: bool, verdicts: Sequence[float]
) -> bool:
    """Say whether a lesson with so many tokens and this score has nothing to teach the model.

    `verdicts` has the scores at the spam cut-off and the ham cut-off, so that a lesson which
    corrects a verdict is always counted.
    """
    comparison = message.comparison
    if (comparison.inside if is_spam else comparison.outside) < FIRST_LESSONS:
        return False
    if comparison.trust < 1:
        return bool(sum(message.tokens.known) > MOSTLY_KNOWN * tokens)
    if is_spam:
        return score > max(KNOWN_WELL, verdicts[0])
    # Where spam is scarce, counted ham would soon hold all its words, so less ham is counted.
    return score < min(-KNOWN_WELL / max(comparison.size_ratio, 1), verdicts[1])
