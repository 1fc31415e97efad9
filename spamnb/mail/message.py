"""A raw message, read as a mail client shows it."""

from functools import cached_property

from spamnb.frozen.identity import digest, normalise
from spamnb.mail.budget import Budget
from spamnb.mail.content import Content
from spamnb.mail.headers import Field, Header, decode_value, read_header
from spamnb.mail.mime import find_parts
from spamnb.mail.part import MimePart
from spamnb.mail.provenance import evidence
from spamnb.mail.urls import split_links
from spamnb.mail.wrapper import unsaid, unwrap

_MOST_WRAPPERS = 2


class ParsedMessage:
    """Never raises: what cannot be read is read as plain text, and noted."""

    def __init__(self, raw: bytes, with_documents: bool = True) -> None:
        self.budget = budget = Budget()
        if not with_documents:
            budget.take("files", budget.left("files"))
        if (size := budget.take("size", len(raw))) < len(raw):
            raw = raw[: size // 2] + b"\n" + raw[-size // 2 :]
        self._data = normalise(raw)
        self.header = Header([])
        self.fields: list[Field] = []
        parts, cover_text = [MimePart("text/plain", {}, body=self._data)], ""
        with budget.surviving_failure():
            self.header = read_header(self._data, 0, len(self._data), budget)
            cover_text = self._unwrap()
            self.fields = evidence(self.header.fields)
            parts = find_parts(self._data, self.header, budget)
        self.subject = Header(self.fields).get(b"subject")
        self.content = Content(parts, budget)
        if cover_text and (rest := unsaid(cover_text, self.content.texts)):
            self.content.put_first(rest)

    def _unwrap(self) -> str:
        """Become the message inside any filter's wrappers, and return what else they say."""
        texts = []
        outer_fields: list[Field] = []
        for _ in range(_MOST_WRAPPERS):
            if not (wrapper := unwrap(self._data, self.header, self.budget)):
                break
            texts.append(wrapper.text)
            outer_fields += wrapper.fields
            self._data, self.header = wrapper.original, wrapper.header
        if outer_fields:
            self.header = Header(outer_fields + self.header.fields, self.header.body_start)
        return "\n".join(texts)

    @property
    def notes(self) -> tuple[str, ...]:
        """One line for each limit that reading and tokenizing have met."""
        return self.budget.notes

    @property
    def body_size(self) -> int:
        return len(self._data) - self.header.body_start

    @cached_property
    def prose_and_links(self) -> tuple[str, list[str]]:
        """The text without its addresses, and those addresses."""
        return split_links("\n".join(self.content.in_reading_order))

    def text_of(self, value: bytes) -> str:
        """The readable text of one of this message's header values."""
        return decode_value(value, self.content.charset)

    def body_digest(self) -> bytes:
        return digest(memoryview(self._data)[self.header.body_start :])
