"""Place the curve from scores to log odds, by the held-out scores of wanted mail.

Spam has no say, so spam that looks like ham cannot flatten the curve.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.score import constants as c
from spamnb.score.total import Curve
from spamnb.score.verdict import logit

NO_SCORE = math.inf
"""Stands for the held-out score of a lesson that came before there were scores."""
_FEWEST_FOR_A_TAIL = 5


class Side(NamedTuple):
    """One side's lessons, oldest first."""

    scores: NDArray[np.float64]
    counted: NDArray[np.bool]

    def varied(self, lessons: int) -> int:
        """How many of so many lessons are more than repetition."""
        return min(lessons, c.STANDS_FOR * int(self.counted.sum()))

    def recent_scores(self) -> NDArray[np.float64]:
        """The newer half of the scores, by counted lessons, so that no flood can fill it."""
        scored = self.scores != NO_SCORE
        counted = np.flatnonzero(self.counted & scored)
        start = counted[len(counted) // 2] if len(counted) else 0
        return np.asarray(self.scores[start:][scored[start:]])


class Sample(NamedTuple):
    """The held-out scores that a curve is fitted to."""

    ham: Side
    spam: Side
    spread: float = 1.0
    """The size of these scores beside those without meaning."""

    def threshold(self, loss: float) -> float:
        """Estimate the score above which this share of ham lies, within cautious bounds."""
        scored = self.ham.varied(int((self.ham.scores != NO_SCORE).sum()))
        youth = min(2 * c.FIRST_LESSONS / (c.FIRST_LESSONS + scored), 1) ** 3
        stricter = c.USUAL_SPREAD * math.log(c.USUAL_LOSS / loss)
        floor = c.LOWEST + c.YOUNG_MARGIN * youth + stricter
        estimate = min(_tail_estimate(self._ordinary_ham(), loss), c.HIGHEST + stricter)
        ham, spam = (max(side.varied(len(side.scores)), 1) for side in (self.ham, self.spam))
        lopsided = c.LOPSIDED_MARGIN * youth * max(math.log(spam / ham), 0)
        return self.spread * (floor + c.TAIL_SHARE * max(estimate - floor, 0) + lopsided)

    def curve(self) -> Curve:
        """Put the default spam cut-off at the usual loss, and ordinary ham well below it."""
        threshold, at_cutoff = self.threshold(c.USUAL_LOSS), logit(c.SPAM_CUTOFF)
        slope = c.SLOPE / self.spread
        if len(ham := self._ordinary_ham()):
            ordinary = self.spread * float(ham[int((1 - c.ORDINARY_HAM) * len(ham))])
            room = max(threshold - ordinary, c.USUAL_SPREAD)
            slope = max(slope, (at_cutoff - logit(c.ORDINARY_PROBABILITY)) / room)
        return Curve(slope, threshold - at_cutoff / slope)

    def _ordinary_ham(self) -> NDArray[np.float64]:
        """The recent scores, highest first, without misfiled ham and without repetition."""
        scores = np.sort(self.ham.recent_scores())[::-1] / self.spread
        return scores[scores < c.MISFILED][: self.ham.varied(2 * len(scores)) // 2]


def _tail_estimate(descending: NDArray[np.float64], loss: float) -> float:
    """Fit an exponential tail to the highest scores, which reaches below one in the sample."""
    if len(descending) < _FEWEST_FOR_A_TAIL:
        return math.inf
    tail = min(len(descending) // _FEWEST_FOR_A_TAIL, c.TAIL)
    start, further = float(descending[tail]), math.log(tail / len(descending) / loss)
    if further <= 0:  # so much is lost that the sample shows it directly
        return float(descending[int(loss * len(descending))])
    excess = float((descending[:tail] - start).sum()) + c.SPREAD_WEIGHT * c.USUAL_SPREAD
    return start + further * excess / (tail + c.SPREAD_WEIGHT)
