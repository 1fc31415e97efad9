import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spamnb.kinds.sparse_counts import SparseCounts

TOKENS, CLASSES = 6, 5
cells = st.lists(st.tuples(st.integers(0, TOKENS - 1), st.integers(0, CLASSES - 1)))


def masks(size):
    return st.lists(st.booleans(), min_size=size, max_size=size).map(np.array)


@given(st.lists(st.tuples(cells, st.sampled_from([1, -1]))), masks(TOKENS), masks(CLASSES))
def test_they_behave_as_a_full_table(changes, tokens, classes):
    sparse, full = SparseCounts.empty(), np.zeros((TOKENS, CLASSES), np.int32)
    for pairs, amount in changes:
        columns, labels = np.array(pairs, int).reshape(-1, 2).T
        sparse = sparse.plus(columns, labels, amount)
        np.add.at(full, (columns, labels), amount)
        full = full.clip(0)
        assert np.array_equal(sparse.dense(columns, CLASSES), full[columns])
    assert len(sparse.cells) == np.count_nonzero(full)
    smaller = sparse.renumbered(np.where(tokens, tokens.cumsum() - 1, -1)).of_classes(classes)
    found = smaller.dense(np.arange(tokens.sum()), classes.sum())
    assert np.array_equal(found, full[tokens][:, classes])
