"""Turn the log's entries that `spamnb undo` has marked into lessons and moves."""

from dataclasses import replace

from spamnb.history.record import Entry
from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM
from spamnb.sorting import events
from spamnb.sorting.accounts.account import DELETED
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.life import Lesson, Message, Reason, Stage
from spamnb.sorting.run import Run
from spamnb.sorting.state.log import EntryState

_NOT_LATER = (Reason.UNDONE, Reason.FOUND)


def plan_undoing(run: Run) -> None:
    """Undo the newest first, so that of two lessons on a message the older one's label returns.

    Each way of undoing gives what stands in its way, or None.
    """
    for entry in reversed(run.state.log.at(EntryState.TO_UNDO)):
        if entry.kind == EventKind.HELD:
            obstacle = _drop_held(run, entry)
        elif not entry.identities or not run.sighting(run.state.messages.get(entry.message or 0)):
            obstacle = "its mail has since been deleted"
        else:
            undo = _put_back if entry.kind == EventKind.FILED else _take_back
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


def _later_lesson(message: Message, entry: Entry) -> str | None:
    """Give the label from an act that came after an event, if there is one that is not undone."""
    if message.stage == Stage.DUE and (lesson := message.lesson):
        return lesson.label if lesson.certain and lesson.reason not in _NOT_LATER else None
    is_later = (message.acted_at or 0) > entry.time and message.reason != Reason.UNDONE
    return message.label or FORGET if is_later else None


def _since(label: str | None) -> str:
    return f"its mail has since been {f'learned as {label}' if label else 'forgotten'}"


def _take_back(run: Run, message: Message, entry: Entry) -> str | None:
    """Give a message the label that it had before a lesson, if that lesson still stands."""
    is_due = message.stage == Stage.DUE and message.lesson
    label = message.lesson.label if is_due and message.lesson else message.label
    if (label or None) != entry.values["label"] or _later_lesson(message, entry) is not None:
        return _since(label)
    run.state.messages.save(
        message.with_lesson(Lesson(entry.values["was"] or FORGET, Reason.UNDONE))
    )
    return None


def _put_back(run: Run, message: Message, entry: Entry) -> str | None:
    """Plan a filed message's return to the inbox, and forget it unless the user has taught it.

    The model then knows that it was undone, even if the account's file is lost.
    """
    copies = run.state.copies.of_message(message.id)
    there = [c for c in copies if c.place.label == message.filed_as and not c.flags & DELETED]
    if not there:
        return f"its mail has since been moved to {copies[0].folder_name}"
    if _later_lesson(message, entry) == message.filed_as:
        return _since(message.filed_as)
    message = replace(message, destination=HAM, from_folder=there[0].folder, from_key=there[0].key)
    values = {key: entry.values[key] for key in ("sender", "subject")}
    values |= {"folder": entry.values["to"], "to": "INBOX", "reason": Reason.UNDONE}
    run.plan_move(message, Event(EventKind.RETURNED, values, message.id))
    is_being_taken_back = message.lesson and message.lesson.reason == Reason.UNDONE
    if is_being_taken_back or message.reason == Reason.SETTLED or not message.label:
        earlier = message.lesson if is_being_taken_back else None
        lesson = earlier or Lesson(FORGET, Reason.UNDONE)
        run.state.messages.save(replace(message, since=run.clock.now).with_lesson(lesson))
    return None
