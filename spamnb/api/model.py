"""A trained model: a kind, with the vocabulary and classes that give its arrays meaning."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from spamnb.api.lessons import ARRAY_NAMES, Lessons
from spamnb.api.settings import Settings, check_class_name
from spamnb.api.verdict import Cutoffs, Judge, Result
from spamnb.errors import SpamnbError
from spamnb.features import tokens
from spamnb.features.batch import Keys
from spamnb.features.parallel import extract_all
from spamnb.features.vocabulary import Vocabulary
from spamnb.kinds import KINDS
from spamnb.mail.stores import Mail
from spamnb.models.arrays import Features, log_sum_exp
from spamnb.models.kind import Kind
from spamnb.storage import archive, atomic


@dataclass
class Model:
    settings: Settings
    classes: tuple[str, ...]
    """Ham, spam, then any others."""
    vocabulary: Vocabulary
    kind: Kind
    lessons: Lessons

    @property
    def keys(self) -> Keys:
        return self.vocabulary.keys

    @property
    def messages(self) -> dict[str, int]:
        return dict(zip(self.classes, self.kind.messages.tolist(), strict=True))

    def judge(self, cutoffs: Cutoffs) -> Judge:
        return Judge(self.settings.kind, self.classes, self.kind.messages.tolist(), cutoffs)

    def classify(self, raw: bytes, cutoffs: Cutoffs) -> Result:
        ((_, result),) = self.classify_all([Mail("", raw)], cutoffs)
        return result

    def classify_all(
        self, mails: Iterable[Mail], cutoffs: Cutoffs, jobs: int = 1
    ) -> Iterator[tuple[str, Result]]:
        for chunk, batch in extract_all(mails, self.settings.wanted, jobs):
            results = self.results(self.vocabulary.features_of(batch), cutoffs, batch.notes)
            yield from zip([mail.source for mail in chunk], results, strict=True)

    def results(
        self, features: Features, cutoffs: Cutoffs, notes: list[tuple[str, ...]] | None = None
    ) -> list[Result]:
        judge, rows = self.judge(cutoffs), features.tokens.shape[0]
        if judge.blind:
            scores = np.full((rows, len(self.classes)), -np.inf)
            scores[:, :2] = 0
        else:
            scores = self.kind.log_scores(self.settings.select(features))
        others = scores.copy()
        others[:, 1] = -np.inf
        log_odds = scores[:, 1] - log_sum_exp(others)
        columns = log_odds.tolist(), scores.argmax(axis=1).tolist(), others.argmax(axis=1).tolist()
        return list(map(judge.result, *columns, notes or [()] * rows))

    def write(self, path: str, keep_old_as: str | None = None) -> None:
        """Call with the writers' lock held."""
        meta = {
            "tokenizer": tokens.VERSION,
            "settings": asdict(self.settings.explicit()),
            "classes": self.classes,
        }
        arrays = {"keys": self.keys, **self.kind.arrays(), **self.lessons.arrays()}
        atomic.replace(path, partial(archive.write, meta=meta, arrays=arrays), keep_old_as)

    @classmethod
    def load(cls, path: str, lessons: bool = True) -> "Model":
        """A model loaded without its lessons is for scoring only."""
        meta, arrays = archive.read(path, skip=() if lessons else ARRAY_NAMES)
        try:
            if meta["tokenizer"] > tokens.VERSION or meta["settings"]["kind"] not in KINDS:
                raise archive.too_new(path)
            model = cls._assemble(meta, arrays, lessons)
        except (KeyError, TypeError, ValueError):
            raise archive.damaged(path) from None
        return model

    @classmethod
    def _assemble(cls, meta: dict[str, Any], arrays: archive.Arrays, lessons: bool) -> "Model":
        try:
            settings = Settings(**meta["settings"])
            classes = tuple(map(check_class_name, meta["classes"]))
        except SpamnbError as error:
            raise ValueError from error
        kind, keys = settings.new_kind(), arrays["keys"]
        kind.restore(arrays)
        shape = len(keys), len(classes)
        if kind.messages.shape != shape[1:] or (
            "counts" in arrays and arrays["counts"].shape != shape
        ):
            raise ValueError
        return cls(
            settings,
            classes,
            Vocabulary(keys),
            kind,
            Lessons.from_arrays(arrays) if lessons else Lessons.none(),
        )
