"""Header fields: finding them, decoding their text and reading their parameters."""

import binascii
import re
from itertools import groupby
from urllib.parse import unquote_to_bytes

from spamnb.mail import charsets, transfer
from spamnb.mail.budget import Budget
from spamnb.mail.stamp import envelope_length, header_length

Field = tuple[bytes, bytes]
"""A lower-case name and its raw value."""

# A value goes on over indented lines, and over parameters whose indent was forgotten.
_VALUE = rb"[ \t]*+:[ \t]*+(.*+(?>(?:\n(?:[ \t]|(?<=;\n)[\w-]++=).*+)*))"
_FIELD = re.compile(rb"\n([!-9;-~]{1,100}+)" + _VALUE)
_UNINDENTED = re.compile(rb"\n(?![ \t])")
# What a client shows or needs. These are found even behind a flood of other fields.
_MAIN_FIELDS = (
    b"from", b"to", b"subject", b"content-type", b"content-transfer-encoding",
    b"content-disposition",
)  # fmt: skip
# What prose hardly ever starts a line with.
_CERTAIN_FIELD = (
    rb"\n(?i:(?:x|\w{2,})-[\w-]+|from|to|cc|subject|date|sender|received|references|status"
    rb"|lines|precedence|organization|importance):"
)
_ONCE_ONLY = (b"from", b"subject")
_MAIN_FIELD_BYTES = 300
_MOST_PARAMETERS = 30
_ENCODED_WORD = rb"=\?([^?\s]{0,40})\?([bBqQ])\?([^?]*+(?:\?(?!=)[^?]*+){0,3})(?:\?=|\Z)"
_LAST_BASE64_CHARACTERS = b"=", b"=", b"AQgw=", b"AEIMQUYcgkosw048="  # by length modulo 4
_PARAMETER = re.compile(rb"""[;\s]([\w*-]++)\s*+=\s*+(?:"((?:[^"\\]++|\\.)*)"?|([^;\s]*))""")


class Header:
    def __init__(self, fields: list[Field], body_start: int = 0) -> None:
        self.fields, self.body_start = fields, body_start
        self._first = dict(reversed(fields))

    def get(self, name: bytes) -> bytes:
        """The first value under a name, or nothing."""
        return self._first.get(name, b"")


def header_of(raw: bytes) -> Header:
    """Parse a message's header. Unlike a `ParsedMessage`'s, it still has the filters' verdicts."""
    block = raw[envelope_length(raw) : header_length(raw)].replace(b"\r\n", b"\n")
    return read_header(block, 0, len(block), Budget())


def read_header(data: bytes, start: int, end: int, budget: Budget) -> Header:
    """Read the header of the entity in data[start:end], whose lines end in LF."""
    if data.startswith(b"\n", start, end):
        return Header([], start + 1)
    blank = data.find(b"\n\n", start, end)
    if blank < 0:
        blank = end
    opening = b"\n" + data[start : min(blank, start + 4_000)]
    if not _FIELD.match(opening) and not re.search(
        rb"(?i)\n(?:from|subject|content-type):", opening
    ):
        return Header([], start)
    size = budget.take("header", blank - start)
    block = b"\n" + data[start : start + size]
    found = _FIELD.findall(block)
    fields = [(name.lower(), value) for name, value in found[: budget.take("fields", len(found))]]
    if size < blank - start or len(fields) < len(found):
        fields += _main_fields(b"\n" + data[start:blank], {name for name, _ in fields})
    elif blank == end or len(_UNINDENTED.findall(block)) > len(found):
        count, length = _end_among_text(block, closed=blank < end)
        if length < len(block):
            return Header(fields[:count], start + length)
    return Header(fields, min(blank + 2, end))


def _end_among_text(block: bytes, closed: bool) -> tuple[int, int]:
    """How many fields and bytes are header, when no empty line may part it from the text.

    Text often has lines with a colon. But a header may also have a broken line, and go on.
    """
    found = list(_FIELD.finditer(block))
    ends = [0, *(field.end() for field in found)]
    count = next((at for at, field in enumerate(found) if field.start() > ends[at]), len(found))
    seen = {field[1].lower() for field in found[:count]}
    later = [field[1].lower() for field in found[count:] if re.match(_CERTAIN_FIELD, field[0])]
    if not seen.intersection(later, _ONCE_ONLY):
        other_lines = len(re.findall(rb"\n\S", block[ends[count] :])) - len(later)
        if not count or b"content-type" in later or (closed and len(later) >= other_lines):
            return len(found), ends[-1]
    followed_by_text = ends[count] < len(block)
    while count > 1 and _may_be_text(found[count - 1], followed_by_text):
        count -= 1
    return count, ends[count]


