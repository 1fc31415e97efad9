"""Change a model in memory: give messages their labels, by the rule that the newest act wins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import Vocabulary, union
from spamnb.errors import SpamnbError
from spamnb.kinds.arrays import Bools, Ints
from spamnb.kinds.counting import Counting
from spamnb.model import recording
from spamnb.model.lessons import FORGET, Act, Lessons, new_records
from spamnb.model.model import Model
from spamnb.model.recording import NewLesson
from spamnb.model.settings import Settings
from spamnb.score.counting import Counted
from spamnb.score.verdict import HAM, SPAM, UNSURE, Cutoffs, Result

_FEWEST_FOR_A_STARTER = 5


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
    model = Model(settings, (HAM, SPAM), Vocabulary(union([])), settings.new_kind(), Lessons())
    counting(model).start(tokens=0, classes=2)
    return model


def counting(model: Model, job: str = "learn or forget one message exactly") -> Counting:
    """The model's kind; or, if it cannot do this job, an error that names the cure."""
    if not isinstance(model.kind, Counting):
        cure = "run `spamnb train` again, on the folders and options as they should be"
        raise SpamnbError(f"a {model.settings.kind} model cannot {job}; {cure}")
    return model.kind


def apply(model: Model, corpus: Corpus) -> list[Change]:
    """Give each message its label in the corpus, unless the model has a newer act for it.

    Of two acts with one time, the corpus's wins. A repeat only renews the lesson's time. The score
    decides whether a lesson is counted, but two always are: one that changes sides, and a misjudged
    message that comes alone, even as a repeat.
    """
    counting(model)
    places, acts = model.lessons.rows_of(corpus.digests), model.acts(corpus.digests)
    labels = [corpus.classes[label] for label in corpus.labels]
    has_verdicts = not model.verdict_rule(Cutoffs()).shortage
    changes, plans = dict[int, Result](), dict[int, NewLesson]()
    for row, before in enumerate(_results(model, corpus)):
        act, label, time = acts[row] or Act(FORGET, 0), labels[row], corpus.times[row]
        if act.time > time:
            continue
        corrects = has_verdicts and _misjudges(before, label)
        must_count = corrects and len(corpus) == 1
        is_on_its_side = act.label == label or not {act.label, label} & {SPAM, FORGET}
        if not (acts[row] and is_on_its_side) or (must_count and not act.counted):
            counted = Counted.SELECTED if must_count or act.label else Counted.NO
            plans[row] = NewLesson(Act(label, time, counted=counted, corrected=corrects))
        elif act.label != label:  # a move between wanted classes changes no spam verdict
            plans[row] = NewLesson(act._replace(label=label, time=time), as_it_was=True)
        else:
            model.lessons.records["time"][places[row]] = time
        if act.label != label:
            changes[row] = before
    _replace(model, corpus, places, list(plans), plans)
    after = _results(model, corpus, corpus.marked(list(changes)))
    return [
        Change(corpus.sources[row], _label(acts[row]), labels[row] or None, changes[row], result)
        for row, result in zip(changes, after, strict=True)
    ]


def revert(model: Model, corpus: Corpus, acts: Sequence[Act | None]) -> None:
    """Give each message exactly this act, though it is older. None leaves no record of it."""
    pairs = enumerate(zip(model.acts(corpus.digests), acts, strict=True))
    changing = [row for row, (present, wanted) in pairs if present != wanted]
    plans = {row: NewLesson(act, as_it_was=True) for row in changing if (act := acts[row])}
    _replace(model, corpus, model.lessons.rows_of(corpus.digests), changing, plans)


def _replace(
    model: Model, corpus: Corpus, places: Ints, rows: list[int], plans: dict[int, NewLesson]
) -> None:
    """Take these rows of the corpus out of their places in the record, and carry out the plans."""
    if not rows:
        return
    known = np.array([row for row in rows if places[row] >= 0], np.intp)
    recording.take_out(model, corpus, known, places[known])
    forgotten = {row: plan.act.time for row, plan in plans.items() if plan.act.label == FORGET}
    remember_forgotten(model, [corpus.digests[row] for row in forgotten], [*forgotten.values()])
    if learned := {row: plan for row, plan in plans.items() if row not in forgotten}:
        if model.settings.max_features is None:  # a selected vocabulary stays as it was chosen
            recording.add_tokens(model, corpus.keys(corpus.marked(list(learned))))
        recording.put_in(model, corpus, learned)
    recording.drop_unused(model)
    model.refit()


def remember_forgotten(model: Model, digests: Sequence[bytes], times: Sequence[float]) -> None:
    """Record when these messages, which the model lacks, were forgotten: no older act counts."""
    records = new_records(digests)
    records["time"], records["number"] = times, model.lessons.next_number
    model.lessons = model.lessons.plus(Lessons(records)) if len(records) else model.lessons


def _misjudges(result: Result, label: str) -> bool:
    """Say whether a lesson corrects a verdict on spam. Being unsure is a verdict to correct."""
    is_right = result.verdict != UNSURE and (result.verdict == SPAM) == (label == SPAM)
    return label != FORGET and not is_right


def _label(act: Act | None) -> str | None:
    return act.label or None if act else None


def _results(model: Model, corpus: Corpus, chosen: Bools | None = None) -> list[Result]:
    batches = corpus.features(model.vocabulary, chosen)
    return [result for features, _ in batches for result in model.results(features, Cutoffs())]


def starter(model: Model) -> Model:
    """Make a loaded model fit to give to other people: no lessons, and no rare tokens."""
    if counting(model, "start other people's models").counts_repeats:
        cure = "train one with the default kind"
        raise SpamnbError(f"a {model.settings.kind} model cannot tell its rare words; {cure}")
    model.lessons = Lessons()
    recording.keep_tokens(model, counting(model).seen() >= _FEWEST_FOR_A_STARTER)
    model.refit()
    return model
