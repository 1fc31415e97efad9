"""Put a newly trained model, or an earlier one, in the place of the saved one."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spamnb.corpus.corpus import Corpus
from spamnb.errors import SpamnbError
from spamnb.history.record import History
from spamnb.kinds.counting import Counting
from spamnb.model import atomic, corrections
from spamnb.model.lessons import NO_LABEL
from spamnb.model.model import Model
from spamnb.score.verdict import Tuning
from spamnb.stores.mail import Mail
from spamnb.stores.mbox import USUAL_FIELD
from spamnb.teaching import earlier_models, writer
from spamnb.teaching.folder import LessonFolder


class ModelAppeared(Exception):
    """Another command has made the first model meanwhile, and its lessons must stay."""


class Installed(NamedTuple):
    kept_as: str | None
    """Where the file that was there has gone."""
    lacks: int | None
    """How many of its lessons the new model lacks; None if it could not be read."""
    corrected: int
    """How many messages have another label than the new model came with, or none."""


@contextmanager
def begun(path: str) -> Iterator[None]:
    """Refuse a path that cannot take a model; and keep the calls that are made from now on."""
    atomic.make_folder_for(path)
    if _is_mail(path):
        raise SpamnbError(f"{path} is mail, not a model; name the model's file with --model")
    if History(path).keeps_text():  # they are kept anyway
        yield
        return
    with (folder := LessonFolder(path)).lock("training", fcntl.LOCK_SH):
        yield
    with atomic.writers_lock(path):
        folder.expire(time.time())


def _is_mail(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return not (head := file.read(4096)).startswith(b"PK") and bool(USUAL_FIELD.search(head))
    return False


def install(
    model: Model,
    path: str,
    corpus: Corpus | None = None,
    only_if_missing: bool = False,
    own_tuning: bool = False,
) -> Installed:
    """Save the model with the user's corrections, keeping the one that it replaces.

    It gets the calls that are kept; and for the `corpus` that it was trained on, the old acts.
    """
    came_with, kept_as, lacks = model.labels_by_digest(), None, None
    with writer.changing(path, model, keep=True):
        if os.path.exists(path) and only_if_missing:
            raise ModelAppeared
        if old := earlier_models.load_if_sound(path):
            if model.tuning == Tuning() and not own_tuning:
                model.tuning = old.tuning
                model.refit()
            if isinstance(model.kind, Counting) and isinstance(old.kind, Counting):
                writer.take_back_undone(old, LessonFolder(path))
                _inherit_acts(model, old, corpus or Corpus([]))
            shared = old.lessons.rows_of(model.lessons.records["digest"].tolist())
            lacks = int((old.lessons.without(shared[shared >= 0]).labels != NO_LABEL).sum())
        if os.path.exists(path):
            ending = earlier_models.PREVIOUS if old else earlier_models.UNREADABLE
            kept_as = os.path.realpath(path) + ending
    corrected = {digest for digest, _ in came_with.items() ^ model.labels_by_digest().items()}
    return Installed(kept_as, lacks, len(corrected))


def _inherit_acts(model: Model, old: Model, corpus: Corpus) -> None:
    """Give the model the old one's acts on the corpus, and its record of forgotten mail."""
    acts = {row: act for row, act in enumerate(old.acts(corpus.digests)) if act and act.time}
    decided = Corpus([])
    for batch, rows in corpus.batches(corpus.marked(list(acts))):
        mails = [Mail("", b"", acts[row].label, acts[row].time) for row in rows]
        decided.add(mails, batch._replace(digests=[corpus.digests[row] for row in rows]))
    corrections.apply(model, decided)
    forgotten = old.lessons.records[old.lessons.labels == NO_LABEL]
    unknown = forgotten[model.lessons.rows_of(forgotten["digest"].tolist()) < 0]
    corrections.remember_forgotten(model, unknown["digest"].tolist(), unknown["time"].tolist())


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