def _may_be_text(field: re.Match[bytes], followed_by_text: bool) -> bool:
    spaced = not field[0].startswith(b":", len(field[1]) + 1)
    return spaced or (followed_by_text and not re.match(_CERTAIN_FIELD, field[0]))


def _main_fields(block: bytes, present: set[bytes]) -> list[Field]:
    lowered = block.lower()
    places = [lowered.find(b"\n" + name + b":") for name in _MAIN_FIELDS if name not in present]
    matches = [_FIELD.match(block, at, at + _MAIN_FIELD_BYTES) for at in places if at >= 0]
    return [(match[1].lower(), match[2]) for match in matches if match]


def is_plain(value: bytes) -> bool:
    """Whether there is nothing to decode. ESC starts ISO-2022."""
    return value.isascii() and value.find(b"=?") < 0 and 0x1B not in value


def decode_value(value: bytes, charset: str = "") -> str:
    """A field's text. Raw 8-bit bytes are read in the body's charset."""
    value = value.replace(b"\n", b"")
    if is_plain(value):
        return value.decode()
    if charsets.decode(b"+-", charset) != "+-":  # no raw header is in UTF-16 or UTF-7
        charset = ""
    if b"=?" not in value:
        return charsets.decode(value, charset)
    # Neighbouring encoded words are joined as bytes: mailers split words, and even characters.
    pieces = re.split(_ENCODED_WORD, value)
    runs: list[tuple[str, list[tuple[bytes, bytes]]]] = []  # a charset, and encodings with texts
    for at in range(0, len(pieces) - 1, 4):
        between, label, encoding, text = pieces[at : at + 4]
        if between.strip() or not at:
            runs.append((charset, [(b"", between)]))
        name = label.decode("latin-1").partition("*")[0].lower().replace("utf8", "utf-8")
        # UTF-16 repeats its byte-order mark, and UTF-7 starts afresh in each word.
        if runs[-1][0] != name or "16" in name or name.endswith("utf-7"):
            runs.append((name, []))
        runs[-1][1].append((encoding.lower(), text))
    runs.append((charset, [(b"", pieces[-1])]))
    return "".join(charsets.decode(_unencode(words), name, charset) for name, words in runs)


def _unencode(words: list[tuple[bytes, bytes]]) -> bytes:
    data = []
    for encoding, run in groupby(words, key=lambda word: word[0]):
        texts = [text for _, text in run]
        joined = _join_base64(texts) if encoding == b"b" else b"".join(texts)
        data.append(binascii.a2b_qp(joined, header=True) if encoding == b"q" else joined)
    return b"".join(data)


def _join_base64(texts: list[bytes]) -> bytes:
    # A word may just lack its padding. If the spare bits at its end are set, the next carries on.
    joined = bytearray()
    length = 0
    for text in texts:
        joined += text
        length += len(text)
        if text[-1:] in _LAST_BASE64_CHARACTERS[length % 4]:
            joined += b"="
            length = 0
    return transfer.base64(bytes(joined))


def parameters(value: bytes) -> dict[str, bytes]:
    """The parameters of a Content-* field, with RFC 2231 pieces joined and turned to UTF-8."""
    if b"=" not in value:
        return {}
    found: dict[str, bytes] = {}
    pieces: dict[str, list[tuple[int, bool, bytes]]] = {}
    for key, quoted, bare in _PARAMETER.findall(value.replace(b"\n", b""))[:_MOST_PARAMETERS]:
        name, star, section = key.decode().lower().partition("*")
        if star:
            number = section.rstrip("*")[:4]
            piece = int(number) if number.isdigit() else 0, key.endswith(b"*"), quoted or bare
            pieces.setdefault(name, []).append(piece)
        else:
            found.setdefault(name, quoted or bare)
    return found | {name: _join_pieces(sorted(parts)) for name, parts in pieces.items()}


def _join_pieces(pieces: list[tuple[int, bool, bytes]]) -> bytes:
    label = b""
    _, escaped, first = pieces[0]
    if escaped and first.count(b"'") >= 2:
        label, _, first = first.split(b"'", 2)
        pieces[0] = 0, True, first
    data = b"".join(unquote_to_bytes(text) if escaped else text for _, escaped, text in pieces)
    return charsets.decode(data, label.decode("latin-1")).encode(errors="replace")
