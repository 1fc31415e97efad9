"""Kinds whose whole model is counts, so that learning is addition and forgetting subtraction."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from spamnb.kinds.arrays import Bools, Entries, Features, Floats, Ints
from spamnb.kinds.kind import Kind
from spamnb.score.calibration import NO_SCORE
from spamnb.score.constants import FEWEST_LESSONS
from spamnb.score.counting import Counted

Counts = NDArray[np.int32]
"""A row for each token, a column for each class."""
_Summary = TypeVar("_Summary")


def add_counts(counts: Counts, tokens: Entries, labels: Ints, amounts: Ints | int) -> None:
    """Add each entry's amount to its token's count in its message's class."""
    cells = tokens.column * counts.shape[1] + labels[tokens.row]
    np.add.at(counts.reshape(-1), cells, np.asarray(amounts, np.int32))


def learning_order(is_spam: Bools) -> Ints:
    """Order a bulk of lessons: first enough of both sides for scores, then both evenly spread."""
    places = np.zeros(len(is_spam))
    for side in (~is_spam, is_spam):
        later = np.arange(side.sum()) - FEWEST_LESSONS
        places[side] = np.where(later < 0, later, (later + 0.5) / max((later >= 0).sum(), 1))
    return np.lexsort((is_spam, places))


class Counting(Kind):
    block = "tokens"
    learned: ClassVar[tuple[str, ...]] = ("messages", "counts")
    counts_repeats: ClassVar[bool] = False
    """Whether a token counts each time that it occurs, or once a message."""

    counts: Counts
    _summary: Any = None

    def _cached(self, summarise: Callable[[], _Summary]) -> _Summary:
        """Summarise the counts, but only once after each change of them."""
        if self._summary is None:
            self._summary = summarise()
        return cast(_Summary, self._summary)

    def replace_counts(self, counts: Counts) -> None:
        self.counts, self._summary = counts, None

    def start(self, tokens: int, classes: int) -> None:
        """Begin with nothing learned."""
        self.messages = np.zeros(classes, np.int64)
        self.replace_counts(np.zeros((tokens, classes), np.int32))

    def fit_all(self, features: Features, labels: Ints, classes: int) -> None:
        self.start(features.tokens.shape[1], classes)
        self.add(features, labels)

    def add(self, features: Features, labels: Ints, sign: int = +1) -> None:
        """Learn messages; or with a sign of -1, forget them."""
        self.messages += sign * np.bincount(labels, minlength=len(self.messages))
        self.count(features, labels, sign)

    def assess(self, one: Features, label: int, cutoffs: Sequence[float]) -> tuple[float, Counted]:
        """Give a new lesson's held-out score, and say whether it is to be counted."""
        return NO_SCORE, Counted.UNSELECTED

    def tally(self, label: int, counted: int, mail_kind: int, sign: int) -> None:
        """Add or subtract one lesson in the numbers of messages."""
        self.messages[label] += sign

    def count(self, features: Features, labels: Ints, sign: int) -> None:
        """Add or subtract messages' tokens, leaving the number of messages as it is."""
        tokens = features.tokens
        amounts = tokens.occurrences.astype(np.int32) if self.counts_repeats else 1
        add_counts(self.counts, tokens, labels, sign * amounts)
        self._summary = None

    def limit_counts(self) -> None:
        """Keep counts possible. A forgotten message may have been pruned, or read another way."""
        most = None if self.counts_repeats else self.counted.astype(np.int32)
        self.replace_counts(self.counts.clip(0, most, out=self.counts))

    @property
    def counted(self) -> Ints:
        """How many messages each column of `counts` holds."""
        return self.messages

    def seen(self) -> Ints:
        """Each token's count in all classes together."""
        return np.asarray(sum(self.counts.T))

    def insert_tokens(self, places: Ints) -> NDArray[np.int32]:
        """Make room for new tokens before these columns. Returns each old token's new column."""
        is_old = np.insert(np.ones(len(self.counts), bool), places, False)
        counts = np.zeros((len(is_old), self.counts.shape[1]), self.counts.dtype)
        for label in range(counts.shape[1]):  # this way, no third copy is ever in memory
            counts[:, label][is_old] = self.counts[:, label]
        self.replace_counts(counts)
        return np.asarray(np.arange(len(is_old), dtype=np.int32)[is_old])

    def keep_tokens(self, kept: Bools) -> NDArray[np.int32]:
        """Drop the other tokens. Returns each old token's new column, or -1."""
        self.replace_counts(self.counts.compress(kept, axis=0))
        return np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1)

    def add_class(self) -> None:
        self.messages = np.append(self.messages, 0)
        self.replace_counts(np.pad(self.counts, ((0, 0), (0, 1))))

    def keep_classes(self, kept: Bools) -> None:
        """Drop the other classes, which have no messages."""
        self.messages = self.messages[kept]
        self.replace_counts(self.counts.compress(kept, axis=1))

    def wanted_scores(self, features: Features, learned_as: int | None = None) -> Floats:
        scores = super().wanted_scores(features)
        if learned_as is not None:
            without, labels = deepcopy(self), np.array([learned_as])
            for row in range(len(scores)):
                own = features.take(np.arange(len(scores)) == row)
                without.add(own, labels, -1)
                without.limit_counts()
                scores[row] = without.wanted_scores(own)[0]
                without.add(own, labels)
        return scores
