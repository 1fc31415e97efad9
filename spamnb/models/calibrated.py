"""The default: Naive Bayes evidence, averaged instead of summed, then made a probability."""

from typing import ClassVar

import numpy as np

from spamnb.models import evidence
from spamnb.models.arrays import Contributions, Entries, Features, Floats, Ints, log_sum_exp
from spamnb.models.counting import Counting
from spamnb.models.evidence import Curve
from spamnb.models.kind import Batches

# How firmly the fit holds to the default slope and intercept. A few dozen messages hardly move
# them: leave-one-out scores of so few are unstable, and often separate perfectly by luck.
_FIRMNESS = 7.0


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
        scored = [(self._spam_scores(x.tokens, y), y == 1) for x, y in batches()]
        scores, is_spam = map(np.concatenate, zip(*scored, strict=True))
        self.curve = np.array(fit_curve(evidence.centre(scores, *self._sides), is_spam))
        self.held_out = self._log_odds(scores)

    @property
    def _sides(self) -> tuple[int, int]:
        return int(self.messages.sum() - self.messages[1]), int(self.messages[1])

    def _log_odds(self, scores: Floats) -> Floats:
        centred = evidence.centre(scores, *self._sides)
        log_odds: Floats = Curve(*self.curve).log_odds(centred, *self._sides)
        return log_odds

    def _terms(self, tokens: Entries, label: int, rivals: list[int], own: Ints | None) -> Floats:
        """What each entry adds to its row's score for one class against its rivals.

        `own` gives the labels of rows that are in the counts, and takes them out.
        """
        counts = self.counts.take(tokens.column, axis=0)
        inside, outside = counts[:, label], sum(counts[:, rival] for rival in rivals)
        sizes = self.messages[label], self.messages[rivals].sum()
        if own is not None:
            mine = (own == label)[tokens.row]
            inside, outside = inside - mine, outside - ~mine
            sizes = sizes[0] - mine, sizes[1] - ~mine
        at_least_one = np.maximum(sizes[0], 1), np.maximum(sizes[1], 1)
        ratio = evidence.log_ratio(inside, outside, *at_least_one, self.alpha, np.log)
        say = evidence.say(ratio) * (inside + outside > 0)
        group = 2 * tokens.row + tokens.in_header
        terms: Floats = ratio * say * evidence.share(np.bincount(group, say))[group]
        return terms

    def _scores(self, tokens: Entries, label: int, rivals: list[int], own: Ints | None) -> Floats:
        return tokens.sum_rows(self._terms(tokens, label, rivals, own)[:, None])[:, 0]

    @property
    def _wanted(self) -> list[int]:
        return [label for label in range(len(self.messages)) if label != 1]

    def _spam_scores(self, tokens: Entries, own: Ints | None = None) -> Floats:
        return self._scores(tokens, 1, self._wanted, own)

    def log_scores(self, features: Features) -> Floats:
        tokens, wanted = features.tokens, self._wanted
        scores = np.zeros((tokens.shape[0], len(self.messages)))
        if len(wanted) > 1:
            for label in wanted:
                rivals = [other for other in wanted if other != label]
                score = self._scores(tokens, label, rivals, None)
                sides = int(self.messages[rivals].sum()), int(self.messages[label])
                scores[:, label] = evidence.standing(score, *sides)
            scores -= log_sum_exp(scores[:, wanted])[:, None]
        scores[:, 1] = self._log_odds(self._spam_scores(tokens))
        return scores

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        tokens = features.tokens
        terms = self._terms(tokens, 1, self._wanted, None)
        return [Contributions("tokens", tokens.column, terms, self.counts[tokens.column])], 0.0

    def score(self, features: Features, rival: int) -> float:
        return float(self._spam_scores(features.tokens)[0])


def fit_curve(scores: Floats, is_spam: Ints) -> Curve:
    """Logistic regression on one score by Newton's method, drawn toward the default curve.

    The classes weigh the same: how much of each someone kept says little about what will arrive.
    """
    default = Curve()
    sizes = np.bincount(is_spam, minlength=2)
    weights = (sizes.min() / np.maximum(sizes, 1))[is_spam.astype(np.intp)]
    design = np.column_stack([scores, np.ones(len(scores))])
    start = np.array([default.slope, -default.slope * default.midpoint])

    def loss(line: Floats) -> float:
        margins = np.where(is_spam, -1, 1) * (design @ line)
        return float(
            weights @ np.logaddexp(0, margins) + _FIRMNESS * ((line - start) ** 2).sum() / 2
        )

    line = start
    for _ in range(50):
        probability = np.exp(-np.logaddexp(0, -design @ line))
        gradient = design.T @ (weights * (probability - is_spam)) + _FIRMNESS * (line - start)
        hessian = design.T * (weights * probability * (1 - probability)) @ design
        step = np.linalg.solve(hessian + _FIRMNESS * np.eye(2), gradient)
        while np.abs(step).max() > 1e-9 and loss(line - step) > loss(line):
            step /= 2
        line = line - step
        if np.abs(step).max() <= 1e-9:
            break
    slope = max(float(line[0]), 0.1)  # folders filled at random must not turn the score around
    return Curve(slope, -float(line[1]) / slope)
