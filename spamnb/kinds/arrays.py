"""The arrays that every kind takes in, and those with which it explains a score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.score.facts import FACTS, UNKNOWN
from spamnb.sections import FIELDS, TEXT

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool]


class Entries(NamedTuple):
    """The non-zero cells of a message-by-token matrix.

    Importing scipy.sparse takes longer than learning a message, and counting needs none of it.
    """

    row: Ints
    column: Ints
    occurrences: Ints
    section: Ints
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Any, header_columns: Any = None) -> "Entries":
        """Convert a dense or sparse matrix of counts."""
        from scipy.sparse import coo_array

        cells = coo_array(matrix, copy=True)
        cells.sum_duplicates()
        cells.eliminate_zeros()
        counts = whole_numbers(cells.data, "token counts")
        row, column = cells.row.astype(np.intp), cells.col.astype(np.intp)
        in_header = np.zeros(cells.shape[1]) if header_columns is None else header_columns
        return cls(row, column, counts, np.where(in_header, FIELDS, TEXT)[column], cells.shape)

    def where(self, kept: Bools) -> "Entries":
        """Only the marked entries, in a matrix of the same shape."""
        at = np.flatnonzero(kept)
        return Entries(
            self.row[at], self.column[at], self.occurrences[at], self.section[at], self.shape
        )

    def matrix(self, binary: bool = False) -> Any:
        from scipy.sparse import csr_matrix

        values = np.ones_like(self.occurrences) if binary else self.occurrences
        return csr_matrix((values, (self.row, self.column)), shape=self.shape)

    def sum_rows(self, values: Floats) -> Floats:
        """Add up each row's entries: (entries, classes) -> (rows, classes)."""
        sums = [np.bincount(self.row, each, self.shape[0]) for each in values.T]
        return np.stack(sums, axis=1, dtype=float)


class Features(NamedTuple):
    """Three blocks with a row for each message. A block that is not in use has no columns."""

    tokens: Entries
    continuous: Floats
    categorical: Ints
    vectors: NDArray[np.int8] | None = None
    """From a sentence encoder, if there is one."""
    facts: NDArray[np.int8] | None = None
    """The level of each fact about the sender, then the kind of mail, if the rows are mail."""

    @classmethod
    def of(
        cls,
        tokens: Any = None,
        continuous: Any = None,
        categorical: Any = None,
        header_columns: Any = None,
    ) -> "Features":
        """Convert plain arrays. `header_columns` marks the tokens that come from the header."""
        given = [block for block in (tokens, continuous, categorical) if block is not None]
        if {np.ndim(block) for block in given} != {2} or len({np.shape(b)[0] for b in given}) > 1:
            raise ValueError("each block must be a matrix, with a row for each message")
        nothing = np.empty((np.shape(given[0])[0], 0))
        values, levels = (
            np.asarray(nothing if b is None else b, float) for b in (continuous, categorical)
        )
        if not np.isfinite(values).all():
            raise ValueError("continuous values must be finite")
        entries = Entries.of(nothing if tokens is None else tokens, header_columns)
        return cls(entries, values, whole_numbers(levels, "levels"))

    @property
    def widths(self) -> list[int]:
        return [block.shape[1] for block in (self.tokens, self.continuous, self.categorical)]

    @property
    def mail_kinds(self) -> list[int]:
        """Each row's kind of mail, or UNKNOWN. Lessons that an earlier release kept have none."""
        if self.facts is None or self.facts.shape[1] <= FACTS:
            return [UNKNOWN] * self.tokens.shape[0]
        return list(self.facts[:, FACTS].tolist())

    def take(self, rows: Bools) -> "Features":
        """Only these messages."""
        if rows.all():
            return self
        tokens = self.tokens.where(rows[self.tokens.row])
        tokens = tokens._replace(
            row=(rows.cumsum() - 1)[tokens.row], shape=(int(rows.sum()), tokens.shape[1])
        )
        vectors, facts = (None if one is None else one[rows] for one in (self.vectors, self.facts))
        return Features(tokens, self.continuous[rows], self.categorical[rows], vectors, facts)

    def each_row(self) -> list["Features"]:
        """Each message by itself."""
        tokens, order = self.tokens, np.argsort(self.tokens.row, kind="stable")
        ends = np.bincount(tokens.row, minlength=tokens.shape[0]).cumsum()
        parts = (tokens.column, tokens.occurrences, tokens.section)
        cells = zip(*(np.split(part[order], ends[:-1]) for part in parts), strict=True)
        return [self.row(at, *own) for at, own in enumerate(cells)]

    def row(self, at: int, column: Ints, occurrences: Ints, section: Ints) -> "Features":
        """One of the messages, given its tokens."""
        tokens = Entries(
            np.zeros_like(column), column, occurrences, section, (1, self.tokens.shape[1])
        )
        blocks: list[Any] = [None if one is None else one[at : at + 1] for one in self[1:]]
        return Features(tokens, *blocks)

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> "Features":
        """Put batches together, without their vectors and facts."""
        tokens, continuous, categorical, *_ = zip(*parts, strict=True)
        starts = np.cumsum([0] + [part.shape[0] for part in tokens])
        entries = Entries(
            np.concatenate([part.row + start for part, start in zip(tokens, starts, strict=False)]),
            np.concatenate([part.column for part in tokens]),
            np.concatenate([part.occurrences for part in tokens]),
            np.concatenate([part.section for part in tokens]),
            (int(starts[-1]), tokens[0].shape[1]),
        )
        return cls(entries, np.concatenate(continuous), np.concatenate(categorical))


class Contributions(NamedTuple):
    """What one block's features add to one message's score."""

    block: str
    columns: Ints
    weights: Floats
    by_class: Floats | Ints
    """What training saw of each feature in each class: a count, or a mean."""
    coefficients: Floats | None = None
    """The weight of one unit of each feature, where the score is linear in them."""


def whole_numbers(values: Any, what: str) -> Ints:
    """Convert values to integers, refusing fractions and negative numbers."""
    values = np.asarray(values, float)
    if not (np.isfinite(values) & (values >= 0) & (values == values.round())).all():
        raise ValueError(f"{what} must be whole numbers, and not negative")
    return np.asarray(values, np.intp)


def log_sum_exp(scores: Floats) -> Floats:
    """The logarithm of each row's sum of exponentials, without overflow."""
    total: Floats = np.logaddexp.reduce(scores, axis=1)
    return total
