"""Text to terms, in any script. Terms are UTF-8 bytes, which split and hash fastest."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

OPAQUE = b"#"
"""Stands for an order number, a hash or the like: such strings never come twice."""

# Blank letters and selectors. The other invisible characters are in category Cf.
_INVISIBLE = frozenset(
    (0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x3164, 0xFFA0)
    + (*range(0x180B, 0x1810), *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0))
)
# Punctuation and symbols beyond ASCII become the ASCII mark that is most like them.
_MARKS = {"Sc": "$", "So": "*", "Sm": "+", "Pd": "-", "Pi": '"', "Pf": '"', "Po": "."}
_SPECIAL = {"‘": "'", "’": "'", "İ": "I", "\ufffd": " ", "\u2800": " "}
_BEYOND_ASCII = r"[^\x00-\x7f](?:[ ,.]?[^\x00-\x7f])*+"
_FROM_THAI_ON = r"[^\x00-\u0dff]"  # no earlier script is written without spaces

_TERM = re.compile(rb"[0-9A-Za-z\x80-\xff]++|[!-/:-@\[-`{-~]++")
_NUMBERED_WORD = re.compile(rb"[A-Za-z]{2,30}\d{1,6}|\d{1,6}[A-Za-z]{2,30}")
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256))
_BASE64_BYTES = bytes(b < 128 and (chr(b).isalnum() or chr(b) in "+/") for b in range(256))
_SHORT = 8  # shorter terms are never opaque
_LONGEST_WORD = 64
_ENCODED_RUN = 64  # a line of an encoded key or signature


class _Folding(dict[int, str]):
    """A table for str.translate that works each character out when it first meets it."""

    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < 50_000:
            self[code] = folded
        return folded


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or ord(character) in _INVISIBLE:
        return ""
    if character in _SPECIAL:
        return _SPECIAL[character]
    plain = unicodedata.normalize("NFKC", character)
    if category[0] in "LMN":
        # A whole phrase in one character would multiply the text.
        return plain if len(plain) <= 4 and plain.isalnum() else character
    if len(plain) == 1 and (plain.isascii() or plain.isalnum()):
        return plain
    return _MARKS.get(category, " ")


_FOLDING = _Folding()


def fold(text: str) -> bytes:
    """Drop invisible characters, undo compatibility forms and pair up unspaced scripts."""
    if not text.isascii():
        text = re.sub(_BEYOND_ASCII, lambda run: run[0].translate(_FOLDING), text)
    if not text.isascii():
        # Composing is quadratic in a run of marks, so it goes a line's length at a time.
        lines = re.findall(r"(?s).{1,80}\S{0,40}", text)
        text = "".join(unicodedata.normalize("NFC", line) for line in lines)
        if re.search(_FROM_THAI_ON, text):
            text = _unspaced_splitter()(text)
    return text.encode()


@cache
def _unspaced_splitter() -> Callable[[str], str]:
    import regex  # knows scripts, which unicodedata doesn't, but is slow to import

    scripts = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
    run = regex.compile("[ー" + "".join(rf"\p{{{script}}}" for script in scripts) + "]+")

    def pairs(characters: str) -> str:
        return " ".join(map(str.__add__, characters, characters[1:])) or characters

    return lambda text: run.sub(lambda match: f" {pairs(match[0])} ", text)


def lower(text: bytes) -> bytes:
    return text.lower() if text.isascii() else text.decode().casefold().encode()


def words(folded: bytes) -> list[bytes]:
    """Lower-case runs of letters and digits."""
    return _without_opaque(letters_only(lower(_without_encoded_runs(folded))).split())


def terms(folded: bytes) -> list[bytes]:
    """Words as written, and the runs of punctuation between them."""
    return _without_opaque(_TERM.findall(_without_encoded_runs(folded)))


def letters_only(text: bytes) -> bytes:
    return text.translate(_WORD_BYTES)


def _without_encoded_runs(text: bytes) -> bytes:
    if len(text) < _ENCODED_RUN or b"\1" * _ENCODED_RUN not in text.translate(_BASE64_BYTES):
        return text
    return re.sub(
        rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{%d,}+(?:\s++\S*=)?" % _ENCODED_RUN, OPAQUE, text
    )


def _without_opaque(found: list[bytes]) -> list[bytes]:
    return [term if len(term) < _SHORT or term.isalpha() else _long_term(term) for term in found]


def _long_term(term: bytes) -> bytes:
    if term.isalnum():
        return term if _NUMBERED_WORD.fullmatch(term) else OPAQUE
    if term.isascii():
        return term[:3]  # a rule of dashes is the same rule at any length
    return term if len(term.decode()) <= _LONGEST_WORD else OPAQUE
