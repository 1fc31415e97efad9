"""Bernoulli Naive Bayes: every token of the vocabulary is evidence, present or absent."""

import numpy as np

from spamnb.kinds.arrays import Contributions, Entries, Features, Floats
from spamnb.kinds.counting import Counting


class Bernoulli(Counting):
    def _all_absent(self) -> Floats:
        """The log likelihood of a message with no tokens. Equal counts share one logarithm."""
        totals = []
        for counts, messages in zip(self.counts.T, self.messages, strict=True):
            tally = np.bincount(counts)
            absent = np.maximum(messages - np.arange(len(tally)), 0)
            log_absent = np.log(absent + self.alpha) - np.log(messages + 2 * self.alpha)
            totals.append(tally @ log_absent)
        return np.array(totals)

    def _present_instead(self, tokens: Entries) -> Floats:
        """How much each token's presence changes the log likelihood, in each class."""
        counts = self.counts[tokens.column]
        absent = np.maximum(self.messages - counts, 0)
        change: Floats = np.log(counts + self.alpha) - np.log(absent + self.alpha)
        return change

    @property
    def feature_log_prob_(self) -> Floats:
        """The log probability that each token is present: a row for each of `classes_`."""
        log_phi: Floats = np.log(self.counts + self.alpha) - np.log(self.messages + 2 * self.alpha)
        return log_phi.T[self._class_numbers]

    def log_scores(self, features: Features) -> Floats:
        present = features.tokens.sum_rows(self._present_instead(features.tokens))
        return self.log_prior + self._cached(self._all_absent) + present

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        columns, each = features.tokens.column, self._present_instead(features.tokens)
        tokens = Contributions("tokens", columns, each[:, 1] - each[:, rival], self.counts[columns])
        absent = self._cached(self._all_absent)
        return [tokens], self.prior_odds(rival) + float(absent[1] - absent[rival])
