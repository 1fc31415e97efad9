"""Change a saved model a few messages at a time: learn, relabel, forget, prune.

Mail is read and tokenized with no lock held, so that a long job keeps no correction waiting.
"""

import os
from collections.abc import Iterable
from contextlib import closing
from itertools import chain, islice
from typing import NamedTuple

from spamnb.corpus.vocabulary import best
from spamnb.errors import SpamnbError
from spamnb.model import atomic, corrections, recording
from spamnb.model.archive import missing
from spamnb.model.atomic import writers_lock
from spamnb.model.corrections import Change, counting
from spamnb.model.lessons import FORGET
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail
from spamnb.teaching import earlier_models, journal
from spamnb.teaching.pending import Pending
from spamnb.teaching.queue import Queue
from spamnb.teaching.snapshot import Snapshot

FEW = 200
"""How many queued calls are learned together. They cost about as much as saving the model."""
CHUNK = 2_000
"""The most messages applied under one hold of the lock, which is what a correction waits for."""


class Outcome(NamedTuple):
    """What a call of `teach` did."""

    changes: list[Change]
    """The messages that changed the model; and a message given alone, even if it did not."""
    unchanged: int
    model: Model
    notes: list[tuple[str, str]]


def teach(path: str, mails: Iterable[Mail], jobs: int = 1) -> Outcome:
    """Make each message's label the model's label for it. FORGET takes it out."""
    mails = iter(mails)
    opening = list(islice(mails, 2))
    apply_queue(path)  # those lessons came first
    if opening and opening[0].label == FORGET and not os.path.exists(path):
        raise missing(path)
    outcome = _teach(path, chain(opening, mails), jobs, keep_corrections=len(opening) > 1)
    if len(opening) == 1 and not outcome.changes:
        source, raw, label, _ = opening[0]
        result = outcome.model.classify(raw, Cutoffs())
        outcome.changes.append(Change(source, label or None, label or None, result, result))
    return outcome


def apply_queue(path: str) -> int:
    """Learn the queued lessons, and count them. Repeating a batch after a crash is harmless."""
    count = 0
    with closing(Queue(path).batches(FEW)) as batches:
        for mails in batches:
            outcome = _teach(path, mails, jobs=1, keep_corrections=False)
            count += len(outcome.changes) + outcome.unchanged
            del outcome  # or two models would be in memory
    return count


def _teach(path: str, mails: Iterable[Mail], jobs: int, keep_corrections: bool) -> Outcome:
    """Tokenize the mail with no lock held; then apply and save it a chunk at a time.

    With `keep_corrections`, a message that someone corrects meanwhile is left as they left it.
    """
    atomic.make_folder_for(path)
    with closing(Snapshot(path)) as saved, closing(Pending(path, jobs)) as pending:
        # The model that a running `train` makes may not know what this one does.
        keep_all, generation = journal.is_open(path), saved.generation
        pending.read(mails, saved.needs, saved.labels, keep_all)
        changes: list[Change] = []
        while True:
            saved.refresh()
            pending.tokenize(pending.due(saved.labels), saved.needs)  # a new model may need more
            with writers_lock(path):
                saved.refresh()
                if saved.generation != generation:  # a new model, whose labels are no corrections
                    generation = saved.generation
                    pending.start_from(saved.labels)
                    continue
                if keep_corrections:
                    pending.drop_corrected(saved.labels)
                due = pending.due(saved.labels)
                if is_last := len(due) <= CHUNK:
                    journal.record(path, pending.mails())
                changes += _apply(saved, pending, due[:CHUNK])
                generation = saved.generation  # saving a first model changes it
            if is_last:
                unchanged = max(0, pending.given - len(changes))
                return Outcome(changes, unchanged, saved.model, pending.notes)


def _apply(saved: Snapshot, pending: Pending, chunk: list[bytes]) -> list[Change]:
    """Give these messages their labels, and save the model. Call with the writers' lock held."""
    if not chunk:
        return []
    changes = corrections.apply(saved.model, pending.corpus(chunk, saved.needs, saved.labels))
    saved.save()
    return changes


def prune(path: str, min_count: int, max_tokens: int | None) -> tuple[int, int]:
    """Drop the rarest tokens. Returns the vocabulary's size before and after."""
    if not os.path.exists(path):
        raise missing(path)
    with writers_lock(path):
        model = Model.load(path)
        seen = counting(model, "be pruned").counts.sum(axis=1)
        kept = seen >= min_count
        if max_tokens is not None:
            kept &= best(seen, max_tokens)
        if not kept.all():
            if not kept.any():
                raise SpamnbError("that would drop every token; lower --min-count")
            recording.keep_tokens(model, kept)
            model.refit()
            kept_as = earlier_models.place_for(path, sound=True)
            with earlier_models.making_room(path, kept_as):
                model.write(path, kept_as)
    return len(seen), len(model.keys)
