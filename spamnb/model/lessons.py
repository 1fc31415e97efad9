"""The record of each message that a model has learned, for exact corrections and calibration."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from spamnb.corpus.batch import Batch
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.kinds.arrays import Bools, Entries, Ints
from spamnb.kinds.counting import Counting
from spamnb.kinds.kind import Kind
from spamnb.score.facts import FACTS, UNKNOWN
from spamnb.tokens import tokenizer

COPIES = 1
"""The source of every lesson whose text many others repeat, whoever sent it."""
ONLY_FOR_LEARNING = frozenset(["lesson_columns", "lesson_tokens"])
"""Large arrays that scoring does not need."""
_FROM_ONE_SOURCE, _FROM_COPIES = 50, 10  # the most in a varied sample
_FEWEST_OTHERS = 10  # with fewer from other sources, there is no variety to keep
_RUN, _DOUBTFUL = 5, -1.0  # so many ham in a row, each scoring above this


class Lessons(NamedTuple):
    """A row for each learned message, in the order of learning; then three ragged arrays."""

    digests: NDArray[np.uint8]
    labels: NDArray[np.int32]
    tokenizers: NDArray[np.int32]
    taught: Bools
    """Whether it came from `learn`, and not from `train`."""
    scores: NDArray[np.float32]
    """Its held-out score from tokens alone, and with meaning. NaN where there is none."""
    handpicked: Bools
    """Whether it is ham that seems to have been taught only because it was doubtful."""
    sources: NDArray[np.uint32]
    """A hash of its mailing list or sender. Near copies of other lessons all have COPIES."""
    facts: NDArray[np.int8]
    """The level of each fact about its sender."""
    sizes: NDArray[np.int32]
    token_counts: NDArray[np.int32]
    vector_sizes: NDArray[np.int32]
    """How many entries each lesson has in `columns`, in `tokens` and in `vectors`."""
    columns: NDArray[np.int32]
    """Tokens that may differ when the message comes back. The rest can be had from any copy."""
    tokens: NDArray[np.uint64]
    """All the keys and sections of a sample of lessons, so that they can be scored anew."""
    vectors: NDArray[np.int8]

    @classmethod
    def of(
        cls,
        kind: Kind,
        digests: Sequence[bytes],
        labels: Ints,
        batch: Batch,
        vocabulary: Vocabulary,
    ) -> "Lessons":
        """Record a batch of messages. They have no scores yet."""
        tokens, at = vocabulary.features_of(batch.only(varying=True)).tokens, np.empty(0, np.intp)
        if isinstance(kind, Counting):  # other kinds never take a lesson back
            at = np.argsort(tokens.row, kind="stable")
            at = at.repeat(tokens.occurrences[at]) if kind.counts_repeats else at
        lessons = cls.bare(len(labels))._replace(
            digests=np.frombuffer(b"".join(digests), np.uint8).reshape(-1, 16),
            labels=labels.astype(np.int32),
            sizes=np.bincount(tokens.row[at], minlength=len(labels)).astype(np.int32),
            columns=tokens.column[at].astype(np.int32),
        )
        if batch.facts is not None:
            lessons = lessons._replace(facts=batch.facts)
        if batch.sources is not None:
            lessons = lessons._replace(sources=batch.sources)
        return lessons if batch.vectors is None else lessons.with_vectors(batch.vectors)

    @classmethod
    def bare(cls, count: int = 0) -> "Lessons":
        """So many lessons about which nothing is known."""
        zeros = np.zeros(count, np.int32)
        return cls(
            digests=np.zeros((count, 16), np.uint8),
            labels=zeros,
            tokenizers=zeros + tokenizer.VERSION,
            taught=np.zeros(count, bool),
            scores=np.full((count, 2), np.nan, np.float32),
            handpicked=np.zeros(count, bool),
            sources=np.zeros(count, np.uint32),
            facts=np.full((count, FACTS), UNKNOWN, np.int8),
            sizes=zeros,
            token_counts=zeros,
            vector_sizes=zeros,
            columns=np.empty(0, np.int32),
            tokens=np.empty(0, np.uint64),
            vectors=np.empty(0, np.int8),
        )

    @classmethod
    def join(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Lessons":
        """Read what `arrays` wrote."""
        found = {field: arrays[f"lesson_{field}"] for field in cls._fields}
        found["scores"] = np.where(arrays["lesson_scored"], found["scores"], np.nan)
        return cls(**found)

    def arrays(self) -> dict[str, Any]:
        """The arrays to save. They hold no NaN, so that equal models compare equal."""
        scores = {"scores": np.nan_to_num(self.scores), "scored": ~np.isnan(self.scores)}
        return {f"lesson_{field}": array for field, array in (self._asdict() | scores).items()}

    @property
    def is_spam(self) -> Bools:
        return np.asarray(self.labels == 1)

    @property
    def lots(self) -> NDArray[np.int64]:
        """A number for each lesson that is as good as random, and the same in every run."""
        return np.ascontiguousarray(self.digests[:, :4]).view(">u4")[:, 0].astype(np.int64)

    def positions(self) -> dict[bytes, int]:
        """Each lesson's row, by its identity."""
        flat = self.digests.tobytes()
        return {flat[at : at + 16]: at // 16 for at in range(0, len(flat), 16)}

    def take(self, kept: Bools) -> "Lessons":
        """Only these lessons."""
        entries = {"columns": self.sizes, "tokens": self.token_counts, "vectors": self.vector_sizes}
        return Lessons._make(
            array[kept.repeat(entries.get(field, 1))] for field, array in self._asdict().items()
        )

    def _newest_first(self) -> Ints:
        """The rows by age. Trained mail has no known order, so it comes last, shuffled."""
        age = np.where(self.taught, -1 - np.arange(len(self.taught)), self.lots)
        return np.argsort(age, kind="stable")

    def newest(self, among: Bools, most: int) -> Bools:
        """Mark at most so many of the spam, and of the wanted mail: the newest, varied first."""
        order = self._newest_first()
        order = order[np.argsort(~self.varied(among)[order], kind="stable")]
        chosen = np.zeros(len(order), bool)
        for side in (self.is_spam, ~self.is_spam):
            chosen[order[(among & side)[order]][:most]] = True
        return chosen

    def varied(self, among: Bools) -> Bools:
        """Of the lessons marked, keep on each side only the newest few from each source.

        A side that is nearly all from one source, as texts without a sender are, is kept whole.
        """
        order, chosen = self._newest_first(), among.copy()
        for side in (self.is_spam, ~self.is_spam):
            rows = order[(among & side)[order]]
            rows = rows[np.argsort(self.sources[rows], kind="stable")]
            sources = self.sources[rows]
            newer_from_source = np.arange(len(rows)) - sources.searchsorted(sources)
            is_copy = sources == COPIES
            others = (~is_copy).sum() - 1 - newer_from_source[~is_copy].max(initial=0)
            from_one = _FROM_ONE_SOURCE if others >= _FEWEST_OTHERS else len(rows)
            chosen[rows] = newer_from_source < np.where(is_copy, _FROM_COPIES, from_one)
        return chosen

    def reclassified(self, rows: Ints, again: "Lessons") -> "Lessons":
        """Give these rows the class and tokens of `again`, keeping their place and their scores."""
        labels, sizes, tokenizers = self.labels.copy(), self.sizes.copy(), self.tokenizers.copy()
        sizes[rows] = 0
        unchanged = self.columns[(sizes > 0).repeat(self.sizes)]
        order = np.argsort(rows.repeat(again.sizes), kind="stable")
        places = sizes.cumsum()[rows].repeat(again.sizes)
        columns = np.insert(unchanged, places[order], again.columns[order])
        labels[rows], sizes[rows], tokenizers[rows] = again.labels, again.sizes, again.tokenizers
        return self._replace(labels=labels, sizes=sizes, tokenizers=tokenizers, columns=columns)

    def with_vectors(self, vectors: NDArray[np.int8]) -> "Lessons":
        sizes = np.full(len(vectors), vectors.shape[1], np.int32)
        return self._replace(vector_sizes=sizes, vectors=vectors.ravel())

    def vectors_of(self, chosen: Bools) -> NDArray[np.int8]:
        has_one = self.vector_sizes > 0
        return self.vectors.reshape(-1, self.vector_sizes.max(initial=1))[chosen[has_one]]

    def varying_tokens(self, width: int) -> Entries:
        """The tokens in `columns`, for a vocabulary of this size."""
        row = np.arange(len(self.sizes)).repeat(self.sizes)
        ones = np.ones(len(row), np.int32)
        return Entries(row, self.columns.astype(np.intp), ones, 0 * ones, (len(self.sizes), width))

    def renumbered(self, new_columns: Ints) -> "Lessons":
        """Follow a change of vocabulary, in which -1 marks a token that is gone."""
        columns = new_columns.astype(np.int32, copy=False)[self.columns]
        gone = np.flatnonzero(columns < 0)
        if not len(gone):
            return self._replace(columns=columns)
        owners = self.sizes.cumsum().searchsorted(gone, side="right")
        sizes = self.sizes - np.bincount(owners, minlength=len(self.sizes)).astype(np.int32)
        return self._replace(sizes=sizes, columns=np.delete(columns, gone))


def taught_only_when_doubtful(lessons: Lessons) -> Bools:
    """Mark taught ham that is the fifth doubtful one in a row, or a later one.

    Such a run is a user who teaches only mistakes, and is no fair sample of their ham.
    """
    rows = np.flatnonzero(lessons.taught & ~lessons.is_spam & ~np.isnan(lessons.scores[:, 0]))
    doubtful = np.concatenate([np.zeros(_RUN, bool), lessons.scores[rows, 0] > _DOUBTFUL])
    marked = np.zeros(len(lessons.labels), bool)
    marked[rows] = sliding_window_view(doubtful, _RUN)[1:].all(axis=1)
    return marked
