"""Evidence from tokens: Naive Bayes log ratios, averaged instead of summed."""

from collections.abc import Sequence
from types import ModuleType

from spamnb.score.constants import (
    CORE_MARGIN,
    DOUBT,
    FEW_TOKENS,
    ONE_SIDED,
    OPENING_SHARE,
    ROUTE_WEIGHT,
    WEAK,
)
from spamnb.score.observed import Comparison, Number, Observed, TokenSums
from spamnb.sections import BODY, CORE, HEADER, OPENING, ROUTE, SECTIONS


def weigh(comparison: Comparison, inside: Number, outside: Number, maths: ModuleType) -> TokenSums:
    """Weigh a token by its counts in the class and in the rest."""
    alpha, here, there = comparison.alpha, inside > 0, outside > 0
    ratio = maths.log((inside + alpha) / (outside + alpha) * comparison.size_ratio)
    # No weight toward a side that never saw it, which smoothing would favour if it is tiny.
    weight = (abs(ratio) - WEAK) * ((ratio > WEAK) & here | (ratio < -WEAK) & there)
    return TokenSums(ratio * weight, weight, 1 * here - there, here | there)


def evidence(message: Observed) -> Number:
    """What all of a message's tokens add to its score."""
    return share(message.tokens, message.tokens)


def share(some: TokenSums, whole: TokenSums) -> Number:
    """What some of a message's tokens add to its score. The shares of all of them add up."""
    scale = [1.0] * len(SECTIONS)
    scale[ROUTE] = ROUTE_WEIGHT / (ROUTE_WEIGHT + whole.weight[ROUTE])

    def total(by_section: Sequence[Number], sections: Sequence[int] = SECTIONS) -> Number:
        return sum([scale[each] * by_section[each] for each in sections])

    def average(tokens: TokenSums, sections: Sequence[int]) -> Number:
        return total(tokens.weighted, sections) / (total(whole.weight, sections) + DOUBT)

    def blend(tokens: TokenSums) -> Number:
        return (
            (1 - OPENING_SHARE) / 2 * (average(tokens, HEADER) + average(tokens, BODY))
            + OPENING_SHARE * average(tokens, [OPENING])
            + ONE_SIDED * total(tokens.side) / (total(whole.known) + FEW_TOKENS)
        )

    # A spammy core holds the score up, and its tokens share the credit for that.
    core = average(whole, CORE)
    shortfall = core - CORE_MARGIN - blend(whole)
    held_up = shortfall * ((shortfall > 0) & (core > 0))
    return blend(some) + held_up * average(some, CORE) / (core + (core == 0))
