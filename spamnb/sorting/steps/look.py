"""Step 1a: list the account's folders, and recognise each new copy by its header."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from spamnb.decision import correspondents
from spamnb.errors import SpamnbError, reason
from spamnb.mail.dates import arrival
from spamnb.mail.headers import Header, header_of
from spamnb.sorting import events
from spamnb.sorting.accounts.account import DELETED, Account, Copy, Failure, Folder, Summary
from spamnb.sorting.accounts.failures import ServerBusy, TryLater, unless_refused
from spamnb.sorting.events import Topic
from spamnb.sorting.message import CopyChange, CopySeen, Message, Stage
from spamnb.sorting.rules import roles, sample, traces
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.state.folders import FolderRecord, Unrecognised
from spamnb.sorting.steps.context import Run
from spamnb.sorting.steps.layout import Contents, Layout
from spamnb.stores.folders import ALL, HAM, INBOX, JUNK, SENT, VIEW

Item = TypeVar("Item")
_NEVER_BOTH = {INBOX, JUNK}
"""A message that is in two such folders at once is two deliveries, or a move under way."""


class Look:
    """One run's view of the account, which `Downloader` and `Mover` share.

    What has been read is kept if the reading is cut short.
    """

    def __init__(self, account: Account, run: Run) -> None:
        self.account, self.run, self._state = account, run, run.state
        self.interruption: BaseException | None = None
        """Why no more is read. The run deals with what it has, and then raises this."""
        self.is_complete = True
        """Whether every new copy has been recognised, or has failed."""
        self.unreadable: set[int] = set()
        """The folders that could not be listed."""
        self.failed: dict[Copy, str] = {}
        self.left_out = 0
        """How much old mail is left for later runs."""
        self.is_outdated = True
        """Whether the folders must be listed before the run may go on, or end."""
        self.listed_at = 0.0
        self.ledger_row = 0
        """The ledger's last row just before that."""
        self.layout: Layout
        self._sent: list[tuple[Header, float]] = []

    def list_folders(self) -> None:
        """Bring the remembered folders and copies up to date."""
        facts, is_new_run = self._state.facts, not self.listed_at
        self.listed_at, (self.ledger_row, _) = time.monotonic(), self.run.ledger.lessons.end()
        self.is_outdated = False
        if is_first := facts.clock is None:
            facts.met_trained_model = not any(self.run.model.lacking())
        self.run.advance_clock()
        self.layout = layout = Layout(self.run, self.account.folders())
        layout.apply_choices()
        is_asked = is_first or (is_new_run and self.run.requests.unsure)
        if is_asked and layout.lacks_unsure_folder and not self.run.requests.dry_run:
            with unless_refused():  # sorting goes on, and each filing tries to make it again
                layout.add(self.account.create_folder(facts.unsure or ""))
        lost = [self._lose(record) for record in layout.gone]
        for record in layout.gone:
            self._state.folders.save(replace(record, role="", version=""))
        renewed = self._list_all(lost, is_first)
        self._choose_what_to_read(is_first, goes_on=is_new_run and facts.backlog_is_done)
        self._recognise_all()
        if lost:
            layout.follow_renames(lost, list(map(self._contents, renewed)))
        layout.note_new_roles()
        layout.save_choices()
        facts.clock = self.run.clock
        self._state.commit()
        layout.report(everything=not facts.backlog_is_done or self.run.requests.dry_run)

    def _list_all(self, lost: list[Contents], is_first: bool) -> list[FolderRecord]:
        """List each folder, and give those that are new or renumbered.

        What a renumbered one held is added to `lost`.
        """
        renewed, is_restored, copies = [], False, self._state.copies
        # Gmail's labels come first, so that whatever they show is then found where it really lies.
        in_order = sorted(self.layout.records.items(), key=lambda f: f[1].role not in (HAM, ALL))
        for folder, record in in_order:
            if record.role == VIEW and not record.generation and roles.is_mere_view(folder):
                continue
            try:
                listing = self.account.listing(folder, record.version)
            except (SpamnbError, OSError) as error:
                self._pass_over(folder, record, error)
                continue
            renumbered = record.generation not in ("", listing.generation)
            if renumbered:
                lost.append(self._lose(record))
            if listing.flags is not None:
                known = copies.flags_in(record.id)
                renewed += [] if known else [record]
                listed = listing.flags
                if listing.unlisted:  # so what is missing from the list may well be there
                    listed = known | listed
                    values = {"folder": folder.name, "count": listing.unlisted}
                    self.run.report(events.note(Topic.CUT_SHORT, **values))
                own = self._compare(record, known, listed)
                copies.add(own, is_first)
                if renumbered:
                    copies.mark_restored(self.run.clock.now, record.id)
                live = [copy.key for copy in own if not (is_first or copy.flags & DELETED)]
                # No store gives a key out twice, so one that comes back is from a backup.
                is_restored |= self._state.messages.were_moved_from(record.id, live)
            record.generation, record.version = listing.generation, listing.version
            self._state.folders.save(record)
        if is_restored:
            copies.mark_restored(self.run.clock.now)
        return renewed

    def _choose_what_to_read(self, is_first: bool, goes_on: bool) -> None:
        """Leave part of a large account for later. With `goes_on`, take up what was left before."""
        copies, facts, requests = self._state.copies, self._state.facts, self.run.requests
        if abs(self.run.clock.wall - facts.old_mail_since) >= DAY:
            facts.old_mail_since, facts.old_mail_bytes = self.run.clock.wall, 0
        if requests.learn_all or (goes_on and self.may_read_old_mail and not requests.only_undo):
            copies.take_in_left_out()
        if not requests.learn_all:
            new = [one.copy for one in copies.unrecognised() if not (one.left_out or one.message)]
            copies.leave_out(left_out := sample.to_leave_out(new, is_first))
            self.left_out += sum(copy.place.role in roles.TEACHING for copy in left_out)

    @property
    def may_read_old_mail(self) -> bool:
        is_within_budget = self._state.facts.old_mail_bytes < self.account.daily_bytes
        return is_within_budget or self.run.requests.learn_all

    def _pass_over(self, folder: Folder, record: FolderRecord, error: Exception) -> None:
        """Go on without a folder that cannot be listed, unless sorting is unsafe without it."""
        concerns_all = isinstance(error, TryLater) and not isinstance(error, ServerBusy)
        if record.role in (INBOX, JUNK) or concerns_all:
            raise error
        self.unreadable.add(record.id)
        if record.role in (*roles.TEACHING, SENT):
            self.run.report(events.note(Topic.BAD_FOLDER, folder=folder.name, cause=reason(error)))

    def _compare(
        self, record: FolderRecord, known: dict[str, int], listed: dict[str, int]
    ) -> list[CopySeen]:
        """Record the copies that are gone or have other flags, and give the new ones."""
        self._state.copies.remove(record.id, known.keys() - listed.keys())
        changed = {key: flags for key, flags in listed.items() if known.get(key, flags) != flags}
        self._state.copies.set_flags(record.id, changed)
        place, now = record.place, self.run.clock.now
        return [
            CopySeen(record.id, key, place, flags, now)
            for key, flags in listed.items()
            if key not in known
        ]

    def _contents(self, record: FolderRecord) -> Contents:
        copies = self._state.copies
        return Contents(record, copies.flags_in(record.id).keys(), copies.messages_in(record.id))

    def _lose(self, record: FolderRecord) -> Contents:
        """Forget the copies of a folder that is gone or renumbered, and give what it held."""
        contents = self._contents(replace(record))
        self._state.copies.remove(record.id, contents.keys)
        return contents

    def _recognise_all(self) -> None:
        waiting = {
            copy: each
            for each in self._state.copies.unrecognised()
            if (copy := self.address_of(each.copy))
        }
        with self.keeping_what_is_read():
            for found in self.until_interrupted(self.account.summaries(list(waiting))):
                if isinstance(found, Failure):
                    self.note_failure(waiting[found.copy].copy, found)
                else:
                    self._recognise(waiting[found.copy], found)
        self.is_complete = not self.interruption
        self._note_sent_mail()

    def _note_sent_mail(self) -> None:
        """Tell the ledger only now, so that it is not locked while a server is being read."""
        senders = self.run.ledger.senders
        login = self.account.name.partition("://")[2].rpartition("@")[0]
        if "@" in login and (self._sent or not self._state.facts.backlog_is_done):
            correspondents.note_own_address(senders, login)
        while self._sent:
            correspondents.note_sent(senders, *self._sent.pop())
        self.run.ledger.commit()

    def _recognise(self, new: Unrecognised, summary: Summary) -> None:
        """Join a copy to the message with its fingerprint, or make a new message of it."""
        messages, header = self._state.messages, header_of(summary.header)
        fingerprint, clock = traces.fingerprint(summary, header), self.run.clock
        self.run.clock = clock.confirmed(summary.arrived)
        alike = messages.with_fingerprint(fingerprint)
        if new.message:
            message = replace(messages.get(new.message), arrived=summary.arrived)
            messages.save(message)
        elif len(alike) == 1 and self._may_be_a_copy_of(new.copy, alike[0]):
            message = alike[0]
            messages.mark_changed([message.id], new.change)
        else:
            message = Message(
                id=0,
                place=new.copy.place,
                since=clock.now,
                change=new.change,
                flags=new.copy.flags,
                arrived=summary.arrived,
                backlog=new.backlog,
            )
            message = messages.add(message.resting() if new.left_out else message)
        was_received = message.stage != Stage.LISTED and message.place.role in (INBOX, JUNK, HAM)
        if new.copy.place.role == SENT and not (new.message or was_received):
            is_new = new.change == CopyChange.ORDINARY and not new.backlog
            dated = min(summary.arrived, arrival(header), clock.wall)
            self._sent.append((header, self.run.contact_time if is_new else dated))
        messages.add_fingerprint(message.id, fingerprint)
        self._state.copies.recognise(new.copy, message.id)

    def _may_be_a_copy_of(self, copy: CopySeen, message: Message) -> bool:
        """Say whether a move or a label explains the copy. If not, its download will tell."""
        if (message.place.role, copy.place.role) == (JUNK, INBOX):
            return False  # a rescue, unless it is the same spam sent again
        return not any(
            other.folder == copy.folder or {other.place.role, copy.place.role} <= _NEVER_BOTH
            for other in self._state.copies.of_message(message.id)
            if not other.flags & DELETED
        )

    def address_of(self, copy: CopySeen) -> Copy | None:
        """Give a remembered copy as the account knows it; None if it cannot be read in this run."""
        address = Copy(self.layout.folders[copy.folder], copy.key)
        return None if copy.folder in self.unreadable or address in self.failed else address

    def note_failure(self, copy: CopySeen, failure: Failure) -> None:
        self.failed[failure.copy] = failure.cause
        self._state.copies.set_failure(copy, failure.cause)

    def until_interrupted(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in () if self.interruption else items:
            yield item
            if self.interruption:
                return

    @contextmanager
    def keeping_what_is_read(self) -> Iterator[None]:
        """Hold back the loss of the connection until what has been read is dealt with."""
        try:
            yield
        except TryLater as error:
            self.interruption = self.interruption or error
