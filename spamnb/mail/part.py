"""One part of a message: what its header says it is, and whether it is read."""

import re
from typing import NamedTuple

from spamnb.mail.headers import Header, decode_value, parameters

_MEDIA_TYPE = re.compile(rb"""\s*+["']?([\w.+-]{1,40})\s*+/\s*+([\w.+-]{1,100})""")
MESSAGES = ("message/rfc822", "message/global", "message/news", "text/rfc822-headers")
# Attached documents that are read, by type or else by the end of their name.
HTML, SVG, CALENDAR = "text/html", "image/svg+xml", "text/calendar"
_DOCUMENTS = {
    **dict.fromkeys([HTML, "application/xhtml+xml", "html", "htm", "shtml", "xhtml", "xht"], HTML),
    **dict.fromkeys([SVG, "svg"], SVG),
    **dict.fromkeys([CALENDAR, "text/x-vcalendar", "application/ics", "ics", "vcs"], CALENDAR),
}


class MimePart(NamedTuple):
    media_type: str
    parameters: dict[str, bytes]
    encoding: bytes = b""
    filename: bytes = b""
    body: bytes = b""
    """Still encoded, and empty unless a client would show it as text or it is a document."""
    document: str = ""
    """The type of an attachment that is read, though a client shows it only when it is opened."""

    @property
    def charset(self) -> str:
        return self.parameters.get("charset", b"")[:60].decode("latin-1")


def describe(data: bytes, header: Header, end: int, default_type: str) -> MimePart:
    content_type = header.get(b"content-type")
    named = _MEDIA_TYPE.match(content_type)
    media_type = b"/".join(named.groups()).decode().lower() if named else default_type
    options = parameters(content_type)
    disposition = header.get(b"content-disposition")
    filename = parameters(disposition).get("filename") or options.get("name", b"")
    is_file = bool(filename) and media_type not in ("text/plain", "text/html")
    attached = is_file or disposition.lstrip().lower().startswith(b"attachment")
    shown = media_type == "text/calendar" or (
        media_type.startswith(("text/", "message/")) and media_type not in MESSAGES and not attached
    )
    document = ""
    if not (shown or media_type in MESSAGES or media_type.startswith("multipart/")):
        document = _DOCUMENTS.get(media_type) or _DOCUMENTS.get(_extension(filename), "")
    body = data[header.body_start : end] if shown or document else b""
    encoding = header.get(b"content-transfer-encoding")
    return MimePart(media_type, options, encoding, filename, body, document)


def _extension(filename: bytes) -> str:
    name = decode_value(filename[:1000]) if filename else ""
    return name.rstrip(". ").rpartition(".")[2].lower() if "." in name else ""
