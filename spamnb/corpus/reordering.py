"""Read a corpus's messages one at a time in any order, though it is stored in batches."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import numpy as np

from spamnb.corpus.corpus import IN_MEMORY, Corpus, temporary_file_explained
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.kinds.arrays import Bools, Features, Ints

_CELL = np.dtype([("column", "i4"), ("occurrences", "i4"), ("section", "i1"), ("varies", "?")])


def one_by_one(
    corpus: Corpus, vocabulary: Vocabulary, rows: Ints
) -> Iterator[tuple[Features, Bools]]:
    """Each of these messages, with a mark on the tokens that another copy of it may lack.

    Their tokens are first written out by message, so that memory does not grow with the mail.
    """
    places: dict[int, tuple[Features, int, int, int]] = {}
    with SpooledTemporaryFile(IN_MEMORY) as file, temporary_file_explained():
        for batch, own_rows in corpus.batches(corpus.marked(rows), with_twins=True):
            stable, varying = (vocabulary.features_of(batch.only(v)).tokens for v in (False, True))
            row, *values = map(np.concatenate, zip(stable[:4], varying[:4], strict=True))
            order = np.argsort(row.astype(np.uint8), kind="stable")
            cells = [*(each[order] for each in values), order >= len(stable.row)]
            sizes = np.bincount(row, minlength=batch.size) * _CELL.itemsize
            starts = file.tell() + sizes.cumsum() - sizes
            file.write(np.rec.fromarrays(cells, _CELL).tobytes())
            rest = vocabulary.features_of(batch._replace(tokens={}))
            for at, number in enumerate(own_rows.tolist()):
                places[number] = rest, at, int(starts[at]), int(sizes[at])
        for rest, at, start, size in map(places.__getitem__, rows.tolist()):
            file.seek(start)
            own = np.frombuffer(file.read(size), _CELL)
            column, section = own["column"].astype(np.intp), own["section"].astype(np.intp)
            yield rest.row(at, column, own["occurrences"], section), own["varies"]
