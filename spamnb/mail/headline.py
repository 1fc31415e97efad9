"""The sender and subject by which a person knows a message."""

from unicodedata import category

from spamnb.frozen.identity import normalise
from spamnb.mail.addresses import addresses
from spamnb.mail.budget import Budget
from spamnb.mail.domains import site
from spamnb.mail.headers import decode_value, parameters, read_header
from spamnb.mail.message import ParsedMessage
from spamnb.text import printable

_HEADER_BYTES, _SENDER_WIDTH = 100_000, 50
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def headline(raw: bytes) -> str:
    """One short line that is safe to print."""
    sender, subject = sender_and_subject(raw)
    return f"{sender}: {subject}" if sender else subject


def sender_and_subject(raw: bytes) -> tuple[str, str]:
    """Short, and safe to print. What has neither gives its opening words as the subject."""
    data = normalise(raw[:_HEADER_BYTES])
    header = read_header(data, 0, len(data), Budget())
    charset = parameters(header.get(b"content-type")).get("charset", b"").decode("latin-1")
    sender, subject = (
        decode_value(header.get(name)[:1000], charset) for name in (b"from", b"subject")
    )
    if not (sender or subject):
        return "", _short(data[header.body_start :][:500].decode(errors="replace"), 70)
    return _short_sender(sender) or "(no sender)", _short(subject, 60) or "(no subject)"


def heading(message: ParsedMessage) -> bytes:
    """A few bytes with the same headline as the message. Few of those kept are ever decoded."""
    sender, subject = message.header.get(b"from")[:1000], message.header.get(b"subject")[:300]
    if not (sender or subject):
        return b"\n" + "".join(message.content.texts[:1])[:200].encode(errors="replace")
    charset = message.content.charset.encode(errors="replace")[:40]
    fields = b"From: %s\nSubject: %s\n" % (sender, subject)
    return fields + b"Content-Type: text/plain; charset=" + charset


def sender_site(raw: bytes) -> str:
    """The registered domain of the first address in From; empty if there is none."""
    data = normalise(raw[:_HEADER_BYTES])
    senders = addresses(read_header(data, 0, len(data), Budget()).get(b"from"))
    return site(senders[0].domain) if senders else ""


def _short_sender(text: str) -> str:
    """Shorten the name and the address's first half, but keep the domain, which tells the most."""
    text = _short(text, len(text) * 10)
    front, at, domain = text.rpartition("@")
    if len(text) <= _SENDER_WIDTH or not at:
        return _short(text, _SENDER_WIDTH)
    name, bracket, local = front.rpartition("<")
    domain = _short(domain, _SENDER_WIDTH + 20) if " " in domain else domain[-254:]
    return f"{_short(name, 25)} {bracket}{_short(local, 20)}@{domain}".strip()


def _short(text: str, width: int) -> str:
    """Characters that take no room, with which bulk mail pads its subjects, are dropped."""
    if not text.isascii():
        text = "".join(c for c in text if category(c) != "Cf" and c not in _BLANK_LETTERS)
    text = printable(" ".join(text.split()))
    return text if len(text) <= width else text[: width - 3] + "..."
