"""Turn a few raw messages into arrays. This is the work that is spread over the cores."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.frozen.identity import identity
from spamnb.frozen.keys import KEY_BITS, absorb, hash_pair, key_from, key_of, seed_of
from spamnb.kinds.arrays import Bools, Ints
from spamnb.mail.dates import arrival
from spamnb.mail.headline import heading
from spamnb.mail.message import ParsedMessage
from spamnb.meaning.encoder import encode, opening_text
from spamnb.meaning.source import Source, Unavailable
from spamnb.tokens.origins import Origin, about
from spamnb.tokens.runs import TokenRun, spell
from spamnb.tokens.sender_codes import fact_levels
from spamnb.tokens.tokenizer import runs_of_each
from spamnb.tokens.traits import traits_of

_ROW_BITS = 64 - KEY_BITS
MOST_MESSAGES = 1 << _ROW_BITS
"""A row number fits in the bits that a key leaves spare, so that one sort counts many rows."""

Keys = NDArray[np.uint64]
Small = NDArray[np.unsignedinteger[Any]]
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


class Needs(NamedTuple):
    """What to take from each message. Nothing else is paid for."""

    tokens: bool = True
    words_only: bool = False
    traits: bool = False
    digests: bool = False
    names: bool = False
    history: bool = False
    encoder: Source | None = None


class Cells(NamedTuple):
    """A sparse matrix, by key, in the smallest types: it travels between processes.

    The next `spans[k]` cells belong to `keys[k]`, and say how often it occurs in which rows.
    """

    keys: Keys
    spans: Small
    row: Small
    occurrences: Small

    def take(self, rows: Bools) -> "Cells":
        at = np.flatnonzero(rows[self.row])
        renumbered = (rows.cumsum() - 1).astype(self.row.dtype)[self.row[at]]
        return Cells(
            *tally_sorted(self.keys.repeat(self.spans)[at]), renumbered, self.occurrences[at]
        )


class Batch(NamedTuple):
    """What was taken from a few messages. What was not needed is empty."""

    tokens: dict[Origin, Cells]
    continuous: NDArray[np.float64]
    categorical: NDArray[np.int64]
    notes: list[tuple[str, ...]]
    digests: list[bytes]
    names: dict[int, bytes]
    history: list[tuple[float, bytes]]
    """When each message arrived, and a digest of its body."""
    headings: Sequence[bytes] = ()
    """The sender and subject of each message."""
    vectors: NDArray[np.int8] | None = None
    facts: NDArray[np.int8] | None = None
    """The level of each fact about each message's sender."""

    @property
    def size(self) -> int:
        return len(self.notes)

    @property
    def keys(self) -> list[Keys]:
        return [cells.keys for cells in self.tokens.values()]

    def only(self, varying: bool) -> "Batch":
        """The tokens that may differ between copies of a message, or the others."""
        kept = {origin: cells for origin, cells in self.tokens.items() if origin.varies == varying}
        return self._replace(tokens=kept)

    def take(self, rows: Bools) -> "Batch":
        """Only these messages, and only their tokens."""
        if rows.all():
            return self
        return Batch(
            {origin: cells.take(rows) for origin, cells in self.tokens.items()},
            self.continuous[rows],
            self.categorical[rows],
            list(compress(self.notes, rows)),
            list(compress(self.digests, rows)),
            self.names,
            list(compress(self.history, rows)),
            list(compress(self.headings, rows)),
            None if self.vectors is None else self.vectors[rows],
            None if self.facts is None else self.facts[rows],
        )


