"""Know a message that brings a one-time code. Its reader is waiting for it in the inbox."""

import re

from spamnb.mail.message import ParsedMessage

_LONGEST_TEXT, _LARGEST_MESSAGE = 2_000, 200_000
_WORD = (
    r"(?:(?<!zip )(?<!post)(?<!postal )(?<!area )(?<!promo )(?<!coupon )(?<!discount )code"
    r"|\b(?:otp|pin|c[oó]digo|codice|ko+d[aeiu]?|код)\b|コード|[验驗][证證][码碼]|인증 ?번호)"
)
_DIGITS = r"(?<![0-9.,:/#$€£-])(?:[0-9]{4,8}|[0-9]{3}[ -][0-9]{3})(?![0-9%/-]|[.,][0-9])"


def has_sign_in_code(raw: bytes) -> bool:
    """Say whether a short message has four to eight digits near a word for "code"."""
    if len(raw) > _LARGEST_MESSAGE:
        return False
    # Most mail is too long by what comes before its HTML, which is slow to read.
    for part in dict.fromkeys([raw.partition(b"text/html")[0], raw]):
        message = ParsedMessage(part, with_documents=False)
        words = " ".join([message.text_of(message.subject), message.prose_and_links[0]]).split()
        if len(text := " ".join(words).lower()) > _LONGEST_TEXT:
            return False
    near = rf"{_WORD}.{{0,80}}?{_DIGITS}|{_DIGITS}.{{0,40}}?{_WORD}"
    return bool(re.search(near, text))
