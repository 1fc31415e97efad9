"""The lessons that wait: `learn --queue` adds to them. A hook must not import NumPy."""

import time
from collections.abc import Iterable

from spamnb.errors import SpamnbError
from spamnb.frozen.identity import identity
from spamnb.history.reading import failure_to_learn
from spamnb.history.record import History
from spamnb.ledger import old_files
from spamnb.ledger.file import open_ledger, read_ledger
from spamnb.ledger.lessons import Row
from spamnb.model import atomic
from spamnb.stores.mail import Mail

MOST_BYTES = 500_000_000


def enqueue(path: str, mails: Iterable[Mail]) -> range:
    """Queue all of the mail, which has one label, or none of it. Give the numbers of its rows."""
    atomic.make_folder_for(path)
    read, size = list[Mail](), 0
    for mail in mails:  # before the ledger is locked: a slow pipe must not hold up hooks
        read.append(mail)
        if (size := size + len(mail.raw)) > MOST_BYTES:
            break
    if not read:
        return range(0)
    first, now = read[0], time.time()
    event = History(path).taught(first.label, first.source, None if read[1:] else first.raw)
    with open_ledger(path) as ledger:
        ledger.begin()
        if ledger.recent.queued_bytes() + size > MOST_BYTES:
            cure = "run `spamnb learn --flush`, or learn this mail without --queue"
            raise SpamnbError(f"the queue of {path} is full, so nothing was queued; {cure}")
        number, start = ledger.recent.add_event(event), ledger.lessons.end()[0] + 1
        by_identity = {identity(mail.raw): mail.raw for mail in read}
        ledger.lessons.add(Row(each, first.label, now, event=number) for each in by_identity)
        ledger.recent.enqueue(enumerate(by_identity.values(), start))
    return range(start, start + len(by_identity))


def waiting_times(path: str) -> list[float]:
    """Give the time of each lesson that is on disk, but not yet in the saved model."""
    with read_ledger(path) as ledger:
        rows = ledger.lessons.between(ledger.applied_by(path), ledger.lessons.end()[0])
    queued = old_files.listed(path, old_files.QUEUED)
    return [row.time for row in rows] + [f.time for f in queued for _ in old_files.queued_mail(f)]


def failure(path: str) -> str:
    """Say why the lessons that wait were not learned; empty if no attempt has failed."""
    failed = failure_to_learn(path)
    cause = failed.values["cause"] if failed else ""
    return cause and f"queued lessons are kept, but were not learned: {cause}"
