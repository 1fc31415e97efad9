"""Change a model in memory, a few messages at a time: learn, relabel, forget."""

from typing import NamedTuple

import numpy as np

from spamnb.corpus.batch import Keys
from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import Vocabulary, union
from spamnb.errors import SpamnbError
from spamnb.kinds.arrays import Bools, Ints
from spamnb.kinds.counting import Counting
from spamnb.model import calibration
from spamnb.model.lessons import Lessons
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import HAM, SPAM, Cutoffs, Result

FORGET = ""
"""The label that takes a message out of the model."""


class Change(NamedTuple):
    """What `learn` or `forget` did with one message."""

    source: str
    was: str | None
    """The label that the model had for the message, if it knew it."""
    now: str | None
    before: Result
    after: Result


def blank(settings: Settings) -> Model:
    """A model that has learned nothing."""
    model = Model(settings, (HAM, SPAM), Vocabulary(union([])), settings.new_kind(), Lessons.bare())
    counting(model).start(tokens=0, classes=2)
    return model


def counting(model: Model, job: str = "learn or forget one message exactly") -> Counting:
    """The model's kind; or, if it cannot do this job, an error that names the cure."""
    if not isinstance(model.kind, Counting):
        cure = "run `spamnb train` again, on the folders and options as they should be"
        raise SpamnbError(f"a {model.settings.kind} model cannot {job}; {cure}")
    return model.kind


def apply(model: Model, corpus: Corpus) -> list[Change]:
    """Give each message of the corpus its label there. Those that have it are passed over."""
    known, positions = model.labels_by_digest(), model.lessons.positions()
    was = np.array([known.get(digest, FORGET) for digest in corpus.digests], str)
    now = np.array(corpus.classes, str)[corpus.labels]
    changing = was != now
    before = _results(model, corpus, changing)
    learned = changing & (was != FORGET)
    if learned.any():
        places = np.where(learned, [positions.get(digest, -1) for digest in corpus.digests], -1)
        _subtract(model, corpus, places)
    # A move between wanted classes keeps the lesson's record, so no spam verdict changes.
    moved = learned & ~np.isin(was, SPAM) & ~np.isin(now, (SPAM, FORGET))
    if moved.any():
        again = _count(model, corpus, moved)
        model.lessons = model.lessons.reclassified(places[moved], again)
    if (removed := learned & ~moved).any():
        model.lessons = model.lessons.take(
            ~np.isin(np.arange(len(model.lessons.labels)), places[removed])
        )
    if (added := changing & ~moved & (now != FORGET)).any():
        new = _count(model, corpus, added)
        model.lessons = Lessons.join([model.lessons, new._replace(taught=np.ones_like(new.taught))])
        calibration.score_new_lessons(model, corpus, added)
    if learned.any():
        _drop_unused(model)
    calibration.refit(model)
    rows = zip(np.flatnonzero(changing), before, _results(model, corpus, changing), strict=True)
    return [
        Change(corpus.sources[row], str(was[row]) or None, str(now[row]) or None, first, last)
        for row, first, last in rows
    ]


def _results(model: Model, corpus: Corpus, chosen: Bools) -> list[Result]:
    batches = corpus.features(model.vocabulary, chosen)
    return [result for features, _ in batches for result in model.results(features, Cutoffs())]


def _subtract(model: Model, corpus: Corpus, positions: Ints) -> None:
    """Take messages out of the counts. `positions` has each one's row in the lessons, or -1."""
    kind, lessons = counting(model), model.lessons
    old = lessons.take(np.isin(np.arange(len(lessons.labels)), positions))
    kind.count_tokens(old.varying_tokens(len(model.keys)), old.labels, -1)
    for batch, rows in corpus.batches(positions >= 0):
        stable = model.vocabulary.features_of(batch.only(varying=False)).tokens
        kind.subtract(stable, lessons.labels[positions[rows]])


def _count(model: Model, corpus: Corpus, chosen: Bools) -> Lessons:
    """Add the chosen messages to the counts, and return their records."""
    kind, names = counting(model), [corpus.classes[label] for label in corpus.labels]
    for name in dict.fromkeys(names[row] for row in np.flatnonzero(chosen)):
        if name not in model.classes:
            model.classes += (name,)
            kind.add_class()
    if model.settings.max_features is None:  # a selected vocabulary stays as it was chosen
        add_tokens(model, corpus.keys(chosen))
    lessons = []
    for batch, rows in corpus.batches(chosen):
        labels = np.array([model.classes.index(names[row]) for row in rows])
        digests = [corpus.digests[row] for row in rows]
        kind.add(model.vocabulary.features_of(batch).tokens, labels)
        lessons.append(Lessons.of(kind, digests, labels, batch, model.vocabulary))
    return Lessons.join(lessons)


def add_tokens(model: Model, keys: Keys) -> None:
    """Add to the vocabulary those of the sorted keys that it lacks."""
    new = keys[model.vocabulary.columns_of(keys) < 0]
    if len(new):
        places = model.keys.searchsorted(new)
        model.vocabulary = Vocabulary(np.insert(model.keys, places, new))
        model.lessons = model.lessons.renumbered(counting(model).insert_tokens(places))


def keep_tokens(model: Model, kept: Bools) -> None:
    """Prune the other tokens from the model. That changes every score."""
    _shrink_vocabulary(model, kept)
    calibration.rescore(model)


def _shrink_vocabulary(model: Model, kept: Bools) -> None:
    model.vocabulary = Vocabulary(model.keys[kept])
    model.lessons = model.lessons.renumbered(counting(model).keep_tokens(kept))


def _drop_unused(model: Model) -> None:
    """Drop the tokens and extra classes that only forgotten mail had, as if never learned."""
    kind = counting(model)
    used = kind.messages > 0
    used[:2] = True
    if not used.all():
        model.classes = tuple(name for name, kept in zip(model.classes, used, strict=True) if kept)
        kind.keep_classes(used)
        labels = (used.cumsum(dtype=np.int32) - 1)[model.lessons.labels]
        model.lessons = model.lessons._replace(labels=labels)
    seen = np.logical_or.reduce([counts > 0 for counts in kind.counts.T])
    if model.settings.max_features is None and not seen.all():
        _shrink_vocabulary(model, seen)
