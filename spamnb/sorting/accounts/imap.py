"""An account on an IMAP server. Nothing here sends EXPUNGE or CLOSE, which destroy marked mail."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from imapclient import imap_utf7

from spamnb.errors import SpamnbError
from spamnb.sorting.accounts import account
from spamnb.sorting.accounts.account import Copy, Download, Failure, Folder, Listing, Summary
from spamnb.sorting.accounts.client import has_news
from spamnb.sorting.accounts.failures import ServerBusy, TryLater, unless_refused
from spamnb.sorting.accounts.login import Login
from spamnb.sorting.accounts.session import Answer, Session
from spamnb.stores.folders import ALL, DRAFTS, HAM, INBOX, JUNK, SENT, TRASH, VIEW, readable_name

_ATTRIBUTES = {
    rb"\junk": JUNK, rb"\spam": JUNK, rb"\trash": TRASH, rb"\drafts": DRAFTS, rb"\sent": SENT,
    rb"\all": ALL, rb"\flagged": VIEW, rb"\important": VIEW, rb"\archive": HAM,
}  # fmt: skip
# Searches are parsed far faster than the flags of each message would be.
_SEARCHES = {
    "SEEN": account.SEEN,
    "ANSWERED": account.ANSWERED,
    "FLAGGED": account.FLAGGED,
    "DELETED": account.DELETED,
}
_INBOX = Folder("INBOX", "INBOX", INBOX)
_HEADER_FIELDS = f"BODY.PEEK[HEADER.FIELDS ({' '.join(account.SUMMARY_FIELDS)})]"
_BATCH_MESSAGES, _BATCH_BYTES = 500, 4_000_000
_POLL_SECONDS = 3


class Imap:
    """An `Account` on a server. A copy's key is its folder's UIDVALIDITY and its UID."""

    daily_bytes = 1e9  # Gmail locks an account at 2.5 GB, and a dry run and mail clients count too

    def __init__(self, login: Login) -> None:
        self.name = login.server.url
        self._session = Session(login)
        self._sizes: dict[Copy, int] = {}
        self._inbox_as_listed: list[int | None] = []

    def connect(self, refused: str = "") -> None:
        self._session.open(refused)

    def disconnect(self) -> None:
        self._session.close()

    def folders(self) -> list[Folder]:
        found, namespaces = [_INBOX], self._namespaces()
        for attributes, separator, name in self._session.ask("list_folders"):
            place, marks = _text(name), [each.lower() for each in attributes]
            if place.upper() == "INBOX" or {rb"\noselect", rb"\nonexistent"} & set(marks):
                continue
            declared = next((role for mark, role in _ATTRIBUTES.items() if mark in marks), "")
            # The longest prefix decides, since Cyrus may give shared folders the empty one.
            prefix = max(filter(place.startswith, namespaces), key=len, default=None)
            is_own = prefix is None or namespaces[prefix]
            shown = readable_name(place, _text(separator))
            found.append(Folder(shown, place, declared if is_own else VIEW))
        return found

    def _namespaces(self) -> dict[str, bool]:
        """Give each namespace's prefix, and whether its folders are the user's own."""
        if not self._session.offers("NAMESPACE"):
            return {"": True}
        own, *others = (spaces or () for spaces in self._session.ask("namespace"))
        foreign = {_text(prefix): False for spaces in others for prefix, _ in spaces}
        return foreign | {_text(prefix): True for prefix, _ in own}

    def listing(self, folder: Folder, known_version: str = "") -> Listing:
        status = self._session.select(folder, afresh=True)
        generation, changes = str(status[b"UIDVALIDITY"]), status.get(b"HIGHESTMODSEQ")
        if folder == _INBOX:
            self._inbox_as_listed = _extent(status)
        # Yahoo gives a HIGHESTMODSEQ without CONDSTORE's promise that every change raises it.
        is_exact = changes and self._session.offers("CONDSTORE")
        version = f"{_extent(status)} {changes}" if is_exact else ""
        if version and version == known_version:
            return Listing(generation, version, None)
        flags = dict.fromkeys(sorted(self._session.ask("search", "ALL")), 0)
        searches = dict(_SEARCHES)
        for keyword in map(_text, status.get(b"FLAGS", ())):
            if flag := account.KEYWORDS.get(keyword.lower()):
                searches[f"KEYWORD {keyword}"] = flag
        for criterion, flag in searches.items() if flags else ():
            for uid in flags.keys() & self._session.ask("search", criterion):
                flags[uid] |= flag
        if (count := status.get(b"EXISTS", 0)) > len(flags):  # some may just have been expunged
            count = min(count, self._session.select(folder, afresh=True).get(b"EXISTS", 0))
        unlisted = max(count - len(flags), 0)
        by_key = {f"{generation}/{uid}": own for uid, own in flags.items()}
        return Listing(generation, "" if unlisted else version, by_key, unlisted)

    def summaries(self, copies: Sequence[Copy]) -> Iterator[Summary | Failure]:
        self._sizes.clear()
        for start in range(0, len(copies), _BATCH_MESSAGES):
            some = copies[start : start + _BATCH_MESSAGES]
            for copy, items in self._fetch(some, "RFC822.SIZE", "INTERNALDATE", _HEADER_FIELDS):
                if isinstance(items, str):
                    yield Failure(copy, items)
                else:
                    date, size = items.get(b"INTERNALDATE"), items.get(b"RFC822.SIZE") or 0
                    arrived = date.timestamp() if date else time.time()
                    self._sizes[copy] = size
                    yield Summary(copy, _body(items) or b"", size, arrived)

    def download(self, copies: Sequence[Copy]) -> Iterator[Download | Failure]:
        for batch in self._batches(copies):
            for copy, items in self._fetch(batch, "BODY.PEEK[]"):
                if isinstance(items, str):
                    yield Failure(copy, items)
                elif (raw := _body(items)) is None:
                    yield Failure(copy, "the server sent no text for it")
                else:
                    yield Download(copy, raw)

    def _batches(self, copies: Sequence[Copy]) -> Iterator[list[Copy]]:
        """Group copies so that one answer neither fills the memory nor is much to lose."""
        for start in range(0, len(copies), _BATCH_MESSAGES):
            some, batch, size = copies[start : start + _BATCH_MESSAGES], [], 0
            unknown = [copy for copy in some if copy not in self._sizes]
            for copy, items in self._fetch(unknown, "RFC822.SIZE"):
                self._sizes[copy] = 0 if isinstance(items, str) else items.get(b"RFC822.SIZE") or 0
            for copy in some:
                batch.append(copy)
                size += self._sizes.get(copy, 0)
                if size > _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
            yield batch

    def _fetch(self, copies: Sequence[Copy], *items: str) -> Iterator[tuple[Copy, Answer]]:
        """Fetch items of copies in any folders. What came before a failure is still given."""
        by_folder, answers = defaultdict(list), dict[Copy, Answer]()
        for copy in copies:
            by_folder[copy.folder].append(copy)
        try:
            for own in by_folder.values():
                answers.update(self._session.fetch(own, items))
        except TryLater:
            yield from answers.items()
            raise
        yield from ((copy, answers[copy]) for copy in copies if copy in answers)

    def create_folder(self, name: str) -> Folder:
        prefix = next((prefix for prefix, is_own in self._namespaces().items() if is_own), "")
        separator = _text(self._session.ask("list_folders", "", "INBOX")[0][1]) or "/"
        place = name.replace("/", separator).removeprefix(prefix)
        self._session.ask("create_folder", place := prefix + imap_utf7.encode(place).decode())
        with suppress(ServerBusy), unless_refused():  # some clients hide the other folders
            self._session.ask("subscribe_folder", place)
        return next(folder for folder in self.folders() if folder.place == place)

    def add_to_inbox(self, raw: bytes) -> None:
        self._session.ask("append", _INBOX.place, raw)

    def move(self, copy: Copy, target: Folder, copied: bool) -> bool:
        session = self._session
        self._add_keyword(copy, account.MOVED_KEYWORD)
        uids, is_atomic = session.uids([copy], writing=True), session.offers("MOVE") and not copied
        try:
            if not copied:
                self._send("move" if is_atomic else "copy", uids, target)
        except SpamnbError as error:
            if isinstance(error, TryLater) or self._is_still_there(copy):
                raise
            return False
        if not is_atomic:
            session.ask("add_flags", uids, [rb"\Deleted"], silent=True)
            if session.offers("UIDPLUS"):  # else the user's own client expunges it
                session.ask("uid_expunge", uids)
        return True

    def _send(self, verb: str, uids: list[int], target: Folder) -> None:
        """Move or copy, and check that it came. Servers also say OK for a UID that is gone."""
        before = self._counts(target)
        self._session.ask(verb, uids, target.place)
        if len(self._session.ask("take_code", "COPYUID")) != 3 and self._counts(target) == before:
            raise SpamnbError(f"the server said OK, but nothing has come to {target.name}")

    def _is_still_there(self, copy: Copy) -> bool:
        self._session.select(copy.folder, afresh=True)
        return bool(self._session.ask("search", f"UID {self._session.uids([copy])[0]}"))

    def _counts(self, folder: Folder) -> Any:
        with unless_refused():
            return self._session.ask("folder_status", folder.place, ["UIDNEXT", "MESSAGES"])

    def mark_unsure(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._add_keyword(copy, account.UNSURE_KEYWORD)

    def _add_keyword(self, copy: Copy, keyword: str) -> None:
        with suppress(ServerBusy), unless_refused():  # it may have no room for another keyword
            uids = self._session.uids([copy], writing=True)
            allowed = self._session.select(copy.folder, writing=True).get(b"PERMANENTFLAGS", ())
            if {rb"\*", keyword.lower().encode()} & {flag.lower() for flag in allowed}:
                self._session.ask("add_flags", uids, [keyword], silent=True)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        news = _extent(self._session.select(_INBOX, afresh=True)) != self._inbox_as_listed
        while not news and (left := deadline - time.monotonic()) > 0:
            news = self._hears_news(left)

    def _hears_news(self, seconds: float) -> bool:
        """Listen for a while, and say whether the server told of a change in the folder."""
        ask = self._session.ask
        if not self._session.offers("IDLE"):
            time.sleep(min(seconds, _POLL_SECONDS))
            return has_news(ask("noop")[1])
        early = ask("idle")
        answers = [] if early else ask("idle_check", seconds)
        answers += ask("idle_done")[1]
        return early or has_news(answers)


def _extent(status: dict[bytes, Any]) -> list[int | None]:
    return [status.get(item) for item in (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS")]


def _body(items: dict[bytes, Any]) -> bytes | None:
    """Find the text among a copy's items. Servers spell the item's name in several ways."""
    texts = (value for name, value in items.items() if name.startswith(b"BODY["))
    return next((text for text in texts if isinstance(text, bytes)), None)


def _text(name: bytes | str) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else name
