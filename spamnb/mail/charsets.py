"""Bytes to text, as a browser does it; and two charsets as only mail programs write them."""

import re
from functools import cache, lru_cache

import webencodings

_UTF_7 = r"(?i)\s*+(?:utf-?7|[\w-]*?unicode[-\d]++utf-?7)\s*+"
_JIS = r"(?i)\s*+(?:(?:cs|x-windows-)?iso-?2022-?jp[\w-]*+|cp5022[012])\s*+"
_MOST_SHIFTS = 100_000
_HIGH_KATAKANA = bytes.maketrans(bytes(range(0x21, 0x60)), bytes(range(0xA1, 0xE0)))


def decode(data: bytes, *labels: str) -> str:
    """By the byte-order mark, else the first known label, else UTF-8. Bad bytes become U+FFFD."""
    encoding = _encoding(labels)
    if encoding is _JIS and b"\x1b" in data:
        return _windows_jis(data)
    if encoding is _UTF_7 and data.isascii():  # it can spell half a character
        return data.decode("utf-7", "replace").encode(errors="replace").decode()
    text: str = webencodings.decode(data, "utf-8" if encoding in (_JIS, _UTF_7) else encoding)[0]
    return text


@lru_cache(256)
def _encoding(labels: tuple[str, ...]) -> object:
    for label in filter(None, labels):
        known = webencodings.lookup(label)
        # The standard reads a few retired charsets as nothing at all, which would hide their text.
        if known and known.name not in ("replacement", "iso-2022-jp"):
            return known
        for pattern in (_UTF_7, _JIS):
            if re.fullmatch(pattern, label):
                return pattern
    return webencodings.UTF8


def _windows_jis(data: bytes) -> str:
    """ISO-2022-JP with half-width katakana in three spellings, and the extra signs of cp932."""
    shifted = re.split(rb"(?:\x0e|\x1b\(I)([!-_]*+)\x0f?", data, maxsplit=_MOST_SHIFTS)
    shifted[1::2] = [run.translate(_HIGH_KATAKANA) for run in shifted[1::2]]
    pieces = re.split(rb"\x1b([$(])[@BHJ]", b"".join(shifted), maxsplit=_MOST_SHIFTS)
    return "".join(
        "".join(map(_jis_character, re.findall(rb"(?s)[!-~]{2}|.", run)))
        if mode == b"$"
        else run.decode("cp932", "replace")
        for mode, run in zip([b"(", *pieces[1::2]], pieces[::2], strict=True)
    )


@cache
def _jis_character(code: bytes) -> str:
    """A row and a cell of JIS X 0208, read at their place in Shift JIS."""
    if len(code) == 2:
        row, cell = code
        second = cell + (0x7E if row % 2 == 0 else 0x1F if cell < 0x60 else 0x20)
        code = bytes([(row + 1) // 2 + (0x70 if row < 0x5F else 0xB0), second])
    return code.decode("cp932", "replace")
