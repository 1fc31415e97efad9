"""Change a saved model a few messages at a time: learn, relabel, forget, prune.

Mail is read and tokenized with no lock held, so that a long job keeps no correction waiting.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import best
from spamnb.errors import SpamnbError
from spamnb.frozen.identity import identity
from spamnb.kinds.arrays import Bools
from spamnb.model import atomic, corrections, recording
from spamnb.model.archive import missing
from spamnb.model.corrections import Change, counting
from spamnb.model.model import Model
from spamnb.model.settings import check_class_name
from spamnb.score.verdict import Cutoffs
from spamnb.stores.mail import Mail
from spamnb.teaching import writer
from spamnb.teaching.calls import Call
from spamnb.teaching.folder import CallFile, LessonFolder

_FEW = 100
"""In a call of fewer messages, a repeat is a new act, which outranks a move not yet seen."""


class Outcome(NamedTuple):
    """What a call of `correct` did."""

    changes: list[Change]
    """The messages whose label changed; and a message given alone, even if its did not."""
    unchanged: int
    model: Model
    notes: list[tuple[str, str]]


def correct(path: str, mails: Iterable[Mail], jobs: int = 1, source: str = "-") -> Outcome:
    """Make one call of `learn` or `forget`, on mail that has one label. It can be undone."""
    atomic.make_folder_for(path)
    folder, model, mails = LessonFolder(path), writer.up_to_date(path), iter(mails)
    known, opening = model.lessons.newest_time, list(islice(mails, _FEW))
    if opening and opening[0].label:
        check_class_name(opening[0].label)
    elif opening and not os.path.exists(path):
        raise missing(path)
    settings, repeats, changes = model.settings, list[str](), list[Change]()
    due = opening if len(opening) < _FEW else _new(model, chain(opening, mails), repeats)
    corpus = Corpus.read(due, [], settings.needs, jobs)
    alone = opening[0] if len(opening) == 1 else None
    file: CallFile | None = None
    for start in range(0, len(corpus), writer.CHUNK):
        del model  # not two in memory
        with writer.changing(path) as model:
            if model.settings.words_only != settings.words_only:
                raise SpamnbError("the model was just trained with other options; run this again")
            counting(model)
            acts = enumerate(model.acts(corpus.digests[start : start + writer.CHUNK]), start)
            # A message that was corrected while this call ran keeps that correction.
            if rows := [row for row, act in acts if alone or not act or act.time <= known]:
                call = Call.of(corpus, rows, settings)
                call = call._replace(former=model.acts(call.digests))
                next_part = file and file._replace(part=file.part + 1)
                file = writer.keep(folder, call, source, alone and alone.raw, next_part)
                call.add_to(part := Corpus([]), model.settings, file.time)
                part.sources = [corpus.sources[row] for row in rows]
                changes += corrections.apply(model, part)
    unchanged = len(repeats) + len(corpus) + corpus.duplicates - len(changes)
    if alone and not changes:
        result, label = model.classify(alone.raw, Cutoffs()), alone.label or None
        changes.append(Change(alone.source, label, label, result, result))
    return Outcome(changes, unchanged, model, corpus.notes)


def _new(model: Model, mails: Iterator[Mail], repeats: list[str]) -> Iterator[Mail]:
    """Pass over mail that an act has already given its label, so that a nightly run is cheap."""
    while group := list(islice(mails, _FEW)):
        acts = model.acts([identity(mail.raw) for mail in group])
        for mail, act in zip(group, acts, strict=True):
            if act and act.time and act.label == mail.label:
                repeats.append(mail.source)
            else:
                yield mail


def teach(path: str, mails: Sequence[Mail], jobs: int = 1) -> list[tuple[str, str]]:
    """Give mail its labels, each at its own time, and return the notes on reading it.

    This is for `sort`, which has its own record of these acts, so no call is kept or logged.
    """
    needs, notes = writer.up_to_date(path).settings.needs, []
    newest = list({identity(m.raw): m for m in sorted(mails, key=lambda m: m.time)}.values())
    for start in range(0, len(newest), writer.CHUNK):
        part = newest[start : start + writer.CHUNK]
        corpus = Corpus.read(part, [], needs, jobs)
        with writer.changing(path) as model:
            if model.settings.needs != needs:  # it has just been trained anew
                corpus = Corpus.read(part, [], needs := model.settings.needs, jobs)
            corrections.apply(model, corpus)
        notes += corpus.notes
    return notes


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
