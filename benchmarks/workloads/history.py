"""The rows that read a history of deliveries, which are spread evenly over 30 days."""

import os
import pty
import random
import time
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from benchmarks.synthetic import Author
from benchmarks.timing import Cost
from benchmarks.workloads.mail import USUAL
from benchmarks.workloads.rows import Job, Release, Row
from spamnb.history.record import DAY, DAYS_KEPT, FILTERED, Entry, History

_COMMANDS = {
    "`status`": ["status"],
    "`log --since 1d`": ["log", "--since", "1d"],
    "`log`, on a terminal": ["log"],
    "`log ID`": ["log", "m15-100"],
    "`log --digest`": ["log", "--digest"],
}


def rows() -> Iterator[Row]:
    for work, words in _COMMANDS.items():
        for count in (10_000, 100_000):
            yield Row(work, f"{count:,} deliveries", partial(reading, words, count), 2)


def reading(words: list[str], count: int, release: Release) -> Job:
    _deliver(model := release.model(USUAL), count)

    def on_a_terminal(_: int) -> Cost:
        screen, terminal = pty.openpty()
        try:
            return release.run(*words, "-m", model, stdout=terminal)
        finally:
            os.close(terminal)
            os.close(screen)

    return on_a_terminal if words == ["log"] else lambda _: release.run(*words, "-m", model)


def _deliver(model: Path, count: int) -> None:
    """Record deliveries as `filter` does, a third of them spam."""
    chance, author, now = random.Random(0), Author(0), time.time()
    headlines = [
        {"sender": f"{author.word()}@{author.word()}.example", "subject": author.sentence()[:60]}
        for _ in range(1_000)
    ]

    def delivery(number: int) -> Entry:
        when, doubt = now - (1 - number / count) * DAYS_KEPT * DAY, chance.random() / 50
        verdict, probability = ("ham", doubt) if number % 3 else ("spam", 1 - doubt)
        values = {"verdict": verdict, "probability": probability} | chance.choice(headlines)
        return Entry(FILTERED, when, values, [chance.randbytes(16).hex()])

    history = History(str(model))
    for each in history.files():
        os.unlink(each.path)
    for day, entries in groupby(map(delivery, range(count)), lambda each: each.time // DAY):
        history.add(list(entries), sync=False, now=day * DAY)
