"""The default kind: Naive Bayes evidence, averaged instead of summed, then made a probability."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spamnb.kinds.arrays import Bools, Contributions, Entries, Features, Floats, Ints, log_sum_exp
from spamnb.kinds.two_sided import TwoSided
from spamnb.score import evidence, facts, meaning
from spamnb.score.curve import Sample
from spamnb.score.evidence import Constants, Curve, Evidence, OneVsRest
from spamnb.sections import CORE, GROUPS, SECTIONS


class Calibrated(TwoSided):
    """Spam is weighed against all wanted mail together; the wanted classes share what is left."""

    default_alpha = evidence.ALPHA
    policy = evidence.POLICY
    takes_meaning = True
    learned = (*TwoSided.learned, "copies", "fact_counts", "scored_sizes")

    constants = Constants()
    curve = meaning_curve = Curve()
    copies: Ints
    """How many lessons of each side only repeat others."""
    fact_counts: Ints
    """Lessons by fact about the sender, level and side."""
    scored_sizes: Floats
    """`sizes` when the lessons' held-out scores were last taken anew."""
    densities: tuple[meaning.Density, meaning.Density] | None = None
    """Of wanted mail and of spam, in a model that has enough vectors."""

    def arrays(self) -> dict[str, Any]:
        own = ("curve", "meaning_curve", "constants")
        return super().arrays() | {name: np.array(getattr(self, name), float) for name in own}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        super().restore(arrays)
        self.curve = Curve(*arrays["curve"].tolist())
        self.meaning_curve = Curve(*arrays["meaning_curve"].tolist())
        self.constants = Constants.from_saved(arrays["constants"].tolist())

    def start(self, tokens: int, classes: int) -> None:
        super().start(tokens, classes)
        self.copies = np.zeros(2, np.int64)
        self.fact_counts = np.zeros((facts.FACTS, facts.LEVELS, 2), np.int64)
        self.scored_sizes = self.sizes

    def fit_all(self, features: Features, labels: Ints, classes: int) -> None:
        super().fit_all(features, labels, classes)
        scores = self.held_out_scores(features.tokens, labels == 1)
        ham, spam = scores[labels != 1], scores[labels == 1]
        self.curve = Sample(ham, spam, size_ratio=self.spam_vs_rest().size_ratio).curve()

    @property
    def sizes(self) -> Floats:
        """Each side's size by its messages, then by its variety. Even growth keeps their ratios."""
        by_variety = np.maximum(self.variety, 1) ** evidence.VARIETY_POWER
        return np.concatenate([np.maximum(self._messages_by_column(), 1), by_variety])

    def spam_vs_rest(self, left_out: int | None = None) -> OneVsRest:
        """The comparison of spam with wanted mail, less one message of the class `left_out`."""
        messages = self._messages_without(left_out)
        copies, variety = self.copies.tolist(), self.variety.tolist()
        return OneVsRest.of_spam(messages, copies, variety, self.alpha, self.constants)

    def _wanted_vs_rest(self, label: int, left_out: int | None = None) -> OneVsRest:
        messages = self._messages_without(left_out)
        return OneVsRest.of_wanted(label, messages, self.alpha, self.constants)

    def _messages_without(self, left_out: int | None) -> list[int]:
        return [count - (label == left_out) for label, count in enumerate(self.messages.tolist())]

    def token_scores(self, tokens: Entries, left_out: int | None = None) -> Floats:
        """The spam score from tokens. `left_out` is the side, 0 or 1, that learned these rows."""
        comparison, counts = self.spam_vs_rest(left_out), self.counts.take(tokens.column, axis=0).T
        if left_out is not None:  # after pruning, the counts may lack the message
            counts[left_out] -= counts[left_out] > 0
        return _scores(comparison, tokens, counts[1], counts[0])

    def held_out_scores(self, tokens: Entries, is_spam: Bools) -> Floats:
        """The centred score of each learned message, with its own counts left out."""
        scores = np.zeros(tokens.shape[0])
        for side in set(is_spam.astype(int).tolist()):
            rows = is_spam == side
            own = tokens if rows.all() else tokens.where(rows[tokens.row])
            scores[rows] = self.spam_vs_rest(side).centred(self.token_scores(own, side))[rows]
        return scores

    def fact_scores(self, levels: Ints, left_out: int | None = None) -> Floats:
        """What each fact about the sender adds to each row's score."""
        scores = []
        for counts, by_row in zip(self.fact_counts.tolist(), levels.T.tolist(), strict=True):
            ratios = {level: facts.log_ratio(counts, level, left_out) for level in set(by_row)}
            scores.append([ratios[level] for level in by_row])
        return np.asarray(self.constants.facts * np.array(scores, float).T)

    def meaning_of(self, features: Features, learned: bool = False) -> Floats | None:
        """What meaning adds to the score, where both the model and the messages have vectors."""
        if self.densities is None or features.vectors is None:
            return None
        return meaning.evidence(*self.densities, features.vectors, learned)

    def _without_meaning(self, features: Features) -> Floats:
        scores = self.token_scores(features.tokens)
        if features.facts is not None:
            scores += self.fact_scores(features.facts).sum(axis=1)
        return scores

    def log_scores(self, features: Features) -> Floats:
        scores = np.zeros((features.tokens.shape[0], len(self.messages)))
        if len(self.messages) > 2:
            scores = self.wanted_scores(features)
            scores -= log_sum_exp(scores)[:, None]
        comparison, added = self.spam_vs_rest(), self.meaning_of(features)
        centred = comparison.centred(self._without_meaning(features))
        if added is None:
            scores[:, 1] = comparison.log_odds(centred, self.curve)
        else:
            scores[:, 1] = comparison.log_odds(centred + added, self.meaning_curve)
        return scores

    def wanted_scores(self, features: Features, learned_as: int | None = None) -> Floats:
        tokens = features.tokens
        counts = self.class_counts(tokens.column).T
        if learned_as is not None:
            counts[learned_as] -= counts[learned_as] > 0
        wanted = counts.sum(axis=0) - counts[1]
        scores = np.full((tokens.shape[0], len(counts)), -np.inf)
        for label in (0, *range(2, len(counts))):
            comparison = self._wanted_vs_rest(label, learned_as)
            own = _scores(comparison, tokens, counts[label], wanted - counts[label])
            scores[:, label] = comparison.log_share(own)
        return scores

    def rival(self, features: Features) -> int:
        return 0

    def raw_score(self, features: Features, rival: int) -> float:
        added = self.meaning_of(features)
        return float(self._without_meaning(features)[0] + (0 if added is None else added[0]))

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        tokens, seen = features.tokens, self.counts[features.tokens.column]
        weights = _shares(self.spam_vs_rest(), tokens, seen[:, 1], seen[:, 0])
        blocks = [Contributions("tokens", tokens.column, weights, seen)]
        if self.constants.facts and features.facts is not None:
            told = np.flatnonzero(features.facts[0] != facts.UNKNOWN)
            weights = self.fact_scores(features.facts)[0, told]
            alike = self.fact_counts[told, features.facts[0, told]]
            blocks.append(Contributions("facts", told, weights, alike))
        if self.densities and features.vectors is not None:
            nearest = np.array([[each.cosines(features.vectors).max() for each in self.densities]])
            added = meaning.evidence(*self.densities, features.vectors)
            blocks.append(Contributions("meaning", np.zeros(1, int), added, nearest))
        return blocks, 0.0

    def class_contributions(
        self, features: Features, label: int, rival: int
    ) -> tuple[list[Contributions], float]:
        tokens, seen = features.tokens, self.class_counts(features.tokens.column)
        wanted = seen.sum(axis=1) - seen[:, 1]
        own, other = (
            _shares(self._wanted_vs_rest(each), tokens, seen[:, each], wanted - seen[:, each])
            for each in (label, rival)
        )
        weights, scores = (own - other) * Curve().slope / 2, self.wanted_scores(features)[0]
        block = Contributions("tokens", tokens.column, weights, seen)
        return [block], float(scores[label] - scores[rival] - weights.sum())


