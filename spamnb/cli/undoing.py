"""Carry out `undo`."""

from contextlib import suppress
from itertools import groupby

from spamnb.cli.output import ERROR, echo, echo_json, warn
from spamnb.cli.sort_jobs import Job
from spamnb.cli.sort_output import Printer
from spamnb.errors import SpamnbError
from spamnb.history.record import FILTERED, TAUGHT, UNDONE, Entry, History
from spamnb.model.atomic import CannotSave
from spamnb.sorting.accounts.access import Access
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.known import Known, Logged
from spamnb.sorting.life import Reason
from spamnb.sorting.options import Requests
from spamnb.sorting.state.file import open_state, sole_run
from spamnb.teaching.undoing import take_back

_UNDOABLE = (EventKind.FILED, EventKind.LEARNED, EventKind.HELD, TAUGHT)


def undo_events(events: list[Logged], by_id: bool, login: Access, as_json: bool) -> int:
    """Undo events, the newest first. Give the exit status.

    Unless they were named `by_id`, those that cannot be undone are passed over.
    """
    chosen = []
    for each in events:
        if not (obstacle := _obstacle(each)):
            chosen += [] if each.entry.undone else [each]
        elif by_id:
            raise SpamnbError(f"event {each.entry.id} cannot be undone; {obstacle}")
    if not chosen:
        warn("there is nothing to undo")
    statuses = [0]
    for account, own in groupby(reversed(chosen), key=lambda each: each.account):
        if account:
            entries = [each.entry for each in own]
            statuses.append(_undo(_logging_in(account, login), entries, as_json, by_id))
        else:
            statuses += [_undo_call(each, as_json, by_id) for each in own]
    return max(statuses)


def _undo_call(call: Logged, as_json: bool, by_id: bool) -> int:
    """Take back a call of `learn` or `forget`. Give the exit status."""
    entry = call.entry
    try:
        taken_back, overtaken = take_back(call.model, entry.time)
    except SpamnbError as error:
        warn(f"event {entry.id} was not undone: {error}")
        return ERROR if by_id or isinstance(error, CannotSave) else 0
    with suppress(OSError):
        History(call.model).add([Entry(UNDONE, entry.time, {}, id=entry.id)])
    if as_json:
        echo_json({"event": UNDONE, "id": entry.id, "count": taken_back, "overtaken": overtaken})
    else:
        left = f"; left {overtaken:,} that have been taught again since" if overtaken else ""
        echo(f"Took back {taken_back:,} of the lessons of {entry.id}{left}.")
    return 0


def _obstacle(logged: Logged) -> str | None:
    """Say why an event cannot be undone, if its kind or its account rules that out."""
    entry = logged.entry
    if entry.kind == FILTERED:
        return "move the message yourself, or correct the verdict with `spamnb learn`"
    if entry.kind not in _UNDOABLE or entry.values.get("reason") == Reason.UNDONE:
        return "give one that filed, learned or held mail"
    return "its account's file is gone" if entry.account and not logged.account else None


def _logging_in(known: Known, login: Access) -> Known:
    """Put the command line's way to log in before the saved one."""
    access = known.options.access
    access = access._replace(
        password_command=login.password_command or access.password_command,
        xoauth2=login.xoauth2 or access.xoauth2,
    )
    return known._replace(options=known.options._replace(access=access))


def _undo(account: Known, entries: list[Entry], as_json: bool, by_id: bool) -> int:
    """Mark an account's entries, and run `sort` to carry them out. Give the exit status."""
    with sole_run(account.path), open_state(account.path) as state:
        for entry in entries:
            state.log.ask_to_undo(entry)
        state.commit()
    refused = []

    class UndoPrinter(Printer):
        def show(self, event: Event) -> None:
            if event.values.get("topic") != Topic.CANNOT_UNDO:
                super().show(event)
            elif by_id:  # of everything since a time, some has always been overtaken
                refused.append(event)
                super().show(event)

    printer = UndoPrinter(account.options, as_json, dry=False, among_others=False)
    try:
        Job(account.options, Requests(only_undo=True), printer).run()
    except SpamnbError as error:
        warn(f"{error}. The next `spamnb sort` of this account will finish the undoing")
        return ERROR
    return ERROR if refused else 0
