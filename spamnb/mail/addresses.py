"""The mailboxes in a field such as From or To.

`email.utils.getaddresses` is slow to import, recurses on nested comments, and gives up on the
malformed fields that spam is full of.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from spamnb.mail.headers import Header, decode_value

MOST_SENDERS = 8
"""How many addresses of one kind are looked up. Spelling a domain in ASCII is slow."""
_LONGEST_ADDRESS, _LONGEST_FIELD = 320, 20_000
_PIECE = re.compile(
    rb"""(?sx)
      "(?P<quoted>(?>(?:[^"\\]++|\\.)*))"
    | \((?P<comment>(?>(?:[^()\\]++|\\.|\([^()]*+\))*))\)?
    | <(?P<angled>[^<>]*+)>?
    | (?P<separator>[,;:])
    | (?P<word>=\?[^?\s]{1,40}\?[bBqQ]\?[^?\s]{0,200}\?=|(?>(?:[^\s"(<,;:\\]++|\\.)+))
    """
)


class Mailbox(NamedTuple):
    name: str
    """The display name, decoded. It is free text, and may pose as an address."""
    address: str
    """In lower case."""

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2].rstrip(".") if "@" in self.address else ""


def addresses(value: bytes, charset: str = "") -> list[Mailbox]:
    """Each mailbox in a raw field value. Encoded words are decoded last, so they can forge none."""
    mailboxes = []
    names: list[bytes] = []
    angled = bare = b""
    for piece in [*_PIECE.finditer(value), None]:
        kind, text = (piece.lastgroup, piece[piece.lastindex or 0]) if piece else ("separator", b"")
        if kind == "angled":  # the last one counts: what came before it is shown as the name
            names += filter(None, [bare, angled])
            bare, angled = b"", text
        elif kind == "word" and b"@" in text and not (bare or text.startswith(b"=?")):
            bare = text
        elif kind != "separator":
            names.append(re.sub(rb"\\(.)", rb"\1", text) if b"\\" in text else text)
        elif angled or bare:
            name = decode_value(b" ".join([*names, bare] if angled else names), charset)
            address = (angled or bare).rpartition(b":")[2]  # after any source route
            mailboxes.append(
                Mailbox(name.strip(), address.decode(errors="replace").strip().lower())
            )
            names, angled, bare = [], b"", b""
        elif text == b":":  # that was a group's name; a comma may be part of a person's
            names = []
    return mailboxes


_addresses_again = lru_cache(16)(addresses)  # one decision reads From several times


def mailboxes_in(header: Header, *names: bytes) -> list[Mailbox]:
    """Each mailbox in all the fields of these names."""
    values = [value[:_LONGEST_FIELD] for name, value in header.fields if name in names]
    return [mailbox for value in values for mailbox in _addresses_again(value)]


def canonical(who: str) -> str:
    """Spell an address or a domain in one way: in lower case, and with the domain in ASCII."""
    without_comments = re.sub(r"\([^()]*\)|\s", "", who[-_LONGEST_ADDRESS:])
    local, at, domain = unicodedata.normalize("NFC", without_comments.lower()).rpartition("@")
    labels = [
        label if label.isascii() or len(label) > 63 else "xn--" + label.encode("punycode").decode()
        for label in domain.rstrip(".").split(".")
    ]
    return local.strip('"') + at + ".".join(labels)
