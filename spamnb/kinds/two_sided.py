"""The default kind's counts: wanted mail against spam, with the extra classes kept apart."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from spamnb.kinds.arrays import Bools, Entries, Floats, Ints
from spamnb.kinds.counting import Counting, Counts
from spamnb.kinds.sparse_counts import SparseCounts
from spamnb.score.verdict import sides


class TwoSided(Counting):
    """`counts` has two columns, the sides: all wanted mail, and spam.

    So the spam score cannot depend on how wanted mail is divided into classes.
    """

    learned: ClassVar[tuple[str, ...]] = ("messages", "counts", "variety")

    variety: Floats
    """How many distinct tokens each side has brought. Pruning does not lower it."""
    extra: SparseCounts
    """The counts of the classes after ham and spam. Ham's are what they leave of wanted mail's."""

    def arrays(self) -> dict[str, Any]:
        return super().arrays() | {
            "class_cells": self.extra.cells,
            "class_counts": self.extra.counts,
        }

    def restore(self, arrays: Mapping[str, Any]) -> None:
        super().restore(arrays)
        self.extra = SparseCounts(arrays["class_cells"], arrays["class_counts"])

    def start(self, tokens: int, classes: int) -> None:
        super().start(tokens, 2)
        self.messages, self.variety = np.zeros(classes, np.int64), np.zeros(2)
        self.extra = SparseCounts.empty()

    def class_counts(self, columns: Ints) -> Counts:
        counts = self.extra.dense(columns, len(self.messages))
        wanted, spam = self.counts.take(columns, axis=0).T
        counts[:, 0], counts[:, 1] = np.maximum(wanted - counts.sum(axis=1), 0), spam
        return counts

    def count_tokens(self, tokens: Entries, labels: Ints, sign: int) -> None:
        side = (labels == 1).astype(np.intp)
        cells, flat = 2 * tokens.column + side[tokens.row], self.counts.reshape(-1)
        was_zero = flat[cells] == 0
        super().count_tokens(tokens, side, sign)
        came_or_went = np.sort(cells[was_zero if sign > 0 else ~was_zero & (flat[cells] == 0)])
        distinct = came_or_went[np.diff(came_or_went, prepend=-1) > 0]
        self.variety += sign * np.bincount(distinct % 2, minlength=2)
        if (labels > 1).any():
            own = tokens.where((labels > 1)[tokens.row])
            self.extra = self.extra.plus(own.column, labels[own.row], sign)

    def _messages_by_column(self) -> NDArray[np.int32]:
        return np.array(sides(self.messages.tolist()), np.int32)

    def insert_tokens(self, places: Ints) -> NDArray[np.int32]:
        self.extra = self.extra.renumbered(new_columns := super().insert_tokens(places))
        return new_columns

    def keep_tokens(self, kept: Bools) -> NDArray[np.int32]:
        self.extra = self.extra.renumbered(new_columns := super().keep_tokens(kept))
        return new_columns

    def add_class(self) -> None:
        self.messages = np.append(self.messages, 0)

    def keep_classes(self, kept: Bools) -> None:
        self.messages, self.extra = self.messages[kept], self.extra.of_classes(kept)
