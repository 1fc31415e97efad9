"""One Naive Bayes model over tokens, categorical traits and continuous traits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spamnb.kinds.arrays import Contributions, Features, Floats, Ints
from spamnb.kinds.categorical import Categorical
from spamnb.kinds.gaussian import Gaussian
from spamnb.kinds.kind import Kind
from spamnb.kinds.multinomial import Multinomial


class Mixed(Kind):
    takes_traits = True
    block = "tokens"
    learned = (*Multinomial.learned, *Categorical.learned, *Gaussian.learned)

    def __init__(self, alpha: float | None = None) -> None:
        super().__init__(alpha)
        self._blocks = Multinomial(alpha), Categorical(alpha), Gaussian()

    def _split(self, features: Features) -> list[tuple[Kind, Features]]:
        unbinned = features._replace(continuous=features.continuous[:, :0])
        return list(zip(self._blocks, (features, unbinned, features), strict=True))

    def _fit(self, features: Features, y: Ints) -> None:
        for block, own in self._split(features):
            block.fit_all(own, y, len(self.messages))

    def arrays(self) -> dict[str, Any]:
        return {name: array for block in self._blocks for name, array in block.arrays().items()}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        for block in self._blocks:
            block.restore(arrays)
        self.messages = arrays["messages"]

    @property
    def feature_log_prob_(self) -> Floats:
        """The log probability of each token: a row for each of `classes_`."""
        self._blocks[0]._class_numbers = self._class_numbers
        return self._blocks[0].feature_log_prob_

    def log_scores(self, features: Features) -> Floats:
        total = sum(block.log_scores(own) for block, own in self._split(features))
        # Every block brought the prior along, and it must count once.
        scores: Floats = total - 2 * np.where(self.messages > 0, self.log_prior, 0)
        return scores

    def contributions(self, features: Features, rival: int) -> tuple[list[Contributions], float]:
        parts = [block.contributions(own, rival)[0] for block, own in self._split(features)]
        return [each for part in parts for each in part], self.prior_odds(rival)
