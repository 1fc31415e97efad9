"""Undo transfer encodings, as sloppily as they are written."""

import binascii
import re

_LOWER = b"abcdefghijklmnopqrstuvwxyz"
_BASE64 = _LOWER + _LOWER.upper() + b"0123456789+/="
_NOT_BASE64 = bytes(byte for byte in range(256) if byte not in _BASE64)


def decode(body: bytes, encoding: bytes) -> bytes:
    """Decode a body by its Content-Transfer-Encoding."""
    encoding = encoding.lower()
    if b"64" in encoding:
        return _base64_among_text(body)
    if b"quoted" in encoding:
        return binascii.a2b_qp(re.sub(rb"=[ \t]++\n", b"=\n", body))
    if b"uue" in encoding:
        return _uudecode(body)
    return body


def base64(data: bytes) -> bytes:
    """Decode despite stray characters, missing padding or padding in the middle."""
    chunks = data.translate(None, _NOT_BASE64).split(b"=")
    return b"".join(
        binascii.a2b_base64((chunk[:-1] if len(chunk) % 4 == 1 else chunk) + b"==")
        for chunk in chunks
        if chunk
    )


def _base64_among_text(body: bytes) -> bytes:
    """Lists append plain footers to base64, and some bodies are not encoded at all."""
    if not body.translate(None, _BASE64 + b"\n") and b"\n\n" not in body:
        return base64(body)
    lines = body.strip().split(b"\n")
    ended = False
    for number, line in enumerate(map(bytes.strip, lines)):
        # After padding or a gap, a lone word such as "Thanks" is text although it is valid base64.
        if line and not _is_base64(line, doubtful=ended):
            return base64(b"".join(lines[:number])) + b"\n" + b"\n".join(lines[number:])
        ended = not line or line.endswith(b"=")
    return base64(body)


def _is_base64(line: bytes, doubtful: bool) -> bool:
    stray = len(line.translate(None, _BASE64))
    if not stray:
        return not (doubtful and line.isalpha() and line[1:].islower())
    if line.endswith(b"=") and b" " not in line:
        return True
    # Base64 mixes the cases evenly; prose doesn't.
    lower = len(line) - len(line.translate(None, _LOWER))
    upper = len(line) - len(line.translate(None, _LOWER.upper()))
    return len(line) >= 16 and stray * 5 <= len(line) and min(lower, upper) * 5 >= len(line)


def _uudecode(body: bytes) -> bytes:
    decoded = []
    for line in body.split(b"\n"):
        if line and not line.startswith((b"begin ", b"end")):
            try:
                decoded.append(binascii.a2b_uu(line))
            except binascii.Error:
                decoded.append(line + b"\n")
    return b"".join(decoded)
