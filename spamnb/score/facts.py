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
    return sum(map(weigh, message.fact_weights, message.facts))


def weigh(by_level: Sequence[float], level: Number) -> Number:
    """What one fact adds, given its `weights`. `level` is an array for many messages."""
    return by_level[level] if isinstance(level, int) else (level % len(by_level)).choose(by_level)


def weights(counts: Sequence[Sequence[int]]) -> list[float]:
    """One fact's weight at each level, and last at UNKNOWN, from each level's wanted and spam."""
    all_wanted, all_spam = map(sum, zip(*counts, strict=True))
    found, smoothing = [0.0] * (len(counts) + 1), FACT_ALPHA * sum(map(any, counts))
    for level, here in enumerate(counts if all_wanted and all_spam else ()):
        wanted = (here[0] + FACT_ALPHA) / (all_wanted + smoothing)
        spam = (here[1] + FACT_ALPHA) / (all_spam + smoothing)
        # No evidence toward a side that never saw the level, which smoothing would favour if tiny.
        if here[spam > wanted]:
            found[level] = FACT_WEIGHT * math.log(spam / wanted)
    return found
