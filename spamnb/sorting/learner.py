"""The model as `sort` uses it: loaded only when needed, and in a dry run never saved."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any

from spamnb.classifying import classes, explanation
from spamnb.corpus.corpus import Corpus
from spamnb.meaning.source import NoMeaning
from spamnb.model import corrections, fitting
from spamnb.model.location import file_version
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import HAM, SPAM, Cutoffs, Result, sides
from spamnb.stores.reader import Mail
from spamnb.teaching import learning, training
from spamnb.teaching.folder import LessonFolder


class Learner:
    """Until there is a model, it stands for a blank one."""

    def __init__(self, path: str, first_settings: Settings, jobs: int, dry: bool) -> None:
        self.path = path
        self._first_settings, self._jobs, self._dry = first_settings, jobs, dry
        self._model: Model | None = None
        self._version: tuple[int, ...] = ()
        self._labels: dict[bytes, str] | None = None
        self._has_trained_dry = False
        self.meaning_faults: set[str] = set()
        """Why mail was read without its meaning, until the user has been told."""

    @property
    def exists(self) -> bool:
        return self._has_trained_dry or os.path.exists(self.path)

    @property
    def model(self) -> Model:
        """The model as it is now. Other commands may have changed it since it was loaded."""
        if self._model is None or not (self._dry or self._version == file_version(self.path)):
            self._model = self._labels = None  # not two in memory
            self._version = file_version(self.path)
            exists = os.path.exists(self.path)
            model = Model.load(self.path) if exists else corrections.blank(self._first_settings)
            corrections.counting(model, "learn from the mail that you move")
            self._model = model
        return self._model

    @property
    def labels(self) -> dict[bytes, str]:
        """The model's lessons, by identity."""
        model = self.model
        if self._labels is None:
            self._labels = model.labels_by_digest()
        return self._labels

    def lacking(self) -> tuple[int, int]:
        """Say how many more ham and spam the model needs before it gives verdicts."""
        fewest = self.model.kind.policy.fewest_messages
        ham, spam = sides(list(self.model.messages.values()))
        return max(fewest - ham, 0), max(fewest - spam, 0)

    def train(self, mails: Sequence[Mail]) -> list[fitting.Misfiled]:
        """Make the first model, even if a class has no mail yet. Give what looks mislabelled."""
        settings, misfiled = self._first_settings, list[fitting.Misfiled]()
        names = dict.fromkeys([HAM, SPAM, *(mail.label for mail in mails)])
        with nullcontext() if self._dry else training.begun(self.path):
            corpus = Corpus.read(mails, names, settings.needs, self._jobs)
            if len(set(corpus.labels)) == len(names):
                model = fitting.train(corpus, settings)
                misfiled = fitting.misfiled(model, corpus)
            else:
                model = corrections.blank(settings)
                if mails:
                    corrections.apply(model, corpus)
            if not self._dry:
                training.install(model, self.path, only_if_missing=True)
        self._model, self._labels = model if self._dry else None, None
        self._has_trained_dry = self._dry
        return misfiled

    def teach(self, mails: Sequence[Mail]) -> None:
        """Give each message its label. FORGET takes it out."""
        if not mails:
            return
        if self._dry:
            corpus = Corpus.read(mails, [], self.model.settings.needs, self._jobs)
            corrections.apply(self.model, corpus)
            self._labels, notes = None, corpus.notes
        else:
            self._model = self._labels = None  # not two in memory
            now = LessonFolder(self.path).next_time()
            mails = [mail._replace(time=now) for mail in mails]
            notes = learning.teach(self.path, mails, self._jobs)
        self._keep_faults(note for _, note in notes)

    def judge(self, raws: Sequence[bytes]) -> list[Result]:
        mails = (Mail("", raw) for raw in raws)
        results = [result for _, result in self.model.classify_all(mails, Cutoffs(), self._jobs)]
        self._keep_faults(note for result in results for note in result.notes)
        return results

    def guess(self, raws: Sequence[bytes]) -> list[classes.Guess]:
        """Guess each message's wanted class, as if the model had not learned that message."""
        if len(self.model.classes) == 2:
            return [classes.Guess(HAM, 0.0, 1.0)] * len(raws)
        return classes.guess_classes(self.model, raws, left_out=True)

    def explain(self, raw: bytes, toward: str = SPAM) -> dict[str, Any]:
        """Give what `explain` would show now, in a form that can be stored as JSON."""
        if toward == SPAM:
            found, parts = explanation.break_down(self.model, raw, Cutoffs())
        else:
            found, parts = classes.explain_class(self.model, raw, toward)
        return {"toward": toward, "whole": found, "parts": parts}

    def _keep_faults(self, notes: Iterable[str]) -> None:
        self.meaning_faults |= {note for note in notes if isinstance(note, NoMeaning)}


def stored_explanation(
    stored: dict[str, Any],
) -> tuple[explanation.Explanation, list[explanation.Part], str]:
    """Turn what `Learner.explain` gave, as read from JSON, into `describe`'s arguments."""

    def clues(rows: list[list[Any]]) -> list[explanation.Clue]:
        return [explanation.Clue(*row) for row in rows]

    result, score, strongest, *rest = stored["whole"]
    whole = explanation.Explanation(Result(*result), score, clues(strongest), *rest)
    parts = [explanation.Part(name, weight, clues(own)) for name, weight, own in stored["parts"]]
    return whole, parts, stored["toward"]
