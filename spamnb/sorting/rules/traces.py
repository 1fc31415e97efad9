"""What delivery left in a message's header: its route, and filters' verdicts."""

import re

from spamnb.frozen.identity import digest
from spamnb.mail.headers import Header
from spamnb.mail.stamp import HEADER
from spamnb.sorting.accounts.account import Summary

_OURS = HEADER.lower().encode()
_OTHERS = frozenset(b"x-spam x-spam-flag x-spam-status x-bogosity".split())
_FINGERPRINTED = b"from to cc bcc subject date message-id".split()
"""After a change to these, each known message is downloaded when it moves."""


def fingerprint(summary: Summary, header: Header) -> bytes:
    """Digest what all copies of one delivery share, so that a move needs no download."""
    values = [b" ".join(header.get(name).split()) for name in _FINGERPRINTED]
    return digest(b"\0".join([*values, b"%d %f" % (summary.size, summary.arrived)]))


def hop(received: bytes) -> bytes:
    """Digest one Received field; empty for none."""
    return received and digest(b"".join(received.split()))


def came_by(header: Header, route: bytes) -> bool:
    """Say whether the message passed this hop. The same mail, sent a second time, did not."""
    hops = (hop(value) for name, value in header.fields if name == b"received")
    return not route or route in hops


def stamp_of(header: Header) -> bytes:
    """Give the verdict of `spamnb filter`, or of a sender who poses as it."""
    return header.get(_OURS).partition(b";")[0].strip().lower()


def filtered_as_spam(header: Header) -> bool:
    """Say whether any filter called it spam. Anyone can write that, so it only delays a lesson."""
    others = (value for name, value in header.fields if name in _OTHERS)
    return stamp_of(header) == b"spam" or any(re.match(rb"(?i)yes|true|spam", v) for v in others)


def stamped_spam_on_delivery(header: Header) -> bool:
    """Say whether our own filter called it spam. A sender's stamp lies below the last Received."""
    names = (name for name, _ in header.fields if name in (_OURS, b"received"))
    return next(names, b"") == _OURS and stamp_of(header) == b"spam"


def stamped_doubtful(header: Header) -> bool:
    return b"; doubtful=yes" in header.get(_OURS)


def blocked_on_delivery(header: Header) -> bool:
    """Say whether the list of blocked senders gave our own filter its verdict."""
    return header.get(_OURS).rstrip().endswith(b"; list=block")


def is_placeholder(header: Header) -> bool:
    """Say whether Exchange made this up in place of an appointment, a contact or a task."""
    sender = header.get(b"from")
    if b"Microsoft Exchange" in sender and b"@" not in sender:
        return True
    kind = header.get(b"content-class").lower().removeprefix(b"urn:content-classes:")
    return kind in (b"appointment", b"person", b"task", b"note", b"activity")
