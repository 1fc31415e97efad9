"""One part of a message: what it is, and how much of it is read."""

import re
from typing import NamedTuple

from spamnb.mail import formats, transfer
from spamnb.mail.budget import Budget
from spamnb.mail.headers import Header, decode_value, parameters

_MEDIA_TYPE = re.compile(rb"""\s*+["']?([\w.+-]{1,40})\s*+/\s*+([\w.+-]{1,100})""")
_BLANKS = re.compile(rb"\s*+")
MESSAGES = ("message/rfc822", "message/global", "message/news", "text/rfc822-headers")
_HEAD = 1_400  # encoded bytes that tell a format
_LONGEST_TEXT = 200_000  # encoded bytes of attached text; only its opening will count


class MimePart(NamedTuple):
    media_type: str
    parameters: dict[str, bytes]
    encoding: bytes = b""
    filename: bytes = b""
    body: bytes = b""
    """Still encoded, and empty unless a client would show it as text or it is a document."""
    format: str = ""
    """One of `formats`, for an attachment: a part that a client shows only when it is opened."""

    @property
    def charset(self) -> str:
        return self.parameters.get("charset", b"")[:60].decode("latin-1")


def describe(data: bytes, header: Header, end: int, default_type: str) -> MimePart:
    content_type, start = header.get(b"content-type"), header.body_start
    named = _MEDIA_TYPE.match(content_type)
    media_type = b"/".join(named.groups()).decode().lower() if named else default_type
    options = parameters(content_type)
    disposition = header.get(b"content-disposition")
    filename = parameters(disposition).get("filename") or options.get("name", b"")
    part = MimePart(media_type, options, header.get(b"content-transfer-encoding"), filename)
    # A saved web page may come as a file of its own type, whose boundary is inside.
    if media_type.startswith("multipart/") and ("boundary" in options or not filename):
        return part
    is_file = bool(filename) and media_type not in ("text/plain", "text/html")
    attached = is_file or disposition.lstrip().lower().startswith(b"attachment")
    shown = media_type == "text/calendar" or (
        media_type.startswith(("text/", "message/")) and media_type not in MESSAGES and not attached
    )
    found = "" if shown and not filename else _format_of(part, data, start, end)
    if shown and found not in (formats.MIME, *formats.PACKED):
        return part._replace(body=data[start:end])
    if found in (formats.MIME, formats.SIGNED, formats.OPAQUE):
        return part._replace(format=found)
    end = min(end, start + _LONGEST_TEXT) if found == formats.TEXT else end
    return part._replace(body=data[start:end], format=found)


def _format_of(part: MimePart, data: bytes, start: int, end: int) -> str:
    if blanks := _BLANKS.match(data, start, end):
        start = blanks.end()
    head = transfer.decode(data[start : min(end, start + _HEAD)], part.encoding, Budget())
    name = decode_value(part.filename[:1000]).rstrip(". ").lower()
    endings = [part.media_type.partition("/")[2], name.rpartition(".")[2]]
    found = formats.of_attachment(head, part.charset, endings)
    is_labelled = part.media_type in MESSAGES or part.media_type.startswith("multipart/")
    is_text = found not in (formats.OPAQUE, formats.SIGNED, *formats.PACKED)
    return formats.MIME if is_text and (is_labelled or name.endswith(".eml")) else found
