"""Print `log`."""

import sys
from typing import Any

from spamnb.cli import sort_wording
from spamnb.cli.output import echo, echo_json, iso_time, warn
from spamnb.cli.sort_output import sort_command
from spamnb.history.record import DAYS_KEPT, FAILED, FILTERED, QUEUED, TAUGHT, Entry, History
from spamnb.model.location import model_path
from spamnb.sorting.events import Event, EventKind
from spamnb.sorting.reports.known import Logged
from spamnb.sorting.state.file import open_state, sole_run, state_paths

_WAITING = "waiting to learn", "waiting to forget"


def show_log(events: list[Logged], as_json: bool, older: int = 0) -> None:
    """Print events, one a line, and say how many older ones are left out."""
    with_account = len({each.entry.account for each in events} - {""}) > 1
    for each in events:
        if as_json:
            echo_json(_json(each))
        else:
            echo(_line(each, with_account))
    if older:
        warn(f"there are {older:,} older events; add --since {DAYS_KEPT}d")


def show_event(logged: Logged, as_json: bool) -> None:
    """Print one event, with what the model thought at that moment."""
    from spamnb.classifying.explanation import describe
    from spamnb.sorting.lazy_model import stored_explanation

    stored = logged.entry.explanation and stored_explanation(logged.entry.explanation)
    if as_json:
        parts = {part.name: part.weight for part in stored[1]} if stored else {}
        clues = [clue._asdict() for clue in stored[0].clues] if stored else []
        echo_json(_json(logged) | {"parts": parts, "clues": clues})
        return
    echo(_line(logged, with_account=True))
    if stored:
        sys.stdout.write(f"\nThe model's view at that moment was\n{describe(*stored)}")


def set_text(model: str | None, wanted: bool) -> None:
    """Tell the model's history whether to keep text."""
    path = model_path(model)
    History(path).keep_text(wanted)
    if not wanted:  # the words of a lesson go only once the model has it
        from spamnb.teaching import writer

        writer.catch_up(path)
    for account in state_paths(path):  # events may still wait in an account's file
        with sole_run(account), open_state(account) as state:
            state.commit()
    kept = "senders, subjects and clues" if wanted else "no senders, subjects or clues"
    echo(f"The history of {path} keeps {kept}.")
    if not wanted:
        echo("The words of lessons are erased too. So `undo` cannot take back a `learn`, and")
        echo("`train` or `restore` keeps a correction only if it or `sort` reads that mail again.")


def _json(logged: Logged) -> dict[str, Any]:
    entry, _, account = logged
    own = {"id": entry.id, "time": iso_time(entry.time), "account": account and account.name}
    if entry.account:
        values = sort_wording.as_json(Event(EventKind(entry.kind), entry.values))
    else:
        count = {"count": len(entry.identities)} if entry.kind in (TAUGHT, QUEUED) else {}
        values = {"event": entry.kind, **entry.values, **count}
        values |= {"reason": sort_wording.REASONS[values["reason"]]} if "reason" in values else {}
    return own | values | {"dry_run": False, "undone": entry.undone}


def _line(logged: Logged, with_account: bool) -> str:
    entry, _, account = logged
    probability = entry.values.get("probability")
    words = [entry.id.ljust(9), to_the_minute(iso_time(entry.time))]
    words.append(" " * 6 if probability is None else f"{probability:.4f}")
    words += [account.name] if account and with_account else []
    words += ["(undone)"] if entry.undone else []
    sort = sort_command(account.options) if account else "spamnb sort"
    return "  ".join([*words, describe_entry(entry, sort)])


def describe_entry(entry: Entry, sort: str = "spamnb sort") -> str:
    """Word an event of any command. `sort` is the command that sorts its account."""
    values = entry.values
    if entry.kind == FAILED:
        return f"{values['job']} failed: {values['cause']}"
    if entry.kind == FILTERED:
        why = f" ({sort_wording.REASONS[reason]})" if (reason := reason_of(entry)) else ""
        what = f"filtered as {'doubtful' if 'doubtful' in values else values['verdict']}{why}"
    elif entry.kind in (TAUGHT, QUEUED):
        count = f"{len(entry.identities):,}"
        learn, forget = ("learned", "forgot") if entry.kind == TAUGHT else _WAITING
        what = f"{learn} {count} as {values['label']}" if values["label"] else f"{forget} {count}"
        what += f" from {values['source']}" if values["source"] not in ("", "-") else ""
    else:
        return sort_wording.line(Event(EventKind(entry.kind), values), sort)
    return ": ".join(filter(None, [what, values["sender"], values["subject"]]))


def reason_of(entry: Entry) -> str | None:
    """Give an event's reason. Release 2.0 only named the list that decided a delivery."""
    by_list = {"allow": "allowed", "block": "blocked"}.get(entry.values.get("listed", ""))
    return entry.values.get("reason") or by_list


def to_the_minute(iso: str) -> str:
    return iso[:16].replace("T", " ")
