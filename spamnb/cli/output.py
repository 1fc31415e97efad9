"""What the commands print: results, warnings and progress."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

import click

from spamnb.mail.budget import FAILURE_NOTE
from spamnb.mail.headline import headline
from spamnb.meaning.source import NoMeaning
from spamnb.stores.reader import Mail, Reader
from spamnb.text import printable

ERROR = 3
"""The status of every failure. 1 and 2 would read as verdicts."""
LISTED = 10
"""How many messages a warning names before it only counts the rest."""

Item = TypeVar("Item")


def echo(text: str) -> None:
    print(printable(text))


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def warn(text: str) -> None:
    try:
        click.echo(f"spamnb: {printable(text)}", err=True)
    except OSError:  # a log on a full disk must not change the status
        silence(2)


def silence(descriptor: int) -> None:
    """Python would try to flush the stream again as it exits, and fail with another status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def echo_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def warn_of_each(warnings: Sequence[str], what: str) -> None:
    for warning in warnings[:LISTED]:
        warn(warning)
    if len(warnings) > LISTED:
        warn(f"and {len(warnings) - LISTED:,} more {what}")


def warn_of_notes(notes: Sequence[tuple[str, str]]) -> None:
    """Name the messages that met a limit, and every one that broke the reader."""
    general = dict.fromkeys(note for _, note in notes if isinstance(note, NoMeaning))
    for note in general:
        warn(f"mail was {note}")
    limits = [f"{source}: {note}" for source, note in notes if note not in (FAILURE_NOTE, *general)]
    warn_of_each(limits, "notes")
    failed = [source for source, note in notes if note == FAILURE_NOTE]
    for source in failed:
        warn(f"{source}: {FAILURE_NOTE}")
    if failed:
        warn(f"{len(failed):,} could be read only in part")


def warn_of_skips(reader: Reader) -> None:
    if reader.skipped:
        warn(f"skipped: {reader.summary()}")


def with_progress(
    mails: Iterable[Item], total: int | None = None, doing: str = "Reading"
) -> Iterator[Item]:
    if not (sys.stderr and sys.stderr.isatty()):
        return iter(mails)
    from tqdm import tqdm  # slow to import, and most runs have no terminal

    tqdm.monitor_interval = 0  # its thread would make forking the workers unsafe
    return iter(tqdm(mails, doing, total, leave=False, unit=" messages"))


class Headlines:
    """For a person at a terminal, the sender and subject beside each message's source."""

    def __init__(self) -> None:
        self._by_source: dict[str, str] = {}

    def noting(self, mails: Iterable[Mail]) -> Iterable[Mail]:
        return map(self._note, mails) if sys.stdout.isatty() else mails

    def _note(self, mail: Mail) -> Mail:
        self._by_source[mail.source] = headline(mail.raw)
        return mail

    def echo(self, line: str, source: str) -> None:
        echo(line)
        if shown := self._by_source.pop(source, ""):
            echo(f"    {shown}")
