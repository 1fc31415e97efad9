"""Find a message's entry on the lists of allowed and blocked mail."""

from collections.abc import Sequence

from spamnb.ledger.senders import BLOCK, FROM, TO, ListEntry, Senders
from spamnb.mail.addresses import MOST_SENDERS, canonical, mailboxes_in
from spamnb.mail.authentication import written_on_arrival
from spamnb.mail.headers import Header

_RECIPIENT_FIELDS = (b"x-original-to", b"envelope-to", b"delivered-to")
"""An alias comes before the mailbox that it leads to."""


def sender_entry(header: Header, senders: Sequence[Senders], only: str = "") -> ListEntry | None:
    """Of several addresses in From, any one blocks, but all must be allowed."""
    found = mailboxes_in(header, b"from")
    entries = [_most_specific(each.address, FROM, senders, only) for each in found[:MOST_SENDERS]]
    if blocked := [entry for entry in entries if entry and entry.list_name == BLOCK]:
        return blocked[0]
    return entries[0] if 0 < len(found) <= MOST_SENDERS and all(entries) else None


def recipient_entry(header: Header, senders: Sequence[Senders]) -> ListEntry | None:
    """Only the user's own server says where mail was delivered. An address goes before a domain."""
    own = written_on_arrival(header)
    found = [each.address for name in _RECIPIENT_FIELDS for each in mailboxes_in(own, name)]
    entries = filter(None, [_most_specific(each, TO, senders) for each in found[:MOST_SENDERS]])
    return max(entries, key=lambda entry: "@" in entry.who, default=None)


def may_block(header: Header, senders: Senders) -> bool:
    """Say whether an entry may block a message, going by a few of its header's fields."""
    found = [each.address for name in _RECIPIENT_FIELDS for each in mailboxes_in(header, name)]
    by_recipient = (_most_specific(each, TO, [senders], BLOCK) for each in found[:MOST_SENDERS])
    return any([sender_entry(header, [senders], BLOCK), *by_recipient])


def _most_specific(
    address: str, field: str, senders: Sequence[Senders], only: str = ""
) -> ListEntry | None:
    """For the same entry, the last ledger's holds. `only` names the one list to look at."""
    if "@" not in address:
        return None
    address = canonical(address)
    labels = address.rpartition("@")[2].split(".")
    for who in [address, *(".".join(labels[start:]) for start in range(len(labels)))]:
        entry = next(filter(None, [each.entry(who, field) for each in reversed(senders)]), None)
        if entry and only in ("", entry.list_name):
            return entry
    return None
