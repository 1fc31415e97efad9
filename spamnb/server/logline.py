"""Word the log's line for a request. Clients and senders choose its text, so that is escaped."""

import json
import re
import time

from spamnb.mail.stamp import header_length
from spamnb.server.protocol import Request, Spool
from spamnb.text import printable

_BYTES_SEARCHED = 64_000
_LONGEST_VALUE = 254  # as long as a mail address can be
_MESSAGE_ID = re.compile(rb"(?im)^message-id[ \t]*+:(.*+(?>(?:\n[ \t].*+)*))")


def message_id(message: Spool) -> str:
    """Find the Message-ID in a message's first bytes. Empty if there is none."""
    opening = message.read(_BYTES_SEARCHED)
    found = _MESSAGE_ID.search(opening, 0, header_length(opening))
    return b" ".join(found[1].split()).decode(errors="surrogateescape") if found else ""


def describe(request: Request, message_id: str, size: int, started: float, outcome: str) -> str:
    return printable(
        f"{request.verb} {size} bytes {1000 * (time.monotonic() - started):.1f} ms: {outcome}; "
        f"user={_quoted(request.user)}; message-id={_quoted(message_id)}"
    )


def _quoted(value: str) -> str:
    if len(value) > _LONGEST_VALUE:
        value = value[:_LONGEST_VALUE] + "..."
    return json.dumps(value, ensure_ascii=False)
