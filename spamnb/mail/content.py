"""What a message's body shows and holds."""

import re

from spamnb.mail import charsets, plain, transfer
from spamnb.mail.budget import Budget, clip
from spamnb.mail.headers import decode_value
from spamnb.mail.html.svg import as_html
from spamnb.mail.part import CALENDAR, SVG, MimePart

_META_CHARSET = (
    rb"""(?i)<(?:meta[^<>]{0,200}?charset|\?xml[^<>]{0,50}?encoding)\s*=["'\s]*([\w.:-]+)"""
)
_HTML_START = re.compile(rb"(?i)\s*+<(?:!doctype html|html|head|body)[\s>]")
_PAGES = ("text/html", "text/x-amp-html")
_MOST_FILENAMES = 100


class Content:
    def __init__(self, parts: list[MimePart], budget: Budget) -> None:
        self.parts = parts
        self.texts: list[str] = []
        self._pages: set[int] = set()
        self.links: list[str] = []
        self.images: list[str] = []
        # What images and attached documents say. Saved traits count only the body's.
        self.other_texts: list[str] = []
        self.other_links: list[str] = []
        self.markup: set[str] = set()
        self.hidden_characters = 0
        self.charset = next((part.charset for part in parts if part.charset), "")
        self._budget = budget
        names = [part.filename[:1000] for part in parts if part.filename]
        self.filenames = [decode_value(name, self.charset) for name in names[:_MOST_FILENAMES]]
        sizes = [len(part.body) for part in parts]
        share = _fair_share(sizes, budget.take("text", sum(sizes)))
        for part in sorted(parts, key=lambda part: bool(part.document)):  # the body has first call
            if data := clip(part.body, share):
                self._read_or_salvage(part, data)
        del self.filenames[_MOST_FILENAMES:]

    @property
    def in_reading_order(self) -> list[str]:
        """Every text, HTML first: a client shows that, and not its plain alternative."""
        order = sorted(range(len(self.texts)), key=lambda at: at not in self._pages)
        return [self.texts[at] for at in order] + self.other_texts

    def put_first(self, text: str) -> None:
        self.texts.insert(0, text)
        self._pages = {0, *(at + 1 for at in self._pages)}

    def _read_or_salvage(self, part: MimePart, data: bytes) -> None:
        with self._budget.surviving_failure():
            data = transfer.decode(data, part.encoding, self._budget)
            self._read(part, data)
            return
        self.texts.append(data.decode(errors="replace"))

    def _read(self, part: MimePart, data: bytes) -> None:
        if b"\r" in data and b"\0" not in data[:100]:  # in UTF-16, these bytes are not line ends
            data = data.replace(b"\r\n", b"\n")
        if CALENDAR in (part.media_type, part.document) and not _HTML_START.match(data):
            calendar = charsets.decode(plain.unfold_calendar(data), part.charset)
            (self.other_texts if part.document else self.texts).append(
                plain.calendar_text(calendar)
            )
        elif part.document or part.media_type in _PAGES or _HTML_START.match(data):
            self._read_html(part, data)
        else:
            options = [part.parameters.get(name, b"").lower() for name in ("format", "delsp")]
            if options == [b"flowed", b"yes"] and self._budget.covers("lines", data.count(b"\n")):
                data = plain.unflow(data)
            text, filenames = plain.without_files(charsets.decode(data, part.charset))
            self.texts.append(text)
            self.filenames += [name[:1000] for name in filenames]

    def _read_html(self, part: MimePart, data: bytes) -> None:
        from spamnb.mail.html.page import read_html  # a tenth of `filter`'s time on plain text

        meta = None if part.charset or data.isascii() else re.search(_META_CHARSET, data[:4_000])
        source = charsets.decode(data, meta[1].decode() if meta else part.charset)
        page = read_html(as_html(source) if part.document == SVG else source, self._budget)
        self.markup |= page.markup
        self.other_texts += page.captions
        if part.document:
            self.other_texts.append(page.text)
            self.other_links += page.links + page.images
        else:
            self._pages.add(len(self.texts))
            self.texts.append(page.text)
            self.links += page.links
            self.images += page.images
            self.hidden_characters += page.hidden_characters


def _fair_share(sizes: list[int], allowance: int) -> int:
    """The largest size that parts may keep, so that one padded part cannot starve the others."""
    for done, size in enumerate(sorted(sizes)):
        share = allowance // (len(sizes) - done)
        if size > share:
            return share
        allowance -= size
    return max(sizes)
