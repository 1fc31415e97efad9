"""Change a saved model a few messages at a time: learn, relabel, forget, prune.

Mail is read and tokenized with no lock held, so that a long job keeps no correction waiting.
"""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import best
from spamnb.errors import SpamnbError
from spamnb.frozen.identity import identity
from spamnb.history.record import History
from spamnb.kinds.arrays import Bools
from spamnb.ledger.file import read_ledger
from spamnb.ledger.lessons import Row
from spamnb.ledger.recent import LessonEvent
from spamnb.model import atomic, recording
from spamnb.model.archive import missing
from spamnb.model.corrections import Change, counting
from spamnb.model.location import file_version
from spamnb.model.model import Model
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.verdict import Cutoffs
from spamnb.stores.mail import Mail
from spamnb.teaching import stored_tokens, unseen, writer

_FEW = 100
"""Among fewer messages, a repeat is a new lesson. Among more it is passed over, to save time."""


class ModelChanged(Exception):
    """Another command has just made or replaced the model, so `sort` must think again."""


class Outcome(NamedTuple):
    """What one `learn` or `forget` did."""

    changes: list[Change]
    """The messages whose label changed; and a message given alone, even if its did not."""
    unchanged: int
    model: Model
    notes: list[tuple[str, str]]


def correct(path: str, mails: Iterable[Mail], jobs: int = 1, source: str = "-") -> Outcome:
    """Learn or forget mail that has one label, as one event that `undo` can take back."""
    atomic.make_folder_for(path)
    writer.catch_up(path)
    with read_ledger(path) as ledger:
        began, _ = ledger.lessons.end()
    version = file_version(path)
    counting(model := writer.load_or_start(path))
    opening = list(islice(mails := iter(mails), _FEW))
    label = opening[0].label if opening else ""
    if label:
        check_class_name(label)
    elif opening and not os.path.exists(path):
        raise missing(path)
    settings, repeats, changes = model.settings, list[str](), list[Change]()
    due = opening if len(opening) < _FEW else _new(model, chain(opening, mails), repeats)
    corpus = Corpus.read(due, [], settings.needs, jobs)
    alone = opening[0].raw if len(opening) == 1 else None
    event, number, corrected = History(path).taught(label, source, alone), None, set[bytes]()
    for start in range(0, len(corpus), unseen.CHUNK):
        with writer.writing(path) as ledger:
            if file_version(path) != version:
                del model  # not two in memory
                model = writer.load_or_start(path)
            unseen.apply_unseen(model, ledger)
            counting(model)
            if model.settings.words_only != settings.words_only:
                raise SpamnbError("the model was just trained with other options; run this again")
            ledger.begin()
            # A message that was corrected while this job ran keeps that correction.
            corrected |= set() if alone else ledger.lessons.corrected_since(began)
            part = range(len(corpus))[start : start + unseen.CHUNK]
            if rows := [row for row in part if corpus.digests[row] not in corrected]:
                number, now = number or ledger.recent.add_event(event), time.time()
                ledger.lessons.add(Row(corpus.digests[r], label, now, event=number) for r in rows)
                ledger.recent.add_tokens(stored_tokens.of_corpus(corpus, rows, settings))
            began, _ = ledger.lessons.end()
            fits = model.settings.needs == settings.needs  # or it has just got another encoder
            changes += unseen.apply_unseen(model, ledger, corpus if fits else None)
            model.write(path)
    unchanged = len(repeats) + len(corpus) + corpus.duplicates - len(changes)
    if alone and not changes:
        result = model.classify(alone, Cutoffs())
        changes.append(Change(opening[0].source, label or None, label or None, result, result))
    return Outcome(changes, unchanged, model, corpus.notes)


def _new(model: Model, mails: Iterator[Mail], repeats: list[str]) -> Iterator[Mail]:
    """Pass over mail that was already corrected to its label, so that a nightly run is cheap."""
    while group := list(islice(mails, _FEW)):
        records = model.records_of([identity(mail.raw) for mail in group])
        for mail, record in zip(group, records, strict=True):
            if record and record.time and record.label == mail.label:
                repeats.append(mail.source)
            else:
                yield mail


def teach(
    path: str,
    lessons: Sequence[tuple[Row, LessonEvent | None]],
    corpus: Corpus,
    settings: Settings,
    began: int,
    first: Model | None = None,
) -> None:
    """Add the lessons of `sort`, and give each message of the corpus the ledger's label.

    The corpus was read for these settings. A message that has been corrected since the row `began`
    keeps that correction. `first` is the model to save if there is none yet.
    """
    with writer.writing(path) as ledger:
        model = first or writer.load_or_start(path)
        if (first and os.path.exists(path)) or model.settings.needs != settings.needs:
            raise ModelChanged
        unseen.apply_unseen(model, ledger, corpus)  # first, what other commands have left
        ledger.begin()
        corrected = ledger.lessons.corrected_since(began)
        # A new ledger has only just got the model's corrections, which go before what is presumed.
        known = (ledger.lessons.newest(row.identity) for row, _ in lessons if not row.is_correction)
        corrected |= {row.identity for row in known if row and row.is_correction}
        rows = [
            row._replace(event=event and ledger.recent.add_event(event))
            for row, event in lessons
            if row.identity not in corrected
        ]
        ledger.lessons.add(rows)
        # The tokens of an account's old mail would be many, and `sort` can read that again.
        recent = {row.identity for row in rows if row.is_correction or row.event}
        places = [corpus.row_of(each) for each in recent if each in corpus]
        ledger.recent.add_tokens(stored_tokens.of_corpus(corpus, places, settings))
        unseen.apply_unseen(model, ledger, corpus)  # then the corrections among the new rows
        # Last come the presumed lessons, and those that the model lost with their tokens.
        newest = list(filter(None, map(ledger.lessons.newest, {*corpus.digests, *recent})))
        pairs = zip(newest, model.records_of([row.identity for row in newest]), strict=True)
        lacking = [row for row, record in pairs if row.label != (record.label if record else "")]
        unseen.give_labels(model, ledger, lacking, corpus)
        model.write(path)


def prune(path: str, min_count: int, max_tokens: int | None) -> tuple[int, int]:
    """Drop the rarest tokens. Returns the vocabulary's size before and after."""

    def common(model: Model) -> Bools:
        seen = counting(model, "be pruned").seen()
        kept: Bools = (seen >= min_count) & best(seen, max_tokens or len(seen))
        if len(kept) and not kept.any():
            raise SpamnbError("that would drop every token; lower --min-count")
        return kept

    if not (kept := common(Model.load(path))).all():
        with writer.changing(path, keep=True) as model:
            recording.keep_tokens(model, kept := common(model))
            model.refit()
    return len(kept), int(kept.sum())
