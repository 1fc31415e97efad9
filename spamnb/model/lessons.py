"""A model's record of each message that it was taught. It keeps none of the message's text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.frozen.identity import SHARED_BYTES
from spamnb.kinds.arrays import Bools, Entries, Ints
from spamnb.score.calibration import NO_SCORE
from spamnb.score.counting import Counted
from spamnb.score.facts import FACTS, UNKNOWN
from spamnb.tokens import tokenizer

FORGET = ""
"""The label of a message that has been taken out of the model."""
NO_LABEL = -1
"""Its number in a record."""
ONLY_FOR_LEARNING = frozenset(["lesson_columns"])
"""Large arrays that scoring does not need."""
_LAST_WITH_OLDER_IDENTITIES = 2  # the tokenizer of release 1.1.0

RECORD = np.dtype(
    [
        ("digest", "V16"),  # the message's identity
        ("label", "i4"),
        ("time", "f8"),  # of a correction; 0 for mail that merely lay in a folder
        ("number", "i4"),  # its place in the order of learning
        ("tokenizer", "i2"),
        ("counted", "i1"),  # a value of `Counted`: whether its tokens are in the counts
        ("in_class", "?"),  # whether they are in the counts of the wanted classes
        ("corrected", "?"),  # whether the model had given it another verdict
        ("score", "f4"),  # held out: taken just before it was learned, and without meaning
        ("meaning", "f4"),  # what meaning adds to that
        ("facts", f"V{FACTS + 1}"),  # see `Lessons.facts`
        ("columns", "i4"),  # how many entries it has in `Lessons.columns`
        ("vector", "i2"),  # and in `Lessons.vectors`
    ]
)
Records = NDArray[np.void]


class Record(NamedTuple):
    """The last thing that was taught of one message; and what it takes to put that back exactly."""

    label: str
    time: float
    number: int = 0
    counted: int = Counted.NO
    corrected: bool = False
    score: float = NO_SCORE
    meaning: float = NO_SCORE


def new_records(digests: Sequence[bytes]) -> Records:
    """Records of these messages, with no label, and with nothing counted or scored."""
    records = np.zeros(len(digests), RECORD)
    records["digest"] = np.frombuffer(b"".join(digests), "V16")
    records["label"], records["tokenizer"] = NO_LABEL, tokenizer.VERSION
    records["score"] = records["meaning"] = NO_SCORE
    Lessons(records).facts[:] = UNKNOWN
    return records


class Lessons(NamedTuple):
    """The records in the order of learning, and two arrays in which each has a stretch."""

    records: Records = np.empty(0, RECORD)
    columns: NDArray[np.int32] = np.empty(0, np.int32)
    """Tokens of the route, which may differ when the message comes back. Any copy has the rest."""
    vectors: NDArray[np.int8] = np.empty(0, np.int8)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Lessons":
        return cls(*(arrays[f"lesson_{name}"] for name in cls._fields))

    def arrays(self) -> dict[str, Any]:
        return {f"lesson_{name}": array for name, array in self._asdict().items()}

    @property
    def labels(self) -> Ints:
        return self.records["label"]

    @property
    def facts(self) -> NDArray[np.int8]:
        """Each lesson's level of each fact about its sender, then its kind, as a writable view."""
        return self.records["facts"][:, None].view(np.int8)

    @property
    def mail_kinds(self) -> NDArray[np.int8]:
        return self.facts[:, FACTS]

    @property
    def counted(self) -> Bools:
        return np.asarray(self.records["counted"] != Counted.NO)

    @property
    def sides(self) -> tuple[Bools, Bools]:
        """Mark the wanted mail, and the spam. A forgotten message is neither."""
        return (self.labels == 0) | (self.labels > 1), self.labels == 1

    @property
    def next_number(self) -> int:
        return int(self.records["number"].max(initial=-1)) + 1

    def rows_of(self, digests: Sequence[bytes]) -> Ints:
        """Find each message's record, or give -1.

        Releases before 1.2.0 gave some messages an identity that only begins like the present
        one. A lesson of theirs stands for the first message that begins like it.
        """
        beginnings = _beginnings(new_records(digests)), _beginnings(self.records)
        near = np.flatnonzero(np.isin(beginnings[1], beginnings[0]))
        found = dict(zip(self.records["digest"][near].tolist(), near.tolist(), strict=True))
        rows = [found.get(digest, -1) for digest in digests]
        older = near[self.records["tokenizer"][near] <= _LAST_WITH_OLDER_IDENTITIES]
        unmatched = {int(beginnings[1][row]): row for row in set(older.tolist()) - set(rows)}
        for at, beginning in enumerate(beginnings[0].tolist() if unmatched else ()):
            rows[at] = unmatched.pop(beginning, -1) if rows[at] < 0 else rows[at]
        return np.array(rows, np.intp)

    def take(self, rows: Ints) -> "Lessons":
        """Only these lessons, in this order."""
        columns, vectors = (_stretches(self.records[name], rows) for name in ("columns", "vector"))
        return Lessons(self.records[rows], self.columns[columns], self.vectors[vectors])

    def without(self, rows: Ints) -> "Lessons":
        kept = np.ones(len(self.records), bool)
        kept[rows] = False
        columns, vectors = (kept.repeat(self.records[name]) for name in ("columns", "vector"))
        return Lessons(self.records[kept], self.columns[columns], self.vectors[vectors])

    def plus(self, others: "Lessons") -> "Lessons":
        """These and the others, each at its place in the order of learning."""
        both = Lessons(
            np.concatenate([self.records, others.records]),
            np.concatenate([self.columns, others.columns]),
            np.concatenate([self.vectors, others.vectors]),
        )
        numbers = both.records["number"]
        is_in_order = (numbers[:-1] <= numbers[1:]).all()
        return both if is_in_order else both.take(np.argsort(numbers, kind="stable"))

    def vectors_by_side(self) -> list[NDArray[np.int8]]:
        sizes = self.records["vector"]
        vectors = self.vectors.reshape(-1, sizes.max(initial=1))
        return [vectors[side[sizes > 0]] for side in self.sides]

    def varying_tokens(self, width: int) -> Entries:
        """The tokens in `columns`, for a vocabulary of this size."""
        row = np.arange(len(self.records)).repeat(self.records["columns"])
        ones = np.ones(len(row), np.int32)
        return Entries(
            row, self.columns.astype(np.intp), ones, 0 * ones, (len(self.records), width)
        )

    def renumbered(self, new_columns: Ints) -> "Lessons":
        """Follow a change of vocabulary, in which -1 marks a token that is gone."""
        columns = new_columns.astype(np.int32, copy=False)[self.columns]
        if not len(gone := np.flatnonzero(columns < 0)):
            return self._replace(columns=columns)
        records = self.records.copy()
        owners = records["columns"].cumsum().searchsorted(gone, side="right")
        records["columns"] -= np.bincount(owners, minlength=len(records))
        return Lessons(records, np.delete(columns, gone), self.vectors)


def _beginnings(records: Records) -> NDArray[np.unsignedinteger[Any]]:
    return np.ascontiguousarray(records["digest"]).view(f"u{SHARED_BYTES}")[::2]


def _stretches(sizes: Ints, rows: Ints) -> Ints:
    """The places of these rows' entries, in an array where each row has so many in turn."""
    own = sizes[rows]
    return np.asarray((sizes.cumsum()[rows] - own.cumsum()).repeat(own) + np.arange(own.sum()))
