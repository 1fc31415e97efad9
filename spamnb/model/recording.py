"""Put lessons into a model's counts and record, and take them out again exactly."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.corpus.batch import Keys
from spamnb.corpus.corpus import Corpus
from spamnb.corpus.reordering import one_by_one
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.errors import SpamnbError
from spamnb.kinds.arrays import Bools, Entries, Features, Ints
from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.counting import Counting, learning_order
from spamnb.model import vectors
from spamnb.model.lessons import NO_LABEL, Lessons, Record, new_records
from spamnb.model.model import Model
from spamnb.score.verdict import SPAM


class NewLesson(NamedTuple):
    """A lesson to put in. Unless it is already marked as counted, its score decides that."""

    record: Record
    as_it_was: bool = False
    """Whether it is an earlier record, which is not to be scored or numbered anew."""


def counting(model: Model, job: str = "learn or forget one message exactly") -> Counting:
    """The model's kind; or, if it cannot do this job, an error that names the cure."""
    if not isinstance(model.kind, Counting):
        cure = "run `spamnb train` again, on the folders and options as they should be"
        raise SpamnbError(f"a {model.settings.kind} model cannot {job}; {cure}")
    return model.kind


def put_in(model: Model, corpus: Corpus, plans: Mapping[int, NewLesson]) -> None:
    """Learn these rows of the corpus, in an order that depends on nothing but the mail."""
    rows = np.array(sorted(plans, key=corpus.digests.__getitem__), np.intp)
    rows = rows[learning_order(np.array([plans[row].record.label == SPAM for row in rows], bool))]
    for name in dict.fromkeys(plans[row].record.label for row in rows):
        add_class(model, name)
    recorder = Recorder(model)
    for row, (one, varying) in zip(rows, one_by_one(corpus, model.vocabulary, rows), strict=True):
        recorder.add(corpus.digests[row], one, varying, plans[row])
    recorder.finish(corpus, rows)


class Recorder:
    """Scores each new lesson, counts it unless it is known well, and collects the records."""

    def __init__(self, model: Model) -> None:
        self._model, self._kind, self._cutoffs = model, counting(model), model.cutoffs
        self._first_number, self._added = model.lessons.next_number, dict[bytes, Record]()
        self._columns = [Lessons().columns]
        self._facts: list[NDArray[np.int8] | None] = []
        self._vectors: list[NDArray[np.int8] | None] = []

    def add(self, digest: bytes, one: Features, varying: Bools, plan: NewLesson) -> None:
        """Learn one message. `varying` marks the tokens that another copy of it may lack."""
        kind, record, tokens = self._kind, plan.record, one.tokens
        label = self._model.classes.index(record.label)
        if not plan.as_it_was:
            score, counted = kind.assess(one, label, self._cutoffs)
            number = self._first_number + len(self._added)
            record = record._replace(
                number=number, counted=int(counted or record.counted), score=score
            )
        kind.tally(label, record.counted, one.mail_kinds[0], +1)
        if record.counted:
            kind.count(one, np.array([label]), +1)
        kept = Lessons().columns
        if record.counted or self._is_in_class(record):
            times = tokens.occurrences[varying] if kind.counts_repeats else 1
            kept = tokens.column[varying].repeat(times).astype(np.int32)
        self._added[digest] = record
        self._columns.append(kept)
        self._facts.append(one.facts)
        self._vectors.append(one.vectors)

    def _is_in_class(self, record: Record) -> bool:
        has_classes = isinstance(self._kind, Calibrated) and len(self._model.classes) > 2
        return has_classes and record.label != SPAM

    def finish(self, corpus: Corpus, rows: Ints) -> None:
        """Add the records, which are of these rows, to the model's; and count their classes."""
        records, each = new_records(list(self._added)), self._added.values()
        for field in Record._fields[1:]:
            records[field] = [getattr(record, field) for record in each]
        records["label"] = [self._model.classes.index(record.label) for record in each]
        records["in_class"] = list(map(self._is_in_class, each))
        records["columns"] = list(map(len, self._columns[1:]))
        added = Lessons(records, np.concatenate(self._columns))
        for row, facts in enumerate(self._facts):
            if facts is not None:
                added.facts[row, : facts.shape[1]] = facts[0]
        vectors.add_lessons(self._model, added, self._vectors)
        _count_in_classes(self._model, corpus, rows, added, +1)


