"""Multinomial Naive Bayes: a message is a run of independent draws from its class's tokens."""

import numpy as np

from spamnb.kinds.arrays import Contributions, Entries, Features, Floats
from spamnb.kinds.counting import Counting


class Multinomial(Counting):
    counts_repeats = True

    def _log_totals(self) -> Floats:
        occurrences = np.array([column.sum(dtype=np.int64) for column in self.counts.T])
        totals: Floats = np.log(occurrences + self.alpha * max(len(self.counts), 1))
        return totals

    def _log_likelihoods(self, tokens: Entries) -> Floats:
        log_theta = np.log(self.counts[tokens.column] + self.alpha) - self._cached(self._log_totals)
        likelihoods: Floats = tokens.occurrences[:, None] * log_theta
        return likelihoods

    @property
    def feature_log_prob_(self) -> Floats:
        """The log probability of each token: a row for each of `classes_`."""
        log_theta: Floats = np.log(self.counts + self.alpha) - self._log_totals()
        return log_theta.T[self._class_numbers]

    def log_scores(self, features: Features) -> Floats:
        return self.log_prior + features.tokens.sum_rows(self._log_likelihoods(features.tokens))

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        columns, each = features.tokens.column, self._log_likelihoods(features.tokens)
        tokens = Contributions("tokens", columns, each[:, 1] - each[:, rival], self.counts[columns])
        return [tokens], self.prior_odds(rival)
