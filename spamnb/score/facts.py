"""Evidence from a few facts about the sender, by categorical Naive Bayes."""

import math
from collections.abc import Sequence

from spamnb.score.constants import FACT_ALPHA, FACT_WEIGHT
from spamnb.score.observed import Number, Observed

UNKNOWN = -1
"""The level of a fact that cannot be told. It is not counted, and is no evidence."""
FACTS, LEVELS = 9, 4
"""How many facts a model counts, and the most levels that one has."""
MAIL_KINDS = 36
"""How many kinds of mail it counts. In a message's row of levels, its kind follows the facts."""


def evidence(message: Observed) -> Number:
    """What all the facts add to a message's score."""
    return sum(map(weigh, message.fact_counts, message.facts))


def weigh(counts: Sequence[Sequence[int]], level: Number) -> Number:
    """What one fact adds. `counts` has the wanted mail and the spam at each of its levels."""
    if not isinstance(level, int):  # an array, for many messages
        return (level - UNKNOWN).choose([weigh(counts, each) for each in range(UNKNOWN, LEVELS)])
    all_wanted, all_spam = map(sum, zip(*counts, strict=True))
    if level == UNKNOWN or not (all_wanted and all_spam):
        return 0.0
    here, smoothing = counts[level], FACT_ALPHA * sum(map(any, counts))
    wanted = (here[0] + FACT_ALPHA) / (all_wanted + smoothing)
    spam = (here[1] + FACT_ALPHA) / (all_spam + smoothing)
    # No evidence toward a side that never saw the level, which smoothing would favour if tiny.
    return FACT_WEIGHT * math.log(spam / wanted) if here[spam > wanted] else 0.0
