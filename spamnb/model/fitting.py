"""Fit a new model on a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.reordering import one_by_one
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.errors import SpamnbError
from spamnb.kinds.arrays import Bools, Features
from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.counting import Counting
from spamnb.model import recording
from spamnb.model.lessons import Lessons, Record, new_records
from spamnb.model.model import Model
from spamnb.model.recording import NewLesson
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.calibration import NO_SCORE
from spamnb.score.counting import Counted
from spamnb.score.verdict import HAM, SPAM, Cutoffs, probability

_CLEAR_SCORE = 1.5  # on the wrong side, it suggests a wrong label


class Misfiled(NamedTuple):
    """A training message whose held-out score is clearly against its label."""

    source: str
    label: str
    probability: float
    headline: str


def order_classes(paths: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """Put ham first and spam second, as every kind expects, and check that none is empty."""
    for needed in (HAM, SPAM, *paths):
        if not paths.get(needed):
            raise SpamnbError(f"no {needed} was given; name a folder of each class")
    return {HAM: [], SPAM: []} | {check_class_name(name): paths[name] for name in paths}


def fit(corpus: Corpus, settings: Settings, chosen: Bools | None = None) -> Model:
    """Train on the chosen messages, or on all. Nothing of the others reaches the model."""
    keys = np.empty(0, np.uint64)
    if settings.uses_tokens:
        keys = corpus.keys(chosen, settings.min_count, settings.max_features)
    model = Model(settings, corpus.classes, Vocabulary(keys), settings.new_kind(), Lessons())
    rows = np.arange(len(corpus)) if chosen is None else np.flatnonzero(chosen)
    labels = corpus.labels
    if isinstance(model.kind, Counting):
        model.kind.start(len(keys), len(corpus.classes))
        plans = {row: NewLesson(Record(corpus.classes[labels[row]], 0)) for row in rows.tolist()}
        recording.put_in(model, corpus, plans)
        recording.drop_unused_tokens(model)
    else:
        batches = [settings.select(each) for each, _ in corpus.features(model.vocabulary, chosen)]
        model.kind.fit_all(Features.join(batches), labels[rows], len(corpus.classes))
        records = new_records([corpus.digests[row] for row in rows])
        records["label"], records["counted"] = labels[rows], Counted.UNSELECTED
        model.lessons = Lessons(np.sort(records, order="digest"))
    model.refit()
    return model


def train(corpus: Corpus, settings: Settings) -> Model:
    """Train on the whole corpus, but refuse input that could only give a useless model."""
    for label, name in enumerate(corpus.classes):
        if label not in corpus.labels:
            raise SpamnbError(f"every {name} message is also in another class; check the folders")
    model = fit(corpus, settings)
    if settings.uses_tokens and not len(model.keys):
        raise SpamnbError("no token is left to learn from; lower --min-count or give more mail")
    return model


def spam_when_left_out(model: Model, corpus: Corpus) -> set[bytes]:
    """Find the corpus's counted lessons of ham that would be spam without their own counts."""
    records, found = model.records_of(corpus.digests), set()
    rows = np.flatnonzero([bool(each and each.label == HAM and each.counted) for each in records])
    for row, (one, _) in zip(rows, one_by_one(corpus, model.vocabulary, rows), strict=True):
        with _left_out(model, one, HAM):
            if model.results(one, Cutoffs())[0].verdict == SPAM:
                found.add(corpus.digests[row])
    return found


@contextmanager
def _left_out(model: Model, one: Features, label: str) -> Iterator[None]:
    kind, side = recording.counting(model), np.array([int(label == SPAM)])
    kind.count(one, side, -1)
    try:
        yield
    finally:
        kind.count(one, side, +1)


def misfiled(model: Model, corpus: Corpus) -> list[Misfiled]:
    """List the messages of the corpus that seem to have the wrong label, the likeliest first.

    A lesson's saved score knew only the lessons before it, so the doubtful ones are scored again,
    each with its own counts taken out.
    """
    kind, records = model.kind, model.lessons.records
    if not isinstance(kind, Calibrated):
        return []
    against = np.where(records["label"] == 1, -1, 1) * records["score"]
    is_doubtful = (against > 0) | (records["score"] == NO_SCORE)
    doubtful = records[is_doubtful & model.lessons.counted & (records["time"] == 0)]
    rows = np.array(list(map(corpus.row_of, doubtful["digest"].tolist())), np.intp)
    found = []
    for row, (one, _) in zip(rows, one_by_one(corpus, model.vocabulary, rows), strict=True):
        label = corpus.classes[corpus.labels[row]]
        with _left_out(model, one, label):
            score, _ = kind.assess(one, int(label == SPAM), model.cutoffs)
        if score != NO_SCORE and (-score if label == SPAM else score) > _CLEAR_SCORE:
            chance = probability(kind.curve.log_odds(score))
            message = Misfiled(corpus.sources[row], label, chance, corpus.headline(row))
            found.append((abs(score), message))
    return [each for _, each in sorted(found, reverse=True)]
