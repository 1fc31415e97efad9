"""The default kind's score: Naive Bayes evidence, averaged instead of summed.

It works on floats or on arrays, and does not import NumPy, so `filter` shares it.
docs/models.md gives the formulas.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spamnb.score.verdict import Policy, sides
from spamnb.sections import CORE, GROUPS, OPENING

Number = Any
"""A float, or an array of them."""

ALPHA = 0.03
"""The smoothing count. It is small, so that a token seen in one class only is strong evidence."""
# Losing a good message is taken to be about fifty times as bad as seeing a spam.
POLICY = Policy((0.98, 0.4), fewest_messages=10, takes_likeliest=False, needs_both_sides=False)
VARIETY_POWER = 1.5
"""Varied mail has about (distinct tokens) ** VARIETY_POWER messages, up to a factor: Heaps' law."""
MOST_REPETITION = 2.5
"""An older model with more `repetition` than this is taken to be upset by it, and is corrected."""
LABEL_BITS = 16
"""The counts of extra classes are filed under a token's column, shifted by this, and the class."""
_SLACK = 1.3  # variety is a rough measure: some ordinary mail is wordier than other
_FEW_TOKENS = 20  # added to the number of tokens, since a share of a few says little


class Constants(NamedTuple):
    """The score's constants. Each model saves its own, so that a new default never changes it."""

    weak: float = 1.5
    """Log ratios below this are mostly noise and topic, and get no weight."""
    doubt: float = 15.0
    """A weight for "no idea", worth a few strong tokens, so that one or two cannot decide alone."""
    lean: float = 0.3
    """How far scores move, as measured, when one class grows by a factor of e."""
    opening: float = 0.2
    """The share of the opening words, which appended filler cannot dilute."""
    one_sided: float = 4.0
    """The weight of the share of tokens seen only in spam, less the share seen only in ham."""
    core_margin: float = 4.0
    """A spammy subject, sender and route hold the score to within this of their own average."""
    facts: float = 0.25
    """The weight of the facts about the sender."""
    caution: float = 1.0
    """The weight of the margins that raise the threshold of a young or lopsided model."""

    @classmethod
    def from_saved(cls, values: Sequence[float]) -> "Constants":
        """Read a model's constants. Those that its release did not have yet are 0."""
        return cls(*values, *[0.0] * (len(cls._fields) - len(values)))


RELEASE_1 = Constants(opening=0, one_sided=0, core_margin=1000, facts=0, caution=0)


class Evidence(NamedTuple):
    """What one token says; or, field by field, the sum over each section of a message."""

    weighted: Number
    """Its log ratio times its weight."""
    weight: Number
    side: Number
    """1 if only the class has seen it, and -1 if only the rest has."""
    known: Number


class Curve(NamedTuple):
    """A straight line from a centred score to log odds."""

    slope: float = 2.5
    midpoint: float = 0.0

    def log_odds(self, centred: Number) -> Number:
        return self.slope * (centred - self.midpoint)


def _size_ratio(messages: Sequence[int], variety: Sequence[float], slack: float) -> float:
    """How many times larger wanted mail is than spam, not counting repetition.

    Repetition adds messages but few distinct tokens. So the ratio of the messages is moved toward
    1 until it is within `slack` times what variety says. Both pairs are wanted mail, then spam.
    """
    by_messages = max(messages[0], 1) / max(messages[1], 1)
    by_variety: float = (max(variety[0], 1) / max(variety[1], 1)) ** VARIETY_POWER
    estimate = _median(1.0, by_variety, by_messages)
    return _median(estimate / slack, by_messages, estimate * slack)


def _median(*three: float) -> float:
    return sorted(three)[1]


def variety_matching(messages: Sequence[int], total: float = 1e6) -> list[float]:
    """Share a total variety between wanted mail and spam, so that sizes follow their messages."""
    shares = [max(count, 1) ** (1 / VARIETY_POWER) for count in sides(messages)]
    return [total * share / sum(shares) for share in shares]


def repetition(messages: Sequence[int], variety: Sequence[float]) -> float:
    """The factor by which counting messages overstates the larger side."""
    wanted, spam = sides(messages)
    factor = max(wanted, 1) / max(spam, 1) / _size_ratio((wanted, spam), variety, slack=1)
    return max(factor, 1 / factor)


def _without_copies(count: Number, messages: int, copies: int) -> Number:
    """Take the copies out of a token's count, if it is so high that they must be in it.

    Only some of them may have the token, so it is left in at least a quarter of the other messages.
    """
    if not copies:
        return count
    others, least = messages - copies, count - copies
    corrected = least + (others / 4 - least) * (least < others / 4)
    return count + (corrected - count) * (count > others)


