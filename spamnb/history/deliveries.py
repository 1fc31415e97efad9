"""Count what became of the mail that `filter` or `serve` judged. There may be a great deal."""

import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from spamnb.history import reading
from spamnb.history.record import DAY, DAYS_KEPT, Entry
from spamnb.score.verdict import SPAM


class _Values(msgspec.Struct, gc=False):
    verdict: str
    doubtful: bool = False


class Delivery(msgspec.Struct, gc=False):
    """The part of a history's line that the figures need."""

    time: float
    values: _Values
    identities: tuple[str]


def recent_deliveries(model: str) -> list[Delivery]:
    """Give those of the last days, in the order in which they were made."""
    since, decode = time.time() - DAYS_KEPT * DAY, msgspec.json.Decoder(Delivery).decode
    found = list[Delivery]()
    for _, lines in reading.lines_by_day(model, since):
        unread = (line for line in lines if line.startswith(reading.A_DELIVERY))
        while True:
            with suppress(ValueError):  # a line that was cut short is passed over
                found += map(decode, unread)
                break
    return [each for each in found if each.time >= since]


def tally(deliveries: Sequence[Delivery], events: Sequence[Entry]) -> reading.Tally:
    """Count the deliveries. A message that was judged twice counts as it did first."""
    first = {each.identities[0]: each for each in reversed(deliveries)}
    rescued = missed = 0
    for identity, lesson in reading.newest_lessons(events).items():
        if (delivery := first.get(identity)) and delivery.time < lesson.time:
            label, was_filed = lesson.values["label"], delivery.values.verdict == SPAM
            rescued += was_filed and label not in (None, SPAM)
            missed += label == SPAM and not (was_filed or delivery.values.doubtful)
    filed = sum(each.values.verdict == SPAM for each in first.values())
    doubtful = sum(each.values.doubtful for each in first.values())
    return reading.Tally(len(first), filed, rescued, missed, doubtful)
