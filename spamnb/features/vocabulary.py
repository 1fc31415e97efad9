"""A vocabulary is a sorted array of token keys; a token's column is its place there."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamnb.features.batch import Batch, Keys, tally_sorted
from spamnb.features.keys import GROUP_MASK
from spamnb.features.tokens import BODY, VARIABLE
from spamnb.models.arrays import Bools, Entries, Features, Floats, Ints


def union(vocabularies: Sequence[Keys]) -> Keys:
    keys = np.concatenate([np.empty(0, np.uint64), *vocabularies])
    keys.sort()
    return tally_sorted(keys)[0]


def columns_of(vocabulary: Keys, keys: Keys) -> Ints:
    """Each key's column, or -1."""
    if not len(vocabulary):
        return np.full(len(keys), -1)
    places = np.minimum(vocabulary.searchsorted(keys), len(vocabulary) - 1)
    return np.where(vocabulary[places] == keys, places, -1)


def is_variable(keys: Keys) -> Bools:
    variable: Bools = keys & GROUP_MASK == VARIABLE
    return variable


def features_of(batch: Batch, vocabulary: Keys) -> Features:
    """A batch in the vocabulary's columns. Unknown tokens are ignored."""
    places = columns_of(vocabulary, batch.keys)
    tokens = Entries(
        batch.row.astype(np.intp),
        places.repeat(batch.spans),
        batch.occurrences.astype(np.int32),
        (batch.keys & GROUP_MASK != BODY).repeat(batch.spans),
        (batch.size, len(vocabulary)),
    )
    if (places < 0).any():
        tokens = tokens.where(tokens.column >= 0)
    return Features(tokens, batch.continuous, batch.categorical)


def mutual_information(present: NDArray[np.int32], messages: Ints) -> Floats:
    """Between each token's presence and the class, from messages with the token by class."""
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
