"""The model as `sort` uses it: loaded only when needed, and in a dry run never saved."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from spamnb.classifying import classes, explanation
from spamnb.corpus.corpus import Corpus
from spamnb.errors import CannotSave
from spamnb.frozen.identity import identity
from spamnb.ledger.file import Ledger
from spamnb.ledger.lessons import Row
from spamnb.ledger.recent import LessonEvent
from spamnb.meaning.source import NoMeaning
from spamnb.model import corrections, fitting
from spamnb.model.lessons import FORGET
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import HAM, SPAM, Cutoffs, Result, sides
from spamnb.stores.reader import Mail
from spamnb.teaching import new_lessons, stored_tokens, unseen, writer
from spamnb.teaching.loaded import LoadedModels


class ToTeach(NamedTuple):
    mail: Mail | None
    """With its label; None if the model or the ledger does not need its tokens."""
    row: Row | None
    event: LessonEvent | None


class LazyModel:
    """Until there is a model, it stands for a blank one."""

    def __init__(self, path: str, first_settings: Settings, jobs: int, dry: bool) -> None:
        self.path = path
        self._first_settings, self._jobs, self._dry = first_settings, jobs, dry
        self._cache = LoadedModels()
        self._rehearsed: Model | None = None
        """In a dry run, the model once it has been taught anything."""
        self.meaning_faults: set[str] = set()
        """Why mail was read without its meaning, until the user has been told."""

    @property
    def exists(self) -> bool:
        return bool(self._rehearsed) or os.path.exists(self.path)

    @property
    def is_loaded(self) -> bool:
        return bool(self._rehearsed) or self.path in self._cache

    @property
    def loaded(self) -> Model:
        """The model as it is now. Other commands may have changed it since it was loaded."""
        if not self.exists:
            return corrections.blank(self._first_settings)
        model = self._rehearsed or self._cache.get(self.path)
        corrections.counting(model, "learn from the mail that you move")
        return model

    def catch_up(self) -> None:
        """Apply the lessons of other commands that wait. Without room, they go on waiting."""
        if not self._dry and self.exists:
            with suppress(CannotSave):
                writer.catch_up(self.path)

    def labels(self, identities: Sequence[bytes | None]) -> list[str | None]:
        """Give the label that the model has for each message."""
        records = self.loaded.records_of([each or b"" for each in identities]) if identities else []
        return list(map(corrections.label_in, records))

    def lacking(self) -> tuple[int, int]:
        """Say how many more ham and spam the model needs before it gives verdicts."""
        fewest = self.loaded.kind.policy.fewest_messages
        ham, spam = sides(list(self.loaded.messages.values()))
        return max(fewest - ham, 0), max(fewest - spam, 0)

    def teach(
        self, lessons: Sequence[ToTeach], began: int, ledger: Ledger
    ) -> list[fitting.Misfiled]:
        """Record and teach lessons, unless their mail has been corrected since the row `began`.

        They may make the first model. Then give those that look mislabelled.
        """
        ledger.commit()
        lessons, misfiled = [each for each in lessons if any(each)], list[fitting.Misfiled]()
        if self._dry:
            ledger.lessons.add(each.row for each in lessons if each.row)
            return self.rehearse([each.mail for each in lessons if each.mail])
        while lessons or not self.exists:
            size, first = unseen.CHUNK if self.exists else len(lessons), None
            part, lessons, settings = lessons[:size], lessons[size:], self.loaded.settings
            corpus = self._read([each.mail for each in part if each.mail])
            if not self.exists:
                first, misfiled = _first_model(corpus, settings)
            self._cache = LoadedModels()  # not two in memory
            rows = [(each.row, each.event) for each in part if each.row]
            new_lessons.teach(self.path, rows, corpus, settings, began, first)
        return misfiled

    def rehearse(self, mails: Sequence[Mail]) -> list[fitting.Misfiled]:
        """Teach a copy of the model in memory."""
        if not self.exists:
            self._rehearsed, misfiled = _first_model(self._read(mails), self._first_settings)
            return misfiled
        if mails:
            self._rehearsed = self._rehearsed or Model.load(self.path)
            corrections.apply(self._rehearsed, self._read(mails))
        return []

    def _read(self, mails: Sequence[Mail]) -> Corpus:
        corpus = Corpus.read(mails, [HAM, SPAM], self.loaded.settings.needs, self._jobs)
        self._keep_faults(note for _, note in corpus.notes)
        return corpus

    def store_tokens(self, raws: Sequence[bytes], ledger: Ledger) -> None:
        """Put these messages' tokens in the ledger, for a lesson that may come after they go."""
        corpus, settings = self._read([Mail("", raw) for raw in raws]), self.loaded.settings
        ledger.recent.add_tokens(stored_tokens.of_corpus(corpus, range(len(corpus)), settings))
        ledger.commit()

    def spam_without_own_lesson(self, raws: Sequence[bytes]) -> list[bool]:
        """Say of each of these lessons of ham whether the model's other lessons call it spam."""
        if not raws:
            return []
        corpus = self._read([Mail("", raw, HAM) for raw in raws])
        spam = fitting.spam_when_left_out(self.loaded, corpus)
        return [identity(raw) in spam for raw in raws]

    def score(self, raws: Sequence[bytes]) -> list[Result]:
        mails = (Mail("", raw) for raw in raws)
        results = [result for _, result in self.loaded.classify_all(mails, Cutoffs(), self._jobs)]
        self._keep_faults(note for result in results for note in result.notes)
        return results

    def guess(self, raws: Sequence[bytes]) -> list[classes.Guess]:
        """Guess each message's wanted class, as if the model had not learned that message."""
        if len(self.loaded.classes) == 2:
            return [classes.Guess(HAM, 0.0, 1.0)] * len(raws)
        return classes.guess_classes(self.loaded, raws, left_out=True)

    def explain(self, raw: bytes, toward: str = SPAM) -> dict[str, Any]:
        """Give what `explain` would show now, in a form that can be stored as JSON."""
        if toward == SPAM:
            found, parts = explanation.break_down(self.loaded, raw, Cutoffs())
        else:
            found, parts = classes.explain_class(self.loaded, raw, toward)
        return {"toward": toward, "whole": found, "parts": parts}

    def _keep_faults(self, notes: Iterable[str]) -> None:
        self.meaning_faults |= {note for note in notes if isinstance(note, NoMeaning)}


def _first_model(corpus: Corpus, settings: Settings) -> tuple[Model, list[fitting.Misfiled]]:
    """Make a model, even if a class has no mail yet. Also give what looks mislabelled."""
    if len(set(corpus.labels)) == len(corpus.classes) and FORGET not in corpus.classes:
        model = fitting.train(corpus, settings)
        return model, fitting.misfiled(model, corpus)
    corrections.apply(model := corrections.blank(settings), corpus)
    return model, []


def stored_explanation(
    stored: dict[str, Any],
) -> tuple[explanation.Explanation, list[explanation.Part], str]:
    """Turn what `LazyModel.explain` gave, as read from JSON, into `describe`'s arguments."""

    def clues(rows: list[list[Any]]) -> list[explanation.Clue]:
        return [explanation.Clue(*row) for row in rows]

    result, score, strongest, *rest = stored["whole"]
    whole = explanation.Explanation(Result(*result), score, clues(strongest), *rest)
    parts = [explanation.Part(name, weight, clues(own)) for name, weight, own in stored["parts"]]
    return whole, parts, stored["toward"]
