"""Logistic regression, a discriminative baseline. Alpha is the strength of its L2 penalty."""

from typing import Any

import numpy as np

from spamnb.kinds.arrays import Contributions, Features, Floats, Ints, log_sum_exp
from spamnb.kinds.counting import add_counts
from spamnb.kinds.kind import Kind, class_means


class Logistic(Kind):
    """Fitted on the presence of tokens, or continuous traits: whichever block has columns."""

    traits_on_request = True
    block = "continuous"
    learned = ("messages", "weights", "intercepts", "counts", "means")

    def _coerce(self, x: Any) -> Features:
        return Features.of(tokens=x) if hasattr(x, "tocsr") else super()._coerce(x)

    def _fit(self, features: Features, y: Ints) -> None:
        from scipy.sparse import hstack

        classes, tokens = len(self.messages), features.tokens
        self.counts = np.zeros((tokens.shape[1], classes), np.int32)
        add_counts(self.counts, tokens, y, 1)
        self.means = class_means(features.continuous, y, self.messages)
        blocks = [tokens.matrix(binary=True), features.continuous, np.ones((len(y), 1))]
        solution = _optimise(hstack(blocks, "csr", float), np.eye(classes)[y], self.alpha)
        self.weights, self.intercepts = solution[:-1], solution[-1]

    def log_scores(self, features: Features) -> Floats:
        tokens = features.tokens
        from_traits = features.continuous @ self.weights[len(self.counts) :]
        scores: Floats = tokens.sum_rows(self.weights[tokens.column]) + from_traits
        scores += self.intercepts
        return scores

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        columns, traits = features.tokens.column, self.weights[len(self.counts) :]
        of_tokens = self.weights[columns, 1] - self.weights[columns, rival]
        of_traits = traits[:, 1] - traits[:, rival]
        centre = (self.means[1] + self.means[rival]) / 2
        offsets = features.continuous[0] - centre
        return [
            Contributions("tokens", columns, of_tokens, self.counts[columns]),
            Contributions(
                "continuous", np.arange(len(traits)), of_traits * offsets, self.means.T, of_traits
            ),
        ], float(self.intercepts[1] - self.intercepts[rival] + centre @ of_traits)


def _optimise(design: Any, targets: Floats, alpha: float) -> Floats:
    """Find the softmax weights, a column for each class. The intercept, last, has no penalty."""
    from scipy.optimize import minimize

    # Two classes need one weight vector; class 0 then scores zero.
    fixed = int(targets.shape[1] == 2)
    shape = design.shape[1], targets.shape[1] - fixed
    penalty = np.append(np.full(shape[0] - 1, alpha), 1e-12)[:, None]
    latest, probabilities = np.zeros(shape[0] * shape[1]), np.empty_like(targets)

    def scores_of(flat: Floats) -> Floats:
        return np.pad(design @ flat.reshape(shape), ((0, 0), (fixed, 0)))

    def pull_back(residuals: Floats, flat: Floats) -> Floats:
        gradient: Floats = design.T @ residuals[:, fixed:] + penalty * flat.reshape(shape)
        return gradient.ravel()

    def loss(flat: Floats) -> tuple[float, Floats]:
        scores = scores_of(flat)
        scores -= log_sum_exp(scores)[:, None]
        latest[:], probabilities[:] = flat, np.exp(scores)
        value = (penalty * flat.reshape(shape) ** 2).sum() / 2 - (targets * scores).sum()
        return float(value), pull_back(probabilities - targets, flat)

    def curvature(flat: Floats, direction: Floats) -> Floats:
        if not np.array_equal(flat, latest):  # the last step tried was turned down
            loss(flat)
        change = probabilities * scores_of(direction)
        return pull_back(change - probabilities * change.sum(axis=1, keepdims=True), direction)

    options = {"gtol": 1e-6, "maxiter": 200}
    found = minimize(
        loss, latest.copy(), method="trust-ncg", jac=True, hessp=curvature, options=options
    )
    return np.pad(found.x.reshape(shape), ((0, 0), (fixed, 0)))
