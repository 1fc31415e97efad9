"""Move the lessons that earlier releases kept in files into the ledger."""

import json
import shutil
from base64 import b64decode
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from spamnb.corpus.batch import Batch, Cells
from spamnb.frozen.identity import identity
from spamnb.history import reading
from spamnb.history.record import TAUGHT, History
from spamnb.ledger import old_files
from spamnb.ledger.file import Ledger
from spamnb.ledger.lessons import Row
from spamnb.ledger.old_files import APPLIED, QUEUED, UNDONE, OldFile
from spamnb.ledger.recent import LessonEvent
from spamnb.teaching import stored_tokens
from spamnb.tokens.origins import Origin


def take_over(path: str, ledger: Ledger) -> None:
    """Call with the writers' lock held. The files go only once the ledger has them all."""
    if not (folders := old_files.folders(path)):
        return
    logged = {e.time: e for e in reading.from_files(path, deliveries=()) if e.kind == TAUGHT}
    ledger.begin()
    events = {event.time: number for number, event in ledger.recent.events(since=0)}
    taken, undone = set(events), set()  # those of a run that was killed before the files went
    for file in old_files.listed(path, QUEUED, APPLIED, UNDONE):
        if file.time in taken:
            continue
        if file.time not in events:
            entry = logged.get(file.time)
            event = entry and LessonEvent(TAUGHT, file.time, entry.values, old_id=entry.id)
            events[file.time] = ledger.recent.add_event(event or _event_of(path, file))
        is_queued = not file.path.endswith((APPLIED, UNDONE))
        (_take_queued if is_queued else _take_applied)(ledger, file, events[file.time])
        undone |= {events[file.time]} if file.path.endswith(UNDONE) else set()
    for number in sorted(undone, reverse=True):
        for row in ledger.lessons.of_event(number):
            ledger.lessons.undo(row, row.time)
    ledger.commit()
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _event_of(path: str, file: OldFile) -> LessonEvent:
    with old_files.reading(file.path), open(file.path, "rb") as lines:
        first = json.loads(lines.readline())
        label = first["label"] if isinstance(first, dict) else first[1]
    return History(path).taught(label, "-", None)._replace(time=file.time)


def _take_queued(ledger: Ledger, file: OldFile, event: int) -> None:
    for _, label, raw in old_files.queued_mail(file):
        if ledger.lessons.add_older([Row(identity(raw), label, file.time, event=event)]):
            ledger.recent.enqueue([(ledger.lessons.end()[0], raw)])


def _take_applied(ledger: Ledger, file: OldFile, event: int) -> None:
    """The file has a line of JSON that describes the lessons, then one for each batch of them."""
    with old_files.reading(file.path), open(file.path, "rb") as lines:
        head, rows = json.loads(lines.readline(), object_hook=_decoded), []
        for digest, former in zip(head["digests"], head["former"], strict=True):
            rows += [Row(digest, *former[:2])] if former and former[1] else []
            replaced = json.dumps(former)
            rows.append(Row(digest, head["label"], file.time, event=event, replaced=replaced))
        ledger.lessons.add_older(rows)
        for batch in _batches(lines, iter(head["digests"])):
            tokens = stored_tokens.of_batch(batch, head["words_only"], head["encoder"])
            ledger.recent.add_tokens(tokens, file.time)


def _batches(lines: Iterator[bytes], digests: Iterator[bytes]) -> Iterator[Batch]:
    for line in lines:
        fields = json.loads(line, object_hook=_decoded)
        tokens = {Origin(*origin): Cells(*cells) for origin, cells in fields["tokens"]}
        own = list(islice(digests, len(fields["notes"])))
        yield Batch(**fields | {"tokens": tokens, "digests": own})
    if next(digests, None):
        raise ValueError("cut short")


def _decoded(fields: dict[str, Any]) -> Any:
    if "array" in fields:
        return np.frombuffer(fields["array"], fields["type"]).reshape(fields["shape"])
    return b64decode(fields["bytes"]) if "bytes" in fields else fields
