"""What a message's body shows and holds."""

import re

from spamnb.mail import charsets, formats, plain, transfer
from spamnb.mail.budget import Budget, clip
from spamnb.mail.documents.document import ENCRYPTED, MOST_LINKS, Document
from spamnb.mail.headers import decode_value, read_header
from spamnb.mail.mime import find_parts
from spamnb.mail.part import MimePart
from spamnb.mail.urls import split_links

_META_CHARSET = (
    rb"""(?i)<(?:meta[^<>]{0,200}?charset|\?xml[^<>]{0,50}?encoding)\s*=["'\s]*([\w.:-]+)"""
)
_HTML_START = re.compile(rb"(?i)\s*+<(?:!doctype html|html|head|body)[\s>]")
_PAGES = ("text/html", "text/x-amp-html")
_MOST_FILENAMES = 100
# What all attachments together may add, so that they don't drown the message around them. The more
# that the body says itself, the less they get, down to the fewest.
_ATTACHED_BYTES, _FEWEST_ATTACHED_BYTES = 1_500, 400
_ENCRYPTED_OFFICE_FILE = "EncryptedPackage".encode("utf-16-le")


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
        self.documents: list[Document] = []
        self.markup: set[str] = set()
        self.hidden_characters = 0
        self.charset = next((part.charset for part in parts if part.charset), "")
        self._budget = budget
        names = [part.filename[:1000] for part in parts if part.filename]
        self.filenames = [decode_value(name, self.charset) for name in names[:_MOST_FILENAMES]]
        self._read_parts(parts)
        del self.filenames[_MOST_FILENAMES:]
        if self.documents:
            self._keep_openings_of_documents()

    @property
    def in_reading_order(self) -> list[str]:
        """Every text, HTML first: a client shows that, and not its plain alternative."""
        order = sorted(range(len(self.texts)), key=lambda at: at not in self._pages)
        return [self.texts[at] for at in order] + self.other_texts

    def put_first(self, text: str) -> None:
        self.texts.insert(0, text)
        self._pages = {0, *(at + 1 for at in self._pages)}

    def _read_parts(self, parts: list[MimePart]) -> None:
        budget = self._budget
        sizes = [len(part.body) for part in parts if part.format not in formats.PACKED]
        granted = budget.take("text", sum(sizes))
        budget.take("documents", granted // 4_000)  # or the worst of each would add up to too long
        share = _fair_share(sizes, granted)
        for part in sorted(parts, key=lambda part: bool(part.format)):  # the body comes first
            if part.format not in formats.PACKED:
                self._read_or_salvage(part, clip(part.body, share))
            elif len(part.body) <= budget.left("attachments"):
                self._read_or_salvage(part, part.body[: budget.take("attachments", len(part.body))])
            else:
                budget.exceeded.add("attachments")

    def _read_or_salvage(self, part: MimePart, data: bytes) -> None:
        if not data:
            return
        with self._budget.surviving_failure():
            data = transfer.decode(data, part.encoding, self._budget)
            self._read(part, data)
            return
        if not part.format:
            self.texts.append(data.decode(errors="replace"))

    def _read(self, part: MimePart, data: bytes) -> None:
        found = part.format or formats.by_signature(data)
        if found in formats.PACKED:
            self._add_packed(found, data)
            if part.format:
                return
        # Text that only starts like a picture or a document is still shown.
        if found and not part.format and part.media_type not in _PAGES and formats.is_binary(data):
            return
        if b"\r" in data and b"\0" not in data[:100]:  # in UTF-16, these bytes are not line ends
            data = data.replace(b"\r\n", b"\n")
        is_page = bool(_HTML_START.match(data))
        if not is_page and (part.format or part.media_type) in (formats.CALENDAR, "text/calendar"):
            text, page = plain.read_calendar(data, part.charset)
            self._add_text(part, text)
            if page:
                self._add_page(part._replace(format=formats.HTML), page)
        elif is_page or (part.format or part.media_type) in (formats.HTML, formats.SVG, *_PAGES):
            meta = None if part.charset or data.isascii() else re.search(_META_CHARSET, data[:4000])
            self._add_page(part, charsets.decode(data, meta[1].decode() if meta else part.charset))
        else:
            options = [part.parameters.get(name, b"").lower() for name in ("format", "delsp")]
            if options == [b"flowed", b"yes"] and self._budget.covers("lines", data.count(b"\n")):
                data = plain.unflow(data)
            text, filenames = plain.without_files(charsets.decode(data, part.charset))
            self._add_text(part, text)
            self.filenames += [name[:1000] for name in filenames]

    def _add_packed(self, found: str, data: bytes) -> None:
        if found == formats.COMPOUND:
            is_locked = _ENCRYPTED_OFFICE_FILE in data
            self.documents.append(Document(fault=ENCRYPTED if is_locked else ""))
            return
        from spamnb.mail.documents import process  # mail without documents does not pay for it

        document = process.read(found, data, self._budget)
        self.documents.append(document._replace(enclosed=()))
        for entity in map(str.encode, document.enclosed):
            if self._budget.covers("parts"):
                header = read_header(entity, 0, len(entity), self._budget)
                self._read_parts(find_parts(entity, header, self._budget))

    def _add_text(self, part: MimePart, text: str) -> None:
        if part.format:
            self.documents.append(Document(text))
        else:
            self.texts.append(text)

    def _add_page(self, part: MimePart, source: str) -> None:
        from spamnb.mail.html import page as html  # a tenth of `filter`'s time on plain text

        is_drawing = part.format == formats.SVG
        page = html.read_html(html.from_svg(source) if is_drawing else source, self._budget)
        self.markup |= page.markup
        if part.format:
            text = "\n".join([page.text, *page.captions])
            self.documents.append(Document(text, page.links + page.images))
        else:
            self._pages.add(len(self.texts))
            self.texts.append(page.text)
            self.other_texts += page.captions
            self.links += page.links
            self.images += page.images
            self.hidden_characters += page.hidden_characters

    def _keep_openings_of_documents(self) -> None:
        read = list(map(_prose_and_links, self.documents))
        body = max((len(text.strip()) for text in self.texts), default=0)
        room = max(_ATTACHED_BYTES - body, _FEWEST_ATTACHED_BYTES)
        most_bytes = _fair_share([len(prose) for prose, _ in read], room)
        most_links = _fair_share([len(links) for _, links in read], MOST_LINKS) or 1
        for prose, links in read:
            self.other_texts.append(prose[:most_bytes].decode(errors="ignore"))
            self.other_links += links[:most_links]
        self.documents = [one._replace(text="", links=()) for one in self.documents]  # frees them


def _prose_and_links(document: Document) -> tuple[bytes, list[str]]:
    """Its text in UTF-8, without addresses or runs of blanks; and each different link."""
    prose, written = split_links(document.text)
    lines = [" ".join(line.split()) for line in prose.split("\n") if line.strip()]
    return "\n".join(lines).encode(errors="replace"), [*dict.fromkeys([*document.links, *written])]


def _fair_share(sizes: list[int], allowance: int) -> int:
    """The largest size that parts may keep, so that one padded part cannot starve the others."""
    for done, size in enumerate(sorted(sizes)):
        share = allowance // (len(sizes) - done)
        if size > share:
            return share
        allowance -= size
    return max(sizes, default=0)
