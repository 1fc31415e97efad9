"""The sum of the blocks of evidence, and the line that turns it into log odds."""

import math
from collections.abc import Callable
from typing import NamedTuple

from spamnb.score import facts, meaning, tokens
from spamnb.score.constants import FEWEST_LESSONS, HAM_CUTOFF, SLOPE, SPAM_CUTOFF
from spamnb.score.observed import Comparison, Number, Observed
from spamnb.score.verdict import Policy

POLICY = Policy(
    (SPAM_CUTOFF, HAM_CUTOFF),
    FEWEST_LESSONS,
    takes_likeliest=False,
    needs_both_sides=False,
    takes_care=True,
)


def _undo_lean(message: Observed) -> float:
    """Undo a lean toward spam. Undoing one toward ham would make spam of unfamiliar mail."""
    return -max(message.comparison.lean, 0.0)


BLOCKS: dict[str, Callable[[Observed], Number]] = {
    "tokens": tokens.evidence,
    "facts": facts.evidence,
    "meaning": meaning.evidence,
    "baseline": _undo_lean,
}
"""Each kind of evidence, by the name under which `explain` shows it."""


def score(message: Observed) -> Number:
    """The spam score: positive toward spam, and near 0 for mail that says nothing."""
    return sum([evidence(message) for evidence in BLOCKS.values()])


def class_score(message: Observed) -> Number:
    """A wanted class's log probability among the others, up to a constant.

    The lead of one class is the lag of another, so each brings half the slope. The prior keeps a
    class of a few messages from taking whatever resembles them a little.
    """
    comparison = message.comparison
    prior = math.log(comparison.inside or 1e-300)
    return SLOPE / 2 * (tokens.evidence(message) - comparison.lean) + prior


class Curve(NamedTuple):
    """A straight line from the spam score to log odds."""

    slope: float = SLOPE
    midpoint: float = 0.0

    def log_odds(self, score: Number) -> Number:
        return self.slope * (score - self.midpoint)

    def score_at(self, log_odds: float) -> float:
        return self.midpoint + log_odds / self.slope

    def trusted_log_odds(self, score: Number, comparison: Comparison) -> Number:
        """The log odds, blended with the base rate until both sides have enough lessons."""
        base_rate = math.log((comparison.inside + 1) / (comparison.outside + 1))
        return comparison.trust * self.log_odds(score) + (1 - comparison.trust) * base_rate
