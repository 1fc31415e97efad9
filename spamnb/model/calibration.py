"""Keep a held-out score for each lesson, and fit the model's curves to a varied sample of them.

A lesson's score is taken as it is learned. When the balance of the classes has moved since, a
sample of lessons that kept their tokens is scored anew, and the other scores are dropped.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.kinds.arrays import Bools, Features, Floats
from spamnb.kinds.calibrated import Calibrated
from spamnb.model import copies, kept_tokens
from spamnb.model.lessons import COPIES, Lessons, taught_only_when_doubtful
from spamnb.model.model import Model
from spamnb.score import meaning
from spamnb.score.curve import Sample
from spamnb.score.evidence import RELEASE_1, Curve
from spamnb.score.facts import UNKNOWN
from spamnb.score.verdict import probability

_SAMPLE = 5_000  # of each side; older scores came from older mail and a smaller model
_MOST_DRIFT = 1.4  # how much more one of the model's sizes may grow than another
_ENOUGH_RESCORED = 100  # with fewer on a side, its other scores are kept too
_MANY_NEW_COPIES = 0.1  # as a share of their side; so many change the scores just taken

ReadFeatures = Callable[[Bools], Iterable[Features]]
"""Gives the features of the marked ones among some new lessons, in order, a batch at a time."""


def calibrating(model: Model) -> Calibrated | None:
    """The model's kind, if its curve follows its lessons. Release 1.0.0's keeps the one it has."""
    kind = model.kind
    return kind if isinstance(kind, Calibrated) and kind.constants != RELEASE_1 else None


def _held_out_scores(kind: Calibrated, features: Features, is_spam: Bools) -> Floats:
    """Score lessons without their own counts: by tokens alone, and with meaning."""
    tokens = kind.held_out_scores(features.tokens, is_spam)
    added = kind.meaning_of(features, learned=True)
    scores = np.column_stack([tokens, tokens + (np.nan if added is None else added)])
    return scores if kind.spam_vs_rest().trust == 1 else scores * np.nan


def score_new_lessons(model: Model, corpus: Corpus, chosen: Bools | None) -> None:
    """Score the chosen messages, which have just become the model's last lessons."""
    rows = np.arange(len(corpus)) if chosen is None else np.flatnonzero(chosen)

    def read(marked: Bools) -> Iterable[Features]:
        batches = corpus.features(model.vocabulary, np.isin(np.arange(len(corpus)), rows[marked]))
        return (features for features, _ in batches)

    score_last_lessons(model, len(rows), read)


def score_last_lessons(model: Model, count: int, read: ReadFeatures) -> None:
    """Score the last lessons, mark the copies among them, and keep the tokens of a sample."""
    if not (kind := calibrating(model)):
        return
    model.recall_vectors()
    lessons, first = model.lessons, len(model.lessons.labels) - count
    sizes, copies_before = lessons.token_counts.copy(), kind.copies

    def batches() -> Iterator[tuple[Features, slice, Bools]]:
        end = first
        for features in read(np.ones(count, bool)):
            rows = slice(end, end := end + features.tokens.shape[0])
            yield features, rows, lessons.labels[rows] == 1

    scores = []
    for features, rows, is_spam in batches():
        scores.append(_held_out_scores(kind, features, is_spam))
        if copies.can_be_told(model.settings):
            lessons.sources[rows][copies.among(kind, features.tokens, is_spam)] = COPIES
        sizes[rows] = np.bincount(features.tokens.row, minlength=len(is_spam))
    kind.copies = copies.surplus(lessons)
    if (kind.copies - copies_before > _MANY_NEW_COPIES * kind.sizes[:2]).any():
        scores = [_held_out_scores(kind, features, is_spam) for features, _, is_spam in batches()]
    _rescore_if_drifted(model, kind)
    lessons.scores[first:] = np.concatenate(scores)
    lessons.handpicked[first:] = taught_only_when_doubtful(lessons)[first:]
    kept = kept_tokens.choose(lessons, _sample_among(lessons, ~lessons.handpicked), sizes)
    model.lessons = kept_tokens.keep(model, kept, first, read(kept[first:]))


def _rescore_if_drifted(model: Model, kind: Calibrated) -> None:
    """Rescore if the sides have grown unevenly, or lessons came before any could be scored."""
    growth, lessons = kind.sizes / kind.scored_sizes, model.lessons
    came_early = (lessons.token_counts > 0) & np.isnan(lessons.scores[:, 0])
    if growth.max() > _MOST_DRIFT * growth.min() or came_early.any():
        rescore(model)