def take_out(model: Model, corpus: Corpus, rows: Ints, places: Ints) -> None:
    """Remove the records at these places, which are of these rows of the corpus."""
    if not len(rows):
        return
    kind, old = counting(model), model.lessons.take(places)
    for features, labels in _as_counted(model, corpus, rows, old, old.counted):
        kind.count(features, labels, -1)
    tallied = np.column_stack([old.labels, old.records["counted"], old.mail_kinds])
    for label, counted, mail_kind in tallied[old.labels != NO_LABEL].tolist():
        kind.tally(label, counted, mail_kind, -1)
    kind.limit_counts()
    _count_in_classes(model, corpus, rows, old, -1)
    model.lessons = model.lessons.without(places)


def _count_in_classes(model: Model, corpus: Corpus, rows: Ints, own: Lessons, sign: int) -> None:
    if isinstance(model.kind, Calibrated):
        for features, labels in _as_counted(model, corpus, rows, own, own.records["in_class"]):
            model.kind.count_in_classes(features.tokens, labels, sign)


def _as_counted(
    model: Model, corpus: Corpus, rows: Ints, lessons: Lessons, chosen: Bools
) -> Iterator[tuple[Features, Ints]]:
    """The chosen lessons' features and labels, in batches. Each lesson is of one of these rows.

    The varying tokens and the facts come from the record, and the rest from the copy in hand.
    """
    place = np.full(len(corpus), -1)
    place[rows[chosen]] = np.flatnonzero(chosen)
    for batch, own_rows in corpus.batches(place >= 0):
        own = lessons.take(place[own_rows])
        features = model.vocabulary.features_of(batch.only(varying=False))
        pairs = zip(features.tokens[:4], own.varying_tokens(len(model.keys))[:4], strict=True)
        row, column, occurrences, section = map(np.concatenate, pairs)
        tokens = Entries(row, column, occurrences, section, features.tokens.shape)
        yield features._replace(tokens=tokens, facts=own.facts), own.labels


def add_class(model: Model, name: str) -> None:
    """Give the model this class, if it lacks it."""
    if name not in model.classes:
        if len(model.classes) == 2 and isinstance(model.kind, Calibrated):
            records = model.lessons.records
            records["in_class"] = model.lessons.counted & (records["label"] == 0)
        model.classes += (name,)
        counting(model).add_class()


def add_tokens(model: Model, keys: Keys) -> None:
    """Add to the vocabulary those of the sorted keys that it lacks."""
    new = keys[model.vocabulary.columns_of(keys) < 0]
    if len(new):
        places = model.keys.searchsorted(new)
        model.vocabulary = Vocabulary(np.insert(model.keys, places, new))
        model.lessons = model.lessons.renumbered(counting(model).insert_tokens(places))


def keep_tokens(model: Model, kept: Bools) -> None:
    """Drop the other tokens from the model."""
    model.vocabulary = Vocabulary(model.keys[kept])
    model.lessons = model.lessons.renumbered(counting(model).keep_tokens(kept))


def drop_unused(model: Model) -> None:
    """Drop the extra classes that have no lesson, and the tokens that no counted lesson has."""
    kind, records = counting(model), model.lessons.records
    used = kind.messages > 0
    used[:2] = True
    if not used.all():
        model.classes = tuple(name for name, kept in zip(model.classes, used, strict=True) if kept)
        kind.keep_classes(used)
        records["label"] = np.append(used.cumsum() - 1, -1)[records["label"]]
        records["in_class"] &= len(model.classes) > 2
    drop_unused_tokens(model)


def drop_unused_tokens(model: Model) -> None:
    if model.settings.max_features is None and not (seen := counting(model).seen() > 0).all():
        keep_tokens(model, seen)
