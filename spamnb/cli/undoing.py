"""Carry out `undo`. The ledger takes lessons back, and a run of `sort` puts mail back."""

import os
from collections import defaultdict

from spamnb.cli.output import ERROR, echo, echo_json, warn
from spamnb.cli.sort_jobs import Job
from spamnb.cli.sort_output import Printer
from spamnb.errors import SpamnbError
from spamnb.history.reading import LESSONS
from spamnb.history.record import FILTERED, QUEUED, UNDONE, Entry
from spamnb.model.location import model_path
from spamnb.model.settings import Settings
from spamnb.sorting.accounts.access import Access
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.lazy_model import LazyModel
from spamnb.sorting.message import Reason
from spamnb.sorting.reports.known import Known, Logged, account_with, known_accounts
from spamnb.sorting.settings.options import Requests
from spamnb.sorting.state.file import open_state, read_state, sole_run
from spamnb.sorting.steps import upgrade
from spamnb.teaching.undoing import Undone, take_back

_OF_LESSONS = (*LESSONS, QUEUED)


def bring_up_to_date(model: str | None, only: str | None) -> None:
    """Put in the ledger the lessons that an earlier release has kept elsewhere."""
    LazyModel(model_path(model), Settings(), 1, dry=False).catch_up()
    for account in known_accounts(model, only):
        with read_state(account.path) as state:
            is_old = state.facts.has_old_labels
        if is_old:
            with sole_run(account.path), open_state(account.path) as state:
                own = LazyModel(model_path(account.options.model), Settings(), 1, dry=False)
                upgrade.hand_over(state, own)


def undo_events(events: list[Logged], by_id: bool, login: Access, as_json: bool) -> int:
    """Undo events, the newest first. Give the exit status.

    Unless they were named `by_id`, those that cannot be undone are passed over.
    """
    lessons = defaultdict[str, list[Logged]](list)  # by model
    for_sort: dict[str, tuple[Known, list[Entry]]] = {}  # by the account's file
    for each in reversed([each for each in events if not each.entry.undone]):
        if by_id and each.entry.is_filed_by_recipe:
            each = each._replace(account=account_with(each))
        if obstacle := _obstacle(each):
            if by_id:
                raise SpamnbError(f"event {each.entry.id} cannot be undone; {obstacle}")
        elif each.entry.kind in _OF_LESSONS:
            lessons[each.model].append(each)
        elif each.account:
            for_sort.setdefault(each.account.path, (each.account, []))[1].append(each.entry)
    if not (lessons or for_sort):
        warn("there is nothing to undo")
    statuses = [0]
    for model, own in lessons.items():
        outcomes = take_back(model, [each.entry.number for each in own])
        for each, undone in zip(own, outcomes, strict=True):
            _tell(each.entry, undone, as_json, by_id)
            statuses.append(ERROR if undone.refusal and by_id else 0)
            if undone.needs_mail and each.account:
                for_sort.setdefault(each.account.path, (each.account, []))
    for account, entries in for_sort.values():
        statuses.append(_run_sort(_logging_in(account, login), entries, as_json, by_id))
    return max(statuses)


def _tell(entry: Entry, undone: Undone, as_json: bool, by_id: bool) -> None:
    count, again, _, refusal = undone
    if refusal:
        if by_id or not entry.account:  # of all that `sort` did since a time, some has been redone
            warn(f"event {entry.id} was not undone: {refusal}")
    elif as_json:
        echo_json({"event": UNDONE, "id": entry.id, "count": count, "overtaken": again})
    else:
        left = f"; left {again:,} that have been taught again since" if again else ""
        echo(f"Took back {count:,} of the lessons of {entry.id}{left}.")


def _obstacle(logged: Logged) -> str | None:
    """Say why an event cannot be undone, if its kind or its account rules that out."""
    entry = logged.entry
    if entry.kind == FILTERED and not logged.account:
        cure = "move the message yourself, or correct the verdict with `spamnb learn`"
        if entry.is_filed_by_recipe:
            return f"`spamnb sort` has not seen its mail yet; run that, {cure}"
        return cure
    if entry.kind in _OF_LESSONS and entry.values.get("reason") != Reason.UNDONE:
        return None if os.path.exists(logged.model) else "its model is gone"
    if entry.kind not in (FILTERED, EventKind.FILED, EventKind.HELD):
        return "give one that filed, learned or held mail"
    return None if logged.account else "its account's file is gone"


def _logging_in(known: Known, login: Access) -> Known:
    """Put the command line's way to log in before the saved one."""
    access = known.options.access
    access = access._replace(
        password_command=login.password_command or access.password_command,
        xoauth2=login.xoauth2 or access.xoauth2,
    )
    return known._replace(options=known.options._replace(access=access))


def _run_sort(account: Known, entries: list[Entry], as_json: bool, by_id: bool) -> int:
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
            elif by_id:  # of everything since a time, some has always been moved again
                refused.append(event)
                super().show(event)

    printer = UndoPrinter(account.options, as_json, dry=False, among_others=False)
    try:
        Job(account.options, Requests(only_undo=True), printer).run()
    except SpamnbError as error:
        warn(f"{error}. The next `spamnb sort` of this account will finish the undoing")
        return ERROR
    return ERROR if refused else 0
