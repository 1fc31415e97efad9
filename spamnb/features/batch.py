"""A few raw messages -> arrays. This is the work that is spread over the cores."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.features.keys import HASH_MASK, PAIR_FACTOR, hash_term, key_of, seed_of
from spamnb.features.tokens import Run, spell, token_runs
from spamnb.mail.message import Message
from spamnb.models.arrays import Bools, Ints

MOST_MESSAGES = 256
"""A row number fits in the byte that a key leaves spare, so one sort counts a whole batch."""

Keys = NDArray[np.uint64]


class Wanted(NamedTuple):
    """What to take from each message. Nothing else is paid for."""

    tokens: bool = True
    words_only: bool = False
    traits: bool = False
    digests: bool = False
    names: bool = False
    history: bool = False


class Batch(NamedTuple):
    """Token `keys[column[i]]` occurs `occurrences[i]` times in message `row[i]`; sorted by column."""

    keys: Keys
    row: NDArray[np.uint8]
    column: NDArray[np.int32]
    occurrences: NDArray[np.int32]
    continuous: NDArray[np.float64]
    categorical: NDArray[np.int64]
    notes: list[tuple[str, ...]]
    digests: list[bytes]
    names: dict[int, bytes]
    history: list[tuple[float, bytes]]
    """When each message arrived, and a digest of its body."""

    @property
    def size(self) -> int:
        return len(self.notes)

    def take(self, rows: Bools) -> "Batch":
        """Only these messages, and only their tokens."""
        if rows.all():
            return self
        at = np.flatnonzero(rows[self.row])
        starts_key = is_first(self.column[at])
        return Batch(
            self.keys[self.column[at[starts_key]]],
            (rows.cumsum() - 1).astype(np.uint8)[self.row[at]],
            starts_key.cumsum(dtype=np.int32) - 1,
            self.occurrences[at],
            self.continuous[rows],
            self.categorical[rows],
            list(compress(self.notes, rows)),
            list(compress(self.digests, rows)),
            self.names,
            list(compress(self.history, rows)),
        )


def extract(raws: Sequence[bytes], wanted: Wanted) -> Batch:
    messages = [Message(raw) for raw in raws]
    runs = [token_runs(one, wanted.words_only) if wanted.tokens else [] for one in messages]
    spellings = set(spell(list(chain.from_iterable(runs)))) if wanted.names else ()
    return Batch(
        *_count(runs),
        *_traits(messages, wanted.traits),
        notes=[message.notes for message in messages],
        digests=[message.digest() for message in messages if wanted.digests],
        names={key_of(token): token for token in spellings},
        history=[(one.arrival(), one.body_digest()) for one in messages if wanted.history],
    )


def _traits(messages: list[Message], wanted: bool) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    if not wanted:
        return np.empty((len(messages), 0)), np.empty((len(messages), 0), np.int64)
    from spamnb.features.traits import categorical_traits, continuous_traits

    return (
        np.array([continuous_traits(message) for message in messages]),
        np.array([categorical_traits(message) for message in messages]),
    )


def _count(
    runs_by_row: list[list[Run]],
) -> tuple[Keys, NDArray[np.uint8], NDArray[np.int32], NDArray[np.int32]]:
    """The keys of `keys_of`, for all rows at once, and how often each row has each."""
    runs = [run for runs in runs_by_row for run in runs]
    lengths = np.array([len(run.terms) for run in runs], np.intp)
    terms = chain.from_iterable([run.terms for run in runs])
    hashes = np.fromiter(map(hash_term, terms), np.uint64, lengths.sum())
    rows = np.arange(len(runs_by_row), dtype=np.uint64).repeat([len(row) for row in runs_by_row])
    seeds = np.array([seed_of(run.origin) for run in runs], np.uint64)
    seed_and_row = (seeds << 8 | rows).repeat(lengths)

    is_single = np.array([run.singles for run in runs], bool).repeat(lengths)
    starts_pair = np.array([run.pairs for run in runs], bool).repeat(lengths)
    starts_pair[lengths.cumsum()[lengths > 0] - 1] = False
    first = np.flatnonzero(starts_pair)
    mixed = np.concatenate([hashes[is_single], hashes[first] * PAIR_FACTOR + hashes[first + 1]])
    packed = (mixed & HASH_MASK) << 8 ^ np.concatenate(
        [seed_and_row[is_single], seed_and_row[first]]
    )

    packed.sort()
    starts = np.flatnonzero(is_first(packed))
    occurrences = np.diff(starts, append=len(packed)).astype(np.int32)
    entries = packed[starts]
    keys = entries >> 8
    new_key = is_first(keys)
    return keys[new_key], entries.astype(np.uint8), new_key.cumsum(dtype=np.int32) - 1, occurrences


def is_first(ordered: Keys | Ints) -> Bools:
    """Which values of a sorted array differ from the one before."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first
