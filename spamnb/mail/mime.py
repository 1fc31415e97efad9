"""Find the parts of a message, however broken its structure."""

import re

from spamnb.errors import SpamnbError
from spamnb.frozen.identity import normalise
from spamnb.mail import formats, smime, transfer
from spamnb.mail.budget import MIME_DEPTH, Budget, clip
from spamnb.mail.headers import Header, decode_value, parameters, read_header
from spamnb.mail.part import MESSAGES, MimePart, describe

_SALVAGED_BYTES = 400_000
_SALVAGED_PARTS = 50
_MOST_SALVAGES = 5
_ANY_BOUNDARY = rb"(?m)^--(\S.{0,200})\n(?=[\w-]++[ \t]*+:|\n)"

Spans = list[tuple[int, int]]


def find_parts(data: bytes, header: Header, budget: Budget) -> list[MimePart]:
    """Every part, containers included, in reading order."""
    walk = _Walk(budget)
    walk.entity(data, header, len(data), depth=0)
    return walk.parts


def attached_messages(raw: bytes) -> list[bytes]:
    """The messages attached to this one, each whole, with whatever is attached to it in turn."""
    data, walk = normalise(raw), _Collector(Budget())
    walk.entity(data, read_header(data, 0, len(data), walk.budget), len(data), depth=0)
    if walk.salvages:
        raise SpamnbError("a message has too many attachments to read; attach fewer at a time")
    return walk.messages


def direct_parts(data: bytes, header: Header, budget: Budget) -> list[MimePart]:
    """The parts of a multipart message, without entering them, each with its body."""
    boundary = parameters(header.get(b"content-type")).get("boundary", b"").rstrip()
    spans, whole = _Walk(budget).split(data, boundary, header.body_start, len(data))
    parts = []
    for start, end in spans if whole else ():
        own = read_header(data, start, end, budget)
        parts.append(
            describe(data, own, end, "text/plain")._replace(body=data[own.body_start : end])
        )
    return parts


