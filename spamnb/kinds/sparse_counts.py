"""Token counts by class that take room only where they are not zero."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.kinds.arrays import Bools, Ints
from spamnb.score.verdict import LABEL_BITS

_LABEL_MASK = (1 << LABEL_BITS) - 1


class SparseCounts(NamedTuple):
    """Most tokens occur in one or two classes, so a full column for each class would be wasted."""

    cells: NDArray[np.int64]
    """A token's column above LABEL_BITS and a class's number below them, sorted."""
    counts: NDArray[np.int32]

    @classmethod
    def empty(cls) -> "SparseCounts":
        return cls(np.empty(0, np.int64), np.empty(0, np.int32))

    @classmethod
    def from_dense(cls, counts: NDArray[np.int32]) -> "SparseCounts":
        columns, labels = counts.nonzero()
        return cls(columns << LABEL_BITS | labels, counts[columns, labels])

    def totals(self, tokens: int) -> Ints:
        """Each token's count in all classes together."""
        return np.bincount(self.cells >> LABEL_BITS, self.counts, tokens).astype(np.intp)

    def dense(self, columns: Ints, classes: int) -> NDArray[np.int32]:
        """The counts of these tokens: a row for each, and a column for each class."""
        distinct, places = np.unique(columns.astype(np.int64), return_inverse=True)
        starts, ends = (self.cells.searchsorted(distinct + step << LABEL_BITS) for step in (0, 1))
        rows = np.arange(len(distinct)).repeat(ends - starts)
        at = starts[rows] + np.arange(len(rows)) - rows.searchsorted(rows)
        table = np.zeros((len(distinct), classes), np.int32)
        table[rows, self.cells[at] & _LABEL_MASK] = self.counts[at]
        return table[places]

    def plus(self, columns: Ints, labels: Ints, amount: int) -> "SparseCounts":
        """Add the amount once for each column and label. No count goes below zero."""
        if not len(columns):
            return self
        given = columns.astype(np.int64) << LABEL_BITS | labels
        changed, times = np.unique(given, return_counts=True)
        places = self.cells.searchsorted(changed)
        is_new = places == self.cells.searchsorted(changed, side="right")
        cells = np.insert(self.cells, places[is_new], changed[is_new])
        counts = np.insert(self.counts, places[is_new], 0)
        counts[cells.searchsorted(changed)] += amount * times
        return SparseCounts(cells, counts)._where(counts > 0)

    def renumbered(self, new_columns: Ints) -> "SparseCounts":
        """Follow a change of vocabulary, in which -1 marks a token that is gone."""
        cells = new_columns[self.cells >> LABEL_BITS].astype(np.int64, copy=False)
        cells <<= LABEL_BITS
        cells |= self.cells & _LABEL_MASK
        return self._replace(cells=cells)._where(cells >= 0)

    def of_classes(self, kept: Bools) -> "SparseCounts":
        """Keep only these classes, and number them anew."""
        labels = self.cells & _LABEL_MASK
        cells = self.cells - labels + (kept.cumsum() - 1)[labels]
        return self._replace(cells=cells)._where(kept[labels])

    def _where(self, kept: Bools) -> "SparseCounts":
        return self if kept.all() else SparseCounts(self.cells[kept], self.counts[kept])
