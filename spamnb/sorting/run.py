"""What the steps of one run share."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from spamnb.errors import SpamnbError
from spamnb.mail.headline import sender_and_subject
from spamnb.score.verdict import SPAM
from spamnb.sorting.events import Event, EventKind, Report
from spamnb.sorting.learner import Learner
from spamnb.sorting.life import Message, Reason, Stage
from spamnb.sorting.options import Options, Requests
from spamnb.sorting.rules import moves
from spamnb.sorting.rules.clock import Clock
from spamnb.sorting.state.file import State
from spamnb.sorting.state.log import EntryState

_NOT_LOGGED = (EventKind.FOLDER, EventKind.NOTE, EventKind.ESTIMATE)
_MOVES = (EventKind.FILED, EventKind.RETURNED)


@dataclass
class Run:
    """The account itself is not here: only the steps that look and move are given it."""

    state: State
    learner: Learner
    options: Options
    requests: Requests
    show: Report
    clock: Clock = field(default_factory=lambda: Clock.starting(time.time()))
    mail: dict[int, bytes] = field(default_factory=dict)
    """The messages that have been downloaded and are still needed, by id."""
    folder_of: dict[int, str] = field(default_factory=dict)
    """The name of the folder that each of them was downloaded from."""
    cannot_learn: SpamnbError | None = None
    """Why the model could not be saved. The lessons then stay due, for the next run."""
    compared_with: list[int] | None = None
    """The version of the model's file with which this run has compared all the account's acts."""
    _planned: dict[tuple[int, EventKind], Event] = field(default_factory=dict)

    def advance_clock(self) -> None:
        """Set the clock for another look at the account."""
        if last := self.state.facts.clock:
            self.clock = last.advanced(time.time(), self.options.settle_days)

    def sighting(self, message: Message) -> moves.Sighting | None:
        """Say where a message lies now."""
        return moves.sighting(self.state.copies.of_message(message.id))

    def due(self) -> list[Message]:
        """Give the messages whose lessons this run is to teach. `undo` teaches only its own."""
        due = [] if self.cannot_learn else self.state.messages.at(Stage.DUE)
        if self.requests.only_undo:
            return [each for each in due if each.lesson and each.lesson.reason == Reason.UNDONE]
        return due

    def at_hand(self, messages: list[Message]) -> list[Message]:
        """Keep the messages that have been downloaded."""
        return [message for message in messages if message.id in self.mail]

    def event_about(self, message: int, kind: EventKind, /, **values: Any) -> Event:
        """Make an event about a downloaded message."""
        sender, subject = sender_and_subject(self.mail[message])
        own = {"folder": self.folder_of[message], "sender": sender, "subject": subject}
        return Event(kind, own | values, message)

    def report(self, event: Event) -> None:
        """Show an event, and log it."""
        if event.kind not in _NOT_LOGGED:
            self.state.log.add(event, self.clock.wall)
        self.show(event)

    def plan(self, event: Event) -> None:
        """Write a move or a lesson down before it is made, in case the run is killed."""
        self.state.log.add(event, self.clock.wall, EntryState.PLANNED)
        self._planned[event.message or 0, event.kind] = event

    def finish(self, message: int, kinds: tuple[EventKind, ...], **values: str) -> None:
        """Report that a planned move or lesson has been made."""
        if logged := self.state.log.finish(message, kinds, **values):
            event = self._planned.pop((message, logged.kind), logged)  # the log's may lack its text
            self.show(event._replace(values=event.values | values))

    def plan_move(self, message: Message, event: Event) -> None:
        """Write a move down, so that the next run can finish a killed one's."""
        self.state.messages.save(replace(message, stage=Stage.MOVING, since=self.clock.now))
        self.plan(event)

    def finish_move(self, message: Message, to: str | None = None) -> Message:
        """Record and report that a planned move has been made, to the folder with this name."""
        self.finish(message.id, _MOVES, **({"to": to} if to else {}))
        self.state.messages.save(moved := message.after_move())
        return moved

    def explained(self, event: Event, toward: str = SPAM) -> Event:
        """Add the model's present reasons to an event about a downloaded message."""
        if self.requests.dry_run or not self.state.log.keeps_text() or not event.message:
            return event
        return event._replace(explanation=self.learner.explain(self.mail[event.message], toward))
