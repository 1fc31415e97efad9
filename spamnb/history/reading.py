"""Read a model's history with its ledger's lessons, and work out what became of the mail."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from spamnb.history.record import (
    DAY,
    DAYS_KEPT,
    EXPLAINED,
    FAILED,
    FILTERED,
    LEARNING,
    QUEUED,
    TAUGHT,
    UNDONE,
    Entry,
    History,
)
from spamnb.ledger.file import read_ledger
from spamnb.score.verdict import SPAM

LESSONS = (TAUGHT, "learned")
A_DELIVERY = b'{"kind":"%s"' % FILTERED.encode()
"""How a delivery's line begins. Most lines are such, so some readers pass over them unparsed."""
Ids = Collection[str]


class Tally(NamedTuple):
    """What became of the mail that arrived in some period."""

    arrived: int
    filed: int
    rescued: int
    """Filed as spam, and then taken out by the user."""
    missed: int
    """Left in the inbox, and then junked by the user."""
    doubtful: int
    """Put in the folder for unsure mail."""


def entries(
    model: str, since: float = 0, waiting: Iterable[Entry] = (), deliveries: Ids | None = None
) -> list[Entry]:
    """Give the last days' events, oldest first. `waiting` has those not yet in the files.

    Deliveries may be very many. If `deliveries` is given, only those with its ids are read.
    """
    now = time.time()
    start = max(since, now - DAYS_KEPT * DAY)
    found = {each.id: each for each in from_files(model, start, waiting, deliveries)}
    found |= {each.id: each for each in _of_lessons(model, start)}
    # An event that was made while the clock was ahead may be of any age.
    recent = (
        each for each in found.values() if start <= each.time and (each.time <= now or not since)
    )
    return sorted(recent, key=lambda each: each.time)


def from_files(
    model: str, since: float = 0, waiting: Iterable[Entry] = (), deliveries: Ids | None = None
) -> list[Entry]:
    """Give the events of the days' files, each joined with the lines that add to it."""
    found: dict[str | float, Entry] = {}
    undone, explained = set(), {}
    for entry in chain(_lines(model, since, deliveries), waiting):
        if entry.kind == UNDONE:
            undone.add(entry.id)
        elif entry.kind == EXPLAINED:
            explained[entry.identities[0]] = entry.explanation
        elif entry.kind != TAUGHT:
            found.setdefault(entry.id, entry)  # a run that was killed may repeat its lines
        else:  # release 2.0 wrote a line each time that a large `learn` saved the model
            first = found.get(entry.time, entry)
            found[entry.time] = first._replace(identities=[*{*first.identities, *entry.identities}])
    for key, entry in found.items():
        if entry.kind == FILTERED and entry.identities[0] in explained:
            found[key] = entry._replace(explanation=explained[entry.identities[0]])
    return [each._replace(undone=True) if each.id in undone else each for each in found.values()]


def lines_by_day(model: str, since: float) -> Iterator[tuple[int, list[bytes]]]:
    """Give the number and the lines of each day's file that may have events from a time on."""
    for day in History(model).files():
        if (day.day + 1) * DAY > since:
            with suppress(FileNotFoundError), open(day.path, "rb") as file:
                yield day.number, file.read().split(b"\n")


def _lines(model: str, since: float, deliveries: Ids | None) -> Iterator[Entry]:
    for day, lines in lines_by_day(model, since):
        for number, line in enumerate(lines):
            is_named = deliveries is None or (deliveries and f"m{day}-{number}" in deliveries)
            if (is_named or not line.startswith(A_DELIVERY)) and (entry := Entry.parse(line)):
                yield entry if entry.id else entry._replace(id=f"m{day}-{number}")


def _of_lessons(model: str, since: float) -> Iterator[Entry]:
    """Give the ledger's events. Only a lesson that the saved model has counts as learned."""
    with read_ledger(model) as ledger:
        applied = ledger.applied_by(model)
        for number, event in ledger.recent.events(since):
            rows = ledger.lessons.of_event(number)
            learned = [row for row in rows if row.number <= applied or event.old_id]
            if learned or (rows and event.kind == TAUGHT):
                yield Entry(
                    event.kind if learned else QUEUED,
                    event.time,
                    event.values,
                    [row.identity.hex() for row in learned or rows],
                    event.old_id or f"t{number}",
                    event.account,
                    explanation=event.explanation,
                    undone=all(row.undone for row in rows),
                    number=number,
                )


def newest_lessons(events: Sequence[Entry]) -> dict[str, Entry]:
    """Give each message's newest lesson that is not undone, by its identity."""
    lessons = (each for each in events if each.kind in LESSONS and not each.undone)
    return {identity: each for each in lessons for identity in each.identities}


def filed(events: Sequence[Entry]) -> list[Entry]:
    """Give the filings in Junk and Unsure that still stand, the most doubtful first."""
    found, lessons = {}, newest_lessons(events)
    put_back = {each for e in events if e.kind == "returned" for each in e.identities}
    for entry in reversed(events):
        identity, values = (entry.identities or [entry.id])[0], entry.values
        by_sort = entry.kind == "filed" and values.get("reason") != "belongs_there"
        lesson = lessons.get(identity)
        is_rescued = (
            lesson and lesson.time > entry.time and lesson.values["label"] not in (None, SPAM)
        )
        is_back = is_rescued or entry.undone or identity in put_back
        if (entry.is_filed_by_recipe or by_sort) and not is_back:
            found[identity] = entry
    return sorted(found.values(), key=lambda each: (each.values["probability"], each.time))


def last_failure(job: str, events: Sequence[Entry], worked_at: float) -> Entry | None:
    """Give the last failure of FILTERING or LEARNING, unless that job has worked since."""
    failures = [each for each in events if each.kind == FAILED and each.values["job"] == job]
    return failures[-1] if failures and failures[-1].time >= worked_at else None


def failure_to_learn(model: str, events: Sequence[Entry] | None = None) -> Entry | None:
    """Give the last failure to learn, if the model has not been saved since."""
    saved = os.path.getmtime(model) if os.path.exists(model) else 0
    events = from_files(model, saved, deliveries=()) if events is None else events
    return last_failure(LEARNING, events, saved)
