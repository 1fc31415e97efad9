"""Score each message in order of arrival, then learn it, as `learn` would from nothing."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.kinds.arrays import Features, Ints
from spamnb.model import calibration
from spamnb.model.corrections import counting
from spamnb.model.lessons import Lessons
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs, Result

_REFIT_GROWTH = 1.01  # `learn` fits the curve after every message, which would be slow here


def one_at_a_time(
    corpus: Corpus, arrival: Ints, settings: Settings, cutoffs: Cutoffs
) -> dict[int, Result]:
    """Each message's result from a model of the messages before it, by its row in the corpus."""
    keys = corpus.keys()
    model = Model(settings, corpus.classes, Vocabulary(keys), settings.new_kind(), Lessons.bare())
    counting(model).start(len(keys), len(model.classes))
    messages = [one for batch, _ in corpus.features(model.vocabulary) for one in _each_row(batch)]
    replay = _calibrated if calibration.calibrating(model) else _textbook
    results = replay(model, corpus, arrival, [messages[row] for row in arrival], cutoffs)
    return dict(zip(arrival.tolist(), results, strict=True))


def _calibrated(
    model: Model, corpus: Corpus, arrival: Ints, messages: Sequence[Features], cutoffs: Cutoffs
) -> Iterator[Result]:
    """Score and learn each message with a calibrated model.

    Tokens that have not come yet have no counts, so the whole vocabulary can be there.
    """
    lessons = _lessons(model, corpus, arrival)
    for at, message in enumerate(messages):
        yield from model.results(message, cutoffs)
        counting(model).add(message.tokens, lessons.labels[[at]])
        if at + 1 > _REFIT_GROWTH * (done := len(model.lessons.labels)):
            new = np.isin(np.arange(len(messages)), range(done, at + 1))
            model.lessons = Lessons.join([model.lessons, lessons.take(new)])
            read = partial(compress, messages[done : at + 1])
            calibration.score_last_lessons(model, at + 1 - done, read)
            calibration.refit(model)


def _lessons(model: Model, corpus: Corpus, arrival: Ints) -> Lessons:
    """The records that `learn` would keep, but for what only forgetting needs."""
    parts = []
    for batch, rows in corpus.batches():
        vectors = batch.vectors if model.settings.encoder else None
        bare = batch._replace(tokens={}, vectors=vectors)
        digests = [corpus.digests[row] for row in rows]
        parts.append(Lessons.of(model.kind, digests, corpus.labels[rows], bare, model.vocabulary))
    lessons = Lessons.join(parts)
    by_row = "digests", "labels", "sources", "facts"
    lessons = lessons._replace(**{name: getattr(lessons, name)[arrival] for name in by_row})
    if len(lessons.vectors):
        lessons = lessons.with_vectors(lessons.vectors.reshape(len(arrival), -1)[arrival])
    return lessons._replace(taught=np.ones(len(arrival), bool))


def _textbook(
    model: Model, corpus: Corpus, arrival: Ints, messages: Sequence[Features], cutoffs: Cutoffs
) -> Iterator[Result]:
    """Score and learn each message with a kind whose score depends on the vocabulary's size.

    Tokens get their columns as they first arrive, so that the vocabulary so far is a prefix.
    """
    kind, size = counting(model), len(model.keys)
    counts, columns, known = kind.counts, np.full(size, size), 0
    kind.replace_counts(counts[:0])
    for message, label in zip(messages, corpus.labels[arrival], strict=True):
        tokens = message.tokens
        new = columns[tokens.column] == size
        columns[tokens.column[new]] = known + np.arange(new.sum())
        known += int(new.sum())
        tokens = tokens._replace(column=columns[tokens.column])
        yield from model.results(message._replace(tokens=tokens.where(~new)), cutoffs)
        kind.replace_counts(counts[:known])
        kind.add(tokens, np.array([label]))


def _each_row(batch: Features) -> Iterator[Features]:
    rows = np.arange(batch.tokens.shape[0])
    return (batch.take(rows == row) for row in rows)