def rescore(model: Model) -> None:
    """Score anew the lessons that kept their tokens, and drop the scores of the others."""
    if not (kind := calibrating(model)) or kind.spam_vs_rest().trust < 1:
        return
    lessons = model.lessons
    has_tokens, growth = lessons.token_counts > 0, kind.sizes / kind.scored_sizes
    for side in (lessons.is_spam, ~lessons.is_spam):
        if (side & has_tokens).sum() >= _ENOUGH_RESCORED:
            lessons.scores[side] = np.nan
    # Lessons from before release 1.2.0 kept no tokens, and their old scores are better than none.
    # If wanted mail has outgrown spam, they are raised by as much as scores usually rise then.
    outgrown = min(growth[0] / growth[1], growth[2] / growth[3])
    lessons.scores[:] += kind.constants.lean * max(np.log(outgrown), 0)
    for features, rows in kept_tokens.features(model):
        lessons.scores[rows] = _held_out_scores(kind, features, lessons.is_spam[rows])
    kind.scored_sizes = kind.sizes


def refit(model: Model) -> None:
    """Fit the curves again. Call it after any change to the lessons, the counts or the tuning."""
    if not (kind := calibrating(model)):
        if model.tuning.lose is not None:  # it waits for a model that keeps scores
            model.tuning = model.tuning._replace(spam_cutoff=None)
        return
    model.recall_vectors()
    kind.copies = copies.surplus(model.lessons)
    _rescore_if_drifted(model, kind)
    _count_facts(model.lessons, kind)
    kind.curve = sample(model, with_meaning=False).curve()
    if model.settings.encoder:
        kind.meaning_curve = sample(model, with_meaning=True).curve()
    if model.tuning.lose is not None:
        model.tuning = model.tuning._replace(spam_cutoff=cutoff_losing(model, model.tuning.lose))


def _count_facts(lessons: Lessons, kind: Calibrated) -> None:
    """Count the facts about senders afresh, over varied lessons, so that no flood sets them."""
    varied = lessons.varied(np.ones(len(lessons.labels), bool))
    rows, facts = np.nonzero((lessons.facts != UNKNOWN) & varied[:, None])
    kind.fact_counts = np.zeros_like(kind.fact_counts)
    np.add.at(kind.fact_counts, (facts, lessons.facts[rows, facts], 1 * lessons.is_spam[rows]), 1)


def _sample_among(lessons: Lessons, among: Bools) -> Bools:
    """Mark the lessons that stand for the user's mail: the newest, with few from each source."""
    return lessons.newest(lessons.varied(among), _SAMPLE)


def _with_facts(lessons: Lessons, kind: Calibrated) -> Floats:
    """The lessons' held-out scores, with what the facts about each one's sender add."""
    scores = lessons.scores.astype(float)
    for side, rows in enumerate((~lessons.is_spam, lessons.is_spam)):
        scores[rows] += kind.fact_scores(lessons.facts[rows], side).sum(axis=1, keepdims=True)
    return scores


def sample(model: Model, with_meaning: bool) -> Sample:
    """The held-out scores that a curve is fitted to."""
    kind, lessons = calibrating(model), model.lessons
    assert kind, "only a calibrating model keeps scores"
    scores = _with_facts(lessons, kind)[:, int(with_meaning)]
    chosen = _sample_among(lessons, ~np.isnan(scores) & ~lessons.handpicked)
    ham, spam = scores[chosen & ~lessons.is_spam], scores[chosen & lessons.is_spam]
    scale = meaning.SCALE if with_meaning else 1.0
    return Sample(ham, spam, scale, kind.spam_vs_rest().size_ratio, kind.constants.caution)


def held_out_log_odds(model: Model) -> Floats | None:
    """Each lesson's held-out log odds, on the present curves. NaN where it has no score."""
    if not (kind := calibrating(model)):
        return None
    plain, both = _with_facts(model.lessons, kind).T
    by_plain, by_both = kind.curve.log_odds(plain), kind.meaning_curve.log_odds(both)
    return np.asarray(np.where(np.isnan(both), by_plain, by_both))


def in_use(model: Model) -> tuple[Sample, Curve]:
    """The sample and the curve by which the model gives its verdicts."""
    kind = calibrating(model)
    assert kind, "only a calibrating model keeps scores"
    with_meaning = kind.densities is not None
    return sample(model, with_meaning), kind.meaning_curve if with_meaning else kind.curve


def cutoff_losing(model: Model, percent: float) -> float:
    """The spam cut-off that is expected to lose this percentage of ham."""
    scores, curve = in_use(model)
    return probability(curve.log_odds(scores.threshold(percent / 100)))
