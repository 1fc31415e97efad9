"""Keep all the tokens of a sample of lessons, so that they can be scored again later."""

from collections.abc import Iterable, Iterator

import numpy as np

from spamnb.frozen.keys import KEY_BITS
from spamnb.kinds.arrays import Bools, Entries, Features, Ints
from spamnb.model.lessons import Lessons
from spamnb.model.model import Model

# Every `learn` rewrites them, so they are few. The ham places the cut-off, and gets most.
HAM_TOKENS, SPAM_TOKENS = 600_000, 150_000
_MOST_IN_ONE = 10_000
_ROWS_AT_ONCE = 100


def choose(lessons: Lessons, among: Bools, sizes: Ints) -> Bools:
    """Mark a random part of these lessons that fits the room. `sizes` counts their tokens."""
    order, chosen = np.argsort(lessons.lots, kind="stable"), np.zeros(len(among), bool)
    possible = among & (sizes > 0) & (sizes <= _MOST_IN_ONE)
    for side, room in ((~lessons.is_spam, HAM_TOKENS), (lessons.is_spam, SPAM_TOKENS)):
        rows = order[(possible & side)[order]]
        chosen[rows[sizes[rows].cumsum() <= room]] = True
    return chosen


def keep(model: Model, chosen: Bools, first_new: int, new: Iterable[Features]) -> Lessons:
    """The lessons with only the chosen ones' tokens. `new` has those from `first_new` on."""
    lessons = model.lessons
    stays = chosen.repeat(lessons.token_counts)
    tokens = [lessons.tokens if stays.all() else lessons.tokens[stays]]
    counts, new_counts = lessons.token_counts * chosen, []
    for entries in (features.tokens for features in new):
        packed = entries.section.astype(np.uint64) << np.uint64(KEY_BITS)
        packed |= model.keys[entries.column]
        tokens.append(packed[np.argsort(entries.row, kind="stable")])
        new_counts += np.bincount(entries.row, minlength=entries.shape[0]).tolist()
    counts[first_new:][chosen[first_new:]] = new_counts
    return lessons._replace(token_counts=counts, tokens=np.concatenate(tokens))


def features(model: Model) -> Iterator[tuple[Features, Ints]]:
    """The lessons that kept their tokens, a few at a time, with their rows."""
    lessons = model.lessons
    ends, has_vector = lessons.token_counts.cumsum(), lessons.vector_sizes > 0
    for with_vectors in (False, True):
        alike = np.flatnonzero((lessons.token_counts > 0) & (has_vector == with_vectors))
        for start in range(0, len(alike), _ROWS_AT_ONCE):
            rows = alike[start : start + _ROWS_AT_ONCE]
            counts = lessons.token_counts[rows]
            spans = map(slice, ends[rows] - counts, ends[rows])
            packed = np.concatenate([lessons.tokens[span] for span in spans])
            column = model.vocabulary.columns_of(packed & np.uint64((1 << KEY_BITS) - 1))
            row, section = np.arange(len(rows)).repeat(counts), (packed >> KEY_BITS).astype(np.int8)
            tokens = Entries(row, column, np.ones_like(row), section, (len(rows), len(model.keys)))
            marked = np.isin(np.arange(len(ends)), rows)
            vectors = lessons.vectors_of(marked) if with_vectors else None
            yield Features(tokens.where(column >= 0), np.empty(0), np.empty(0, int), vectors), rows
