"""Step 5: make the moves that are written down, by this run or by one that was cut short."""

from dataclasses import replace

from spamnb.errors import SpamnbError, reason
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting import events
from spamnb.sorting.accounts.account import DELETED, SEEN, Copy, Folder
from spamnb.sorting.accounts.failures import ServerBusy, TryLater, unless_refused
from spamnb.sorting.events import Topic
from spamnb.sorting.message import CopyChange, Message, Stage
from spamnb.sorting.steps.look import Look
from spamnb.stores.folders import INBOX


class Mover:
    def __init__(self, look: Look) -> None:
        self._look, self._account, self._run = look, look.account, look.run
        self._state = look.run.state
        self._made: dict[str, Folder] = {}
        self.failed: dict[Copy, str] = {}

    def mark_unsure(self, messages: list[Message]) -> None:
        copies = [copy for each in messages for copy in self._state.copies.of_message(each.id)]
        addresses = [self._look.address_of(copy) for copy in copies if copy.place.role == INBOX]
        if not self._run.requests.dry_run:
            self._account.mark_unsure(filter(None, addresses))

    def move_all(self) -> None:
        for message in self._state.messages.at(Stage.MOVING):
            self._move(message)
            self._state.commit()

    def _move(self, message: Message) -> None:
        """Make one move. If it fails, the message stays where it is until the next run."""
        layout, copies = self._look.layout, self._state.copies.of_message(message.id)
        source = message.source_among(copies)
        if not source or Copy(layout.folders[source.folder], source.key) in self.failed:
            return
        target = self._target(message.destination or SPAM)
        # Without MOVE, a run may have been cut short between copying and deleting.
        copied = any(
            layout.folders[copy.folder] == target and copy.appeared > message.since
            for copy in copies
            if not copy.flags & DELETED
        )
        too_late = DELETED if message.destination == HAM else DELETED | SEEN
        if not target or (source.flags & too_late and not copied):  # the user got there first
            self._state.messages.save(message.resting())
            return
        twins = [
            c for c in copies if c.folder == source.folder and c != source and not c.flags & DELETED
        ]
        is_dry = self._run.requests.dry_run
        for copy in (*twins, source):
            address = Copy(layout.folders[copy.folder], copy.key)
            try:
                is_moved = is_dry or self._account.move(address, target, copied and not twins)
            except SpamnbError as error:
                if isinstance(error, TryLater) and not isinstance(error, ServerBusy):
                    raise
                self.failed[address] = reason(error)
                self._state.copies.set_failure(copy, reason(error))
                return
            self._state.copies.remove_moved(copy)
        if is_moved:
            self._run.finish_move(replace(message, since=self._run.clock.now), target.name)
            # Only a copy that has been listed can be missed, if the user deletes it unread.
            self._look.is_outdated |= message.destination == UNSURE and not is_dry
        else:  # gone within seconds, so a program moved it, and that teaches nothing
            self._state.messages.save(replace(message.resting(), change=CopyChange.RESTORED))
            self._look.is_outdated = True

    def _target(self, label: str) -> Folder | None:
        """Find the folder for a class. If Junk or the unsure folder is missing, make it."""
        layout = self._look.layout
        if found := layout.destination(label):
            return found
        if label == UNSURE and layout.lacks_unsure_folder:
            with unless_refused():  # the mail then stays in the inbox
                return self._make(self._state.facts.unsure or "")
        if label != SPAM:
            return None
        if layout.has_default_junk():
            raise SpamnbError("no folder is left for spam; name one with --junk")
        return self._make("Junk")

    def _make(self, name: str) -> Folder:
        if self._run.requests.dry_run:
            return Folder(name, "")
        if name not in self._made:
            self._run.report(events.note(Topic.FOLDER_MADE, folder=name))
            self._made[name] = self._account.create_folder(name)
        return self._made[name]
