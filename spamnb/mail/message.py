"""A raw message, read as a mail client shows it."""

import re
from contextlib import suppress

from spamnb.mail import charsets, limits, plain, stamp, transfer
from spamnb.mail.headers import decode_value, read_header
from spamnb.mail.mime import Part, find_parts
from spamnb.mail.provenance import AUTHOR_FIELDS, without_leaks

_META_CHARSET = (
    rb"""(?i)<(?:meta[^<>]{0,200}?charset|\?xml[^<>]{0,50}?encoding)\s*=["'\s]*([\w.:-]+)"""
)
_PASTED_HEADER = rb"(?i)\n++(?:from |(?:from|received|return-path|delivered-to):).*\n(?:\s|\S+:)"
_HTML_START = re.compile(rb"(?i)\s*+<(?:!doctype html|html|head|body)[\s>]")


def normalise(raw: bytes) -> bytes:
    """Remove what delivery and storage change, so that every copy reads the same."""
    data = stamp.without_fields(raw[_envelope_length(raw) :], stamp.HEADER)
    if codec := charsets.marked_codec(data):  # saved by a text editor
        data = data[3:] if codec == "utf-8-sig" else data.decode(codec, "replace").encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"\n") and re.match(_PASTED_HEADER, data):
        data = data.lstrip()
    data = data[stamp.envelope_length(data) :]
    if b">From " in data:
        data = re.sub(rb"\n>++From ", b"\nFrom ", data, count=100_000)
    return data.rstrip(b"\n \t")


def _envelope_length(raw: bytes) -> int:
    """A "line" with a bare CR inside is really several, and waits until they are told apart."""
    length = stamp.envelope_length(raw)
    return 0 if b"\r" in raw[:length].rstrip() else length


class Content:
    """What the body shows and holds."""

    def __init__(self, parts: list[Part], limits_hit: set[str]) -> None:
        self.parts = parts
        self.limits_hit = limits_hit
        self.texts: list[str] = []
        self.links: list[str] = []
        self.images: list[str] = []
        self.markup: set[str] = set()
        self.hidden_characters = 0
        self._tags_allowed = limits.HTML_TAGS
        self.charset = next((part.charset for part in parts if part.charset), "")
        names = [part.filename[:1000] for part in parts if part.filename]
        self.filenames = [decode_value(name, self.charset) for name in names[:100]]
        share = _fair_share([len(part.body) for part in parts], limits.TEXT_BYTES)
        for part in parts:
            if len(part.body) > share:
                limits_hit.add("text")
            if part.body:
                self._read(part, transfer.decode(limits.clip(part.body, share), part.encoding))

    def _read(self, part: Part, data: bytes) -> None:
        if b"\r" in data and b"\0" not in data[:100]:  # in UTF-16, these bytes are not line ends
            data = data.replace(b"\r\n", b"\n")
        if part.media_type in ("text/html", "text/x-amp-html") or _HTML_START.match(data):
            self._read_html(part, data)
        elif part.media_type == "text/calendar":
            calendar = charsets.decode(plain.unfold_calendar(data), part.charset)
            self.texts.append(plain.calendar_text(calendar))
        else:
            options = [part.parameters.get(name, b"").lower() for name in ("format", "delsp")]
            if options == [b"flowed", b"yes"]:
                data = plain.unflow(data)
            text, filenames = plain.without_files(charsets.decode(data, part.charset))
            self.texts.append(text)
            self.filenames += filenames

    def _read_html(self, part: Part, data: bytes) -> None:
        from spamnb.mail.html import read_html  # plain mail starts faster without it

        meta = None if data.isascii() else re.search(_META_CHARSET, data[:100_000])
        source = charsets.decode(data, part.charset, meta[1].decode() if meta else "")
        page = read_html(source, self._tags_allowed, self.limits_hit)
        self._tags_allowed = max(self._tags_allowed - page.distinct_tags, 0)
        self.texts.append(page.text)
        self.links += page.links
        self.images += page.images
        self.markup |= page.markup
        self.hidden_characters += page.hidden_characters


def _fair_share(sizes: list[int], budget: int) -> int:
    """The largest size that parts may keep, so that one padded part cannot starve the others."""
    for done, size in enumerate(sorted(sizes)):
        share = budget // (len(sizes) - done)
        if size > share:
            return share
        budget -= size
    return limits.TEXT_BYTES


class Message:
    """The header is read at once; the body only when something asks for it."""

    def __init__(self, raw: bytes) -> None:
        self._data = normalise(raw)
        self.header = read_header(self._data, 0, len(self._data))
        self.fields = without_leaks(self.header.fields)
        self._content: Content | None = None

    @property
    def content(self) -> Content:
        # Not cached_property: in Python 3.11 it has one lock for all the server's messages.
        if self._content is None:
            limits_hit = {"header"} if self.header.oversized else set()
            self._content = Content(find_parts(self._data, self.header, limits_hit), limits_hit)
        return self._content

    @property
    def notes(self) -> tuple[str, ...]:
        """One line for each limit that the message exceeds."""
        return tuple(limits.NOTES[limit] for limit in sorted(self.content.limits_hit))

    @property
    def subject(self) -> bytes:
        return next((value for name, value in self.fields if name == b"subject"), b"")

    @property
    def body_size(self) -> int:
        return len(self._data) - self.header.body_start

    def text_of(self, value: bytes) -> str:
        """The readable text of one of this message's header values."""
        return decode_value(value, self.content.charset)

    def digest(self) -> bytes:
        """The message's identity: the same after delivery, and in any store."""
        authored = sorted([b"%s: %s" % field for field in self.fields if field[0] in AUTHOR_FIELDS])
        return _digest(b" ".join(b" \0 ".join(authored).split()) + self.body_digest())

    def body_digest(self) -> bytes:
        return _digest(memoryview(self._data)[self.header.body_start :])

    def arrival(self) -> float:
        """Seconds since 1970 by the last server's clock, else by the sender's; NaN if unknown."""
        from email.utils import mktime_tz, parsedate_tz

        for value in (self.header.get(b"received").rpartition(b";")[2], self.header.get(b"date")):
            with suppress(ValueError, OverflowError, IndexError):
                if date := parsedate_tz(value[:100].decode("latin-1")):
                    return float(mktime_tz(date))
        return float("nan")


def _digest(data: bytes | memoryview) -> bytes:
    import hashlib  # loading OpenSSL would slow `filter`, which needs no identity

    return hashlib.sha256(data).digest()[:16]
