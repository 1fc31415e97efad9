"""Fit the curve from scores to log odds, using held-out scores.

Only the ham places the curve, so spam that looks like ham cannot flatten it.
"""

import math
from typing import NamedTuple

import numpy as np

from spamnb.score.evidence import POLICY, Curve
from spamnb.score.meaning import Floats
from spamnb.score.verdict import logit

USUAL_LOSS = 0.002
"""The share of ham that the default spam cut-off aims to lose."""

_TAIL = 20  # how many of the highest ham scores make the tail
_USUAL_SPREAD, _USUAL_SPREADS_WEIGHT = 0.5, 10
# Scores at which the usual loss is taken to occur. The lowest keeps mail that is merely
# unfamiliar, which scores near 0, out of Junk. The highest is passed only on direct evidence.
_LOWEST, _WITHOUT_SCORES, _HIGHEST = 0.25, 1.6, 2.0
_FEW = 10  # with so few ham, the lowest is halfway from that for no scores
# A young model's scores spread more widely than its few ham can show, the more so when it has much
# more spam. With _YOUNG ham, half of these margins apply.
_YOUNG, _HIGHER_WHEN_YOUNG, _MARGIN_WHEN_LOPSIDED = 50, 0.6, 0.35
_HIGHER_WITH_MORE_HAM = 0.15  # much ham of another kind raises the scores of ordinary ham


class Sample(NamedTuple):
    """Held-out scores of ham and of spam."""

    ham: Floats
    spam: Floats
    scale: float = 1.0
    """The size of these scores beside those without meaning."""
    size_ratio: float = 1.0
    """How many times more wanted mail than spam the model has."""
    caution: float = 1.0
    """The weight of the margins for a young or lopsided model."""

    def threshold(self, loss: float) -> float:
        """Estimate the score above which this share of ham lies, within cautious bounds."""
        ham = np.sort(self._well_filed_ham())[::-1] / self.scale
        youth, stricter = _YOUNG / (_YOUNG + len(ham)), _USUAL_SPREAD * math.log(USUAL_LOSS / loss)
        imbalance = math.log(self.size_ratio)
        margin = self.caution * _MARGIN_WHEN_LOPSIDED * youth * max(-imbalance, 0)
        if len(ham) < 5:
            return self.scale * (_WITHOUT_SCORES + stricter + margin)
        observed = ham[max(int(loss * len(ham)), 1)]
        higher = _HIGHER_WHEN_YOUNG * youth + _HIGHER_WITH_MORE_HAM * max(imbalance, 0)
        highest = max(_HIGHEST + self.caution * higher + stricter, observed)
        lowest = _LOWEST + (_WITHOUT_SCORES - _LOWEST) * _FEW / (_FEW + len(ham)) + stricter
        estimate = _tail_estimate(ham, loss, observed)
        return self.scale * float(max(min(estimate, highest), lowest) + margin)

    def curve(self) -> Curve:
        """Put the default spam cut-off at the usual loss, and four in five ham below 0.05."""
        threshold, at_cutoff = self.threshold(USUAL_LOSS), logit(POLICY.cutoffs[0])
        slope = Curve().slope / self.scale
        if len(ham := self._well_filed_ham()):
            room = max(threshold - _quantile(ham, 0.8), 0.5)
            slope = max(slope, (at_cutoff - logit(0.05)) / room)
        return Curve(slope, threshold - at_cutoff / slope)

    def _well_filed_ham(self) -> Floats:
        """Leave out ham that scores like ordinary spam: it is misfiled, or no cut-off saves it."""
        ordinary_spam = _quantile(self.spam, 1 / 3) if len(self.spam) else 0
        return self.ham[self.ham < max(ordinary_spam, 2 * self.scale)]


def _tail_estimate(descending: Floats, loss: float, observed: float) -> float:
    """Fit an exponential tail to the highest scores, which reaches below one in the sample."""
    tail = min(len(descending) // 5, max(_TAIL, len(descending) // 200))
    start, further = float(descending[tail]), math.log(tail / len(descending) / loss)
    if further <= 0:
        return min(observed, start)
    excess = float((descending[:tail] - start).sum()) + _USUAL_SPREADS_WEIGHT * _USUAL_SPREAD
    return start + further * excess / (tail + _USUAL_SPREADS_WEIGHT)


def _quantile(scores: Floats, share: float) -> float:
    """As numpy.quantile, whose first call imports enough to slow a `learn` by a twentieth."""
    return float(np.interp(share, np.linspace(0, 1, len(scores)), np.sort(scores)))
