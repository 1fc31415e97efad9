"""Text to words, in any script. A text is worked on whole, as UTF-8 with spaces between terms."""

import re
import unicodedata

from spamnb.mail.budget import ALLOWANCES, Budget, clip
from spamnb.tokens.disguises import CharacterTable, turn_round, undisguise

# Blank letters, selectors, fillers and strokes. Other invisible characters are in category Cf.
_INVISIBLE = frozenset([
    0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x3164, 0xFFA0, 0x0640, *range(0x0335, 0x0339),
    *range(0x180B, 0x1810), *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0),
])  # fmt: skip
# Punctuation and symbols beyond ASCII become the ASCII mark that is most like them.
_MARKS = {"Sc": "$", "So": "*", "Sm": "+", "Pd": "-", "Pi": '"', "Pf": '"', "Po": "."}
_SPECIAL = {"‘": "'", "’": "'", "İ": "I", "\ufffd": " ", "\u2800": " "}
_BEYOND_ASCII = r"[^\x00-\x7f](?:[ ,.]?[^\x00-\x7f]++){0,100}"
_UNSPACED = r"[ー\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
_BEYOND_LATIN = r"[^\x00-\u024f]"
_FROM_THAI_ON = r"[^\x00-\u0dff]"  # no earlier script is written without spaces

_DIGITS = b"0123456789"
_LETTERS = bytes(byte for byte in range(128) if chr(byte).isalpha())
_PUNCTUATION = bytes(byte for byte in range(33, 127) if not chr(byte).isalnum())
_BLANKS = bytes([*range(33), 127])
_SPACED_MARKS = [(b"%c" % mark, b" %c " % mark) for mark in _PUNCTUATION]
_CAPITALISED = re.compile("[A-ZÀ-ÞΑ-ΩЀ-Я][^ ]*+")


def _table(*replacements: tuple[bytes, bytes]) -> bytes:
    new = {byte: ord(to) for originals, to in replacements for byte in originals}
    return bytes(new.get(byte, byte) for byte in range(256))


_SPACES = _table((_BLANKS, b" "))
_LETTER_OR_SPACE = _table((bytes(range(256)), b"a"), (b" ", b" "))
_WORDS = _table((_BLANKS.replace(b"\0", b"") + _PUNCTUATION, b" "))
_SHAPES = _table((bytes(range(256)), b"a"), (_BLANKS + _PUNCTUATION, b" "), (_DIGITS, b"9"))
_BASE64 = _table((bytes(range(256)), b" "), (_LETTERS + _DIGITS + b"+/", b"a"))
_CASES = _table(
    (bytes(range(256)), b" "), (_LETTERS[:26], b"A"), (_LETTERS[26:] + _DIGITS + b"+/_-", b"a")
)

OPAQUE = b"#"
"""Stands for an order number, a hash or the like: such strings never come twice."""
_SHORTEST_OPAQUE = 8
_LONGEST_WORD = 200  # bytes
# In a text's shape, every digit is a 9 and every letter an a.
_NUMBER_OR_MIXTURE = re.compile(rb"9(?:9{%d}|a++9)[a9]*+" % (_SHORTEST_OPAQUE - 1))
_LONG_WORD = b"a" * _LONGEST_WORD + rb"[a9]*+"
_THREE_HUMPS = re.compile(rb"A(?<=aA)A*+a++A++a++A[^ ]*+")
_SHORTEST_CODE = 16
_ENCODED_RUN = 64  # a line of a key or a signature


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or ord(character) in _INVISIBLE:
        return ""
    if character in _SPECIAL:
        return _SPECIAL[character]
    if "🅐" <= character <= "🅩" or "🅰" <= character <= "🆉":  # NFKC leaves these letters out
        return chr(ord("A") + (ord(character) - ord("🅐")) % 32)
    plain = unicodedata.normalize("NFKC", character)
    if category[0] in "LMN":
        # A whole phrase in one character would multiply the text.
        return plain if len(plain) <= 4 else character
    if len(plain) == 1 and (plain.isascii() or plain.isalnum()):
        return plain
    return _MARKS.get(category, " ")


_FOLDING = CharacterTable(_fold_character)


def affordable_text(text: str, budget: Budget) -> str:
    """Text beyond ASCII is folded a character at a time, and may give a term for each."""
    if text.isascii():
        return text
    data = text.encode(errors="replace")
    if budget.covers("unicode", len(data) - len(text.encode("ascii", "ignore"))):
        return text
    return clip(data, ALLOWANCES["unicode"][0]).decode(errors="ignore")


