"""Step 1b: download the messages that a verdict or a lesson waits for, the inbox's first."""

import time
from collections.abc import Callable, Iterator

from spamnb.decision.people import sender_key
from spamnb.frozen.identity import digest, identities
from spamnb.mail.headers import header_of
from spamnb.sorting.accounts.account import DELETED, SEEN, Copy, Download, Failure
from spamnb.sorting.message import CopySeen, Message, Reason, Stage
from spamnb.sorting.rules import moves, traces
from spamnb.sorting.rules.roles import TEACHING
from spamnb.sorting.rules.sample import interleaved
from spamnb.sorting.steps.look import Look
from spamnb.stores.folders import INBOX

ROUND_SECONDS = 60
_ROUND_BYTES = 60_000_000
"""A round ends after so long or so much. Then its lessons are saved and new mail is filed."""

Progress = Callable[[Iterator[Download | Failure], int], Iterator[Download | Failure]]
Wanted = dict[Copy, tuple[Message, CopySeen]]


class Downloader:
    def __init__(self, look: Look, progress: Progress) -> None:
        self._look, self._progress = look, progress
        self._run, self._state = look.run, look.run.state
        self._vanished: set[Copy] = set()

    def waiting(self) -> list[Message]:
        """Give the messages that are needed and not at hand."""
        return [message for message, _ in self._wanted().values()]

    def _wanted(self) -> Wanted:
        """Choose a copy of each message that is waited for, in the order to download them."""
        found: Wanted = {}
        at = self._state.messages.at
        for message in at(Stage.NEW) + self._run.due() + at(Stage.LISTED):
            if message.id not in self._run.mail and (chosen := self._copy_of(message)):
                found[chosen[0]] = message, chosen[1]
        new, lessons, unread = list[Copy](), list[Copy](), list[Copy]()
        backlog: dict[int, list[Copy]] = {}
        for address, (message, copy) in sorted(found.items(), key=lambda f: -f[1][0].arrived):
            if not is_backlog(message):
                (new if copy.place.role == INBOX else lessons).append(address)
            elif copy.place.role == INBOX and not copy.flags & SEEN and not message.lesson:
                unread.append(address)  # last, to be judged by a whole model
            elif self._look.may_read_old_mail:
                backlog.setdefault(copy.folder, []).append(address)
        in_order = new + lessons + interleaved(*backlog.values()) + unread
        return {each: found[each] for each in in_order}

    def _copy_of(self, message: Message) -> tuple[Copy, CopySeen] | None:
        copies = self._state.copies.of_message(message.id)
        seen = moves.sighting(copies)
        if not seen or (message.stage != Stage.DUE and seen.place.role not in TEACHING):
            return None
        for copy in sorted(copies, key=lambda each: each.place != seen.place):
            address = self._look.address_of(copy)
            if address and address not in self._vanished and not copy.flags & DELETED:
                return address, copy
        return None

    def download(self) -> None:
        """Download as much of what is wanted as fits in one round."""
        look, deadline, room = self._look, time.monotonic() + ROUND_SECONDS, _ROUND_BYTES
        missing = set(wanted := self._wanted())
        with look.keeping_what_is_read():
            downloads = self._progress(look.account.download(list(wanted)), len(wanted))
            for found in look.until_interrupted(downloads):
                message, copy = wanted[found.copy]
                missing.discard(found.copy)
                if isinstance(found, Failure):
                    look.note_failure(copy, found)
                    continue
                self._state.copies.set_failure(copy, None)
                self._keep(message, found)
                room -= len(found.raw)
                if is_backlog(message) and look.may_read_old_mail:
                    self._state.facts.old_mail_bytes += len(found.raw)
                    if not look.may_read_old_mail:
                        look.left_out += len(missing) - len(self._wanted())
                        return
                if room < 0 or time.monotonic() > deadline:
                    return
            self._vanished |= missing

    def _keep(self, message: Message, found: Download) -> None:
        """Give a message its identity, by which it may turn out to be one that we know."""
        messages, header = self._state.messages, header_of(found.raw)
        own, route = identities(found.raw), traces.hop(header.get(b"received"))
        # Release 1.1.0 knew a second delivery by a digest of its identity and its route.
        names = [*own, digest(own[-1] + route)] if message.stage == Stage.LISTED else []
        known = (each for name in names for each in messages.with_identity(name))
        if same := next((each for each in known if traces.came_by(header, each.route)), None):
            messages.merge(message, into=same.id)
            message = same
        else:
            messages.identify(message.id, own[0], message.route or route, sender_key(header))
        self._run.mail[message.id] = found.raw
        self._run.folder_of[message.id] = found.copy.folder.name


def is_backlog(message: Message) -> bool:
    """Say whether a message waits only as part of the account's old mail."""
    old = (Reason.FOUND, Reason.RECONSIDERED)
    return message.lesson.reason in old if message.lesson else message.backlog