def extract(raws: Sequence[bytes], needs: Needs) -> Batch:
    """Read at most MOST_MESSAGES messages, and take from them what is needed.

    Each step is done for all of them before the next. The processor then keeps that step's code
    at hand, which saves a tenth of the time.
    """
    messages = list(map(ParsedMessage, raws))
    runs = runs_of_each(messages, needs.words_only) if needs.tokens else [[] for _ in raws]
    described = [traits_of(message) if needs.traits else ([], []) for message in messages]
    facts = list(map(fact_levels, messages)) if needs.tokens and not needs.words_only else []
    notes = [message.notes for message in messages]
    digests = list(map(identity, raws)) if needs.digests else []
    headings = list(map(heading, messages)) if needs.digests else []
    texts = list(map(opening_text, messages)) if needs.encoder else []
    history = [(arrival(one.header), one.body_digest()) for one in messages if needs.history]
    del messages  # counting takes as much memory again
    names = {key_of(token): token for token in set(spell(chain(*runs)))} if needs.names else {}
    continuous = np.array([values for values, _ in described], float)
    categorical = np.array([levels for _, levels in described], np.int64)
    vectors = None
    if needs.encoder:
        try:
            vectors = encode(needs.encoder, texts)
        except Unavailable as reason:
            notes = [(*own, reason.note) for own in notes]
    return Batch(
        _count(runs), continuous, categorical, notes, digests, names, history, headings, vectors,
        facts=np.array(facts, np.int8) if facts else None,
    )  # fmt: skip


def _count(runs_by_row: Sequence[Sequence[TokenRun]]) -> dict[Origin, Cells]:
    """The keys of each origin, and how often each row has each."""
    alike: dict[Origin, list[tuple[TokenRun, int]]] = defaultdict(list)
    for number, own in enumerate(runs_by_row):
        for run in own:
            alike[about(run.origin)].append((run, number))
    if not alike:
        return {}
    # All origins are hashed together: for one message, calls of NumPy cost more than its work.
    runs, rows = zip(*chain(*alike.values()), strict=True)
    origins, texts, singles, pairs = zip(*runs, strict=True)
    hashes, starts = _hash_terms(b" ".join(texts))
    run_ends = starts.searchsorted((np.fromiter(map(len, texts), np.intp) + 1).cumsum())
    lengths = np.diff(run_ends, prepend=0)
    seeds = np.fromiter(map(seed_of, origins), np.uint64).repeat(lengths)
    row = np.fromiter(rows, np.uint64).repeat(lengths)
    is_single = np.fromiter(singles, bool).repeat(lengths)
    starts_pair = np.fromiter(pairs, bool).repeat(lengths)
    starts_pair[run_ends[lengths > 0] - 1] = False
    of_singles = key_from(hashes, seeds) << _ROW_BITS | row
    of_pairs = key_from(hash_pair(hashes, np.roll(hashes, -1)), seeds) << _ROW_BITS | row
    ends = run_ends[np.cumsum(list(map(len, alike.values()))) - 1].tolist()
    return {
        origin: count_cells(
            np.concatenate([of_singles[at][is_single[at]], of_pairs[at][starts_pair[at]]])
        )
        for origin, at in sorted(zip(alike, map(slice, [0, *ends], ends), strict=True))
    }


def count_cells(packed: Keys) -> Cells:
    """Count keys that each have a row number in their spare bits."""
    packed.sort()
    cells, occurrences = tally_sorted(packed)
    return Cells(*tally_sorted(cells >> np.uint64(_ROW_BITS)), cells.astype(np.uint8), occurrences)


def _hash_terms(text: bytes) -> tuple[Keys, Ints]:
    """Hash every term in the text as `hash_term` does, and find where each starts."""
    padded = b" " + text + b" " * 8
    inside = np.frombuffer(padded, np.uint8) != ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    eight_bytes_from = np.ndarray(len(text) + 1, "<u8", padded, offset=1, strides=1)
    hashes: Keys = absorb(0, eight_bytes_from[starts] & _FIRST_BYTES.take(lengths, mode="clip"))
    longer, done = np.flatnonzero(lengths > 8), 8
    while len(longer):
        left = lengths[longer] - done
        more = eight_bytes_from[starts[longer] + done] & _FIRST_BYTES.take(left, mode="clip")
        hashes[longer] = absorb(hashes[longer], more)
        longer, done = longer[left > 8], done + 8
    return hashes, starts


def tally_sorted(ordered: Keys) -> tuple[Keys, Small]:
    """The distinct values of a sorted array, and how often each comes."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    bounds = changes.nonzero()[0]
    counts = bounds[1:] - bounds[:-1]
    return ordered[bounds[:-1]], counts.astype(np.min_scalar_type(counts.max(initial=0)))
