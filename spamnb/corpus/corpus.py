"""Labelled mail, tokenized once and then read as often as needed."""

import pickle
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from tempfile import SpooledTemporaryFile
from zlib import crc32

import numpy as np

from spamnb.corpus.batch import Batch, Keys, Needs
from spamnb.corpus.parallel import extract_all
from spamnb.corpus.vocabulary import Vocabulary, best, mutual_information, union
from spamnb.errors import SpamnbError, reason
from spamnb.frozen.identity import digest as digest_of
from spamnb.kinds.arrays import Bools, Features, Ints
from spamnb.kinds.counting import add_counts
from spamnb.mail.headline import headline
from spamnb.stores.reader import Mail

IN_MEMORY = 1_000_000
"""The bytes from which a temporary file is really written."""


@contextmanager
def temporary_file_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cure = "set TMPDIR to a folder with more room"
        raise SpamnbError(f"cannot write a temporary file: {reason(error)}; {cure}") from None


class Corpus:
    """Tokenized mail in a temporary file, so that memory follows the vocabulary, not the text.

    A message that comes again is left out, and keeps the label that it had first. With
    `keep_duplicates`, each copy is a message of its own.
    """

    def __init__(self, classes: Iterable[str], keep_duplicates: bool = False) -> None:
        self.classes = tuple(classes)
        self.sources: list[str] = []
        self.digests: list[bytes] = []
        self.history: list[tuple[float, bytes]] = []
        self.names: dict[int, bytes] = {}
        self.notes: list[tuple[str, str]] = []
        self.duplicates = 0
        self.conflicts: list[tuple[int, Mail]] = []
        """The row that was kept, and the copy with another label."""
        self.headings: list[bytes] = []
        self._keep_duplicates = keep_duplicates
        self._copies = Counter[bytes]()
        self._labels: list[int] = []
        self._rows: dict[bytes, int] = {}
        self._vocabularies = [union([])]
        self._batches: list[tuple[int, Ints]] = []
        self._twins: list[tuple[int, Ints]] = []
        self._checksums: dict[int, int] = {}
        self._spool = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    @classmethod
    def read(
        cls,
        mails: Iterable[Mail],
        classes: Iterable[str],
        needs: Needs,
        jobs: int = 1,
        keep_duplicates: bool = False,
    ) -> "Corpus":
        corpus = cls(classes, keep_duplicates)
        for chunk, batch in extract_all(mails, needs._replace(digests=True), jobs):
            corpus.add(chunk, batch)
        return corpus

    def __len__(self) -> int:
        return len(self.sources)

    def __contains__(self, digest: bytes) -> bool:
        return digest in self._rows

    @property
    def labels(self) -> Ints:
        return np.array(self._labels, np.intp)

    def marked(self, rows: Sequence[int] | Ints) -> Bools:
        marked = np.zeros(len(self), bool)
        marked[rows] = True
        return marked

    def row_of(self, digest: bytes) -> int:
        return self._rows[digest]

    def headline(self, row: int) -> str:
        """The sender and subject, as safe text. Mail read back from matrices has none."""
        return headline(self.headings[row]) if self.headings else ""

    def add(self, mails: list[Mail], batch: Batch) -> None:
        """Store a batch, without the messages that the corpus already has."""
        fresh = np.array([self._admit(*pair) for pair in zip(mails, batch.digests, strict=True)])
        self._keep_twins(mails, batch)
        batch = batch.take(fresh)
        for mail, notes in zip(compress(mails, fresh), batch.notes, strict=True):
            self.notes += [(mail.source, note) for note in notes]
        self.history += batch.history
        self.headings += batch.headings
        self.names |= batch.names
        self._batches.append((self._store(batch), np.arange(len(self) - batch.size, len(self))))

    def _keep_twins(self, mails: list[Mail], batch: Batch) -> None:
        """Store each repeat that has a lower checksum than the message's copies before it.

        Copies may differ in their route, and the order of the files must not choose among them.
        """
        rows = np.array([self._rows[digest] for digest in batch.digests])
        is_better = np.zeros(len(rows), bool)
        for at, (row, mail) in enumerate(zip(rows.tolist(), mails, strict=True)):
            checksum = crc32(mail.raw)
            lowest = self._checksums.setdefault(row, checksum)
            is_better[at] = checksum < lowest and not self._keep_duplicates
            self._checksums[row] = min(checksum, lowest)
        if is_better.any():
            self._twins.append((self._store(batch.take(is_better)), rows[is_better]))

    def _store(self, batch: Batch) -> int:
        """Write a batch to the temporary file, and give its offset."""
        self._vocabularies += batch.keys
        if sum(map(len, self._vocabularies)) > 3 * len(self._vocabularies[0]):
            self._vocabularies = [union(self._vocabularies)]
        with temporary_file_explained():
            offset = self._spool.seek(0, 2)
            arrays = batch._replace(digests=[], names={}, history=[], headings=[])
            pickle.dump(arrays, self._spool, protocol=5)
        return offset

    def _admit(self, mail: Mail, digest: bytes) -> bool:
        """Register a message, and say whether it is new."""
        if mail.label not in self.classes:
            self.classes += (mail.label,)
        label = self.classes.index(mail.label)
        if self._keep_duplicates and digest in self._rows:  # a model has one lesson for a digest
            self._copies[digest] += 1
            digest = digest_of(b"%s copy %d" % (digest, self._copies[digest]))
        if (row := self._rows.get(digest)) is None:
            self._rows[digest] = len(self)
            self.sources.append(mail.source)
            self.digests.append(digest)
            self._labels.append(label)
        elif self._labels[row] == label:
            self.duplicates += 1
        else:
            self.conflicts.append((row, mail._replace(raw=b"")))
        return row is None

    def batches(
        self, chosen: Bools | None = None, with_twins: bool = False
    ) -> Iterator[tuple[Batch, Ints]]:
        """The chosen part of each batch, and the numbers of its messages in the corpus.

        `with_twins`, a message may come again. Its last copy is the same in any order of files.
        """
        for offset, rows in self._batches + self._twins * with_twins:
            mask = np.ones(len(rows), bool) if chosen is None else chosen[rows]
            if mask.any():
                self._spool.seek(offset)
                yield pickle.load(self._spool).take(mask), rows[mask]

    def features(
        self, vocabulary: Vocabulary, chosen: Bools | None = None
    ) -> Iterator[tuple[Features, Ints]]:
        """The chosen messages a batch at a time, with their row numbers."""
        return ((vocabulary.features_of(batch), rows) for batch, rows in self.batches(chosen))

    def keys(
        self, chosen: Bools | None = None, min_count: int = 1, max_features: int | None = None
    ) -> Keys:
        """The tokens of the chosen messages. The others have no say in the selection."""
        if chosen is None:
            keys = union(self._vocabularies)
        else:
            keys = union([keys for batch, _ in self.batches(chosen) for keys in batch.keys])
        if min_count <= 1 and max_features is None:
            return keys
        labels = self.labels
        present = np.zeros((len(keys), len(self.classes)), np.int32)  # messages with each token
        for features, rows in self.features(Vocabulary(keys), chosen):
            add_counts(present, features.tokens, labels[rows], 1)
        common: Bools = present.sum(axis=1) >= min_count
        keys, present = keys[common], present[common]
        if max_features is None:
            return keys
        used = labels if chosen is None else labels[chosen]
        messages = np.bincount(used, minlength=len(self.classes))
        return keys[best(mutual_information(present, messages), max_features)]