def affordable_terms(terms: bytes, budget: Budget) -> bytes:
    few = len(terms) <= ALLOWANCES["terms"][0]
    if few or budget.covers("terms", terms.translate(_LETTER_OR_SPACE).count(b" a")):
        return terms
    # Each term takes two bytes at least, with its space.
    return clip(terms, 2 * ALLOWANCES["terms"][0]).decode(errors="ignore").encode()


def fold(text: str, disguises: set[str] | None = None) -> bytes:
    """Text as the eye reads it, with unspaced scripts paired up. Notes the disguises it undoes."""
    text = text.replace("\0", "")
    if text.isascii():
        return text.encode()
    found = set() if disguises is None else disguises
    text = re.sub(_BEYOND_ASCII, lambda run: run[0].translate(_FOLDING), turn_round(text, found))
    if text.isascii() or not re.search(_BEYOND_LATIN, text):
        return text.encode()
    # Composing is quadratic in a run of marks, so it goes a line's length at a time.
    lines = re.findall(r"(?s).{1,80}\S{0,40}", undisguise(text, found))
    text = "".join(unicodedata.normalize("NFC", line) for line in lines)
    if re.search(_FROM_THAI_ON, text):
        import regex  # knows scripts, but would add a quarter to every run of `filter`

        text = regex.sub(_UNSPACED, lambda run: f" {_character_pairs(run[0])} ", text)
    return text.encode()


def _character_pairs(characters: str) -> str:
    return " ".join(map(str.__add__, characters, characters[1:])) or characters


def lower(text: bytes) -> bytes:
    return text.lower() if text.isascii() else text.decode().casefold().encode()


def without_opaque(text: bytes) -> bytes:
    """Replace encoded data, long numbers, and long mixtures of digits and letters."""
    if b"a" * _ENCODED_RUN in text.translate(_BASE64):
        run = rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{%d,}+(?:\s++[A-Za-z0-9+/]*+=)?" % _ENCODED_RUN
        text = re.sub(run, OPAQUE, text)
    shape = text.translate(_SHAPES)
    spans = _word_spans(shape, _NUMBER_OR_MIXTURE, _SHORTEST_OPAQUE)
    if b"a" * _LONGEST_WORD in shape:
        spans = sorted({*spans, *_word_spans(shape, re.compile(_LONG_WORD), _LONGEST_WORD)})
    return _replaced(text, spans)


def without_codes(text: bytes) -> bytes:
    """Replace short stretches of base64, known by how often they turn to capitals.

    Tracking links and today's headers are full of them, and their `-_+/` would cut them into
    pieces that pass for words.
    """
    spans = _word_spans(text.translate(_CASES), _THREE_HUMPS, _SHORTEST_CODE)
    return _replaced(text, [(start, end) for start, end in spans if not text[start:end].isalpha()])


def _word_spans(shape: bytes, ending: re.Pattern[bytes], shortest: int) -> list[tuple[int, int]]:
    """Where each word that ends in the pattern lies, if it is long enough."""
    spans = []
    for found in ending.finditer(shape):
        start, end = shape.rfind(b" ", 0, found.start()) + 1, found.end()
        if end - start >= shortest:
            spans.append((start, end))
    return spans


def _replaced(text: bytes, spans: list[tuple[int, int]]) -> bytes:
    kept, done = [], 0
    for start, end in spans:
        kept.append(text[done:start])
        done = end
    return OPAQUE.join([*kept, text[done:]])


def terms(text: bytes) -> bytes:
    """Words, and each punctuation mark as a term of its own."""
    text = text.translate(_SPACES)
    for mark, spaced in _SPACED_MARKS:
        text = text.replace(mark, spaced)
    return text


def words(text: bytes) -> bytes:
    """Only the letters and digits."""
    return text.translate(_WORDS)


def plain_words(text: str) -> bytes:
    return of_folded(fold(text)) if text else b""


def of_folded(text: bytes) -> bytes:
    """Plain words. Folding drops NUL and this keeps it, so it can hold several texts apart."""
    return words(lower(without_opaque(without_codes(text))))


def capitalised(terms: bytes) -> bytes:
    return " ".join(_CAPITALISED.findall(terms.decode())).encode()
