"""Place the curve from scores to log odds, by the held-out scores of wanted mail.

Spam's scores have no say, only its amount, so spam that looks like ham cannot flatten the curve.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.score import constants as c
from spamnb.score.total import Curve
from spamnb.score.verdict import logit
from spamnb.score.youth import margin, varied, youth

NO_SCORE = math.inf
"""Stands for the held-out score of a lesson that came before there were scores."""


class Side(NamedTuple):
    """One side's lessons."""

    size: int
    """How many are more than repetition: see `varied`."""
    scores: NDArray[np.float64]
    counted: NDArray[np.bool]
    """For each that has a record, oldest first."""

    def recent_rows(self) -> NDArray[np.intp]:
        """The newer half of those with a score, by counted lessons, so that no flood fills it."""
        scored = np.flatnonzero(self.scores != NO_SCORE)
        counted = np.flatnonzero(self.counted[scored])
        return scored[counted[len(counted) // 2] if len(counted) else 0 :]


class Sample(NamedTuple):
    """The held-out scores that a curve is fitted to."""

    ham: Side
    spam: Side
    size_ratio: float = 1.0
    """R, by which the score itself allows for the sizes."""
    spread: float = 1.0
    """The size of these scores beside those without meaning."""

    def threshold(self, loss: float) -> float:
        """Estimate the score above which this share of ham lies, within cautious bounds."""
        ham, spam = max(self.ham.size, 1), max(self.spam.size, 1)
        stricter = c.USUAL_EXCESS * math.log(c.USUAL_LOSS / loss)
        floor = c.LOWEST_THRESHOLD + margin(ham) + stricter
        scores = self._ordinary_ham()
        estimate = _tail_estimate(scores, loss)
        if len(scores) < c.TAIL:
            estimate = max(estimate, c.USUAL_ESTIMATE + stricter)
        estimate = min(estimate, c.HIGHEST_ESTIMATE + stricter)
        imbalance = spam / ham * math.sqrt(self.size_ratio)  # R makes up for only a part of it
        lopsided = c.LOPSIDED_MARGIN * youth(ham) * max(math.log(imbalance), 0)
        return self.spread * (floor + c.TAIL_SHARE * max(estimate - floor, 0) + lopsided)

    def curve(self) -> Curve:
        """Put the default spam cut-off at the usual loss, and ordinary ham well below it."""
        threshold, at_cutoff = self.threshold(c.USUAL_LOSS), logit(c.SPAM_CUTOFF)
        slope = c.SLOPE / self.spread
        if len(ham := self._ordinary_ham()):
            ordinary = self.spread * float(ham[int((1 - c.ORDINARY_HAM) * len(ham))])
            room = max(threshold - ordinary, c.USUAL_EXCESS)
            slope = max(slope, (at_cutoff - logit(c.ORDINARY_PROBABILITY)) / room)
        return Curve(slope, threshold - at_cutoff / slope)

    def _ordinary_ham(self) -> NDArray[np.float64]:
        """The recent scores, highest first, less misfiled ham. Those past the size are repeats."""
        rows = self.ham.recent_rows()
        scores = np.sort(self.ham.scores[rows])[::-1] / self.spread
        return scores[scores < c.MISFILED][: varied(len(rows), int(self.ham.counted[rows].sum()))]


def _tail_estimate(descending: NDArray[np.float64], loss: float) -> float:
    """Fit an exponential tail to the highest scores, which reaches below one in the sample."""
    tail = min(len(descending) // 5, c.TAIL)  # no more than a fifth can be called a tail
    if not tail:
        return -math.inf
    start, further = float(descending[tail]), math.log(tail / len(descending) / loss)
    if further <= 0:  # so much is lost that the sample shows it directly
        return float(descending[int(loss * len(descending))])
    excess = float((descending[:tail] - start).sum()) + c.EXCESS_WEIGHT * c.USUAL_EXCESS
    return start + further * excess / (tail + c.EXCESS_WEIGHT)
