"""The one way to change a saved model: lock, load, apply what waits, change, save."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.errors import CannotSave
from spamnb.history.record import LEARNING, History
from spamnb.ledger import old_files
from spamnb.ledger.file import Ledger, ledger_path, open_ledger, read_ledger
from spamnb.model import atomic, corrections
from spamnb.model.location import starter_for
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.teaching import earlier_models, old_lessons
from spamnb.teaching.queue import waiting_times
from spamnb.teaching.unseen import apply_unseen


@contextmanager
def writing(path: str, makes_ledger: bool = True) -> Iterator[Ledger]:
    """Hold the writers' lock, with the ledger open. A failure to save is noted for `status`."""
    with atomic.writers_lock(path):
        is_on_disk = makes_ledger or os.path.exists(ledger_path(path)) or old_files.folders(path)
        try:
            with (open_ledger if is_on_disk else read_ledger)(path) as ledger:
                old_lessons.take_over(path, ledger)
                yield ledger
        except CannotSave as error:
            History(path).note_failure(LEARNING, str(error))
            waits = ", and lessons wait for `spamnb learn --flush`" if waiting_times(path) else ""
            raise CannotSave(f"{error}{waits}") from None
        if is_on_disk:
            History(path).expire()


@contextmanager
def changing(path: str, keep: bool = False) -> Iterator[Model]:
    """Yield the model with all that waits applied, and save it unless the block raises.

    With `keep`, the model that it replaces joins the earlier models.
    """
    with writing(path, makes_ledger=False) as ledger:
        apply_unseen(model := load_or_start(path), ledger)
        yield model
        (earlier_models.write_keeping if keep else Model.write)(model, path)


def catch_up(path: str) -> None:
    """Apply and save the lessons that wait. If none does, the model is not even loaded."""
    if waiting_times(path) or old_files.folders(path):
        with changing(path) as model:
            corrections.counting(model)


def load_or_start(path: str) -> Model:
    """Give the saved model; else the start of one, which a served user takes from the shared."""
    if os.path.exists(path):
        return Model.load(path)
    if (shared := starter_for(path)) and corrections.can_start_others(model := Model.load(shared)):
        return corrections.starter(model)
    return corrections.blank(Settings())
