"""Step 2: work out what happened to each message, and which lessons are due."""

from dataclasses import replace
from typing import NamedTuple

from spamnb.decision.digests import is_digest
from spamnb.mail.dates import arrival
from spamnb.mail.headers import Header, header_of
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.accounts.account import DELETED, SEEN
from spamnb.sorting.events import Event, EventKind
from spamnb.sorting.message import CopyChange, CopySeen, Lesson, Message, Reason, Stage
from spamnb.sorting.rules import brake, moves
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.rules.first_sight import Circumstances, first_sight
from spamnb.sorting.rules.roles import TEACHING
from spamnb.sorting.settings.options import SETTLE_DAYS
from spamnb.sorting.steps.context import Run
from spamnb.stores.folders import INBOX, JUNK

_BRAKE_MEMORY_SECONDS = 120
"""Under --watch, a client's one move of many messages may reach us in several runs."""
_ENOUGH_HAM, _WAIT_WITH_LITTLE_HAM = 200, DAY / 2
"""A young model needs ham more than certainty. `review.py` looks at those lessons again."""


class Reversal(NamedTuple):
    time: float
    label: str
    """The new one."""


class Due(NamedTuple):
    """A lesson that someone's move or mark has just given."""

    message: Message
    label: str
    is_reversal: bool


def meet_new_messages(run: Run) -> list[Due]:
    """Decide what becomes of each message that is seen for the first time."""
    dealt_with: list[tuple[Message, Lesson]] = []
    listed = run.state.messages.at(Stage.LISTED)
    headers = {message.id: header_of(run.mail[message.id]) for message in run.at_hand(listed)}
    identities = [message.identity for message in run.at_hand(listed)]
    known = dict(zip(identities, run.model.labels(identities), strict=True))
    for message in _dated(run, listed, headers):
        if not (seen := run.sighting(message)):
            continue
        message = replace(message, place=seen.place, flags=seen.flags, change=CopyChange.NONE)
        if seen.place.role not in TEACHING:
            run.state.messages.save(replace(message, stage=Stage.DONE))
        elif is_digest(run.ledger.senders, raw := run.mail.get(message.id, b"")):
            run.state.messages.save(replace(message, stage=Stage.DONE, reason=Reason.DIGEST))
        elif message.id in run.mail:
            context = _circumstances(run, message, raw, known[message.identity])
            met = first_sight(replace(message, since=run.clock.now), headers[message.id], context)
            # No move was seen, so any `learn` since the last look goes first.
            run.state.messages.save(met := _placed(run, met, run.state.facts.ledger_row))
            if met.lesson and met.lesson.certain and not met.backlog:
                dealt_with.append((met, met.lesson))
    # A slip may also move mail that we had never read. Then only the model can tell.
    if len(dealt_with) <= brake.MOST_REVERSALS:
        return [Due(message, lesson.label, False) for message, lesson in dealt_with]
    results = run.model.score([run.mail[message.id] for message, _ in dealt_with])
    return [
        Due(message, lesson.label, brake.contradicts(result.verdict, lesson))
        for (message, lesson), result in zip(dealt_with, results, strict=True)
    ]


def _dated(run: Run, messages: list[Message], headers: dict[int, Header]) -> list[Message]:
    """Date mail by its last Received field, since an import may give it today's date.

    Those fields are believed once the account has had one that agrees with the store's date.
    """
    facts, dated = run.state.facts, []
    for message in messages:
        fields = headers[message.id].fields if message.id in headers else []
        received = arrival(Header([field for field in fields if field[0] == b"received"], 0))
        facts.dates_agree |= abs(received - message.arrived) < DAY
        dated.append(
            replace(message, arrived=received) if received < message.arrived - DAY else message
        )
    return dated if facts.dates_agree else messages


def _circumstances(run: Run, message: Message, raw: bytes, known: str | None) -> Circumstances:
    # Looking a sender up takes time, and nothing turns on it for old spam that has been read.
    in_junk = message.place.role == JUNK and not (message.backlog and message.flags & SEEN)
    return Circumstances(
        run.clock,
        run.options.settle_days,
        known=known,
        protected=in_junk and run.is_protected(raw),
        lacks_spam=in_junk and run.model.lacking()[1] > 0,
        met_trained_model=run.state.facts.met_trained_model,
    )


def _placed(run: Run, message: Message, before_row: int | None) -> Message:
    """Give a message's new lesson its place among the ledger's rows."""
    if not message.lesson:
        return message
    lesson = message.lesson._replace(after_row=run.state.facts.ledger_row, before_row=before_row)
    return replace(message, lesson=lesson)


