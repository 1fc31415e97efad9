"""The interface that every kind shares."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from spamnb.kinds.arrays import Contributions, Features, Floats, Ints
from spamnb.kinds.estimator import Estimator
from spamnb.score.verdict import Policy


class Kind(Estimator):
    """A classifier over classes 0, 1, 2, ...; by convention 0 is ham and 1 is spam."""

    policy: ClassVar[Policy] = Policy()
    takes_alpha: ClassVar[bool] = True
    takes_tokens: ClassVar[bool] = True
    takes_traits: ClassVar[bool] = False
    takes_meaning: ClassVar[bool] = False
    traits_on_request: ClassVar[bool] = False
    """Whether --traits fits it on traits instead of tokens."""
    learned: ClassVar[tuple[str, ...]]
    """The attributes, all arrays, that fitting sets and a model file holds."""

    messages: Ints

    def fit_all(self, features: Features, labels: Ints, classes: int) -> None:
        self.messages = np.bincount(labels, minlength=classes)
        self._fit(features, labels)

    def _fit(self, features: Features, y: Ints) -> None:
        """Fit once `messages` is set. The kinds that count override `fit_all` instead."""
        raise NotImplementedError

    @property
    def log_prior(self) -> Floats:
        with np.errstate(divide="ignore"):  # a class without messages is impossible
            prior: Floats = np.log(self.messages / max(self.messages.sum(), 1))
        return prior

    @property
    def class_log_prior_(self) -> Floats:
        """The log of each class's share of the messages, in the order of `classes_`."""
        return self.log_prior[self._class_numbers]

    def prior_odds(self, rival: int) -> float:
        """The prior log odds of spam against the rival class."""
        return float(self.log_prior[1] - self.log_prior[rival])

    def arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.learned}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        for name in self.learned:
            setattr(self, name, arrays[name])

    @abstractmethod
    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        """Split one row's score, class 1 against the rival, into features and a baseline."""

    def wanted_scores(self, features: Features, learned_as: int | None = None) -> Floats:
        """Score the wanted classes only; spam's column is minus infinity.

        With `learned_as`, every row is a lesson of that class. A kind that can take a lesson back
        then scores each without its own counts.
        """
        scores = self.log_scores(features)
        scores[:, 1] = -np.inf
        return scores

    def class_contributions(
        self, features: Features, label: int, rival: int
    ) -> tuple[list[Contributions], float]:
        """Split one row's lead of a wanted class over another into features and a baseline."""
        # Both are weighed against spam, which cancels out.
        own, other = (self.contributions(features, each)[0] for each in (label, rival))
        blocks = [
            ours._replace(weights=theirs.weights - ours.weights, coefficients=None)
            for ours, theirs in zip(own, other, strict=True)
        ]
        scores, explained = self.wanted_scores(features)[0], sum(b.weights.sum() for b in blocks)
        return blocks, float(scores[label] - scores[rival] - explained)

    def rival(self, features: Features) -> int:
        """The class that one row's spam score is explained against: the likeliest wanted one."""
        return int(self.wanted_scores(features)[0].argmax())

    def raw_score(self, features: Features, rival: int) -> float:
        """One row's score before calibration, which is what `contributions` adds up to."""
        scores = self.log_scores(features)[0]
        return float(scores[1] - scores[rival])


def class_means(values: Floats, y: Ints, messages: Ints) -> Floats:
    sums = np.stack([values[y == label].sum(axis=0) for label in range(len(messages))])
    means: Floats = sums / np.maximum(messages, 1)[:, None]
    return means


def variance_floor(values: Floats) -> Floats:
    """The least variance for each trait: a thousandth of its overall one, or 1 if that is 0."""
    return np.where(np.ptp(values, axis=0) > 0, np.maximum(values.var(axis=0) / 1000, 1e-100), 1.0)
