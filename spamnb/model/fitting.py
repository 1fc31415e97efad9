"""Fit a new model on a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.errors import SpamnbError
from spamnb.kinds.arrays import Bools, Features, Ints
from spamnb.kinds.calibrated import Calibrated
from spamnb.model import calibration
from spamnb.model.lessons import Lessons
from spamnb.model.model import Model
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.evidence import variety_matching
from spamnb.score.verdict import HAM, SPAM, probability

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
    vocabulary, kind, labels = Vocabulary(keys), settings.new_kind(), corpus.labels
    lessons = []

    def batches() -> Iterator[tuple[Features, Ints]]:
        for batch, rows in corpus.batches(chosen):
            digests = [corpus.digests[row] for row in rows]
            batch = batch if settings.encoder else batch._replace(vectors=None)
            lessons.append(Lessons.of(kind, digests, labels[rows], batch, vocabulary))
            yield settings.select(vocabulary.features_of(batch)), labels[rows]

    kind.fit_batches(batches(), len(corpus.classes))
    model = Model(settings, corpus.classes, vocabulary, kind, Lessons.join(lessons))
    if isinstance(kind, Calibrated) and settings.max_features:  # chosen tokens show no variety
        kind.variety = np.array(variety_matching(kind.messages.tolist(), kind.variety.sum()))
    calibration.score_new_lessons(model, corpus, chosen)
    calibration.refit(model)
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


def misfiled(model: Model, corpus: Corpus) -> list[Misfiled]:
    """List the messages of the corpus that seem to have the wrong label, the likeliest first."""
    lessons, log_odds = model.lessons, calibration.held_out_log_odds(model)
    if log_odds is None:
        return []
    against = np.where(lessons.is_spam, -1, 1) * lessons.scores[:, 0]
    doubtful = np.flatnonzero(~lessons.taught & (against > _CLEAR_SCORE))
    found = []
    for at in doubtful[np.argsort(-against[doubtful], kind="stable")]:
        row, label = corpus.row_of(lessons.digests[at].tobytes()), model.classes[lessons.labels[at]]
        found.append(
            Misfiled(corpus.sources[row], label, probability(log_odds[at]), corpus.headline(row))
        )
    return found
