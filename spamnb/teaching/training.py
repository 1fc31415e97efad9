"""Put a newly trained model in the place of the last one."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.kinds.counting import Counting
from spamnb.model import corrections, older_lessons
from spamnb.model.atomic import writers_lock
from spamnb.model.model import Model
from spamnb.score.verdict import Tuning
from spamnb.teaching import earlier_models
from spamnb.teaching.journal import Journal
from spamnb.teaching.learning import apply_queue
from spamnb.teaching.pending import Pending


class Replaced(NamedTuple):
    """The model that a new one took the place of."""

    kept_as: str
    lacks: int | None
    """How many of its lessons the new model lacks; None if it could not be read."""


def install(model: Model, path: str, journal: Journal | None = None) -> Replaced | None:
    """Save a newly trained model with the journal's lessons, keeping the one that it replaces."""
    _catch_up(model, path, journal)  # most of them, with no lock held
    with writers_lock(path):
        _catch_up(model, path, journal)
        replaced = None
        if os.path.exists(path):
            try:
                old = Model.load(path)
                lacks = older_lessons.count_lacking(old, model)
                if model.tuning == Tuning():
                    model.tuning = old.tuning
                    model.refit()
            except SpamnbError:
                lacks = None
            replaced = Replaced(earlier_models.place_for(path, sound=lacks is not None), lacks)
        kept_as = replaced.kept_as if replaced else None
        with earlier_models.making_room(path, kept_as):
            model.write(path, kept_as)
    with suppress(SpamnbError):  # what cannot be learned stays queued, and `info` says so
        apply_queue(path)
    return replaced


def _catch_up(model: Model, path: str, journal: Journal | None) -> None:
    """Teach the new model the corrections that were made while it was being trained."""
    if not (journal and journal.has_news()):
        return
    if not isinstance(model.kind, Counting):
        journal.missed = True
        return
    with closing(Pending(path)) as pending:
        needs, known = model.settings.needs, model.labels_by_digest()
        pending.read(journal.news(), needs, known)
        corpus = pending.corpus(pending.due(known), needs, known)
        journal.carried += len(corrections.apply(model, corpus))
