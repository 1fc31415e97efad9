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
from spamnb.sections import BODY, CORE, HEADER, OPENING, ROUTE


def weigh(comparison: Comparison, inside: Number, outside: Number, maths: ModuleType) -> TokenSums:
    """Weigh a token by its counts in the class and in the rest."""
    alpha, here, there = comparison.alpha, inside > 0, outside > 0
    ratio = maths.log((inside + alpha) / (outside + alpha) * comparison.size_ratio)
    # No weight toward a side that never saw it, which smoothing would favour if it is tiny.
    weight = (abs(ratio) - WEAK) * ((ratio > WEAK) & here | (ratio < -WEAK) & there)
    return TokenSums(ratio * weight, weight, 1 * here - there, here | there)


def evidence(message: Observed) -> Number:
    """What all of a message's tokens add to its score."""
    blend, core = _blend_and_core(message.tokens, message.tokens)
    return blend + _held_up(blend, core)


def shares(each: TokenSums, whole: TokenSums) -> Number:
    """Split that evidence among a message's tokens, for an explanation."""
    blend, core = _blend_and_core(whole, whole)
    of_blend, of_core = _blend_and_core(each, whole)
    return of_blend + _held_up(blend, core) * of_core / (core + (core == 0))


def _blend_and_core(some: TokenSums, whole: TokenSums) -> tuple[Number, Number]:
    """What some of a message's tokens add to the blend of its averages, and to its core's."""
    weighted, weight, side, known = map(list, (some.weighted, whole.weight, some.side, whole.known))
    scale = ROUTE_WEIGHT / (ROUTE_WEIGHT + weight[ROUTE])
    for by_section in (weighted, weight, side, known):
        by_section[ROUTE] = scale * by_section[ROUTE]

    def average(sections: Sequence[int]) -> Number:
        total_weight = sum(map(weight.__getitem__, sections))
        return sum(map(weighted.__getitem__, sections)) / (total_weight + DOUBT)

    blend = (
        (1 - OPENING_SHARE) / 2 * (average(HEADER) + average(BODY))
        + OPENING_SHARE * average([OPENING])
        + ONE_SIDED * sum(side) / (sum(known) + FEW_TOKENS)
    )
    return blend, average(CORE)


def _held_up(blend: Number, core: Number) -> Number:
    """What a spammy core adds, to keep the score within its margin."""
    shortfall = core - CORE_MARGIN - blend
    return shortfall * ((shortfall > 0) & (core > 0))
