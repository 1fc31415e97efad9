"""When the user last dealt with an address or a Message-ID. Both are kept only as digests."""

import sqlite3
from enum import StrEnum

from spamnb.sorting.rules.senders import NEVER
from spamnb.sorting.traces import digest_of


class Contact(StrEnum):
    WRITTEN_TO = "to"
    SENT_ID = "id"
    OWN_ADDRESS = "own"
    JUNKED = "junked"
    JUNKED_UNREAD = "junked unread"
    RESCUED = "rescued sender"
    RESCUED_ADDRESS = "rescued"
    """In files from before release 2.0, which knew a sender by From alone."""


class Contacts:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def note(self, kind: Contact, text: str, time: float) -> None:
        row = _key(kind, text), max(time, self.last(kind, text))
        self._run("REPLACE INTO contacts VALUES (?, ?)", row)

    def last(self, kind: Contact, text: str) -> float:
        row = self._run("SELECT time FROM contacts WHERE id = ?", (_key(kind, text),)).fetchone()
        return float(row[0]) if row else NEVER

    def forget(self, kind: Contact, text: str) -> None:
        self._run("DELETE FROM contacts WHERE id = ?", (_key(kind, text),))


def _key(kind: Contact, text: str) -> bytes:
    return digest_of(f"{kind} {text}")
