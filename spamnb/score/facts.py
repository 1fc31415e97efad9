"""Categorical Naive Bayes over a few facts about the sender. It needs no NumPy."""

import math
from collections.abc import Sequence

UNKNOWN = -1
"""The level of a fact that cannot be told. It is not counted, and is no evidence."""
FACTS, LEVELS = 8, 4
"""How many facts a model counts, and the most levels that one has."""
_ALPHA = 2.0


def log_ratio(counts: Sequence[Sequence[int]], level: int, left_out: int | None = None) -> float:
    """How much likelier one fact's level is in spam than in wanted mail, as a logarithm.

    `counts` has the wanted mail and the spam at each level. `left_out` is the side, 0 or 1, whose
    counts include this very message.
    """
    if level == UNKNOWN:
        return 0.0
    table = [list(row) for row in counts]
    if left_out is not None and table[level][left_out]:
        table[level][left_out] -= 1
    here, totals = table[level], [sum(side) for side in zip(*table, strict=True)]
    if not all(totals):
        return 0.0
    levels = sum(map(any, table))
    wanted, spam = ((here[side] + _ALPHA) / (totals[side] + _ALPHA * levels) for side in (0, 1))
    # No evidence toward a side that never saw the level, which smoothing would favour if tiny.
    return math.log(spam / wanted) if here[spam > wanted] else 0.0