class _Walk:
    """Parts are passed as offsets, so that nesting never copies a large message."""

    def __init__(self, budget: Budget) -> None:
        self.parts: list[MimePart] = []
        self.budget = budget
        self.salvages = 0

    def entity(
        self, data: bytes, header: Header, end: int, depth: int, default_type: str = "text/plain"
    ) -> None:
        part = describe(data, header, end, default_type)
        self.parts.append(part)
        start = header.body_start
        multipart = part.media_type.startswith("multipart/") and not part.format
        forwarded = part.format == formats.MIME
        if not (multipart or forwarded or part.format == formats.SIGNED):
            return
        if depth >= MIME_DEPTH:
            self.budget.exceeded.add("depth")
        if depth >= MIME_DEPTH or not self.budget.covers("search", end - start):
            self._salvage(data, start, end)
        elif multipart:
            self._multipart(data, part, start, end, depth)
        elif self.budget.covers("parts"):
            (self._forwarded if forwarded else self._signed)(data, part, start, end, depth)
        else:
            self._salvage(data, start, end)

    def _forwarded(self, data: bytes, part: MimePart, start: int, end: int, depth: int) -> None:
        if re.search(rb"(?i)64|quoted", part.encoding):
            encoded = clip(data[start:end], self.budget.take("enclosed", end - start))
            data = transfer.decode(encoded, part.encoding, self.budget).replace(b"\r\n", b"\n")
            start, end = 0, len(data)
        header = read_header(data, start, end, self.budget)
        shown = "\n".join(decode_value(header.get(name)) for name in (b"from", b"subject"))
        first = len(self.parts)
        self.parts.append(MimePart("text/plain", {}, body=shown.encode(errors="replace")))
        self.entity(data, header, end, depth + 1)
        if not _is_mail(part) or re.search(rb"(?i)\.mht", part.filename):
            self.parts[first:] = map(_as_attachment, self.parts[first:])

    def _signed(self, data: bytes, part: MimePart, start: int, end: int, depth: int) -> None:
        encoded = data[start : start + self.budget.take("enclosed", end - start)]
        signed = transfer.decode(encoded, part.encoding, self.budget)
        if data := smime.signed_content(signed, self.budget).replace(b"\r\n", b"\n"):
            self.entity(data, read_header(data, 0, len(data), self.budget), len(data), depth + 1)

    def _multipart(self, data: bytes, part: MimePart, start: int, end: int, depth: int) -> None:
        declared = part.parameters.get("boundary", b"").rstrip()
        spans, whole = self.split(data, declared, start, end) if declared else ([], True)
        if whole and not spans:
            if used := re.search(_ANY_BOUNDARY, data[start : min(end, start + 10_000)]):
                spans, whole = self.split(data, used[1].rstrip(), start, end)
            if whole and not spans:  # not multipart after all
                self.parts.append(part._replace(media_type="text/plain", body=data[start:end]))
        default_type = MESSAGES[0] if part.media_type == "multipart/digest" else "text/plain"
        for first, last in spans if whole else spans[:-1]:
            header = read_header(data, first, last, self.budget)
            self.entity(data, header, last, depth + 1, default_type)
        if not whole:
            self._salvage(data, spans[-1][0] if spans else start, end)

    def split(self, data: bytes, boundary: bytes, start: int, end: int) -> tuple[Spans, bool]:
        """Where each part starts and ends, and whether the budget lasted to the end."""
        marker = b"\n--" + boundary
        spans: Spans = []
        at = max(start - 1, 0)
        while (found := data.find(marker, at, end)) >= 0:
            at = data.find(b"\n", found + 1, end)
            if at < 0:
                at = end
            rest = data[found + len(marker) : at].rstrip()
            if not self.budget.covers("boundaries"):
                return spans, False
            if rest not in (b"", b"--"):  # a longer boundary that starts with ours
                continue
            if not self.budget.covers("parts"):
                return spans, False
            if spans and spans[-1][1] == end:
                spans[-1] = min(spans[-1][0], found), found
            elif not spans and data[start : start + 8].lower() == b"content-":
                spans.append((start, max(found, start)))  # its opening boundary is missing
            if not rest:  # even after a closing one, which may have been an inner part's
                spans.append((min(at + 1, end), end))
        return spans, True

    def _salvage(self, data: bytes, start: int, end: int) -> None:
        """Past a limit, ignore the structure and read the pieces with the most in them."""
        self.salvages += 1
        if self.salvages > _MOST_SALVAGES:
            self.parts.append(MimePart("text/plain", {}, body=data[start:end]))
            return
        pieces = re.split(rb"(?m)^--\S.*\n?", clip(data[start:end], _SALVAGED_BYTES))
        pieces.sort(key=lambda piece: len(piece) - piece.find(b"\n\n"), reverse=True)
        for piece in pieces[:_SALVAGED_PARTS]:
            header = read_header(piece, 0, len(piece), self.budget)
            part = describe(piece, header, len(piece), "text/plain")
            self.parts.append(
                MimePart("text/plain", {}, body=piece) if part.format == formats.MIME else part
            )


def _is_mail(part: MimePart) -> bool:
    """Whether a client takes this enclosed entity for a message, and not for a saved page."""
    return part.media_type in MESSAGES or part.filename.lower().endswith(b".eml")


def _as_attachment(part: MimePart) -> MimePart:
    """A part of a saved page. Its style sheets and scripts are not text."""
    if part.media_type.endswith(("css", "script")):
        return part._replace(body=b"")
    found = formats.HTML if part.media_type == "text/html" else formats.TEXT
    return part._replace(format=part.format or found)


class _Collector(_Walk):
    """Sets enclosed messages aside instead of entering them."""

    def __init__(self, budget: Budget) -> None:
        super().__init__(budget)
        self.messages: list[bytes] = []

    def _forwarded(self, data: bytes, part: MimePart, start: int, end: int, depth: int) -> None:
        message = transfer.decode(data[start:end], part.encoding, Budget())
        if message.strip() and _is_mail(part) and part.media_type != "text/rfc822-headers":
            self.messages.append(message)
