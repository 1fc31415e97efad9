"""A trained model: a kind, with the vocabulary and classes that give its arrays meaning."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spamnb.corpus.batch import Keys
from spamnb.corpus.parallel import extract_all
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.errors import SpamnbError
from spamnb.kinds import KINDS
from spamnb.kinds.arrays import Features, Floats, log_sum_exp
from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.kind import Kind
from spamnb.model import archive, atomic
from spamnb.model.lessons import ONLY_FOR_LEARNING, Lessons
from spamnb.model.migration import migrate
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.meaning import Density
from spamnb.score.verdict import Cutoffs, Result, Tuning, VerdictRule
from spamnb.stores.reader import Mail
from spamnb.tokens import tokenizer

# Of each side. The spare ones come back when newer lessons are forgotten.
VECTORS_SEARCHED, VECTORS_KEPT = 5_000, 6_000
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

    def labels_by_digest(self) -> dict[bytes, str]:
        """The class of each learned message, by its identity."""
        labels = self.lessons.labels.tolist()
        return {digest: self.classes[labels[at]] for digest, at in self.lessons.positions().items()}

    def verdict_rule(self, cutoffs: Cutoffs) -> VerdictRule:
        policy = self.tuning.applied(self.kind.policy)
        return VerdictRule(policy, self.classes, self.kind.messages.tolist(), cutoffs)

    def recall_vectors(self) -> None:
        """Give the kind the vectors of the newest lessons, and drop those of the oldest."""
        lessons, kind = self.lessons, self.kind
        if not (self.settings.encoder and isinstance(kind, Calibrated)):
            return
        kept = lessons.newest(lessons.vector_sizes > 0, VECTORS_KEPT)
        self.lessons = lessons._replace(
            vectors=lessons.vectors_of(kept).ravel(), vector_sizes=lessons.vector_sizes * kept
        )
        searched, is_spam = lessons.newest(kept, VECTORS_SEARCHED), lessons.labels == 1
        ham, spam = (Density(lessons.vectors_of(searched & side)) for side in (~is_spam, is_spam))
        enough = min(len(ham), len(spam)) >= kind.policy.fewest_messages
        kind.densities = (ham, spam) if enough else None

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
        return self.results_of(self.log_scores(features), cutoffs, notes)

    def log_scores(self, features: Features) -> Floats:
        """Each row's log score for each class; even odds while the kind cannot give any."""
        if not self.verdict_rule(Cutoffs()).cannot_score:
            return self.kind.log_scores(self.settings.select(features))
        scores = np.full((features.tokens.shape[0], len(self.classes)), -np.inf)
        scores[:, :2] = 0
        return scores

    def results_of(
        self, scores: Floats, cutoffs: Cutoffs, notes: list[tuple[str, ...]] | None = None
    ) -> list[Result]:
        """Turn log scores into verdicts."""
        rule, rows = self.verdict_rule(cutoffs), len(scores)
        others = scores.copy()
        others[:, 1] = -np.inf
        log_odds = scores[:, 1] - log_sum_exp(others)
        columns = log_odds.tolist(), scores.argmax(axis=1).tolist(), others.argmax(axis=1).tolist()
        return list(map(rule.result, *columns, notes or [()] * rows))

    def write(self, path: str, keep_old_as: str | None = None) -> None:
        """Save the model atomically. Call with the writers' lock held."""
        meta = {
            "tokenizer": tokenizer.VERSION,
            "settings": self.settings.explicit().to_save(),
            "classes": self.classes,
            "tuning": self.tuning._asdict(),
        }
        arrays = {"keys": self.keys, **self.kind.arrays(), **self.lessons.arrays()}
        atomic.replace(path, partial(archive.write, meta=meta, arrays=arrays), keep_old_as)

    @classmethod
    def load(cls, path: str, lessons: bool = True) -> "Model":
        """Open a saved model of any released format. Without `lessons`, it is for scoring only."""
        unread = frozenset() if lessons else ONLY_FOR_LEARNING
        meta, arrays = archive.read(path, skip=unread)
        arrays |= {name: Lessons.bare().arrays()[name] for name in unread}
        with suppress(KeyError, TypeError, ValueError, IndexError):
            if meta["tokenizer"] > tokenizer.VERSION or meta["settings"]["kind"] not in KINDS:
                raise archive.too_new(path)
            migrate(meta, arrays)
            with suppress(SpamnbError):  # a bad setting or class name is damage too
                return cls._from_saved(meta, arrays)
        raise archive.damaged(path)

    @classmethod
    def _from_saved(cls, meta: dict[str, Any], arrays: archive.Arrays) -> "Model":
        settings = Settings.from_saved(meta["settings"])
        classes = tuple(map(check_class_name, meta["classes"]))
        kind, keys = settings.new_kind(), arrays["keys"]
        kind.restore(arrays)
        shape = len(keys), 2 if isinstance(kind, Calibrated) else len(classes)
        counts_fit = "counts" not in arrays or arrays["counts"].shape == shape
        if not counts_fit or kind.messages.shape != (len(classes),):
            raise ValueError("the arrays do not match")
        lessons, tuning = Lessons.from_arrays(arrays), Tuning(**meta["tuning"])
        model = cls(settings, classes, Vocabulary(keys), kind, lessons, tuning)
        model.recall_vectors()
        return model
