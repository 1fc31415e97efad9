"""A trained model: a kind, with the vocabulary and classes that give its arrays meaning."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spamnb.corpus.batch import Keys
from spamnb.corpus.corpus import Corpus
from spamnb.corpus.parallel import extract_all
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.errors import SpamnbError
from spamnb.kinds import KINDS
from spamnb.kinds.arrays import Bools, Features, Floats, log_sum_exp
from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.counting import Counting
from spamnb.kinds.kind import Kind
from spamnb.meaning.density import Densities
from spamnb.model import archive, atomic, care
from spamnb.model.lessons import FORGET, NO_LABEL, ONLY_FOR_LEARNING, Lessons, Record
from spamnb.model.lookup import FIRST_WITH_RECORDS
from spamnb.model.migration import NO_LONGER_KEPT, are_whole, migrate
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.calibration import Sample
from spamnb.score.constants import MEANING_SPREAD
from spamnb.score.total import Curve
from spamnb.score.verdict import Caution, Cutoffs, Result, Tuning, VerdictRule, probability
from spamnb.stores.reader import Mail
from spamnb.tokens import tokenizer

_UNTUNED = Tuning()


@dataclass
class Model:
    settings: Settings
    classes: tuple[str, ...]
    """Ham, spam, then any others."""
    vocabulary: Vocabulary
    kind: Kind
    lessons: Lessons
    tuning: Tuning = _UNTUNED
    last_row: tuple[int, float] = (0, 0.0)
    """The number and the time of the last row of the ledger that it has applied."""

    @property
    def keys(self) -> Keys:
        return self.vocabulary.keys

    @property
    def messages(self) -> dict[str, int]:
        return dict(zip(self.classes, self.kind.messages.tolist(), strict=True))

    @property
    def cutoffs(self) -> tuple[float, float]:
        """The spam cut-off and the ham cut-off: the kind's own, or those that `tune` saved."""
        return self.tuning.applied(self.kind.policy).cutoffs

    @property
    def counted(self) -> dict[str, int]:
        """How many of the lessons are in the counts: of wanted mail as ham, and of spam."""
        counted = self.kind.counted if isinstance(self.kind, Counting) else self.kind.messages
        return dict(zip(self.classes, counted.tolist(), strict=False))

    def records_of(self, digests: Sequence[bytes]) -> list[Record | None]:
        """The last thing that was taught of each of these messages, if anything was."""
        rows, names = self.lessons.rows_of(digests), (*self.classes, FORGET)
        found = iter(self.lessons.records[rows[rows >= 0]][list(Record._fields)].tolist())
        records = (next(found) if row >= 0 else None for row in rows)
        return [record and Record(names[record[0]], *record[1:]) for record in records]

    def labels_by_digest(self) -> dict[bytes, str]:
        """The class of each learned message, by its identity."""
        pairs = self.lessons.records[["digest", "label"]].tolist()
        return {digest: self.classes[label] for digest, label in pairs if label != NO_LABEL}

    def verdict_rule(self, cutoffs: Cutoffs) -> VerdictRule:
        policy = self.tuning.applied(self.kind.policy)
        return VerdictRule(policy, self.classes, self.kind.messages.tolist(), cutoffs)

    def recall_vectors(self) -> None:
        """Give the kind the densities of the lessons' vectors."""
        if self.settings.encoder and isinstance(self.kind, Calibrated):
            self.kind.densities = Densities.of(*self.lessons.vectors_by_side())

    def refit(self) -> None:
        """Fit the curves again. Call it after any change to the lessons or the tuning."""
        kind, lose, cutoff = self.kind, self.tuning.lose, None
        if isinstance(kind, Calibrated):
            self.recall_vectors()
            kind.curve = self._sample(kind, with_meaning=False).curve()
            kind.meaning_curve = self._sample(kind, with_meaning=bool(kind.densities)).curve()
            cutoff = lose and self.cutoff_losing(lose)
        if lose is not None:  # another kind keeps the wish for a later model
            self.tuning = self.tuning._replace(spam_cutoff=cutoff)

    def _sample(self, kind: Calibrated, with_meaning: bool) -> Sample:
        lessons, spread = self.lessons, MEANING_SPREAD if with_meaning else 1.0
        added = lessons.records["meaning"] if with_meaning else 0
        scores = lessons.records["score"].astype(np.float64) + added
        return kind.sample(scores, lessons.counted, lessons.labels, spread)

    def calibration(self) -> tuple[Sample, Curve]:
        """The sample and the curve by which a model of the default kind gives its verdicts."""
        assert isinstance(self.kind, Calibrated), "no other kind keeps scores"
        return self._sample(self.kind, bool(self.kind.densities)), self.kind.meaning_curve

    def cutoff_losing(self, percent: float) -> float:
        """The spam cut-off that is expected to lose this percentage of ham."""
        sample, curve = self.calibration()
        return probability(curve.log_odds(sample.threshold(percent / 100)))

    def classify(self, raw: bytes, cutoffs: Cutoffs) -> Result:
        ((_, result),) = self.classify_all([Mail("", raw)], cutoffs)
        return result

    def classify_all(
        self, mails: Iterable[Mail], cutoffs: Cutoffs, jobs: int = 1
    ) -> Iterator[tuple[str, Result]]:
        for chunk, batch in extract_all(mails, self.settings.needs, jobs):
            results = self.results(self.vocabulary.features_of(batch), cutoffs, batch.notes)
            yield from zip([mail.source for mail in chunk], results, strict=True)

    def results(
        self, features: Features, cutoffs: Cutoffs, notes: list[tuple[str, ...]] | None = None
    ) -> list[Result]:
        """Score each row, and give its verdict."""
        return self.results_of(self.log_scores(features), features.mail_kinds, cutoffs, notes)

    def results_by_row(
        self, corpus: Corpus, cutoffs: Cutoffs, chosen: Bools | None = None
    ) -> dict[int, Result]:
        """Score the chosen messages of a corpus, or all of them, in order."""
        scored: dict[int, Result] = {}
        for features, rows in corpus.features(self.vocabulary, chosen):
            scored.update(zip(rows.tolist(), self.results(features, cutoffs), strict=True))
        return scored

    def cautions(self, mail_kinds: Sequence[int]) -> list[Caution]:
        """How far the default spam cut-off rises for mail of each of these kinds."""
        if not isinstance(kind := self.kind, Calibrated) or self.settings.words_only:
            return [Caution()] * len(mail_kinds)
        model = kind.kind_counts.tolist(), kind.wanted, kind.curve.slope
        by_kind = {each: care.caution(each, *model) for each in set(mail_kinds)}
        return [by_kind[each] for each in mail_kinds]

    def log_scores(self, features: Features) -> Floats:
        """Each row's log score for each class; even odds while the kind cannot give any."""
        if not self.verdict_rule(Cutoffs()).cannot_score:
            return self.kind.log_scores(self.settings.select(features))
        scores = np.full((features.tokens.shape[0], len(self.classes)), -np.inf)
        scores[:, :2] = 0
        return scores

    def results_of(
        self,
        scores: Floats,
        mail_kinds: Sequence[int],
        cutoffs: Cutoffs,
        notes: list[tuple[str, ...]] | None = None,
    ) -> list[Result]:
        """Turn log scores into verdicts."""
        rule, rows = self.verdict_rule(cutoffs), len(scores)
        others = scores.copy()
        others[:, 1] = -np.inf
        log_odds = scores[:, 1] - log_sum_exp(others)
        columns = log_odds.tolist(), scores.argmax(axis=1).tolist(), others.argmax(axis=1).tolist()
        return list(map(rule.result, *columns, notes or [()] * rows, self.cautions(mail_kinds)))

    def write(self, path: str, keep_old_as: str | None = None) -> None:
        """Save the model atomically. Call with the writers' lock held."""
        meta = {
            "tokenizer": tokenizer.VERSION,
            "settings": self.settings.explicit().to_save(),
            "classes": self.classes,
            "tuning": self.tuning._asdict(),
            "last_row": self.last_row,
        }
        arrays = {"keys": self.keys, **self.kind.arrays(), **self.lessons.arrays()}
        atomic.replace(path, partial(archive.write, meta=meta, arrays=arrays), keep_old_as)

    @classmethod
    def load(cls, path: str, lessons: bool = True) -> "Model":
        """Open a saved model of any released format. Without `lessons`, it is for scoring only."""
        unread = frozenset() if lessons else ONLY_FOR_LEARNING
        meta, arrays = archive.read(path, skip=unread | NO_LONGER_KEPT)
        arrays |= {name: Lessons().arrays()[name] for name in unread}
        settings, classes, tuning = _checked_description(meta, path)
        kind = settings.new_kind()
        if not are_whole(arrays, meta["version"], kind, len(classes)):
            raise archive.damaged(path)
        migrate(arrays, meta["version"], kind, settings)
        kind.restore(arrays)
        vocabulary = Vocabulary(arrays["keys"])
        model = cls(settings, classes, vocabulary, kind, Lessons.from_arrays(arrays), tuning)
        model.last_row = tuple(meta.get("last_row", model.last_row))
        if meta["version"] < FIRST_WITH_RECORDS:
            model.refit()
        model.recall_vectors()
        return model


def _checked_description(
    meta: dict[str, Any], path: str
) -> tuple[Settings, tuple[str, ...], Tuning]:
    with suppress(KeyError, TypeError):
        if meta["tokenizer"] > tokenizer.VERSION or meta["settings"]["kind"] not in KINDS:
            raise archive.too_new(path)
        with suppress(SpamnbError):  # a bad setting or class name is damage too
            classes = tuple(map(check_class_name, meta["classes"]))
            return Settings.from_saved(meta["settings"]), classes, Tuning(**meta.get("tuning", {}))
    raise archive.damaged(path)
