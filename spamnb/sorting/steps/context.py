"""What the steps of one run share."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from spamnb.decision.decide import reason_for
from spamnb.decision.reasons import ALWAYS_HAM
from spamnb.errors import SpamnbError
from spamnb.history import reading
from spamnb.ledger.file import Ledger
from spamnb.mail.headline import sender_and_subject
from spamnb.score.verdict import SPAM
from spamnb.sorting.events import Event, EventKind, Report
from spamnb.sorting.lazy_model import LazyModel
from spamnb.sorting.message import Message, Reason, Stage
from spamnb.sorting.rules import moves
from spamnb.sorting.rules.clock import Clock
from spamnb.sorting.settings.options import Options, Requests
from spamnb.sorting.state.file import State
from spamnb.sorting.state.log import EntryState

_NOT_LOGGED = (EventKind.FOLDER, EventKind.NOTE, EventKind.ESTIMATE)


@dataclass
class Run:
    """The account itself is not here: only the steps that look and move are given it."""

    state: State
    model: LazyModel
    options: Options
    requests: Requests
    show: Report
    clock: Clock = field(default_factory=lambda: Clock.starting(time.time()))
    contact_time: float = 0
    """The time that the ledger is given for what the user has done since the last look."""
    mail: dict[int, bytes] = field(default_factory=dict)
    """The messages that have been downloaded and are still needed, by id."""
    folder_of: dict[int, str] = field(default_factory=dict)
    """The name of the folder that each of them was downloaded from."""
    cannot_learn: SpamnbError | None = None
    """Why the model could not be saved. The lessons then stay due, for the next run."""
    saved: Options | None = None
    """The account as accounts.toml has it now, however the command line named it."""
    _planned: dict[int, Event] = field(default_factory=dict)

    @property
    def ledger(self) -> Ledger:
        return self.state.ledger

    def advance_clock(self) -> None:
        """Set the clock for another look at the account."""
        if last := self.state.facts.clock:
            self.clock = last.advanced(time.time(), self.options.settle_days)
        self.contact_time = self.ledger.senders.later_than_all(self.clock.wall)

    def sighting(self, message: Message) -> moves.Sighting | None:
        """Say where a message lies now."""
        return moves.sighting(self.state.copies.of_message(message.id))

    def due(self, reason: Reason | None = None) -> list[Message]:
        """Give the messages whose lessons this run is to teach. `undo` teaches only its own."""
        due = [] if self.cannot_learn else self.state.messages.at(Stage.DUE, reason)
        if self.requests.only_undo:
            rows = (self.ledger.lessons.newest(each.identity) for each in due)
            return [each for each, row in zip(due, rows, strict=True) if row and row.is_undo]
        return due

    def deleted_from_unsure(self) -> list[Message]:
        """Give those with a lesson but no copy. Their tokens were stored when they were filed."""
        gone = self.state.messages.due_but_gone(Reason.DELETED_FROM_UNSURE)
        if self.requests.only_undo or not gone:
            return []
        recent, words_only = self.ledger.recent, self.model.loaded.settings.words_only
        return [each for each in gone if recent.tokens_of(each.identity or b"", words_only)]

    def at_hand(self, messages: Iterable[Message]) -> list[Message]:
        """Keep the messages that have been downloaded."""
        return [message for message in messages if message.id in self.mail]

    def is_protected(self, raw: bytes) -> bool:
        """Say whether a message is from someone whose mail is never filed as spam."""
        return reason_for(raw, [self.ledger.senders]) in ALWAYS_HAM

    def event_about(self, message: int, kind: EventKind, /, **values: Any) -> Event:
        """Make an event about a message that was downloaded, or that is gone but in the log."""
        if message in self.mail:
            folder = self.folder_of[message]
            sender, subject = sender_and_subject(self.mail[message])
        else:
            identity = (self.state.messages.get(message).identity or b"").hex()
            logged, folder = self._logged.get(identity, {}), self.state.facts.unsure or ""
            sender, subject = logged.get("sender", ""), logged.get("subject", "")
        about = {"folder": folder, "sender": sender, "subject": subject}
        return Event(kind, about | values, message)

    @cached_property
    def _logged(self) -> dict[str, dict[str, Any]]:
        entries = reading.from_files(self.model.path)
        return {each.identities[0]: each.values for each in entries if each.identities}

    def report(self, event: Event) -> None:
        """Show an event, and log it."""
        if event.kind not in _NOT_LOGGED:
            self.state.log.add(event, self.clock.wall)
        self.show(event)

    def plan_move(self, message: Message, event: Event) -> None:
        """Write a move down before it is made, so that the next run can finish a killed one's."""
        self.state.messages.save(replace(message, stage=Stage.MOVING, since=self.clock.now))
        self.state.log.add(event, self.clock.wall, EntryState.PLANNED)
        self._planned[message.id] = event

    def finish_move(self, message: Message, to: str | None = None) -> Message:
        """Record and report that a planned move has been made, to the folder with this name."""
        values = {"to": to} if to else {}
        if logged := self.state.log.finish_move(message.id, **values):
            event = self._planned.pop(message.id, logged)  # the log's may lack its text
            self.show(event._replace(values=event.values | values))
        self.state.messages.save(moved := message.after_move())
        return moved

    def explained(self, event: Event, toward: str = SPAM) -> Event:
        """Add the model's present reasons to an event about a downloaded message."""
        is_stored = not self.requests.dry_run and self.state.log.keeps_text()
        if not is_stored or event.message not in self.mail:
            return event
        return event._replace(explanation=self.model.explain(self.mail[event.message or 0], toward))
