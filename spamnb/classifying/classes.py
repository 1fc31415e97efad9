"""Say which wanted class a message belongs to, and why. Spam has no part in it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spamnb.classifying.explanation import Explanation, Part, itemise
from spamnb.corpus.batch import extract
from spamnb.corpus.parallel import extract_all
from spamnb.errors import SpamnbError
from spamnb.kinds.arrays import Features, Floats
from spamnb.kinds.calibrated import Calibrated
from spamnb.model.lessons import NO_LABEL
from spamnb.model.model import Model
from spamnb.score.verdict import HAM, SPAM, UNSURE, Cutoffs, Result
from spamnb.stores.reader import Mail


class Guess(NamedTuple):
    name: str
    """The likeliest wanted class. Ham is one of them."""
    lead: float
    """Its log odds against the second likeliest; 0 if no other wanted class has mail."""
    probability: float
    """Its probability among the wanted classes."""


def guess_classes(model: Model, raws: Sequence[bytes], left_out: bool = False) -> list[Guess]:
    """Guess each message's class. With `left_out`, a lesson is scored without its own counts."""
    needs = model.settings.needs._replace(digests=left_out, encoder=None)
    guesses: list[Guess] = []
    for _, batch in extract_all((Mail("", raw) for raw in raws), needs):
        features, learned_as = model.vocabulary.features_of(batch), np.full(batch.size, NO_LABEL)
        rows = model.lessons.rows_of(batch.digests)
        records = model.lessons.records[rows[rows >= 0]]
        is_in = records["in_class" if isinstance(model.kind, Calibrated) else "counted"] > 0
        learned_as[np.flatnonzero(rows >= 0)] = np.where(is_in, records["label"], NO_LABEL)
        scores = np.empty((batch.size, len(model.classes)))
        for label in set(learned_as.tolist()):
            rows = learned_as == label
            scores[rows] = _scores(model, features.take(rows), label)
        guesses += [_guess(model, row) for row in scores]
    return guesses


def classify_with_class(
    model: Model, mails: Iterable[Mail], cutoffs: Cutoffs, jobs: int = 1
) -> Iterator[tuple[str, Result, float | None]]:
    """Classify mail, and give the probability of each verdict's class among the wanted classes.

    Each item is a source, a result and that probability, which is None for spam and unsure.
    """
    for chunk, batch in extract_all(mails, model.settings.needs, jobs):
        scores = model.log_scores(features := model.vocabulary.features_of(batch))
        results = model.results_of(scores, features.mail_kinds, cutoffs, batch.notes)
        scores[:, 1] = -np.inf
        for mail, result, row in zip(chunk, results, scores, strict=True):
            if result.verdict in (SPAM, UNSURE):
                yield mail.source, result, None
            else:
                yield mail.source, result, _probability(row, model.classes.index(result.verdict))


def explain_class(model: Model, raw: bytes, name: str) -> tuple[Explanation, list[Part]]:
    """Explain why a message is of this wanted class, and not of the likeliest other one.

    Print it with `describe(explanation, parts, toward=name)`. The result holds the class, its
    probability among the wanted classes and its lead. A clue's `spam` is its count in the class,
    and its `ham` that in the other one.
    """
    if name == SPAM or name not in model.classes:
        raise SpamnbError(f"the model has no wanted class {name!r}; `spamnb info` lists them")
    batch = extract([raw], model.settings.needs._replace(names=True, encoder=None))
    features, label = model.vocabulary.features_of(batch), model.classes.index(name)
    scores = _scores(model, features)[0]
    others = np.where(np.arange(len(scores)) == label, -np.inf, scores)
    rival = int(others.argmax())
    if np.isinf([scores[label], others[rival]]).any():  # one side has no mail to compare with
        certainty = float(np.isfinite(scores[label]))
        return Explanation(Result(name, certainty, 0.0, batch.notes[0]), 0.0, [], 0.0), []
    lead = float(scores[label] - scores[rival])
    result = Result(name, _probability(scores, label), lead, batch.notes[0])
    blocks, baseline = model.kind.class_contributions(features, label, rival)
    clues, remainder, parts = itemise(model, batch, blocks, baseline, (rival, label))
    return Explanation(result, lead, clues, remainder, model.classes[rival]), parts


def _scores(model: Model, features: Features, learned_as: int = NO_LABEL) -> Floats:
    """Log scores by class; minus infinity for spam, and for a class without mail."""
    messages = model.kind.messages - (np.arange(len(model.classes)) == learned_as)
    scores = model.kind.wanted_scores(features, None if learned_as == NO_LABEL else learned_as)
    return np.where(messages > 0, scores, -np.inf)


def _guess(model: Model, scores: Floats) -> Guess:
    best, second = np.argsort(-scores, kind="stable")[:2]
    if np.isinf(scores[best]):
        return Guess(HAM, 0.0, 1.0)
    lead = 0.0 if np.isinf(scores[second]) else float(scores[best] - scores[second])
    return Guess(model.classes[best], lead, _probability(scores, best))


def _probability(scores: Floats, label: int) -> float:
    return float(np.exp(scores[label] - np.logaddexp.reduce(scores)))
