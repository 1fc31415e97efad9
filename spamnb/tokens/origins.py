"""Where in a message a token comes from. The origin is its prefix, as in `subject:invoice`."""

from functools import lru_cache
from typing import NamedTuple

from spamnb.sections import FIELDS, LINKS, MARKUP, OPENING, ROUTE, SENDER, SUBJECT, TEXT


class Origin(NamedTuple):
    section: int
    varies: bool = False
    """Whether copies of one message may differ in it. A lesson then remembers these tokens."""


def _each(names: bytes, origin: Origin) -> dict[bytes, Origin]:
    return dict.fromkeys(names.split(), origin)


WORDS = b""
ORIGINS = {
    WORDS: Origin(TEXT),
    **_each(b"pair caps", Origin(TEXT)),
    b"opening": Origin(OPENING),
    **_each(b"link path", Origin(LINKS)),
    **_each(b"html part file document hidden disguise limit", Origin(MARKUP)),
    **_each(b"from-name from-address from-domain from-disguise other-domain", Origin(SENDER)),
    b"subject-disguise": Origin(SUBJECT),
    b"auth": Origin(ROUTE, varies=True),
    **_each(b"header shape", Origin(FIELDS, varies=True)),
}
# The words of a header field have its name as their origin.
_FIELD_ORIGINS = {
    b"subject": Origin(SUBJECT),
    **_each(b"from sender reply-to to cc organization list-id", Origin(SENDER)),
    **_each(
        b"""message-id in-reply-to mime-version content-type content-transfer-encoding
        content-disposition x-mailer user-agent""",
        Origin(FIELDS),
    ),
}


@lru_cache(4096)
def about(origin: bytes) -> Origin:
    """Describe an origin. A header field that is not listed was added on the message's route."""
    return ORIGINS.get(origin) or _FIELD_ORIGINS.get(origin) or Origin(ROUTE, varies=True)
