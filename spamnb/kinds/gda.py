"""Gaussian discriminant analysis: a mean for each class, and one covariance for all."""

import numpy as np

from spamnb.kinds.arrays import Contributions, Features, Floats, Ints
from spamnb.kinds.kind import Kind, class_means, variance_floor


class GDA(Kind):
    takes_tokens, takes_traits, takes_alpha = False, True, False
    block = "continuous"
    learned = ("messages", "means", "covariance")

    def _fit(self, features: Features, y: Ints) -> None:
        values = features.continuous
        self.means = class_means(values, y, self.messages)
        centred = values - self.means[y]
        # In units of each trait's floor, no direction may have a variance below 1.
        unit = np.sqrt(variance_floor(values))
        variances, axes = np.linalg.eigh(centred.T @ centred / len(values) / np.outer(unit, unit))
        self.covariance = (axes * np.maximum(variances, 1)) @ axes.T * np.outer(unit, unit)

    def log_scores(self, features: Features) -> Floats:
        from scipy.linalg import solve_triangular

        factor = np.linalg.cholesky(self.covariance)
        whitened = [
            solve_triangular(factor, (features.continuous - mean).T, lower=True)
            for mean in self.means
        ]
        scores: Floats = self.log_prior - np.square(whitened).sum(axis=1).T / 2
        return scores

    def logistic_form(self, rival: int = 0) -> tuple[Floats, float]:
        """Return w and b such that the log odds of class 1 against the rival are w·x + b."""
        from scipy.linalg import cho_factor, cho_solve

        weights = cho_solve(cho_factor(self.covariance), self.means[1] - self.means[rival])
        centre = (self.means[1] + self.means[rival]) / 2
        return weights, self.prior_odds(rival) - float(centre @ weights)

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        weights, _ = self.logistic_form(rival)
        # Measured from midway between the classes, a trait's sign says which one it is nearer.
        offsets = features.continuous[0] - (self.means[1] + self.means[rival]) / 2
        columns = np.arange(len(weights))
        traits = Contributions("continuous", columns, weights * offsets, self.means.T, weights)
        return [traits], self.prior_odds(rival)