def follow_changes(run: Run) -> list[Due]:
    """Follow each known message whose copies have changed."""
    due, (last_row, _) = [], run.ledger.lessons.end()
    for changed in run.state.messages.changed():
        copies = run.state.copies.of_message(changed.id)
        if changed.place.role == UNSURE and any(copy.flags & SEEN for copy in copies):
            changed = replace(changed, flags=changed.flags | SEEN)  # even if that copy is deleted
        before, seen = _allowing_for_our_move(run, changed, copies)
        after = replace(moves.follow(before, seen, run.clock), change=CopyChange.NONE)
        if (lesson := after.lesson) and lesson != before.lesson:
            if changed.change != CopyChange.NEW_ROLE:  # which the user has asked for just now
                after = _placed(run, after, last_row)
            due.append(Due(after, lesson.label, brake.reverses(before, lesson)))
        run.state.messages.save(after)
    return due


def apply_brake(run: Run, due: list[Due], recent: list[Reversal]) -> None:
    """Hold all these lessons toward a class, if too many of them are reversals.

    `recent` has the reversals of this process's last runs, and gets those of this one.
    """
    new = [Reversal(run.clock.now, each.label) for each in due if each.is_reversal]
    recent[:] = [each for each in recent if each.time > run.clock.now - _BRAKE_MEMORY_SECONDS] + new
    for label in brake.labels_to_hold(each.label for each in recent) & {each.label for each in new}:
        held = [each.message for each in due if each.label == label]
        for message in held:
            run.state.messages.save(replace(message, stage=Stage.HELD))
        run.report(Event(EventKind.HELD, {"label": label, "lessons": len(held)}))


def note_held_rescues(run: Run) -> None:
    """Tell the ledger whose rescue is held, so that their mail is not filed meanwhile."""
    held = run.state.messages.at(Stage.HELD)
    senders = {
        m.sender for m in held if m.sender and m.lesson and m.lesson.reason == Reason.RESCUED
    }
    if senders != run.ledger.senders.held_rescues(run.state.log.account):
        run.ledger.senders.set_held_rescues(run.state.log.account, senders)


def _allowing_for_our_move(
    run: Run, message: Message, copies: list[CopySeen]
) -> tuple[Message, moves.Sighting | None]:
    """Give a message and where it lies, so that a move which was cut short is not the user's."""
    if message.stage != Stage.MOVING:
        return message, moves.sighting(moves.without_stale_junk(message, copies))
    if not (source := message.source_among(copies)):
        seen = moves.sighting(copies)
        came_back = seen and seen.place == message.place and message.change == CopyChange.ORDINARY
        was_made = came_back or (seen and seen.place == message.after_move().place)
        return run.finish_move(message) if was_made else message.resting(), seen
    # Without MOVE it may have been copied, and even marked as deleted. `Mover` will see that.
    return message, moves.sighting([source._replace(flags=source.flags & ~DELETED)])


def settle(run: Run) -> None:
    """Make a lesson of each place that nobody has objected to for long enough."""
    facts, days = run.state.facts, run.options.settle_days
    patient = eager = run.clock.now - days * DAY
    if facts.lacks_ham:  # a model without enough ham cannot wait for it
        eager = run.clock.now
    elif facts.ham_lessons < _ENOUGH_HAM and days == SETTLE_DAYS:
        eager = run.clock.now - _WAIT_WITH_LITTLE_HAM
    for message in run.state.messages.settling_since(eager):
        seen, label = run.sighting(message), message.place.label
        is_in_place = seen and seen.place == message.place and seen.place.role in TEACHING
        if label == SPAM and _has_copy_in_inbox(run, message):  # perhaps rescued by copying
            continue
        if is_in_place and (message.since <= patient or label == HAM):
            run.state.messages.save(
                message.with_lesson(Lesson(label, Reason.SETTLED, certain=False))
            )


def _has_copy_in_inbox(run: Run, message: Message) -> bool:
    copies = run.state.copies.of_message(message.id)
    return any(copy.place.role == INBOX and not copy.flags & DELETED for copy in copies)


def accept_held(run: Run) -> None:
    for message in run.state.messages.at(Stage.HELD):
        run.state.messages.save(replace(message, stage=Stage.DUE))


def judge_misplaced_again(run: Run) -> None:
    """Treat as new the unlearned mail in the inbox that was only listed as looking like spam."""
    for message in run.state.messages.misplaced():
        if message.place.role == INBOX and message.stage == Stage.UNREAD:
            run.state.messages.save(replace(message, stage=Stage.NEW, backlog=False, verdict=None))
