"""Put a newly trained model, or an earlier one, in the place of the saved one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from spamnb.corpus.corpus import Corpus
from spamnb.errors import SpamnbError
from spamnb.history.record import TRAINING_LOCK, History
from spamnb.model import atomic
from spamnb.model.lessons import NO_LABEL
from spamnb.model.model import Model
from spamnb.score.verdict import Tuning
from spamnb.stores.mbox import USUAL_FIELD
from spamnb.teaching import earlier_models, writer
from spamnb.teaching.unseen import apply_unseen, corrections_in


class Installed(NamedTuple):
    kept_as: str | None
    """Where the file that was there has gone."""
    lacks: int | None
    """How many of its lessons the new model lacks; None if it could not be read."""
    corrected: int
    """How many messages have another label than the new model came with, or none."""
    lost: int
    """How many of the old model's corrections the new one could not take."""


@contextmanager
def begun(path: str) -> Iterator[None]:
    """Refuse a path that cannot take a model. Until the block ends, no lesson's tokens go."""
    atomic.make_folder_for(path)
    if _is_mail(path):
        raise SpamnbError(f"{path} is mail, not a model; name the model's file with --model")
    if History(path).text_is_wanted() is not False:  # they stay anyway
        yield
        return
    with atomic.lock(os.path.realpath(path) + TRAINING_LOCK, path, fcntl.LOCK_SH):
        yield
    History(path).expire()


def _is_mail(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return not (head := file.read(4096)).startswith(b"PK") and bool(USUAL_FIELD.search(head))
    return False


def install(
    model: Model, path: str, corpus: Corpus | None = None, own_tuning: bool = False
) -> Installed:
    """Save the model with the user's corrections, keeping the one that it replaces.

    A correction needs its message's tokens: from the `corpus` that was trained on, or the ledger.
    """
    came_with, kept_as, lacks = model.labels_by_digest(), None, None
    with ExitStack() as held:
        held.enter_context(atomic.writers_lock(path))
        own = corrections_in(old) if (old := earlier_models.load_if_sound(path)) else []
        # With no corrections to store, `train` need leave no ledger beside the model.
        ledger = held.enter_context(writer.writing(path, makes_ledger=bool(own)))
        if old:
            if not ledger.lessons.has(old.last_row):
                ledger.lessons.add_older(corrections_in(old, corpus.digests if corpus else []))
            if model.tuning == Tuning() and not own_tuning:
                model.tuning = old.tuning
                model.refit()
        apply_unseen(model, ledger, corpus)
        if old:
            shared = old.lessons.rows_of(model.lessons.records["digest"].tolist())
            lacks = int((old.lessons.without(shared[shared >= 0]).labels != NO_LABEL).sum())
        if os.path.exists(path):
            ending = earlier_models.PREVIOUS if old else earlier_models.UNREADABLE
            kept_as = os.path.realpath(path) + ending
        labels = model.labels_by_digest()
        lost = sum(labels.get(r.identity) != ledger.lessons.label_of(r.identity) for r in own)
        ledger.commit()
        earlier_models.write_keeping(model, path)
    corrected = {digest for digest, _ in came_with.items() ^ labels.items()}
    return Installed(kept_as, lacks, len(corrected), lost)


def restore(path: str, earlier: str | None) -> tuple[Model, Installed]:
    """Go back to an earlier model, by default the previous one."""
    source = os.path.expanduser(earlier or os.path.realpath(path) + earlier_models.PREVIOUS)
    if not os.path.exists(source):
        raise SpamnbError(f"there is no {source}; `spamnb info` lists the earlier models")
    if os.path.realpath(source) == os.path.realpath(path):
        raise SpamnbError(f"{source} is the model in use; `spamnb info` lists the earlier ones")
    model = Model.load(source)
    with begun(path):
        return model, install(model, path, own_tuning=True)
