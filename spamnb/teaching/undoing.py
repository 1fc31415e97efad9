"""Take lessons back: those of `learn`, of `forget` and of `sort` alike."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from spamnb.ledger.file import Ledger
from spamnb.model.corrections import counting
from spamnb.teaching import writer
from spamnb.teaching.unseen import apply_unseen


class Undone(NamedTuple):
    """What became of one event's lessons."""

    taken_back: int = 0
    taught_again: int = 0
    """How many stay as they are, since they have had a later lesson."""
    needs_mail: bool = False
    """Whether the model changes only once `sort` has downloaded the message again."""
    refusal: str = ""


def take_back(path: str, events: Iterable[int | None]) -> list[Undone]:
    """Undo the ledger's events with these numbers in turn, and save the model once."""
    with writer.writing(path) as ledger:
        counting(model := writer.load_or_start(path))
        apply_unseen(model, ledger)
        ledger.begin()
        outcomes = [_mark(ledger, event, model.settings.words_only) for event in events]
        apply_unseen(model, ledger)
        model.write(path)
    return outcomes


def _mark(ledger: Ledger, event: int | None, words_only: bool) -> Undone:
    """Mark an event's rows as undone, unless that cannot or would not change anything."""
    rows = [row for row in ledger.lessons.of_event(event) if not row.undone]
    has_tokens = all(ledger.recent.tokens_of(row.identity, words_only) for row in rows)
    if not rows or not (has_tokens or rows[0].account):
        cure = "`spamnb learn` or `forget` the same mail instead"
        return Undone(refusal=f"the words of its mail are no longer stored; {cure}")
    if not any(map(ledger.lessons.decides, rows)):
        last = ledger.lessons.of_message(rows[0].identity)[-1]
        done = f"learned as {last.label}" if last.label else "forgotten"
        when = f"{datetime.fromtimestamp(last.time):%Y-%m-%d %H:%M}"
        return Undone(refusal=f"its mail has since been {done}, at {when}; undo that first")
    taken_back = sum(ledger.lessons.undo(row, time.time()) for row in rows)
    return Undone(taken_back, len(rows) - taken_back, needs_mail=not has_tokens)