class OneVsRest(NamedTuple):
    """Scores one class against the rest: spam against wanted mail, or a wanted class the others."""

    inside: int
    outside: int
    """The number of messages in the class, and in the rest."""
    size_ratio: float
    """How many times larger the rest is taken to be than the class."""
    alpha: float
    constants: Constants
    copies: tuple[int, int] = (0, 0)
    """How many messages of the rest, and of the class, only repeat others."""

    @classmethod
    def of_spam(
        cls,
        messages: Sequence[int],
        copies: Sequence[int],
        variety: Sequence[float],
        alpha: float,
        constants: Constants,
    ) -> "OneVsRest":
        """Compare spam with all wanted mail, discounting repetition. Release 1.0.0's does not."""
        wanted, spam = sides(messages)
        if constants == RELEASE_1:
            return cls(spam, wanted, max(wanted, 1) / max(spam, 1), alpha, constants)
        ratio = _size_ratio((wanted - copies[0], spam - copies[1]), variety, _SLACK)
        return cls(spam, wanted, ratio, alpha, constants, (copies[0], copies[1]))

    @classmethod
    def of_wanted(
        cls, label: int, messages: Sequence[int], alpha: float, constants: Constants
    ) -> "OneVsRest":
        """Compare one wanted class with the other wanted classes."""
        inside, outside = messages[label], sides(messages)[0] - messages[label]
        return cls(inside, outside, max(outside, 1) / max(inside, 1), alpha, constants)

    def weigh(self, inside: Number, outside: Number, log: Callable[[Number], Number]) -> Evidence:
        """Weigh a token by its counts in the class and in the rest."""
        outside = _without_copies(outside, self.outside, self.copies[0])
        inside = _without_copies(inside, self.inside, self.copies[1])
        ratio = log((inside + self.alpha) / (outside + self.alpha) * self.size_ratio)
        # No weight toward a side that never saw it, which smoothing would favour if it is tiny.
        weak, here, there = self.constants.weak, inside > 0, outside > 0
        weight = (abs(ratio) - weak) * ((ratio > weak) & here | (ratio < -weak) & there)
        return Evidence(ratio * weight, weight, 1 * here - there, here | there)

    def share(self, evidence: Evidence, group: Sequence[int], totals: Evidence) -> Number:
        """What some evidence from a group of sections adds to the score of a message."""
        opening, one_sided = self.constants.opening, self.constants.one_sided
        group_share = opening if OPENING in group else (1 - opening) / 2
        average = evidence.weighted / self._weight_of(group, totals)
        return group_share * average + one_sided * evidence.side / (sum(totals.known) + _FEW_TOKENS)

    def score(self, totals: Evidence) -> Number:
        """A message's score, from the totals of its sections."""
        score = 0.0
        for group in GROUPS:
            evidence = Evidence._make(sum(each[section] for section in group) for each in totals)
            score += self.share(evidence, group, totals)
        core = sum(totals.weighted[section] for section in CORE) / self._weight_of(CORE, totals)
        shortfall = core - self.constants.core_margin - score
        return score + shortfall * ((shortfall > 0) & (core > 0))

    def _weight_of(self, group: Sequence[int], totals: Evidence) -> Number:
        return sum(totals.weight[section] for section in group) + self.constants.doubt

    def centred(self, score: Number) -> Number:
        """Undo a lean toward spam. Undoing one toward ham would make spam of unfamiliar mail."""
        return score - max(self._lean, 0)

    def log_odds(self, centred: Number, curve: Curve) -> Number:
        """Apply the curve. Until both sides have enough messages, blend in the base rate."""
        base_rate = math.log((self.inside + 1) / (self.outside + 1))
        return self.trust * curve.log_odds(centred) + (1 - self.trust) * base_rate

    def log_share(self, score: Number) -> Number:
        """A wanted class's log probability among the others, up to a constant.

        The lead of one class is the lag of another, so each brings half the slope. The prior
        keeps a class of a few messages from taking whatever resembles them a little.
        """
        return Curve().slope / 2 * (score - self._lean) + math.log(self.inside or 1e-300)

    @property
    def _lean(self) -> float:
        """How far every score leans to the larger side, which has met more ordinary words."""
        return -self.constants.lean * self.trust * math.log(self.size_ratio)

    @property
    def trust(self) -> float:
        """From 0 with no mail on one side, to 1 once both have enough for verdicts."""
        return min(self.outside, self.inside, POLICY.fewest_messages) / POLICY.fewest_messages
