"""Who wrote a header field: the author, a server on the way, or software after delivery."""

import re
from functools import lru_cache

from spamnb.mail.headers import Field, decode_value

# Fields that stay the same in every copy of a message. With the body, they are its identity.
AUTHOR_FIELDS = frozenset(
    b"""from sender reply-to to cc subject date message-id in-reply-to references organization
    mime-version content-type content-transfer-encoding content-disposition x-mailer user-agent
    list-id list-unsubscribe list-subscribe list-post list-help list-archive""".split()
)
# Mailbox state and other filters' verdicts give away the folder that a message was filed in.
_LEAKS = frozenset(
    b"""status x-status x-keywords x-uid x-uidl content-length lines xref replied forwarded
    x-tuid x-label x-gm-thrid x-gm-msgid x-gm-labels x-folder x-account-key delivery-date
    x-delivery-date x-mailbox-line x-gnus-mail-source x-from-line x-ymailisg x-cmae-score
    x-cmae-analysis x-ms-exchange-organization-scl x-ms-exchange-organization-pcl
    x-message-delivery x-message-info x-sid-result x-yahoofilteredbulk x-icl-score
    x-apple-action x-apple-movetofolder old-subject x-original-subject""".split()
)
_LEAK_PREFIXES = (
    b"x-imap", b"x-mozilla-", b"x-gmail-", b"x-evolution", b"x-kmail-", b"x-sieve", b"x-getmail-",
    b"x-crm114-", b"x-forefront-", b"x-amavis-", b"x-barracuda-", b"x-proofpoint-", b"x-pmx-",
    b"x-offlineimap", b"x-assp-", b"x-vade", b"x-vr-",
    b"x-envelope-",  # Exim adds these only while it asks for a verdict
)  # fmt: skip
_LEAK_WORDS = (b"spam", b"bogosity", b"virus", b"scanne", b"junk", b"phish")
_SUBJECT_TAG = re.compile(
    rb"(?i)\A(?:\s*+(?:[\[{(<]|\*++)\s*+(?:(?:possible|probable|suspected|likely) )?"
    rb"(?:spam|junk|unsure|bulk)\b[ ?:=%/.()\d-]{0,20}+(?:[\]})>]|\*++):?|\s*+spam:)++\s*"
)


@lru_cache(4096)
def _is_leak(name: bytes) -> bool:
    return name in _LEAKS or name.startswith(_LEAK_PREFIXES) or any(w in name for w in _LEAK_WORDS)


def _untagged(subject: bytes) -> bytes:
    if subject.startswith(b"=?") and subject.isascii():
        decoded = decode_value(subject).encode(errors="replace")
        subject = decoded if _SUBJECT_TAG.match(decoded) else subject
    return _SUBJECT_TAG.sub(b"", subject)


def without_leaks(fields: list[Field]) -> list[Field]:
    """Drop what was added after delivery or by another filter, subject tags included."""
    return [
        (name, _untagged(value) if name == b"subject" else value)
        for name, value in fields
        if not _is_leak(name) and not (name == b"precedence" and b"junk" in value.lower())
    ]
