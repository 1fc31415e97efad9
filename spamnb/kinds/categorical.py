"""Categorical Naive Bayes. Continuous traits are first cut into bins of equal population."""

import numpy as np

from spamnb.kinds.arrays import Contributions, Features, Floats, Ints
from spamnb.kinds.kind import Kind

BINS = 8


class Categorical(Kind):
    takes_tokens, takes_traits = False, True
    block = "categorical"
    learned = ("messages", "edges", "levels", "level_counts")

    def _fit(self, features: Features, y: Ints) -> None:
        cuts = np.linspace(0, 1, BINS + 1)[1:-1]
        self.edges = np.full((features.continuous.shape[1], BINS - 1), np.inf)
        for edges, values in zip(self.edges, features.continuous.T, strict=True):
            distinct = np.unique(np.quantile(values, cuts, method="lower"))
            distinct = distinct[distinct < values.max()]  # so that no bin is empty
            edges[: len(distinct)] = distinct
        coded = self._code(features)
        self.levels = coded.max(axis=0, initial=0) + 1
        # The last, spare level stays at zero, and stands for any that training never saw.
        shape = len(self.levels), self.levels.max(initial=0) + 1, len(self.messages)
        self.level_counts = np.zeros(shape, np.int64)
        np.add.at(self.level_counts, (np.arange(len(self.levels)), coded, y[:, None]), 1)

    def _code(self, features: Features) -> Ints:
        """Each row's levels: those of the categorical traits, then the bins of the others."""
        bins = (features.continuous[:, :, None] > self.edges).sum(axis=2)
        return np.hstack([features.categorical, bins])

    def _seen(self, features: Features) -> Ints:
        """Count the training messages that share each row's level, by row, trait and class."""
        coded = self._code(features)
        coded = np.where((coded >= 0) & (coded < self.levels), coded, -1)
        return self.level_counts[np.arange(len(self.levels)), coded]

    def _log_likelihoods(self, features: Features) -> Floats:
        totals = self.messages + self.alpha * self.levels[:, None]
        likelihoods: Floats = np.log(self._seen(features) + self.alpha) - np.log(totals)
        return likelihoods

    @property
    def feature_log_prob_(self) -> list[Floats]:
        """For each trait, the log probability of each level: a row for each of `classes_`."""
        tables = [
            (counts[:levels] + self.alpha) / (self.messages + self.alpha * levels)
            for counts, levels in zip(self.level_counts, self.levels, strict=True)
        ]
        return [np.log(table).T[self._class_numbers] for table in tables]

    def log_scores(self, features: Features) -> Floats:
        scores: Floats = self.log_prior + self._log_likelihoods(features).sum(axis=1)
        return scores

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        each, seen = self._log_likelihoods(features)[0], self._seen(features)[0]
        weights, split = each[:, 1] - each[:, rival], features.categorical.shape[1]
        return [
            Contributions(block, np.arange(len(weights[part])), weights[part], seen[part])
            for block, part in (("categorical", slice(split)), ("continuous", slice(split, None)))
        ], self.prior_odds(rival)
