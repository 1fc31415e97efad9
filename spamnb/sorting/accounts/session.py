"""A connection to an IMAP server that outlasts throttling, drops and unreadable messages."""

import imaplib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from imapclient.exceptions import IMAPClientError

from spamnb import __version__
from spamnb.errors import SpamnbError, reason
from spamnb.sorting.accounts.account import Copy, Folder
from spamnb.sorting.accounts.client import Client
from spamnb.sorting.accounts.failures import AccountRefused, TryLater, unless_refused
from spamnb.sorting.accounts.login import Login

# A search answers in one line, and the default limit is reached at 140,000 messages.
imaplib._MAXLINE = 100_000_000  # type: ignore[attr-defined]

Answer = dict[bytes, Any] | str
"""A copy's items, or the server's words for why it has none."""

_ASKED_TO_WAIT = re.compile(r"(?i)backoff time: (\d{1,9}) milliseconds")  # Exchange
_MOST_WAITS = 10
_MOST_FAILURES_IN_A_ROW = 20
"""After so many in one folder, the fault is the server's, and splitting would not help."""


class Session:
    _client: Client

    def __init__(self, login: Login) -> None:
        self._login, self._is_open = login, False
        self._selected: tuple[Folder, bool] | None = None
        self._status: dict[bytes, Any] = {}
        self._failures_in_a_row = 0

    def open(self, refused: str = "") -> None:
        self._selected = None
        self._with_pauses(lambda _: self._connect(refused))

    def _connect(self, refused: str = "") -> None:
        self.close()
        self._client, self._is_open = self._login.connect(refused), True
        self._client.folder_encode = False  # not every server's names survive a round trip
        self._client.normalise_times = False  # it would put them an hour out for half of the year
        self._client._imap.debug = 0  # or it would spell out every message for a log that is off
        with unless_refused(), self._login.explained():  # NetEase selects no folder without it
            self._client.id_({"name": "spamnb", "version": __version__})
        with unless_refused(), self._login.explained():
            if self._client.has_capability("CONDSTORE"):
                self._client.enable("CONDSTORE")

    def _reconnect(self) -> None:
        """Connect again, in the same folder. Any failure is TryLater, so what was read is kept."""
        try:
            self._connect()
            if self._selected:
                folder, writing = self._selected
                with self._login.explained():
                    status = self._client.select_folder(folder.place, readonly=not writing)
                if status.get(b"UIDVALIDITY") != self._status[b"UIDVALIDITY"]:
                    raise _renumbered(folder)
        except SpamnbError as error:
            self.close()
            raise TryLater(str(error)) from None

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            with suppress(OSError, IMAPClientError):
                self._client.socket().settimeout(1)
                self._client.logout()
            self._client.hang_up()

    def offers(self, capability: str) -> bool:
        return bool(self.ask("has_capability", capability))

    def ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call a method of the client."""

        def call(after_pause: bool) -> Any:
            if after_pause:
                self._reconnect()
            with self._login.explained():
                return getattr(self._client, method)(*arguments, **options)

        return self._with_pauses(call)

    def _with_pauses(self, act: Callable[[bool], Any]) -> Any:
        """Do something. If the server asks for a pause, wait and do it again, saying so."""
        for pauses in range(_MOST_WAITS):
            try:
                return act(pauses > 0)
            except TryLater as error:
                if not (pause := _ASKED_TO_WAIT.search(str(error))):
                    raise
            self.close()  # Exchange often hangs up as it asks
            time.sleep(int(pause[1]) / 1000)
        raise TryLater(f"{self._login.server.host} keeps asking for a pause; try again later")

    def select(
        self, folder: Folder, writing: bool = False, afresh: bool = False
    ) -> dict[bytes, Any]:
        """Open a folder unless it is open, and give what the server said of it."""
        if not (folder.place.isascii() and folder.place.isprintable()):
            raise SpamnbError("IMAP forbids its name; rename it")  # it could end a command
        if afresh or self._selected != (folder, writing):
            self._selected, self._failures_in_a_row = None, 0
            self._status = dict(self.ask("select_folder", folder.place, readonly=not writing))
            if b"UIDVALIDITY" not in self._status:
                raise SpamnbError("the server gives it no UIDVALIDITY, to tell its messages apart")
            self._selected = folder, writing
        return self._status

    def uids(self, copies: Sequence[Copy], writing: bool = False) -> list[int]:
        """Open the copies' folder, and give their UIDs if those still mean the same messages."""
        folder = copies[0].folder
        generation = str(self.select(folder, writing)[b"UIDVALIDITY"])
        keys = [copy.key.split("/") for copy in copies]
        if any(validity != generation for validity, _ in keys):
            raise _renumbered(folder)
        return [int(uid) for _, uid in keys]

    def fetch(
        self, copies: Sequence[Copy], items: Sequence[str], is_retry: bool = False
    ) -> Iterator[tuple[Copy, Answer]]:
        """Fetch items of copies in one folder.

        One bad message makes a server refuse the whole command, or hang up. So a failed command
        is split in two until that message is alone.
        """
        uids = None
        try:
            uids = self.uids(copies)
            answers = self.ask("fetch", uids, list(items))
        except AccountRefused:
            raise
        except SpamnbError as error:
            if type(error) is TryLater:
                if not (uids and self._is_open):  # no message is to blame
                    raise
                self._with_pauses(lambda _: self._reconnect())
            half = len(copies) // 2
            is_worth_retrying = uids and (half or not is_retry)
            if is_worth_retrying and self._failures_in_a_row < _MOST_FAILURES_IN_A_ROW:
                # The newest go first, or old failures could use up the tries before new mail.
                newest = sorted(copies, key=lambda copy: -int(copy.key.split("/")[1]))
                for part in filter(None, (newest[:half], newest[half:])):
                    yield from self.fetch(part, items, is_retry=True)
            else:
                self._failures_in_a_row += 1
                cause = reason(error).rpartition("; ")[0] or reason(error)  # without its cure
                yield from ((copy, cause) for copy in copies)
        else:
            self._failures_in_a_row = 0
            pairs = zip(copies, uids, strict=True)
            yield from ((copy, answers[uid]) for copy, uid in pairs if uid in answers)


def _renumbered(folder: Folder) -> TryLater:
    return TryLater(f"the server has just renumbered {folder.name}; run it again")
