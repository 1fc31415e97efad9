"""Turn tokenized mail into the ledger's `Tokens`, a row for each message, and back again.

A token is stored as its key, followed by a byte for its origin, once for each time that it occurs.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from spamnb.corpus.batch import MOST_MESSAGES, Batch, count_cells
from spamnb.corpus.corpus import Corpus
from spamnb.ledger.database import stored_values
from spamnb.ledger.recent import Tokens
from spamnb.model.lessons import Lessons, new_records
from spamnb.model.settings import Settings
from spamnb.stores.mail import Mail
from spamnb.tokens.origins import Origin


def of_corpus(corpus: Corpus, rows: Sequence[int], settings: Settings) -> Iterator[Tokens]:
    """Give the tokens of these messages, which were read for these settings."""
    encoder = settings.encoder.checksum if settings.encoder else None
    for batch, own_rows in corpus.batches(corpus.marked(rows)):
        batch = batch._replace(digests=[corpus.digests[row] for row in own_rows])
        yield from of_batch(batch, settings.words_only, encoder)


def of_batch(batch: Batch, words_only: bool, encoder: str | None) -> Iterator[Tokens]:
    keys, rows = [np.empty(0, np.uint64)], [np.empty(0, np.uint8)]
    for origin, cells in batch.tokens.items():
        marked = cells.keys << np.uint64(8) | np.uint64(2 * origin.section + origin.varies)
        keys.append(marked.repeat(cells.spans).repeat(cells.occurrences))
        rows.append(cells.row.repeat(cells.occurrences))
    row = np.concatenate(rows)
    by_message = np.concatenate(keys)[row.argsort(kind="stable")].astype("<u8")
    ends = np.bincount(row, minlength=batch.size).cumsum()
    for at, own in enumerate(np.split(by_message, ends[:-1])):
        facts = None if batch.facts is None else batch.facts[at].tobytes()
        vector = None if batch.vectors is None else batch.vectors[at].tobytes()
        yield Tokens(batch.digests[at], words_only, own.tobytes(), facts, encoder, vector)


def as_corpus(stored: Iterable[Tokens], settings: Settings) -> Corpus:
    """Make a corpus for a model with these settings. Its messages have no labels."""
    corpus, encoder = Corpus([]), settings.encoder and settings.encoder.checksum
    with stored_values():
        for has_vectors, alike in groupby(
            stored, lambda t: bool(t.vector) and t.encoder == encoder
        ):
            while part := list(islice(alike, MOST_MESSAGES)):
                corpus.add([Mail("", b"")] * len(part), _batch(part, has_vectors))
    return corpus


def _batch(stored: list[Tokens], has_vectors: bool) -> Batch:
    size, each_keys = len(stored), [np.frombuffer(each.keys, "<u8") for each in stored]
    marked = np.concatenate(each_keys)
    origins = marked.astype(np.uint8)
    rows = np.arange(size, dtype=np.uint64).repeat(list(map(len, each_keys)))
    with_rows = marked >> 8 << 8 | rows
    tokens = {
        Origin(code // 2, bool(code % 2)): count_cells(with_rows[origins == code])
        for code in np.flatnonzero(np.bincount(origins)).tolist()
    }
    facts = Lessons(new_records([each.identity for each in stored])).facts
    for row, each in enumerate(stored):  # an earlier release knew fewer facts
        facts[row, : len(each.facts or b"")] = np.frombuffer(each.facts or b"", np.int8)
    vectors = [np.frombuffer(each.vector or b"", np.int8) for each in stored]
    return Batch(
        tokens,
        continuous=np.empty((size, 0)),
        categorical=np.empty((size, 0), np.int64),
        notes=[()] * size,
        digests=[each.identity for each in stored],
        names={},
        history=[],
        vectors=np.array(vectors) if has_vectors else None,
        facts=None if stored[0].words_only else facts,
    )