def _scores(comparison: OneVsRest, tokens: Entries, inside: Ints, outside: Ints) -> Floats:
    """Each row's score, from each entry's count in the class and in the rest."""
    scores: Floats = comparison.score(_totals(tokens, comparison.weigh(inside, outside, np.log)))
    return scores


def _shares(comparison: OneVsRest, tokens: Entries, inside: Ints, outside: Ints) -> Floats:
    """What each token of one message adds to its score."""
    weighed = comparison.weigh(inside, outside, np.log)
    totals = _totals(tokens, weighed)
    shares = np.zeros(len(tokens.section))
    for group in GROUPS:
        shares += comparison.share(weighed, group, totals) * np.isin(tokens.section, group)
    core = weighed.weighted * np.isin(tokens.section, CORE)
    if core.sum() > 0:  # these tokens may have held the score up
        shares += (comparison.score(totals) - shares.sum()) * core / core.sum()
    return shares


def _totals(tokens: Entries, weighed: Evidence) -> Evidence:
    """Add each value up by section and row."""
    shape = len(SECTIONS), tokens.shape[0]
    cell = tokens.section.astype(np.intp) * shape[1] + tokens.row
    return Evidence(*(np.bincount(cell, v, shape[0] * shape[1]).reshape(shape) for v in weighed))
