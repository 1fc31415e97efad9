"""The default: Naive Bayes evidence, averaged instead of summed, then made a probability."""

from functools import reduce
from typing import ClassVar

import numpy as np

from spamnb.models import evidence
from spamnb.models.arrays import Contributions, Entries, Features, Floats, Ints, log_sum_exp
from spamnb.models.counting import Counting, Counts
from spamnb.models.evidence import Curve
from spamnb.models.kind import Batches

# Divided by the smaller class's size, this is how firmly the fit holds to the default curve. The
# leave-one-out scores of a few dozen messages often separate perfectly by luck, and must hardly
# move it; those of a few hundred must be free to.
_FIRMNESS = 350.0


class Calibrated(Counting):
    """Class 1 is weighed against all the others together; they then share what is left."""

    default_alpha = evidence.ALPHA
    learned: ClassVar[tuple[str, ...]] = (*Counting.learned, "curve")

    curve: Floats
    held_out: Floats
    """After fitting: each training message's log odds, scored without its own counts."""

    def start(self, tokens: int, classes: int) -> None:
        super().start(tokens, classes)
        self.curve = np.array(Curve())

    def fit_batches(self, batches: Batches, classes: int) -> None:
        super().fit_batches(batches, classes)
        ham, spam = self._sides(1)
        in_spam, in_wanted = self._seen(self.counts, 1)
        # Every token's evidence without one wanted message that holds it, then without one spam.
        # Most tokens share their two counts with many others, and are worked out together.
        pairs, pair_of = _distinct_pairs(in_spam, in_wanted)
        without_ham = self._evidence(pairs[0], np.maximum(pairs[1] - 1, 0), spam, ham - 1)
        without_spam = self._evidence(np.maximum(pairs[0] - 1, 0), pairs[1], spam - 1, ham)
        weighted, say = np.hstack([without_ham, without_spam])
        scored = []
        for features, labels in batches():
            tokens = features.tokens
            at = pair_of.take(tokens.column) + (len(pairs[0]) * (labels == 1)).take(tokens.row)
            scored.append((_average(tokens, weighted.take(at), say.take(at)), labels == 1))
        scores, is_spam = map(np.concatenate, zip(*scored, strict=True))
        self.curve = np.array(fit_curve(evidence.centre(scores, ham, spam), is_spam))
        self.held_out = self._log_odds(scores)

    def _rivals(self, label: int) -> list[int]:
        return [other for other in range(len(self.messages)) if other not in (1, label)]

    def _sides(self, label: int) -> tuple[int, int]:
        """Messages of a class's rivals, and of the class."""
        return int(self.messages[self._rivals(label)].sum()), int(self.messages[label])

    def _seen(self, counts: Counts, label: int) -> tuple[Ints, Ints]:
        """Each token's count in a class, and in its rivals."""
        return counts[:, label], reduce(np.add, [counts[:, rival] for rival in self._rivals(label)])

    def _evidence(self, inside: Ints, outside: Ints, *sizes: int) -> tuple[Floats, Floats]:
        """Each token's log ratio times its say, and its say."""
        at_least_one = max(sizes[0], 1), max(sizes[1], 1)
        ratio = evidence.log_ratio(inside, outside, *at_least_one, self.alpha, np.log)
        say = evidence.say(ratio, inside, outside)
        return ratio * say, say

    def _weigh(self, tokens: Entries, label: int) -> tuple[Floats, Floats]:
        seen = self._seen(self.counts.take(tokens.column, axis=0), label)
        return self._evidence(*seen, *reversed(self._sides(label)))

    def _scores(self, tokens: Entries, label: int) -> Floats:
        return _average(tokens, *self._weigh(tokens, label))

    def _log_odds(self, scores: Floats) -> Floats:
        sides = self._sides(1)
        log_odds: Floats = Curve(*self.curve).log_odds(evidence.centre(scores, *sides), *sides)
        return log_odds

    def log_scores(self, features: Features) -> Floats:
        tokens, wanted = features.tokens, self._rivals(1)
        scores = np.zeros((tokens.shape[0], len(self.messages)))
        if len(wanted) > 1:
            for label in wanted:
                scores[:, label] = evidence.standing(
                    self._scores(tokens, label), *self._sides(label)
                )
            scores -= log_sum_exp(scores[:, wanted])[:, None]
        scores[:, 1] = self._log_odds(self._scores(tokens, 1))
        return scores

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        tokens = features.tokens
        weighted, say = self._weigh(tokens, 1)
        group = tokens.in_header.astype(np.intp)
        weights = weighted * evidence.share(np.bincount(group, say))[group]
        return [Contributions("tokens", tokens.column, weights, self.counts[tokens.column])], 0.0

    def score(self, features: Features, rival: int) -> float:
        return float(self._scores(features.tokens, 1)[0])


def _average(tokens: Entries, weighted: Floats, say: Floats) -> Floats:
    """Each row's score: its header's average evidence and its body's, half each."""
    group, groups = 2 * tokens.row + tokens.in_header, 2 * tokens.shape[0]
    sums, says = np.bincount(group, weighted, groups), np.bincount(group, say, groups)
    scores: Floats = (sums * evidence.share(says)).reshape(-1, 2).sum(axis=1)
    return scores


def _distinct_pairs(first: Ints, second: Ints) -> tuple[tuple[Ints, Ints], Ints]:
    """The pairs that occur, and for each place the number of its pair."""
    packed = first.astype(np.int64) << 32 | second
    distinct, _ = np.unique(packed, return_counts=True)  # then it sorts, which beats its hashing
    return (distinct >> 32, distinct & 0xFFFFFFFF), distinct.searchsorted(packed)


def fit_curve(scores: Floats, is_spam: Ints) -> Curve:
    """Logistic regression on one score by Newton's method, drawn toward the default curve.

    The classes weigh the same: how much of each someone kept says little about what will arrive.
    """
    default = Curve()
    sizes = np.bincount(is_spam, minlength=2)
    weights = (sizes.min() / np.maximum(sizes, 1))[is_spam.astype(np.intp)]
    firmness = _FIRMNESS / max(sizes.min(), 1)
    design = np.column_stack([scores, np.ones(len(scores))])
    start = np.array([default.slope, -default.slope * default.midpoint])

    def loss(line: Floats) -> float:
        margins = np.where(is_spam, -1, 1) * (design @ line)
        penalty = firmness * ((line - start) ** 2).sum() / 2
        return float(weights @ np.logaddexp(0, margins) + penalty)

    line = start
    for _ in range(50):
        probability = np.exp(-np.logaddexp(0, -design @ line))
        gradient = design.T @ (weights * (probability - is_spam)) + firmness * (line - start)
        hessian = design.T * (weights * probability * (1 - probability)) @ design
        step = np.linalg.solve(hessian + firmness * np.eye(2), gradient)
        while np.abs(step).max() > 1e-9 and loss(line - step) > loss(line):
            step /= 2
        line = line - step
        if np.abs(step).max() <= 1e-9:
            break
    slope = max(float(line[0]), 0.1)  # folders filled at random must not turn the score around
    return Curve(slope, -float(line[1]) / slope)
