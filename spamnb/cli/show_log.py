"""Print `log`."""

import sys
import time
from datetime import datetime
from typing import Any

from spamnb.cli import sort_wording
from spamnb.cli.output import echo, echo_json, warn
from spamnb.cli.sort_output import sort_command
from spamnb.sorting.known import Known, locate, no_such_event
from spamnb.sorting.state.file import open_state
from spamnb.sorting.state.log import DAYS_KEPT, Entry, EntryState

_ON_A_SCREEN = 20


def show_log(accounts: list[Known], since: float | None, misplaced: bool, as_json: bool) -> None:
    """Print the events of these accounts, one a line."""
    entries = entries_since(accounts, since or 0, misplaced)
    is_cut = sys.stdout.isatty() and not (as_json or since or misplaced)
    for known, entry in entries[-_ON_A_SCREEN:] if is_cut else entries:
        if as_json:
            echo_json(_entry_json(known, entry))
        else:
            echo(_entry_line(known, entry, with_account=len(accounts) > 1))
    if is_cut and len(entries) > _ON_A_SCREEN:
        warn(f"there are {len(entries) - _ON_A_SCREEN:,} older events; add --since {DAYS_KEPT}d")


def entries_since(
    accounts: list[Known], since: float, misplaced: bool
) -> list[tuple[Known, Entry]]:
    """Gather the accounts' log entries from a time on, oldest first."""
    found = []
    for account in accounts:
        with open_state(account.path, copy=True) as state:
            now = time.time()
            state.log.expire(now)
            entries = state.log.since(since)
            if since:  # an entry made while the clock was ahead may be of any age
                entries = [each for each in entries if each.time <= now]
            if misplaced:
                latest = {each.event.message: each for each in entries}
                entries = [latest[m.id] for m in state.messages.misplaced() if m.id in latest]
        found += [(account, entry) for entry in entries]
    return sorted(found, key=lambda pair: pair[1].time)


def find(accounts: list[Known], event_id: str) -> tuple[Known, Entry]:
    """Find the entry that an id stands for, with its explanation."""
    account, number = locate(accounts, event_id)
    with open_state(account.path, copy=True) as state:
        state.log.expire(time.time())
        if entry := state.log.get(number):
            return account, entry
    raise no_such_event(event_id)


def _entry_json(account: Known, entry: Entry) -> dict[str, Any]:
    own = {"id": account.event_id(entry.id), "time": iso_time(entry.time), "account": account.name}
    event = sort_wording.as_json(entry.event, sort_command(account.options))
    return own | event | {"dry_run": False, "undone": entry.status == EntryState.UNDONE}


def _entry_line(account: Known, entry: Entry, with_account: bool) -> str:
    words = [account.event_id(entry.id).ljust(9), to_the_minute(iso_time(entry.time))]
    words += [account.name] * with_account + ["(undone)"] * (entry.status == EntryState.UNDONE)
    return "  ".join([*words, sort_wording.line(entry.event, sort_command(account.options))])


def show_event(account: Known, entry: Entry, as_json: bool) -> None:
    """Print one event, with what the model thought at that moment."""
    from spamnb.classifying.explanation import describe
    from spamnb.sorting.learner import stored_explanation

    stored = entry.event.explanation and stored_explanation(entry.event.explanation)
    if as_json:
        parts = {part.name: part.weight for part in stored[1]} if stored else {}
        clues = [clue._asdict() for clue in stored[0].clues] if stored else []
        echo_json(_entry_json(account, entry) | {"parts": parts, "clues": clues})
        return
    echo(_entry_line(account, entry, with_account=True))
    if stored:
        sys.stdout.write(f"\nThe model's view at that moment was\n{describe(*stored)}")


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def to_the_minute(iso: str) -> str:
    return iso[:16].replace("T", " ")
