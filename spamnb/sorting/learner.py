"""The model as `sort` uses it: loaded only when needed, and in a dry run never saved."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from spamnb.classifying import classes, explanation
from spamnb.corpus.corpus import Corpus
from spamnb.history.record import Entry
from spamnb.meaning.source import NoMeaning
from spamnb.model import corrections, fitting
from spamnb.model.atomic import CannotSave
from spamnb.model.lessons import FORGET, Act
from spamnb.model.location import file_version
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import HAM, SPAM, Cutoffs, Result, sides
from spamnb.stores.reader import Mail
from spamnb.teaching import learning, training, writer
from spamnb.teaching.folder import UNDONE, LessonFolder
from spamnb.teaching.loaded import LoadedModels


class Learner:
    """Until there is a model, it stands for a blank one."""

    def __init__(self, path: str, first_settings: Settings, jobs: int, dry: bool) -> None:
        self.path = path
        self._first_settings, self._jobs, self._dry = first_settings, jobs, dry
        self._loaded = LoadedModels()
        self._rehearsed: Model | None = None
        """In a dry run, the model once it has been taught anything."""
        self.meaning_faults: set[str] = set()
        """Why mail was read without its meaning, until the user has been told."""

    @property
    def exists(self) -> bool:
        return bool(self._rehearsed) or os.path.exists(self.path)

    @property
    def model(self) -> Model:
        """The model as it is now. Other commands may have changed it since it was loaded."""
        if not self.exists:
            return corrections.blank(self._first_settings)
        model = self._rehearsed or self._loaded.get(self.path)
        corrections.counting(model, "learn from the mail that you move")
        return model

    def catch_up(self, seen: list[int]) -> None:
        """Apply the lessons of other commands that wait. Without room, they go on waiting.

        `seen` is a version of the model's file that needed nothing, and is not loaded again.
        """
        is_news = list(file_version(self.path)) != seen or LessonFolder(self.path).waiting()
        if is_news and not self._dry:
            with suppress(CannotSave):
                writer.catch_up(self.path)

    def acts(self, identities: Sequence[bytes | None]) -> list[Act | None]:
        """Give the model's last act on each message."""
        return self.model.acts([each or b"" for each in identities]) if identities else []

    def label_of(self, identity: bytes | None) -> str | None:
        (act,) = self.acts([identity])
        return (act.label or None) if act else None

    def has_taken(self, lesson: Entry) -> bool:
        """Say whether the model has the label of a lesson that was about to be taught."""
        return bool(self.label_of(bytes.fromhex(lesson.identities[0])) == lesson.values["label"])

    def undone_times(self) -> set[float]:
        """Give the times of the calls of `learn` and `forget` that have been undone."""
        return {call.time for call in LessonFolder(self.path).files(UNDONE)}

    def lacking(self) -> tuple[int, int]:
        """Say how many more ham and spam the model needs before it gives verdicts."""
        fewest = self.model.kind.policy.fewest_messages
        ham, spam = sides(list(self.model.messages.values()))
        return max(fewest - ham, 0), max(fewest - spam, 0)

    def train(self, mails: Sequence[Mail]) -> list[fitting.Misfiled]:
        """Make the first model, even if a class has no mail yet. Give what looks mislabelled."""
        settings, misfiled = self._first_settings, list[fitting.Misfiled]()
        names = dict.fromkeys([HAM, SPAM, *(mail.label for mail in mails)])
        corpus = Corpus.read(mails, names, settings.needs, self._jobs)
        if len(set(corpus.labels)) == len(names) and FORGET not in names:
            model = fitting.train(corpus, settings)
            misfiled = fitting.misfiled(model, corpus)
        else:
            model = corrections.blank(settings)
            if mails:
                corrections.apply(model, corpus)
        if self._dry:
            self._rehearsed = model
        else:
            training.install(model, self.path, only_if_missing=True)
        return misfiled

    def teach(self, mails: Sequence[Mail]) -> None:
        """Give each message its label, unless the model has a newer act. FORGET takes it out."""
        if mails and self._dry:
            self._rehearsed = self._rehearsed or Model.load(self.path)
            corpus = Corpus.read(mails, [], self._rehearsed.settings.needs, self._jobs)
            corrections.apply(self._rehearsed, corpus)
            self._keep_faults(note for _, note in corpus.notes)
        elif mails:
            self._loaded = LoadedModels()  # not two in memory
            self._keep_faults(note for _, note in learning.teach(self.path, mails, self._jobs))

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
