"""Each side's density over vectors: a sum of kernels on the vectors that it has learned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.score.constants import BANDWIDTH, FEWEST_LESSONS

Vectors = NDArray[np.int8]
"""A row for each message. Only their directions matter."""
_NEAR_COPY = 0.95
_ROWS_AT_ONCE = 256


class Density:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors.astype(np.float32)
        self._lengths = _lengths(self._vectors)

    def cosines(self, vectors: Vectors) -> NDArray[np.float64]:
        # Sums of small whole numbers are exact, so no result depends on the batch or the machine.
        given = vectors.astype(np.float32)
        return np.asarray(given @ self._vectors.T / _lengths(given)[:, None] / self._lengths)

    def log_density(self, vectors: Vectors, learned: bool) -> NDArray[np.float64]:
        """Each vector's log density. For lessons, they and their near copies are left out."""
        parts = []
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            cosines = self.cosines(vectors[start : start + _ROWS_AT_ONCE])
            if learned:
                cosines[cosines > _NEAR_COPY] = 0
            parts.append(np.log(np.exp(cosines / BANDWIDTH).mean(axis=1)))
        return np.concatenate(parts)


class Densities(NamedTuple):
    wanted: Density
    spam: Density

    @classmethod
    def of(cls, wanted: Vectors, spam: Vectors) -> "Densities | None":
        """None until both sides have enough vectors."""
        enough = min(len(wanted), len(spam)) >= FEWEST_LESSONS
        return cls(Density(wanted), Density(spam)) if enough else None

    def nearness(self, vectors: Vectors, learned: bool = False) -> NDArray[np.float64]:
        """The log ratio of spam's density to wanted mail's, at each vector."""
        return self.spam.log_density(vectors, learned) - self.wanted.log_density(vectors, learned)


def _lengths(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors), dtype=float))
