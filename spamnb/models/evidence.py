"""The default kind's arithmetic. It works on floats or on arrays, and imports neither NumPy nor
anything else heavy, so `filter` and bulk scoring share it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Number = Any
"""A float, or an array of them."""

ALPHA = 0.03
"""Small, so that a token seen in only one class is strong evidence at once."""
WEAK = 1.5
"""Log ratios below this are mostly noise and topic, and get no say."""
DOUBT = 15.0
"""A say for "no idea", worth a few strong tokens, so that one or two cannot decide alone."""
LEAN = 0.3
"""How far scores move, as measured, when one class grows by a factor of e."""
FEWEST_MESSAGES = 10
"""With fewer ham or fewer spam than this, there is no verdict."""


def log_ratio(
    inside: Number,
    outside: Number,
    messages_inside: Number,
    messages_outside: Number,
    alpha: float,
    log: Callable[[Number], Number],
) -> Number:
    """How much likelier a token is in a class than out of it, from messages that hold it."""
    return log(inside + alpha) - log(outside + alpha) + log(messages_outside / messages_inside)


def say(ratio: Number, inside: Number, outside: Number) -> Number:
    """A token's weight in the average: max(0, |ratio| - WEAK).

    It has none for a side that never saw it, which smoothing would favour if that side is tiny.
    """
    seen_there = (ratio > WEAK) & (inside > 0) | (ratio < -WEAK) & (outside > 0)
    return (abs(ratio) - WEAK) * seen_there


def share(total_say: Number) -> Number:
    """What scales a group's sum. Header and body each make half the score, however long."""
    return 0.5 / (total_say + DOUBT)


class Curve(NamedTuple):
    """From a centred score to log odds."""

    slope: float = 2.5
    midpoint: float = 0.0

    def log_odds(self, centred: Number, ham: int, spam: int) -> Number:
        """Until both classes have enough messages, the base rate makes up the difference."""
        trust = _trust(ham, spam)
        base_rate = math.log((spam + 1) / (ham + 1))
        return trust * self.slope * (centred - self.midpoint) + (1 - trust) * base_rate


def centre(score: Number, ham: int, spam: int) -> Number:
    """Undo a lean toward spam. Undoing one toward ham would make spam of unfamiliar good mail."""
    return score - max(_lean(ham, spam), 0)


def standing(score: Number, outside: int, inside: int) -> Number:
    """A wanted class's log probability among the others, up to a constant.

    The lead of one class is the lag of another, so each brings half the slope. The prior keeps a
    class of a few messages from taking whatever resembles them a little.
    """
    return Curve().slope / 2 * (score - _lean(outside, inside)) + math.log(inside or 1e-300)


def _lean(outside: int, inside: int) -> float:
    """The larger class has met more of the ordinary words, so every score leans its way."""
    return LEAN * _trust(outside, inside) * math.log(max(inside, 1) / max(outside, 1))


def _trust(outside: int, inside: int) -> float:
    return min(outside, inside, FEWEST_MESSAGES) / FEWEST_MESSAGES
