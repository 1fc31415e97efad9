"""Turn the log's entries that `spamnb undo` has marked into lessons and moves."""

from dataclasses import replace

from spamnb.model.corrections import FORGET
from spamnb.score.verdict import HAM
from spamnb.sorting import events
from spamnb.sorting.accounts.account import DELETED
from spamnb.sorting.events import Event, Kind, Topic
from spamnb.sorting.life import Lesson, Message, Reason, Stage
from spamnb.sorting.run import Run
from spamnb.sorting.state.log import EntryState


def plan_undoing(run: Run) -> None:
    """Undo the newest first, so that of two lessons on a message the older one's label returns."""
    for entry in reversed(run.state.log.to_undo()):
        event = entry.event
        if event.message is None:
            is_undone = _drop_held(run, event)
        else:
            undo = _put_back if event.kind == Kind.FILED else _take_back
            is_undone = undo(run, run.state.messages.get(event.message), event)
        run.state.log.set_status(entry.id, EntryState.UNDONE if is_undone else EntryState.DONE)
        if not is_undone:
            run.report(events.note(Topic.CANNOT_UNDO, number=entry.id))


def _drop_held(run: Run, event: Event) -> bool:
    held = run.state.messages.at(Stage.HELD)
    held = [each for each in held if each.lesson and each.lesson.label == event.values["label"]]
    for message in held:
        run.state.messages.save(replace(message, stage=Stage.DONE))
    if held:
        run.report(events.note(Topic.HELD_DROPPED, count=len(held)))
    return bool(held)


def _take_back(run: Run, message: Message, event: Event) -> bool:
    """Give a message the label that it had before a lesson, if that lesson still stands."""
    is_due = message.stage == Stage.DUE and message.lesson
    label = message.lesson.label if is_due and message.lesson else message.label
    if not run.sighting(message) or (label or None) != event.values["label"]:
        return False
    run.state.messages.save(
        message.with_lesson(Lesson(event.values["was"] or FORGET, Reason.UNDONE))
    )
    return True


def _put_back(run: Run, message: Message, event: Event) -> bool:
    """Plan a filed message's return to the inbox, and forget it if our filing was learned."""
    copies = run.state.copies.of_message(message.id)
    there = [c for c in copies if c.place.label == message.filed_as and not c.flags & DELETED]
    if not there:
        return False
    message = replace(message, destination=HAM, from_folder=there[0].folder, from_key=there[0].key)
    values = {key: event.values[key] for key in ("sender", "subject")}
    values |= {"folder": event.values["to"], "to": "INBOX", "reason": Reason.UNDONE}
    run.plan_move(message, Event(Kind.RETURNED, values, message.id))
    is_being_taken_back = message.lesson and message.lesson.reason == Reason.UNDONE
    if is_being_taken_back or message.reason == Reason.SETTLED:
        lesson = message.lesson or Lesson(FORGET, Reason.UNDONE)
        run.state.messages.save(replace(message, since=run.clock.now).with_lesson(lesson))
    return True
