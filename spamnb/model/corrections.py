"""Change a model in memory: give messages their labels, or put their earlier records back."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import Vocabulary, union
from spamnb.errors import SpamnbError
from spamnb.kinds.counting import Counting
from spamnb.model import recording
from spamnb.model.lessons import FORGET, Lessons, Record, new_records
from spamnb.model.model import Model
from spamnb.model.recording import NewLesson
from spamnb.model.recording import counting as counting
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


class _Found(NamedTuple):
    place: int
    """In the model's records; -1 if it has none."""
    record: Record | None


def blank(settings: Settings) -> Model:
    """A model that has learned nothing."""
    model = Model(settings, (HAM, SPAM), Vocabulary(union([])), settings.new_kind(), Lessons())
    counting(model).start(tokens=0, classes=2)
    return model


def apply(
    model: Model, corpus: Corpus, wanted: Mapping[bytes, Record] | None = None
) -> list[Change]:
    """Give the corpus's messages the labels and times that are `wanted`, by default its own.

    A repeat only renews the lesson's time. The score decides whether a lesson is counted, but two
    always are: one that changes sides, and a misjudged message that comes alone, even as a repeat.
    """
    counting(model)
    if wanted is None:
        labels = (Record(corpus.classes[label], 0) for label in corpus.labels)
        wanted = dict(zip(corpus.digests, labels, strict=True))
    if not (found := _look_up(model, corpus, wanted)):
        return []
    has_verdicts = not model.verdict_rule(Cutoffs()).shortage
    changes, plans = dict[int, Result](), dict[int, NewLesson]()
    for row, before in model.results_by_row(corpus, Cutoffs(), corpus.marked(list(found))).items():
        place, old = found[row]
        record, (label, time, *_) = old or Record(FORGET, 0), wanted[corpus.digests[row]]
        corrects = has_verdicts and _misjudges(before, label)
        must_count = corrects and len(found) == 1
        is_on_its_side = record.label == label or not {record.label, label} & {SPAM, FORGET}
        if not (old and is_on_its_side) or (must_count and not record.counted):
            changes_sides = bool(record.label)
            # NO leaves it to the score.
            counted = Counted.SELECTED if must_count or changes_sides else Counted.NO
            plans[row] = NewLesson(Record(label, time, counted=counted, corrected=corrects))
        elif record.label != label:  # a move between wanted classes changes no spam verdict
            plans[row] = NewLesson(record._replace(label=label, time=time), as_it_was=True)
        else:
            model.lessons.records["time"][place] = time
        if record.label != label:
            changes[row] = before
    _replace(model, corpus, {row: found[row].place for row in plans}, plans)
    told = []
    for row, after in model.results_by_row(corpus, Cutoffs(), corpus.marked(list(changes))).items():
        was, now = label_in(found[row].record), label_in(wanted[corpus.digests[row]])
        told.append(Change(corpus.sources[row], was, now, changes[row], after))
    return told


def revert(model: Model, corpus: Corpus, earlier: Mapping[bytes, Record | None]) -> None:
    """Give the corpus's messages exactly these records. None leaves no record of a message."""
    places, plans = dict[int, int](), dict[int, NewLesson]()
    for row, (place, present) in _look_up(model, corpus, earlier).items():
        if (record := earlier[corpus.digests[row]]) != present:
            places[row] = place
            plans |= {row: NewLesson(record, as_it_was=True)} if record else {}
    _replace(model, corpus, places, plans)


def _look_up(model: Model, corpus: Corpus, digests: Iterable[bytes]) -> dict[int, _Found]:
    """Find in the model those of these messages that the corpus has. Give them by row, in order."""
    rows = sorted(corpus.row_of(digest) for digest in digests if digest in corpus)
    if not (own := [corpus.digests[row] for row in rows]):
        return {}
    found = map(_Found, model.lessons.rows_of(own).tolist(), model.records_of(own))
    return dict(zip(rows, found, strict=True))


def _replace(
    model: Model, corpus: Corpus, places: dict[int, int], plans: dict[int, NewLesson]
) -> None:
    """Take the corpus's rows out of their places among the records, and carry out the plans."""
    if not places:
        return
    known = {row: place for row, place in places.items() if place >= 0}
    recording.take_out(model, corpus, np.array([*known], np.intp), np.array([*known.values()]))
    forgotten = {
        row: plan.record.time for row, plan in plans.items() if plan.record.label == FORGET
    }
    if forgotten:  # so that a later `train` leaves them out, even if the ledger is lost
        records = new_records([corpus.digests[row] for row in forgotten])
        records["time"], records["number"] = [*forgotten.values()], model.lessons.next_number
        model.lessons = model.lessons.plus(Lessons(records))
    if learned := {row: plan for row, plan in plans.items() if row not in forgotten}:
        if model.settings.max_features is None:  # a selected vocabulary stays as it was chosen
            recording.add_tokens(model, corpus.keys(corpus.marked(list(learned))))
        recording.put_in(model, corpus, learned)
    recording.drop_unused(model)
    model.refit()


def _misjudges(result: Result, label: str) -> bool:
    """Say whether a lesson corrects a verdict on spam. Being unsure is a verdict to correct."""
    is_right = result.verdict != UNSURE and (result.verdict == SPAM) == (label == SPAM)
    return label != FORGET and not is_right


def label_in(record: Record | None) -> str | None:
    """Give a record's label. None if there is no record, or the message was forgotten."""
    return record.label or None if record else None


def can_start_others(model: Model) -> bool:
    """Say whether a model can learn, and can tell which words were in only a few messages."""
    return isinstance(model.kind, Counting) and not model.kind.counts_repeats


def starter(model: Model) -> Model:
    """Make a loaded model fit to give to other people: no lessons, and no rare tokens."""
    if not can_start_others(model):
        cause = f"a {model.settings.kind} model cannot tell its rare words"
        raise SpamnbError(f"{cause}, so it cannot start other people's; train the default kind")
    model.lessons, model.last_row = Lessons(), (0, 0.0)
    recording.keep_tokens(model, counting(model).seen() >= _FEWEST_FOR_A_STARTER)
    model.refit()
    return model
