"""Read a model's history, and work out what became of the mail in it."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from spamnb.history.record import (
    DAY,
    DAYS_KEPT,
    FAILED,
    FILTERED,
    FILTERING,
    LEARNING,
    TAUGHT,
    UNDONE,
    Entry,
    History,
)
from spamnb.score.verdict import SPAM

_LESSONS = (TAUGHT, "learned")


class Tally(NamedTuple):
    """What became of the mail that arrived in some period."""

    arrived: int
    filed: int
    rescued: int
    """Filed, and then taken out by the user."""
    missed: int
    """Not filed as spam, and then junked by the user."""


def entries(model: str, since: float = 0, waiting: Iterable[Entry] = ()) -> list[Entry]:
    """Give the last days' events, oldest first. `waiting` has those not yet in the files."""
    found: dict[str | float, Entry] = {}
    undone = set()
    for entry in chain(_lines(History(model)), waiting):
        if entry.kind == UNDONE:
            undone.add(entry.id)
        elif entry.kind != TAUGHT:
            found.setdefault(entry.id, entry)  # a run that was killed may repeat its lines
        else:  # a call has a line for each time that it saved the model
            call = found.get(entry.time, entry)
            found[entry.time] = call._replace(identities=[*{*call.identities, *entry.identities}])
    now = time.time()
    recent = (each for each in found.values() if each.time >= max(since, now - DAYS_KEPT * DAY))
    return [
        each._replace(undone=each.id in undone)
        for each in sorted(recent, key=lambda each: each.time)
        if each.time <= now or not since  # one made while the clock was ahead may be of any age
    ]


def _lines(history: History) -> Iterator[Entry]:
    for day in history.files():
        with suppress(FileNotFoundError), open(day.path, "rb") as file:
            for number, line in enumerate(file):
                if entry := Entry.parse(line):
                    yield entry if entry.id else entry._replace(id=f"m{day.number}-{number}")


def _with_later_lessons(events: Sequence[Entry]) -> Iterator[tuple[Entry, str | None]]:
    """Pair each event, newest first, with the label that its message has been taught since."""
    labels: dict[str, str | None] = {}
    for entry in reversed(events):
        yield entry, labels.get(entry.identities[0]) if entry.identities else None
        if entry.kind in _LESSONS and not entry.undone:
            for identity in entry.identities:
                labels.setdefault(identity, entry.values["label"])


def delivery_tally(events: Sequence[Entry]) -> Tally:
    """Count the mail that `filter` or `serve` judged. Judged twice, it counts as it did first."""
    outcomes = {
        entry.identities[0]: (entry.values["verdict"] == SPAM, label)
        for entry, label in _with_later_lessons(events)
        if entry.kind == FILTERED
    }.values()
    return Tally(
        arrived=len(outcomes),
        filed=sum(is_filed for is_filed, _ in outcomes),
        rescued=sum(is_filed and label not in (None, SPAM) for is_filed, label in outcomes),
        missed=sum(not is_filed and label == SPAM for is_filed, label in outcomes),
    )


def filed(events: Sequence[Entry]) -> list[Entry]:
    """Give the filings as spam that still stand, each message once and the most doubtful first."""
    found = {}
    for entry, label in _with_later_lessons(events):
        by_recipe = entry.kind == FILTERED and entry.values["verdict"] == SPAM
        by_sort = entry.kind == "filed" and entry.values.get("reason") != "belongs_there"
        if (by_recipe or by_sort) and label in (None, SPAM) and not entry.undone:
            found[entry.identities[0] if entry.identities else entry.id] = entry
    return sorted(found.values(), key=lambda each: (each.values["probability"], each.time))


def failures(model: str, events: Sequence[Entry]) -> list[Entry]:
    """Give the last failure of filtering and of learning, unless that job has worked since."""
    last: dict[str, Entry] = {}
    for entry in events:
        if entry.kind == FAILED:
            last[entry.values["job"]] = entry
        elif entry.kind == FILTERED:
            last.pop(FILTERING, None)
    if LEARNING in last and os.path.exists(model) and os.stat(model).st_mtime > last[LEARNING].time:
        del last[LEARNING]
    return list(last.values())
