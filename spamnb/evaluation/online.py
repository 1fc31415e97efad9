"""Score each message in order of arrival, then learn it, as `learn` would from nothing."""

from collections.abc import Iterator

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.reordering import one_by_one
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.kinds.arrays import Ints
from spamnb.kinds.calibrated import Calibrated
from spamnb.model.lessons import Lessons, Record
from spamnb.model.model import Model
from spamnb.model.recording import NewLesson, Recorder, counting
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs, Result

_REFIT_GROWTH = 0.01  # `learn` fits the curve after every message, which would be slow here


def one_at_a_time(
    corpus: Corpus, arrival: Ints, settings: Settings, cutoffs: Cutoffs
) -> dict[int, Result]:
    """Each message's result from a model of the messages before it, by its row in the corpus."""
    keys = corpus.keys()
    model = Model(settings, corpus.classes, Vocabulary(keys), settings.new_kind(), Lessons())
    counting(model).start(len(keys), len(model.classes))
    replay = _calibrated if isinstance(model.kind, Calibrated) else _textbook
    return dict(zip(arrival.tolist(), replay(model, corpus, arrival, cutoffs), strict=True))


def _calibrated(model: Model, corpus: Corpus, arrival: Ints, cutoffs: Cutoffs) -> Iterator[Result]:
    """Score and learn each message with the default kind.

    Tokens that have not come yet have no counts, so the whole vocabulary can be there.
    """
    recorder, labels, unfitted = Recorder(model), corpus.labels, []
    messages = one_by_one(corpus, model.vocabulary, arrival)
    for row, (message, varying) in zip(arrival, messages, strict=True):
        yield from model.results(message, cutoffs)
        plan = NewLesson(Record(corpus.classes[labels[row]], 0))
        recorder.add(corpus.digests[row], message, varying, plan)
        unfitted.append(row)
        if len(unfitted) > _REFIT_GROWTH * len(model.lessons.records):
            recorder.finish(corpus, np.array(unfitted))
            model.refit()
            recorder, unfitted = Recorder(model), []


def _textbook(model: Model, corpus: Corpus, arrival: Ints, cutoffs: Cutoffs) -> Iterator[Result]:
    """Score and learn each message with a kind whose score depends on the vocabulary's size.

    Tokens get their columns as they first arrive, so that the vocabulary so far is a prefix.
    """
    kind, size = counting(model), len(model.keys)
    counts, columns, known = kind.counts, np.full(size, size), 0
    kind.replace_counts(counts[:0])
    messages = one_by_one(corpus, model.vocabulary, arrival)
    for (message, _), label in zip(messages, corpus.labels[arrival], strict=True):
        tokens = message.tokens
        new = columns[tokens.column] == size
        columns[tokens.column[new]] = known + np.arange(new.sum())
        known += int(new.sum())
        tokens = tokens._replace(column=columns[tokens.column])
        yield from model.results(message._replace(tokens=tokens.where(~new)), cutoffs)
        kind.replace_counts(counts[:known])
        kind.add(message._replace(tokens=tokens), np.array([label]))
