"""What a Received field says of one step on a message's way (RFC 5321, 4.4)."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from spamnb.mail.domains import site

_CLAUSES = r"(?:from (\S++)(.*?))?(?:(?:^| )by ([\w.-]++)(?>(?: \([^)]*+\))*)(?: with (\w++))?|$)"
_ADDRESS = r"(?<![\w.-])(?:\d++(?:\.\d++){3}(?![\w.-])|[\da-f]{0,4}+:[\da-f]{0,4}+:[\da-f:]*+)"
_PRIVATE = r"(?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.|(?:0*:)+1$|f[cde]\w\w:"
_DELIVERY = ("lmtp", "pop", "imap")  # the last two are fetchmail's and getmail's
# How servers record the sending host's HELO and its reverse name. The first form that fits counts.
_RELAY_FORMS = (
    # Exim. It leaves out a HELO that is the name.
    r"from (?:\[[^]]++\]|(?P<name>\S++)(?= \(\[))(?: \([^)]*?helo=(?P<helo>[^ )]++))?.* \(exim ",
    # qmail, which does the same.
    r"from (?P<name>\S++) \(helo (?P<helo>[^)]*+)\) \(",
    r"from (?P<name>\S++) \((?:[^ @]*+@)?[\da-f.:]++\) by \S++ with \w++;",
    # Postfix, Sendmail, Gmail and many others.
    r"from (?P<helo>\S++) \((?:[^ @]*+@)?(?P<name>[^ \[]++) \[[^]]++\](?! \(may be forged)",
    # Gmail, and Sendmail by its version or its form of ID, with no name that they could confirm.
    # Some others write the same for every host, which says nothing.
    r"from (?P<helo>\S++) \([^\[)]*+\[.* (?:by mx\.google\.com |\(8\.\d|id \w{8}\d{6})(?P<name>)",
)


class Hop(NamedTuple):
    receiver: str
    """The name that the receiving server gives itself."""
    is_local: bool
    """Whether the mail only went through a filter, over a private network or into a mailbox."""
    is_within_site: bool
    """Whether the receiver found the sending host's address to be in its own domain."""


class Relay(NamedTuple):
    """The outside host that handed a message to the user's servers."""

    helo: str
    """The name that it gave itself."""
    name: str
    """The one that the receiver found for its address; empty if there is none."""


def read_hop(received: bytes) -> Hop:
    """Read a Received field.

    The sending host chooses the name after `from`, and may give a private address as that name.
    So a hop is local only if every address before `by` is private.
    """
    clauses = re.match(_CLAUSES, _plain(received))
    if not clauses:  # only a comment, as from qmail
        return Hop("", True, False)
    name, remarks, receiver, protocol = clauses.groups("")
    if addresses := re.findall(_ADDRESS, re.sub("ipv6:|::ffff:", " ", f"{name} {remarks}")):
        is_private = all(re.match(_PRIVATE, address) for address in addresses)
    else:
        is_private = "." not in name or site(name) == site(receiver)
    looked_up = re.match(r" \(([\w.-]+?)\.? \[[^]]*+\]\)", remarks)
    is_within_site = bool(looked_up and site(looked_up[1]) == site(receiver))
    return Hop(receiver, is_private or protocol.startswith(_DELIVERY), is_within_site)


def first_relay(received: Iterable[bytes]) -> Relay | None:
    """Find the relay in a message's Received fields, topmost first. None if they do not say."""
    for field in received:
        if (hop := read_hop(field)).is_local:
            continue
        text = _plain(field)
        if not (found := next(filter(None, (re.match(form, text) for form in _RELAY_FORMS)), None)):
            return None
        name = (found["name"] or "").rstrip(".")
        helo = (found.groupdict().get("helo") or name).rstrip(".")
        if site(helo) != site(hop.receiver):  # or else it is a backup MX, or the like
            return Relay(helo, name if "." in name else "")  # "unknown" is no name
    return None


def _plain(received: bytes) -> str:
    return " ".join(received[:1_000].decode("latin-1").lower().split())
