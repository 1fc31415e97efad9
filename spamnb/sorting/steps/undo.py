"""Turn the log's entries that `spamnb undo` has marked into lessons and moves."""

from dataclasses import replace

from spamnb.history.record import Entry
from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM
from spamnb.sorting import events
from spamnb.sorting.accounts.account import DELETED
from spamnb.sorting.events import Event, Kind, Topic
from spamnb.sorting.life import Lesson, Message, Reason, Stage
from spamnb.sorting.run import Run
from spamnb.sorting.state.log import EntryState


def plan_undoing(run: Run) -> None:
    """Undo the newest first, so that of two lessons on a message the older one's label returns.

    Each way of undoing gives what stands in its way, or None.
    """
    for entry in reversed(run.state.log.at(EntryState.TO_UNDO)):
        if entry.kind == Kind.HELD:
            obstacle = _drop_held(run, entry)
        elif not entry.identities or not run.sighting(run.state.messages.get(entry.message or 0)):
            obstacle = "its mail has since been deleted"
        else:
            undo = _put_back if entry.kind == Kind.FILED else _take_back
            obstacle = undo(run, run.state.messages.get(entry.message or 0), entry)
        run.state.log.mark(entry, EntryState.DONE if obstacle else EntryState.UNDONE)
        if obstacle:
            run.report(events.note(Topic.CANNOT_UNDO, number=entry.id, cause=obstacle))


def _drop_held(run: Run, entry: Entry) -> str | None:
    held = run.state.messages.at(Stage.HELD)
    held = [each for each in held if each.lesson and each.lesson.label == entry.values["label"]]
    for message in held:
        run.state.messages.save(replace(message, stage=Stage.DONE))
    if held:
        run.report(events.note(Topic.HELD_DROPPED, count=len(held)))
    return None if held else "its lessons are no longer held"


def _take_back(run: Run, message: Message, entry: Entry) -> str | None:
    """Give a message the label that it had before a lesson, if that lesson still stands."""
    is_due = message.stage == Stage.DUE and message.lesson
    label = message.lesson.label if is_due and message.lesson else message.label
    if (label or None) != entry.values["label"]:
        return f"its mail has since been {f'learned as {label}' if label else 'forgotten'}"
    run.state.messages.save(
        message.with_lesson(Lesson(entry.values["was"] or FORGET, Reason.UNDONE))
    )
    return None


def _put_back(run: Run, message: Message, entry: Entry) -> str | None:
    """Plan a filed message's return to the inbox, and forget it if our filing was learned."""
    copies = run.state.copies.of_message(message.id)
    there = [c for c in copies if c.place.label == message.filed_as and not c.flags & DELETED]
    if not there:
        return f"its mail has since been moved to {copies[0].folder_name}"
    message = replace(message, destination=HAM, from_folder=there[0].folder, from_key=there[0].key)
    values = {key: entry.values[key] for key in ("sender", "subject")}
    values |= {"folder": entry.values["to"], "to": "INBOX", "reason": Reason.UNDONE}
    run.plan_move(message, Event(Kind.RETURNED, values, message.id))
    is_being_taken_back = message.lesson and message.lesson.reason == Reason.UNDONE
    if is_being_taken_back or message.reason == Reason.SETTLED:
        lesson = message.lesson or Lesson(FORGET, Reason.UNDONE)
        run.state.messages.save(replace(message, since=run.clock.now).with_lesson(lesson))
    return None
