"""Undo transfer encodings, as sloppily as they are written."""

import binascii
import re

from spamnb.mail.budget import Budget

_LOWER = b"abcdefghijklmnopqrstuvwxyz"
_BASE64 = _LOWER + _LOWER.upper() + b"0123456789+/="
_NOT_BASE64 = bytes(byte for byte in range(256) if byte not in _BASE64)
_WORD = re.compile(rb"[A-Za-z][a-z]{5,14}!?")  # valid base64 too, but hardly ever by chance

# Base64 that is no word itself, then a line of words.
_TRAILING_WORDS = (
    rb"(?m)^[ \t]*+(?![A-Z]?[a-z]++\s|[A-Z]++\s|\d++\s)([A-Za-z0-9+/=]++)(\s++)"
    rb"((?:[A-Z]?[a-z]++|[A-Z]++)(?:[ .,:!-].*)?)\Z"
)
_FULL_LINE = 60
_MOST_REPAIRS = 100_000


def decode(body: bytes, encoding: bytes, budget: Budget) -> bytes:
    """Decode a body by its Content-Transfer-Encoding."""
    encoding = encoding.lower()
    if b"64" in encoding:
        body, words = _without_trailing_words(body)
        return _base64_among_text(body, budget) + words
    if b"quoted" in encoding:
        return binascii.a2b_qp(re.sub(rb"=[ \t]++\n", b"=\n", body, count=_MOST_REPAIRS))
    if b"uue" in encoding and budget.covers("lines", body.count(b"\n")):
        return _uudecode(body)
    return body


def base64(data: bytes) -> bytes:
    """Decode despite stray characters, missing padding or padding in the middle."""
    chunks = data.translate(None, _NOT_BASE64).split(b"=", _MOST_REPAIRS)
    chunks[-1] = chunks[-1].replace(b"=", b"")
    return b"".join(
        binascii.a2b_base64((chunk[:-1] if len(chunk) % 4 == 1 else chunk) + b"==")
        for chunk in chunks
        if chunk
    )


def _without_trailing_words(body: bytes) -> tuple[bytes, bytes]:
    """Letters are base64 too, so a stray word would spoil the end of the text."""
    body = body.rstrip()
    found = re.compile(_TRAILING_WORDS).search(body, max(len(body) - 300, 0))
    if not found:
        return body, b""
    code, gap, words = found.groups()
    may_go_on = len(code) >= _FULL_LINE and b"\n" in gap and len(words) % 4 == 0
    if may_go_on or (len(code) % 4 and len(code) < 12):
        return body, b""
    return body[: found.end(1)], b"\n" + words


def _base64_among_text(body: bytes, budget: Budget) -> bytes:
    """Lists append plain footers to base64, and some bodies are not encoded at all."""
    stray = body.translate(None, _BASE64 + b"\n")
    if not stray and not _WORD.fullmatch(body.rstrip().rpartition(b"\n")[2]):
        return base64(body)
    if not budget.covers("lines", body.count(b"\n")):
        return base64(body)
    if not stray.strip(b"-_") and b"+" not in body and b"/" not in body and b"\n--" not in body:
        body = body.translate(bytes.maketrans(b"-_", b"+/"))  # the alphabet meant for URLs
    pieces, encoded = [], []
    in_text = False
    for line in body.split(b"\n"):
        if _is_base64(line.strip(), after_text=in_text):
            encoded.append(line)
            in_text = False
        elif line.strip():
            pieces += [base64(b"".join(encoded)), line] if encoded else [line]
            encoded, in_text = [], True
    return b"\n".join([*pieces, base64(b"".join(encoded))])


def _is_base64(line: bytes, after_text: bool) -> bool:
    stray = len(line.translate(None, _BASE64))
    if len(line) < 16:
        return not (after_text or not line or _WORD.fullmatch(line)) and (
            not stray or line.endswith(b"=") or (stray == 1 and line.endswith(b"!"))
        )
    if stray <= 2 and b" " not in line and b"." not in line:
        return True
    # Base64 mixes the cases evenly; prose doesn't.
    lower = len(line) - len(line.translate(None, _LOWER))
    upper = len(line) - len(line.translate(None, _LOWER.upper()))
    return stray * 5 <= len(line) and min(lower, upper) * 5 >= len(line)


def _uudecode(body: bytes) -> bytes:
    decoded = []
    for line in body.split(b"\n"):
        if line and not line.startswith((b"begin ", b"end")):
            try:
                decoded.append(binascii.a2b_uu(line))
            except binascii.Error:
                decoded.append(line + b"\n")
    return b"".join(decoded)
