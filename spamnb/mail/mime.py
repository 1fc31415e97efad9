"""Find the parts of a message, however broken its structure."""

import re
from typing import NamedTuple

from spamnb.mail import limits, transfer
from spamnb.mail.headers import Header, decode_value, parameters, read_header

_PART_HEADER_BYTES = 4_000  # longer ones are searched for their main fields only
_SALVAGED_BYTES = 400_000
_SALVAGED_PARTS = 50
_MEDIA_TYPE = re.compile(rb"""\s*+["']?([\w.+-]{1,40})\s*+/\s*+([\w.+-]{1,100})""")
_ANY_BOUNDARY = rb"(?m)^--(\S.{0,200})\n(?=[\w-]++[ \t]*+:|\n)"
_MESSAGES = ("message/rfc822", "message/global", "message/news", "text/rfc822-headers")


class Part(NamedTuple):
    media_type: str
    parameters: dict[str, bytes]
    encoding: bytes = b""
    filename: bytes = b""
    body: bytes = b""
    """Still encoded, and empty unless a client would show it as text."""

    @property
    def charset(self) -> str:
        return self.parameters.get("charset", b"")[:60].decode("latin-1")


def find_parts(data: bytes, header: Header, limits_hit: set[str]) -> list[Part]:
    """Every part, containers included, in reading order."""
    walk = _Walk(limits_hit)
    walk.entity(data, header, len(data), depth=0)
    return walk.parts


def _describe(data: bytes, header: Header, end: int, default_type: str) -> Part:
    content_type = header.get(b"content-type")[:_PART_HEADER_BYTES]
    named = _MEDIA_TYPE.match(content_type)
    media_type = b"/".join(named.groups()).decode().lower() if named else default_type
    options = parameters(content_type)
    disposition = header.get(b"content-disposition")[:_PART_HEADER_BYTES]
    filename = parameters(disposition).get("filename") or options.get("name", b"")
    is_file = bool(filename) and media_type not in ("text/plain", "text/html")
    attached = is_file or disposition.lstrip().lower().startswith(b"attachment")
    shown = media_type == "text/calendar" or (
        media_type.startswith(("text/", "message/"))
        and media_type not in _MESSAGES
        and not attached
    )
    body = data[header.body_start : end] if shown else b""
    return Part(media_type, options, header.get(b"content-transfer-encoding"), filename, body)


class _Walk:
    """Parts are passed as offsets, so that nesting never copies a large message."""

    def __init__(self, limits_hit: set[str]) -> None:
        self.parts: list[Part] = []
        self.limits_hit = limits_hit
        self.boundaries_left: float = limits.MIME_PARTS

    def entity(
        self, data: bytes, header: Header, end: int, depth: int, default_type: str = "text/plain"
    ) -> None:
        part = _describe(data, header, end, default_type)
        self.parts.append(part)
        start = header.body_start
        multipart = part.media_type.startswith("multipart/")
        forwarded = part.media_type in _MESSAGES or part.filename.lower().endswith(b".eml")
        if (multipart or forwarded) and depth >= limits.MIME_DEPTH:
            self._salvage("depth", data[start:end])
        elif multipart:
            self._multipart(data, part, start, end, depth)
        elif forwarded and not part.body:
            self._forwarded(data, part, start, end, depth)

    def _forwarded(self, data: bytes, part: Part, start: int, end: int, depth: int) -> None:
        if re.search(rb"(?i)64|quoted", part.encoding):
            # Each level of decoding is a pass over the text, so deeper ones get less of it.
            encoded = limits.clip(data[start:end], limits.TEXT_BYTES // (depth + 1))
            if len(encoded) < end - start:
                self.limits_hit.add("text")
            data = transfer.decode(encoded, part.encoding).replace(b"\r\n", b"\n")
            start, end = 0, len(data)
        header = read_header(data, start, end, _PART_HEADER_BYTES)
        shown = "\n".join(decode_value(header.get(name)) for name in (b"from", b"subject"))
        self.parts.append(Part("text/plain", {}, body=shown.encode(errors="replace")))
        self.entity(data, header, end, depth + 1)

    def _multipart(self, data: bytes, part: Part, start: int, end: int, depth: int) -> None:
        declared = part.parameters.get("boundary", b"").rstrip()
        spans = self._split(data, declared, start, end) if declared else []
        if not spans and self.boundaries_left > 0:
            used = re.search(_ANY_BOUNDARY, data[start : min(end, start + 10_000)])
            spans = self._split(data, used[1].rstrip(), start, end) if used else []
            if not spans:  # not multipart after all
                body = data[start:end]
                self.parts.append(part._replace(media_type="text/plain", body=body))
        default_type = _MESSAGES[0] if part.media_type == "multipart/digest" else "text/plain"
        unread = self.boundaries_left <= 0
        for first, last in spans[:-1] if unread else spans:
            header = read_header(data, first, last, _PART_HEADER_BYTES)
            self.entity(data, header, last, depth + 1, default_type)
        if unread:
            self._salvage("parts", data[spans[-1][0] if spans else start : end])

    def _split(self, data: bytes, boundary: bytes, start: int, end: int) -> list[tuple[int, int]]:
        """Where each part starts and ends. A missing closing boundary ends the last at `end`."""
        marker = b"\n--" + boundary
        spans: list[tuple[int, int]] = []
        at = max(start - 1, 0)
        while self.boundaries_left > 0 and (found := data.find(marker, at, end)) >= 0:
            at = data.find(b"\n", found + 1, end)
            if at < 0:
                at = end
            rest = data[found + len(marker) : at].rstrip()
            if rest not in (b"", b"--"):
                self.boundaries_left -= 0.01  # a longer boundary that starts with ours: no part
                continue
            self.boundaries_left -= 1
            if spans and spans[-1][1] == end:
                spans[-1] = min(spans[-1][0], found), found
            elif not spans and data[start : start + 8].lower() == b"content-":
                spans.append((start, max(found, start)))  # its opening boundary is missing
            if not rest:  # even after a closing one, which may have been an inner part's
                spans.append((min(at + 1, end), end))
        return spans

    def _salvage(self, limit: str, rest: bytes) -> None:
        """Past a limit, ignore the structure and read the pieces with the most in them."""
        self.limits_hit.add(limit)
        if len(self.parts) > 2 * limits.MIME_PARTS:
            return
        pieces = re.split(rb"(?m)^--\S.*\n?", limits.clip(rest, _SALVAGED_BYTES))
        pieces.sort(key=lambda piece: len(piece) - piece.find(b"\n\n"), reverse=True)
        for piece in pieces[:_SALVAGED_PARTS]:
            header = read_header(piece, 0, len(piece), _PART_HEADER_BYTES)
            part = _describe(piece, header, len(piece), "text/plain")
            self.parts.append(
                Part("text/plain", {}, body=piece) if part.media_type in _MESSAGES else part
            )
