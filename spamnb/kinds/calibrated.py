"""The default kind: the counts behind the score in `spamnb.score`, and that score on arrays."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.kinds.arrays import Bools, Contributions, Entries, Features, Floats, Ints, log_sum_exp
from spamnb.kinds.counting import Counting, learning_order
from spamnb.kinds.sparse_counts import SparseCounts
from spamnb.meaning.density import Densities
from spamnb.score import facts, meaning, tokens, total
from spamnb.score.calibration import NO_SCORE, Sample, Side
from spamnb.score.constants import ALPHA, SLOPE
from spamnb.score.counting import Counted, whether_to_count
from spamnb.score.observed import Comparison, Observed, TokenSums
from spamnb.score.total import Curve
from spamnb.score.verdict import logit, sides
from spamnb.score.youth import varied
from spamnb.sections import SECTIONS


class Calibrated(Counting):
    """`counts` has two columns, the sides: all wanted mail, and spam.

    The wanted classes have counts of their own, so the spam score cannot depend on them.
    """

    default_alpha = ALPHA
    policy = total.POLICY
    takes_meaning = True
    learned = (
        "messages", "counts", "side_sizes", "unselected", "class_sizes", "fact_counts",
        "kind_counts",
    )  # fmt: skip

    side_sizes: Ints
    unselected: Ints
    """How many lessons of each side are counted; and of those, how many whatever their score."""
    fact_counts: Ints
    """Those lessons by fact about the sender, level and side."""
    kind_counts: Ints
    """For each kind of mail, its wanted lessons, and how many of them are counted."""
    by_class: SparseCounts
    class_sizes: Ints
    """The tokens and the lessons of each wanted class; nothing unless there are extra classes."""
    curve = meaning_curve = Curve()
    densities: Densities | None = None
    """In a model that has enough vectors."""

    def arrays(self) -> dict[str, Any]:
        return super().arrays() | {
            "class_cells": self.by_class.cells,
            "class_counts": self.by_class.counts,
            "curves": np.array([self.curve, self.meaning_curve], float),
        }

    def restore(self, arrays: Mapping[str, Any]) -> None:
        super().restore(arrays)
        self.by_class = SparseCounts(arrays["class_cells"], arrays["class_counts"])
        self.curve, self.meaning_curve = (Curve(*row) for row in arrays["curves"].tolist())

    def start(self, tokens: int, classes: int) -> None:
        super().start(tokens, 2)
        self.messages, self.class_sizes = np.zeros((2, classes), np.int64)
        self.side_sizes, self.unselected = np.zeros((2, 2), np.int64)
        self.by_class = SparseCounts.empty()
        self.fact_counts = np.zeros((facts.FACTS, facts.LEVELS, 2), np.int64)
        self.kind_counts = np.zeros((facts.MAIL_KINDS, 2), np.int64)

    def fit_all(self, features: Features, labels: Ints, classes: int) -> None:
        self.start(features.tokens.shape[1], classes)
        order, rows = learning_order(labels == 1), features.each_row()
        scores, counted = np.zeros((2, len(order)))
        for at, row in enumerate(order):
            scores[at], counted[at] = self.assess(rows[row], labels[row], self.policy.cutoffs)
            self.tally(labels[row], counted[at], facts.UNKNOWN, +1)
            if counted[at]:
                self.count(rows[row], labels[[row]], +1)
        if classes > 2:
            self.count_in_classes(features.take(labels != 1).tokens, labels[labels != 1], +1)
        self.curve = self.sample(scores, counted > 0, labels[order]).curve()

    def sample(self, scores: Floats, counted: Bools, labels: Ints, spread: float = 1.0) -> Sample:
        """Gather lessons' held-out scores by side. A label below 0 is on neither."""
        sizes = map(varied, sides(self.messages.tolist()), self.side_sizes.tolist())
        rows = (labels >= 0) & (labels != 1), labels == 1
        ham, spam = (Side(n, scores[own], counted[own]) for n, own in zip(sizes, rows, strict=True))
        return Sample(ham, spam, self.comparison.size_ratio, spread)

    def assess(self, one: Features, label: int, cutoffs: Sequence[float]) -> tuple[float, Counted]:
        # For one message, floats are several times quicker than arrays.
        entries, comparison = one.tokens, self.comparison
        wanted, spam = self.counts.take(entries.column, axis=0).T.astype(float, order="C")
        weighed = tokens.weigh(comparison, spam, wanted, np)
        sums = [np.bincount(entries.section, each, len(SECTIONS)).tolist() for each in weighed]
        levels = [] if one.facts is None else one.facts[0].tolist()
        message = Observed(math, comparison, TokenSums(*sums), levels, self.fact_weights)
        score, curve, added = total.score(message), self.curve, 0.0
        if self.densities and one.vectors is not None:  # the verdict weighs meaning too
            curve = self.meaning_curve
            added = meaning.weigh(self.densities.nearness(one.vectors)[0], math)
        at_cutoffs = [curve.score_at(logit(cutoff)) - added for cutoff in cutoffs]
        counted = whether_to_count(message, len(entries.row), score, label == 1, at_cutoffs)
        return score if comparison.trust == 1 else NO_SCORE, counted

    def tally(self, label: int, counted: int, mail_kind: int, sign: int) -> None:
        super().tally(label, counted, mail_kind, sign)
        if label != 1 and mail_kind != facts.UNKNOWN:
            self.kind_counts[mail_kind] += sign, sign * (counted != Counted.NO)
        self.side_sizes[int(label == 1)] += sign * (counted != Counted.NO)
        self.unselected[int(label == 1)] += sign * (counted == Counted.UNSELECTED)

    def count(self, features: Features, labels: Ints, sign: int) -> None:
        side = (labels == 1).astype(np.intp)
        super().count(features, side, sign)
        if features.facts is not None:
            rows, told = np.nonzero(features.facts[:, : facts.FACTS] != facts.UNKNOWN)
            np.add.at(self.fact_counts, (told, features.facts[rows, told], side[rows]), sign)

    def count_in_classes(self, tokens: Entries, labels: Ints, sign: int) -> None:
        """Add or subtract wanted lessons in the counts of their classes."""
        self.class_sizes += sign * np.bincount(labels, minlength=len(self.messages))
        self.by_class = self.by_class.plus(tokens.column, labels[tokens.row], sign)

    @property
    def counted(self) -> Ints:
        return self.side_sizes

    @property
    def wanted(self) -> tuple[int, int]:
        """The lessons of wanted mail, and how many of them are counted."""
        return sides(self.messages.tolist())[0], int(self.side_sizes[0])

    def seen(self) -> Ints:
        wanted, spam = self.counts.T
        if len(self.messages) > 2:
            wanted = np.maximum(wanted, self.by_class.totals(len(wanted)))
        return np.asarray(wanted + spam)

    def insert_tokens(self, places: Ints) -> NDArray[np.int32]:
        self.by_class = self.by_class.renumbered(new_columns := super().insert_tokens(places))
        return new_columns

    def keep_tokens(self, kept: Bools) -> NDArray[np.int32]:
        self.by_class = self.by_class.renumbered(new_columns := super().keep_tokens(kept))
        return new_columns

    def add_class(self) -> None:
        """Add a class. Beside the first extra one, ham starts with the wanted side's counts."""
        if len(self.messages) == 2:
            self.by_class = SparseCounts.from_dense(self.counts[:, :1])
            self.class_sizes[0] = self.side_sizes[0]
        self.messages = np.append(self.messages, 0)
        self.class_sizes = np.append(self.class_sizes, 0)

    def keep_classes(self, kept: Bools) -> None:
        self.messages, self.class_sizes = self.messages[kept], self.class_sizes[kept]
        self.by_class = self.by_class.of_classes(kept)
        if len(self.messages) == 2:
            self.by_class, self.class_sizes = SparseCounts.empty(), 0 * self.class_sizes

    @property
    def feature_log_prob_(self) -> Floats:
        """The log share of a side's counted lessons that have each token: a row for each class."""
        side = (np.arange(len(self.messages)) == 1).astype(int)
        shares = (self.counts + self.alpha) / (self.side_sizes + 2 * self.alpha)
        return np.asarray(np.log(shares).T[side][self._class_numbers])

    @property
    def comparison(self) -> Comparison:
        return Comparison.of_spam(self.side_sizes.tolist(), self.unselected.tolist(), self.alpha)

    @property
    def fact_weights(self) -> list[list[float]]:
        return self._cached(lambda: list(map(facts.weights, self.fact_counts.tolist())))

    def _observe(self, features: Features) -> Observed:
        """Gather what the spam score needs to know of each row."""
        wanted, spam = self.counts.take(features.tokens.column, axis=0).T
        observed = _with_tokens(self.comparison, features.tokens, spam, wanted)
        if features.facts is not None:
            observed = observed._replace(facts=[*features.facts.T], fact_weights=self.fact_weights)
        if self.densities and features.vectors is not None:
            observed = observed._replace(nearness=self.densities.nearness(features.vectors))
        return observed

    def log_scores(self, features: Features) -> Floats:
        scores = np.zeros((features.tokens.shape[0], len(self.messages)))
        if len(self.messages) > 2:
            scores = self.wanted_scores(features)
            scores -= log_sum_exp(scores)[:, None]
        has_meaning = self.densities and features.vectors is not None
        curve = self.meaning_curve if has_meaning else self.curve
        scores[:, 1] = curve.trusted_log_odds(total.score(self._observe(features)), self.comparison)
        return scores

    def wanted_scores(self, features: Features, learned_as: int | None = None) -> Floats:
        entries, sizes = features.tokens, self.class_sizes.copy()
        counts = self.by_class.dense(entries.column, len(sizes)).T
        if learned_as is not None:  # after pruning, the counts may lack the message
            counts[learned_as] -= counts[learned_as] > 0
            sizes[learned_as] -= 1
        scores, wanted = np.full((entries.shape[0], len(sizes)), -np.inf), counts.sum(axis=0)
        for label in (0, *range(2, len(sizes))):
            comparison = Comparison.of_class(label, sizes.tolist(), self.alpha)
            own = _with_tokens(comparison, entries, counts[label], wanted - counts[label])
            scores[:, label] = total.class_score(own)
        return scores

    def rival(self, features: Features) -> int:
        return 0

    def raw_score(self, features: Features, rival: int) -> float:
        return float(total.score(self._observe(features))[0])

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        entries, observed = features.tokens, self._observe(features)
        seen = self.counts[entries.column]
        weights = _shares(self.comparison, entries, seen[:, 1], seen[:, 0])
        blocks = [Contributions("tokens", entries.column, weights, seen)]
        if features.facts is not None:
            told = np.flatnonzero(features.facts[0, : facts.FACTS] != facts.UNKNOWN)
            each = map(facts.weigh, self.fact_weights, features.facts[0].tolist())
            alike = self.fact_counts[told, features.facts[0, told]]
            blocks.append(Contributions("facts", told, np.array(list(each))[told], alike))
        if self.densities and features.vectors is not None:
            nearest = np.array([[each.cosines(features.vectors).max() for each in self.densities]])
            added = total.BLOCKS["meaning"](observed)
            blocks.append(Contributions("meaning", np.zeros(1, int), added, nearest))
        others = total.BLOCKS.keys() - {block.block for block in blocks}
        return blocks, float(np.sum(sum(total.BLOCKS[name](observed) for name in sorted(others))))

    def class_contributions(
        self, features: Features, label: int, rival: int
    ) -> tuple[list[Contributions], float]:
        entries, sizes = features.tokens, self.class_sizes.tolist()
        seen = self.by_class.dense(entries.column, len(sizes))

        def shares(of: int) -> Floats:
            comparison = Comparison.of_class(of, sizes, self.alpha)
            return _shares(comparison, entries, seen[:, of], seen.sum(axis=1) - seen[:, of])

        weights = SLOPE / 2 * (shares(label) - shares(rival))
        scores, block = self.wanted_scores(features)[0], ("tokens", entries.column, weights, seen)
        return [Contributions(*block)], float(scores[label] - scores[rival] - weights.sum())


def _with_tokens(comparison: Comparison, entries: Entries, inside: Ints, outside: Ints) -> Observed:
    """Weigh each entry by its counts in the class and the rest, and add up by section and row."""
    shape = len(SECTIONS), entries.shape[0]
    cell = entries.section.astype(np.intp) * shape[1] + entries.row
    weighed = tokens.weigh(comparison, inside, outside, np)
    sums = (np.bincount(cell, each, shape[0] * shape[1]).reshape(shape) for each in weighed)
    return Observed(np, comparison, TokenSums(*sums))


def _shares(comparison: Comparison, entries: Entries, inside: Ints, outside: Ints) -> Floats:
    """What each token of one message adds to its score."""
    count = len(entries.row)
    one_in_each_row = entries._replace(row=np.arange(count), shape=(count, entries.shape[1]))
    each, whole = (_with_tokens(comparison, e, inside, outside) for e in (one_in_each_row, entries))
    return np.asarray(tokens.shares(each.tokens, whole.tokens))
