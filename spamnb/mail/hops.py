"""What a Received field says of one step on a message's way (RFC 5321, 4.4)."""

import re
from typing import NamedTuple

from spamnb.mail.domains import site

_CLAUSES = r"(?:from (\S++)(.*?))?(?:(?:^| )by ([\w.-]++)(?>(?: \([^)]*+\))*)(?: with (\w++))?|$)"
_ADDRESS = r"(?<![\w.-])(?:\d++(?:\.\d++){3}(?![\w.-])|[\da-f]{0,4}+:[\da-f]{0,4}+:[\da-f:]*+)"
_PRIVATE = r"(?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.|(?:0*:)+1$|f[cde]\w\w:"
_DELIVERY = ("lmtp", "pop", "imap")  # the last two are fetchmail's and getmail's


class Hop(NamedTuple):
    receiver: str
    """The name that the receiving server gives itself."""
    is_local: bool
    """Whether the mail only went through a filter, over a private network or into a mailbox."""
    is_within_site: bool
    """Whether the receiver found the sending host's address to be in its own domain."""


def read_hop(received: bytes) -> Hop:
    """Read a Received field.

    The sending host chooses the name after `from`, and may give a private address as that name.
    So a hop is local only if every address before `by` is private.
    """
    text = " ".join(received[:1_000].decode("latin-1").lower().split())
    clauses = re.match(_CLAUSES, text)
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
