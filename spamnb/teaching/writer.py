"""The one way to change a saved model: lock, load, apply what waits, change, save."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from spamnb.corpus.corpus import Corpus
from spamnb.history.record import LEARNING, History
from spamnb.kinds.counting import Counting
from spamnb.model import atomic, corrections
from spamnb.model.lessons import Act
from spamnb.model.location import starter_for
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.teaching import earlier_models
from spamnb.teaching.calls import Call
from spamnb.teaching.folder import KEPT, QUEUED, UNDONE, CallFile, LessonFolder
from spamnb.teaching.queue import queued_mail

CHUNK = 2_000
"""How many messages are applied together. A correction waits for one such part of a bulk."""


@contextmanager
def changing(path: str, successor: Model | None = None, keep: bool = False) -> Iterator[Model]:
    """Yield the model with all that waits applied, and save it unless the block raises.

    A `successor` takes the saved model's place. With `keep`, that joins the earlier models.
    """
    folder = LessonFolder(path)
    with atomic.writers_lock(path):
        # By the last save's date too, so that one run with a wrong clock expires nothing.
        now = min(time.time(), os.path.getmtime(path)) if os.path.exists(path) else time.time()
        model, spent = successor or _load(path), []
        try:
            if isinstance(model.kind, Counting):
                take_back_undone(model, folder)
                spent = _apply(model, folder, 0 if successor else model.lessons.newest_time)
            yield model
            (earlier_models.write_keeping if keep else Model.write)(model, path)
        except atomic.CannotSave as error:
            History(path).note_failure(LEARNING, str(error))
            waits = ", and lessons wait for `spamnb learn --flush`" if folder.waiting() else ""
            raise atomic.CannotSave(f"{error}{waits}") from None
        with suppress(OSError):  # whatever stays is applied again, which changes nothing
            for file in spent:
                os.unlink(file.path)
            folder.expire(now)


def up_to_date(path: str) -> Model:
    """The model for a lesson to start from. If anything waits, that is first applied and saved."""
    folder = LessonFolder(path)
    if not folder.waiting():
        model = _load(path)
        corrections.counting(model)
        if not take_back_undone(model, folder):
            return model
    with changing(path) as model:
        corrections.counting(model)
    return model


def catch_up(path: str) -> None:
    """Apply what waits. If nothing can, the model is not even loaded."""
    folder = LessonFolder(path)
    if folder.files(QUEUED) or (
        os.path.exists(path) and (folder.waiting() or folder.files(UNDONE))
    ):
        up_to_date(path)


def count_waiting(path: str) -> int:
    """Count the messages in the queue, and in the calls that the saved model has not seen."""
    return sum(
        len(Call.read(file).digests) if file.path.endswith(KEPT) else len([*queued_mail(file)])
        for file in LessonFolder(path).waiting()
    )


def _load(path: str) -> Model:
    """The saved model; else the start of one, which for a served user is the shared model."""
    if os.path.exists(path):
        return Model.load(path)
    if not (shared := starter_for(path)):
        return corrections.blank(Settings())
    model = Model.load(shared)
    return model if corrections.counting(model).counts_repeats else corrections.starter(model)


def _apply(model: Model, folder: LessonFolder, seen: float) -> list[CallFile]:
    """Apply the queue, and the calls that are later than `seen`. Return the files that can go."""
    queued, settings = folder.files(QUEUED), model.settings
    spent, corpus, digests = list(queued), Corpus([]), set[bytes]()
    for file in sorted([*queued, *(kept for kept in folder.files(KEPT) if kept.time > seen)]):
        if file in queued:
            mails = Corpus.read(queued_mail(file), [], settings.needs)
            call = Call.of(mails, range(len(mails)), settings)
        elif (call := Call.read(file)).words_only != settings.words_only:
            spent.append(file)  # its tokens mean nothing to this model
            continue
        # Many calls cost no more than one, but each must find the acts of those before it.
        if len(corpus) >= CHUNK or not digests.isdisjoint(call.digests):
            corrections.apply(model, corpus)
            corpus, digests = Corpus([]), set()
        acts = model.acts(call.digests)
        if all(_time_of(act) >= file.time for act in acts):
            continue
        call = call._replace(batches=list(call.batches))
        if file in queued:
            alone = next(queued_mail(file)).raw if len(mails) == 1 else None
            keep(folder, call._replace(former=acts), mails.sources[0], alone, file)
        elif _labels(former := _newer(acts, call.former)) != _labels(call.former):
            folder.write(KEPT, call._replace(former=former).lines(), file)  # for a later `undo`
        call.add_to(corpus, settings, file.time)
        digests.update(call.digests)
    if len(corpus):
        corrections.apply(model, corpus)
    return spent


def keep(
    folder: LessonFolder, call: Call, source: str, alone: bytes | None, like: CallFile | None = None
) -> CallFile:
    """Write a call to the folder, and its event to the log before the file can be found."""

    def log(file: CallFile) -> None:
        History(folder.model).note_call(file.time, call.label, call.digests, source, alone)

    return folder.write(KEPT, call.lines(), like, log)


def take_back_undone(model: Model, folder: LessonFolder) -> int:
    """Give the former acts to the messages that have theirs from an undone call, and count them."""
    count = 0
    for file in reversed(folder.files(UNDONE)):
        call = Call.read(file)
        acts = model.acts(call.digests)
        if any(stands := [_time_of(act) == file.time for act in acts]):
            call.add_to(corpus := Corpus([]), model.settings, file.time)
            wanted = zip(stands, call.former, acts, strict=True)
            corrections.revert(model, corpus, [old if it else act for it, old, act in wanted])
            count += sum(stands)
    return count


def _time_of(act: Act | None) -> float:
    return act.time if act else 0


def _newer(acts: Iterable[Act | None], others: Iterable[Act | None]) -> list[Act | None]:
    return [max(pair, key=_time_of) for pair in zip(acts, others, strict=True)]


def _labels(acts: Iterable[Act | None]) -> list[str | None]:
    return [act.label if act else None for act in acts]
