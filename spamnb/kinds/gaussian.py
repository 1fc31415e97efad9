"""Gaussian Naive Bayes: within a class, each trait is an independent normal variable."""

import numpy as np

from spamnb.kinds.arrays import Contributions, Features, Floats, Ints
from spamnb.kinds.kind import Kind, class_means, variance_floor


class Gaussian(Kind):
    takes_tokens, takes_traits, takes_alpha = False, True, False
    block = "continuous"
    learned = ("messages", "means", "variances")

    def _fit(self, features: Features, y: Ints) -> None:
        values = features.continuous
        self.means = class_means(values, y, self.messages)
        spread = class_means((values - self.means[y]) ** 2, y, self.messages)
        self.variances = np.maximum(spread, variance_floor(values))

    def _log_likelihoods(self, features: Features) -> Floats:
        """The log density of each value, by row, class and trait."""
        squares = (features.continuous[:, None, :] - self.means) ** 2
        return -(np.log(2 * np.pi * self.variances) + squares / self.variances) / 2

    def log_scores(self, features: Features) -> Floats:
        scores: Floats = self.log_prior + self._log_likelihoods(features).sum(axis=2)
        return scores

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        each = self._log_likelihoods(features)[0]
        weights = each[1] - each[rival]
        traits = Contributions("continuous", np.arange(len(weights)), weights, self.means.T)
        return [traits], self.prior_odds(rival)
