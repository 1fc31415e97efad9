"""A vocabulary is a sorted array of token keys; a token's column is its place there."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.corpus.batch import Batch, Keys, tally_sorted
from spamnb.frozen.keys import KEY_BITS
from spamnb.kinds.arrays import Bools, Entries, Features, Floats, Ints

_WORTH_BUCKETS = 5_000  # fewer keys are found sooner by bisection than the buckets are built


def union(vocabularies: Sequence[Keys]) -> Keys:
    """The distinct keys of them all, sorted."""
    keys = np.concatenate([np.empty(0, np.uint64), *vocabularies])
    keys.sort()
    return tally_sorted(keys)[0]


class Vocabulary:
    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self._looked_up = 0
        self._shift = KEY_BITS - len(keys).bit_length()

    @cached_property
    def _bucket_starts(self) -> NDArray[np.int32]:
        """The first column for each value of a key's top bits, which is a step or two from it."""
        buckets = (self.keys >> self._shift).view(np.int64)
        starts = np.zeros((1 << KEY_BITS - self._shift) + 1, np.int32)
        np.add.at(starts[1:], buckets, np.int32(1))
        return starts.cumsum(out=starts)

    def columns_of(self, keys: Keys) -> Ints:
        """Each key's column, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        self._looked_up += len(keys)
        if self._looked_up < _WORTH_BUCKETS:
            places = self.keys.searchsorted(keys)
        else:
            places = self._bucket_starts.take((keys >> self._shift).view(np.int64)).astype(np.intp)
            for _ in range(2):
                places += self.keys.take(places, mode="clip") < keys
            further = np.flatnonzero(self.keys.take(places, mode="clip") < keys)
            places[further] = self.keys.searchsorted(keys[further])
        places[self.keys.take(places, mode="clip") != keys] = -1
        return places

    def features_of(self, batch: Batch) -> Features:
        """A batch in this vocabulary's columns. Unknown tokens are ignored."""
        parts: list[list[Any]] = [[np.empty(0, np.int32)] * 4]
        for origin, cells in batch.tokens.items():
            column = self.columns_of(cells.keys).repeat(cells.spans)
            section = np.full(len(column), origin.section, np.int8)
            parts.append([cells.row, column, cells.occurrences, section])
        row, column, occurrences, section = map(np.concatenate, zip(*parts, strict=True))
        tokens = Entries(row, column, occurrences, section, (batch.size, len(self.keys)))
        if column.min(initial=0) < 0:
            tokens = tokens.where(column >= 0)
        return Features(tokens, batch.continuous, batch.categorical, batch.vectors, batch.facts)


def mutual_information(present: NDArray[np.int32], messages: Ints) -> Floats:
    """The information that each token's presence gives about the class."""
    total = messages.sum()
    information = np.zeros(len(present))
    for joint in (present, messages - present):
        expected = joint.sum(axis=1, keepdims=True) * (messages / total)
        ratio = np.divide(joint, expected, out=np.ones(joint.shape), where=joint > 0)
        information += (joint / total * np.log(ratio)).sum(axis=1)
    return information


def best(scores: Floats | Ints, most: int) -> Bools:
    """Mark the highest scores. Ties go to the lower column, so the choice is repeatable."""
    chosen = np.zeros(len(scores), bool)
    chosen[np.argsort(-scores, kind="stable")[:most]] = True
    return chosen
