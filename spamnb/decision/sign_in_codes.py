"""Know a message that brings a one-time code. Its reader is waiting for it in the inbox."""

import re

from spamnb.frozen.identity import normalise
from spamnb.mail import charsets, transfer
from spamnb.mail.budget import Budget
from spamnb.mail.headers import header_of
from spamnb.mail.message import ParsedMessage
from spamnb.mail.mime import find_parts
from spamnb.mail.urls import split_links

_LONGEST_TEXT, _LARGEST_MESSAGE = 2_000, 200_000
_WORD = (
    r"(?:(?<!zip )(?<!post)(?<!postal )(?<!area )(?<!promo )(?<!coupon )(?<!discount )code"
    r"|\b(?:otp|pin|c[oó]digo|codice|ko+d[aeiu]?|код)\b|コード|[验驗][证證][码碼]|인증 ?번호)"
)
_DIGITS = r"(?<![0-9.,:/#$€£-])(?:[0-9]{4,8}|[0-9]{3}[ -][0-9]{3})(?![0-9%/-]|[.,][0-9])"


def has_sign_in_code(raw: bytes) -> bool:
    """Say whether a short message has four to eight digits near a word for "code"."""
    if len(raw) > _LARGEST_MESSAGE or _has_long_plain_text(raw):
        return False
    message = ParsedMessage(raw)
    words = " ".join([message.text_of(message.subject), message.prose_and_links[0]]).split()
    text = " ".join(words).lower()
    near = rf"{_WORD}.{{0,80}}?{_DIGITS}|{_DIGITS}.{{0,40}}?{_WORD}"
    return len(text) <= _LONGEST_TEXT and bool(re.search(near, text))


def _has_long_plain_text(raw: bytes) -> bool:
    """This tells of most long mail at a fraction of the cost of reading its HTML again."""
    data, budget = normalise(raw), Budget()
    for part in find_parts(data, header_of(data), budget):
        if part.media_type == "text/plain" and not part.format:
            text = charsets.decode(transfer.decode(part.body, part.encoding, budget), part.charset)
            is_markup = text.lstrip().startswith("<")
            return not is_markup and len(" ".join(split_links(text)[0].split())) > _LONGEST_TEXT
    return False
