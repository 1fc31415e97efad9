"""Meaning as evidence: each class's density is a sum of kernels on the vectors that it learned."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Vectors = NDArray[np.int8]
"""A row for each message. Only their directions matter."""

SCALE = 4 / 3
"""How much wider scores spread with meaning than from words alone."""
_BANDWIDTH = 0.06
_WEIGHT = 12.0
_MOST = 2.0  # less than a clear header adds, since wanted and unwanted offers read alike
_NEAR_COPY = 0.95


class Density:
    """A kernel density over the vectors of one side's lessons."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors.astype(np.float32)
        self._lengths = _lengths(self._vectors)

    def __len__(self) -> int:
        return len(self._vectors)

    def cosines(self, vectors: Vectors) -> Floats:
        # Sums of small whole numbers are exact, so no result depends on the batch or the machine.
        given = vectors.astype(np.float32)
        cosines: Floats = given @ self._vectors.T / _lengths(given)[:, None] / self._lengths
        return cosines

    def log_density(self, vectors: Vectors, learned: bool) -> Floats:
        """Each vector's log density. For lessons, they and their near copies are left out."""
        cosines = self.cosines(vectors)
        if learned:
            cosines[cosines > _NEAR_COPY] = 0
        log_density: Floats = np.log(np.exp(cosines / _BANDWIDTH).mean(axis=1))
        return log_density


def evidence(ham: Density, spam: Density, vectors: Vectors, learned: bool = False) -> Floats:
    """What meaning adds to each message's score."""
    log_ratio = spam.log_density(vectors, learned) - ham.log_density(vectors, learned)
    return np.asarray(_MOST * np.tanh(_WEIGHT * _BANDWIDTH * log_ratio / _MOST))


def _lengths(vectors: NDArray[np.float32]) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors), dtype=float))
