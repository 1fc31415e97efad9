"""The default kind's arithmetic. It works on floats or on arrays, and imports neither NumPy nor
anything else heavy, so `filter` and bulk scoring share it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Number = TypeVar("Number", float, Any)

ALPHA = 0.03
"""Small, so that a token seen in only one class is strong evidence at once."""
WEAK = 1.5
"""Log ratios below this are mostly noise and topic, and get no say."""
DOUBT = 15.0
"""A say for "no idea", worth a few strong tokens, so that one or two cannot decide alone."""


def log_ratio(
    inside: Number, outside: Number, messages_inside: Number, messages_outside: Number,
    alpha: float, log: Callable[[Number], Number],
) -> Number:  # fmt: skip
    """How much likelier a token is in a class than out of it, from messages that hold it."""
    return log(inside + alpha) - log(outside + alpha) + log(messages_outside / messages_inside)


def say(ratio: Number) -> Number:
    """A token's weight in the average: max(0, |ratio| - WEAK)."""
    excess = abs(ratio) - WEAK
    return (excess + abs(excess)) / 2


def share(total_say: Number) -> Number:
    """What scales a group's sum. Header and body each make half the score, however long."""
    return 0.5 / (total_say + DOUBT)


class Curve(NamedTuple):
    """Log odds = slope × (score − midpoint), with the midpoint moved for lopsided training."""

    slope: float = 2.5
    midpoint: float = 0.0

    def log_odds(self, score: Number, ham: int, spam: int) -> Number:
        return self.slope * (score - self.midpoint - tilt(ham, spam))


def tilt(ham: int, spam: int) -> float:
    """The larger class has met more of the ordinary words, so every score leans its way."""
    return 0.3 * math.log(max(spam, 1) / max(ham, 1))
