"""Lessons that have been read, and wait to be applied to a model that may change meanwhile."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from tempfile import SpooledTemporaryFile

from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.frozen.identity import identities
from spamnb.model import atomic
from spamnb.model.lessons import FORGET
from spamnb.model.settings import check_class_name
from spamnb.stores.reader import Mail
from spamnb.teaching.spool import read_mails, write_mail

Known = Mapping[bytes, str]
"""A model's labels, by identity."""
_IN_MEMORY = 1_000_000


class Pending:
    """Messages with the labels that they should get, tokenized once.

    Copies wait in a nameless file, since a newly trained model may need other tokens from them.
    """

    def __init__(self, path: str, jobs: int = 1) -> None:
        self.given = 0
        """How many messages were read, including those that change nothing."""
        self.labels: dict[bytes, str] = {}
        """The wanted labels, by identity. Of two for one message, the later holds."""
        self.notes: list[tuple[str, str]] = []
        self._path, self._jobs = path, jobs
        self._expected: Known = {}
        self._older: dict[bytes, bytes] = {}  # from a message's identity to its lesson's
        self._corpus, self._needs = Corpus([]), Needs()
        self._copied: list[bytes] = []
        folder = os.path.dirname(os.path.realpath(path))
        self._copies = SpooledTemporaryFile(_IN_MEMORY, dir=folder)  # noqa: SIM115

    def read(
        self,
        mails: Iterable[Mail],
        needs: Needs,
        known: Known,
        keep_all: bool = False,
        older_lessons: Collection[bytes] = (),
    ) -> None:
        """Read the mail, and tokenize only what would change the model: a nightly run is cheap.

        With `keep_all`, the rest is copied too. Each of `older_lessons` stands for the first
        message that has it as its older identity.
        """
        self._expected = known
        unmatched = set(older_lessons)

        def changes_model(mail: Mail) -> bool:
            self.given += 1
            found, label = identities(mail.raw), mail.label and check_class_name(mail.label)
            digest, older = found[0], found[-1]
            if digest not in known and older in unmatched:
                self._older[digest] = older
            unmatched.discard(self._older.get(digest, digest))
            changes = self._label_in(known, digest) != label
            if digest in self.labels:
                self.labels[digest] = label
            elif changes or keep_all:
                self.labels[digest] = label
                self._copied.append(digest)
                with atomic.explained(self._path):
                    write_mail(self._copies, mail)
            return changes

        self._tokenize(filter(changes_model, mails), needs)
        self.notes = self._corpus.notes

    def _label_in(self, known: Known, digest: bytes) -> str:
        return known.get(digest) or known.get(self._older.get(digest, digest), FORGET)

    def start_from(self, known: Known) -> None:
        """Take these labels as the model's own, so that they do not count as corrections."""
        self._expected = known

    def drop_corrected(self, known: Known) -> None:
        """Give up the messages that someone else has labelled since they were read."""
        self.labels = {
            digest: label
            for digest, label in self.labels.items()
            if self._label_in(known, digest) in (label, self._label_in(self._expected, digest))
        }

    def due(self, known: Known) -> list[bytes]:
        """The messages whose wanted label the model lacks."""
        return [each for each, label in self.labels.items() if self._label_in(known, each) != label]

    def take_older_identities(self, digests: list[bytes]) -> dict[bytes, bytes]:
        """Older to current identity, for the lessons to rename before these are applied."""
        return {self._older.pop(digest): digest for digest in digests if digest in self._older}

    def mails(self, only: set[bytes] | None = None) -> Iterator[Mail]:
        """The copies with their wanted labels: all of them, or only those with these identities."""
        with atomic.explained(self._path):
            self._copies.seek(0)
            for digest, mail in zip(self._copied, read_mails(self._copies), strict=True):
                if digest in (self.labels if only is None else only):
                    yield mail._replace(label=self.labels[digest])

    def tokenize(self, digests: list[bytes], needs: Needs) -> None:
        """Tokenize these messages from their copies, unless that has been done for these needs."""
        if self._needs != needs or not set(digests) <= set(self._corpus.digests):
            self._tokenize(self.mails(set(digests)), needs)

    def _tokenize(self, mails: Iterable[Mail], needs: Needs) -> None:
        self._needs = needs
        self._corpus = Corpus.read(mails, [], self._needs, self._jobs)

    def corpus(self, digests: list[bytes], needs: Needs, known: Known) -> Corpus:
        """A corpus in which these messages have their wanted labels.

        The others have the model's labels, so `corrections.apply` passes over them.
        """
        self.tokenize(digests, needs)
        labels = {**known, **{digest: self.labels[digest] for digest in digests}}
        return self._corpus.relabelled([labels.get(each, FORGET) for each in self._corpus.digests])

    def close(self) -> None:
        with suppress(OSError):
            self._copies.close()
