"""What the blocks of evidence are given: a comparison, and what the model knows of a message."""

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from spamnb.score.constants import FEWEST_LESSONS, LEAN

Number = Any
"""A float for one message or token, or an array for many."""


class Comparison(NamedTuple):
    """One class against the rest: spam against wanted mail, or a wanted class the other ones."""

    inside: int
    outside: int
    """The counted lessons of the class, and of the rest."""
    size_ratio: float
    """R: how many times larger the rest is taken to be."""
    alpha: float

    @classmethod
    def of_spam(
        cls, counted: Sequence[int], unselected: Sequence[int], alpha: float
    ) -> "Comparison":
        """Compare spam with wanted mail. Each pair is of wanted mail, then spam.

        Lessons that were counted whatever their score add to their side's usual words, so among
        them R is the ratio of the sizes. Those selected by their score bring mostly new words, so
        the more there are, the nearer R is to that ratio's square root.
        """
        wanted, spam = (max(size, 1) for size in counted)
        power = (1 + unselected[0] / wanted * unselected[1] / spam) / 2
        return cls(counted[1], counted[0], (wanted / spam) ** power, alpha)

    @classmethod
    def of_class(cls, label: int, sizes: Sequence[int], alpha: float) -> "Comparison":
        """Compare one wanted class with the others. Spam's size among `sizes` is 0."""
        inside, outside = sizes[label], sum(sizes) - sizes[label]
        return cls(inside, outside, max(outside, 1) / max(inside, 1), alpha)

    @property
    def trust(self) -> float:
        """From 0 with no mail on one side, to 1 once both have enough for verdicts."""
        return min(self.outside, self.inside, FEWEST_LESSONS) / FEWEST_LESSONS

    @property
    def lean(self) -> float:
        """How far every score leans toward the class because of the sizes alone."""
        return -LEAN * self.trust * math.log(self.size_ratio)


class TokenSums(NamedTuple):
    """What a token says; or, as a list in each field, the sums over each section's tokens."""

    weighted: Number
    """Its log ratio times its weight."""
    weight: Number
    side: Number
    """1 if only the class has seen it, and -1 if only the rest has."""
    known: Number


class Observed(NamedTuple):
    """One message, with `math`; or many, with `numpy`."""

    maths: ModuleType
    comparison: Comparison
    tokens: TokenSums
    facts: Sequence[Number] = ()
    """Its level of each fact about the sender."""
    fact_weights: Sequence[Sequence[float]] = ()
    """What each level of each fact adds."""
    nearness: Number = 0.0
    """The log ratio of spam's density to wanted mail's, at its vector."""
