"""Carry out the undoing of filings and of held lessons, which `spamnb undo` has asked for."""

from dataclasses import replace

from spamnb.history.record import Entry
from spamnb.ledger.lessons import Row
from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM
from spamnb.sorting import events
from spamnb.sorting.accounts.account import DELETED
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.message import Message, Reason, Stage
from spamnb.sorting.state.log import EntryState
from spamnb.sorting.steps.context import Run


def plan_undoing(run: Run) -> None:
    """Undo the newest first. Each way of undoing gives what stands in its way, or None."""
    asked = run.state.log.at(EntryState.TO_UNDO)
    for entry in reversed(asked):
        if entry.kind == EventKind.HELD:
            obstacle = _drop_held(run, entry)
        elif not entry.identities or not run.sighting(run.state.messages.get(entry.message or 0)):
            obstacle = "its mail has since been deleted"
        else:
            obstacle = _put_back(run, run.state.messages.get(entry.message or 0), entry)
        run.state.log.mark(entry, EntryState.DONE if obstacle else EntryState.UNDONE)
        if obstacle:
            number = entry.values.get("delivery", entry.id)
            run.report(events.note(Topic.CANNOT_UNDO, number=number, cause=obstacle))
    if asked:
        run.ledger.commit()
        run.model.catch_up()


def _drop_held(run: Run, entry: Entry) -> str | None:
    held = run.state.messages.at(Stage.HELD)
    held = [each for each in held if each.lesson and each.lesson.label == entry.values["label"]]
    for message in held:
        run.state.messages.save(replace(message, stage=Stage.DONE))
    if held:
        run.report(events.note(Topic.HELD_DROPPED, count=len(held)))
    return None if held else "its lessons are no longer held"


def _put_back(run: Run, message: Message, entry: Entry) -> str | None:
    """Plan a filed message's return to the inbox, and forget it unless the user has taught it."""
    copies, lessons = run.state.copies.of_message(message.id), run.ledger.lessons
    there = [c for c in copies if c.place.label == message.filed_as and not c.flags & DELETED]
    if not there:
        return f"its mail has since been moved to {copies[0].folder_name}"
    row = lessons.newest(message.identity)
    is_corrected = row and row.is_correction and not row.is_undo and row.time > entry.time
    if is_corrected and message.label == message.filed_as:
        return f"its mail has since been learned as {message.label}"
    if row and row.reason == Reason.SETTLED and row.event:
        lessons.undo(row, run.clock.wall)
    elif not message.label or (row and row.reason == Reason.SETTLED):
        # The ledger then knows that it was undone, even if the account's file is lost.
        identity, account = message.identity or b"", run.state.log.account
        lessons.add([Row(identity, FORGET, run.clock.wall, True, account, Reason.UNDONE)])
    message = replace(message, destination=HAM, from_folder=there[0].folder, from_key=there[0].key)
    values = {key: entry.values[key] for key in ("sender", "subject")}
    values |= {"folder": there[0].folder_name, "to": "INBOX", "reason": Reason.UNDONE}
    run.plan_move(replace(message, lesson=None), Event(EventKind.RETURNED, values, message.id))
    return None
