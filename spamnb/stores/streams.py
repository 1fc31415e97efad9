"""Unpack and decode a file, and refuse the formats that cannot be read."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from io import BufferedReader, IncrementalNewlineDecoder
from itertools import chain
from typing import IO, Any

import webencodings

from spamnb.errors import SpamnbError

MOST_UNPACKED = 64_000_000
"""The bytes of one message in a compressed file. A few kilobytes can unpack to gigabytes."""
LONGEST_LINE = 1_000_000
"""The characters of one line of a text file, or of one row of a table."""

KEEP = "surrogateescape"
"""Bytes that don't decode come back on encoding: a lesson is known by its exact bytes."""
BAD_BYTE = re.compile("[\udc80-\udcff]")
UNDECODED = "bytes that did not decode; give the file's --encoding, such as cp1252"
ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSED = {
    b"\x1f\x8b\x08": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": ZSTD,
    b"\x50\x2a\x4d\x18": ZSTD,  # a skippable frame, with which pzstd starts
}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "it is an Outlook .msg file; convert it to .eml with `msgconvert`",
    codecs.BOM_UTF32_LE: "it is in UTF-32; save it as UTF-8",
    b"!BDN": "it is an Outlook .pst or .ost file; convert it to mbox with `readpst`",
    b"\x04\x22\x4d\x18": "it is compressed with lz4; unpack it with `lz4 -d`",
    b"PK\x03\x04": "it is a zip archive; unpack it with `unzip`",
    b"7z\xbc\xaf\x27\x1c": "it is a 7z archive; unpack it with `7z x`",
    b"Rar!\x1a\x07": "it is a RAR archive; unpack it with `unrar x`",
    b"\x1f\x9d": "it is compressed with `compress`; unpack it with `gzip -d`",
    b"\xcf\xad\x12\xfe": "it is an Outlook Express .dbx file; convert it to .eml with `undbx`",
    b"*mbx*\r\n": "it is in UW IMAP's mbx format; convert it to mbox with `mailutil`",
    b"BABYL OPTIONS:": "it is an Rmail Babyl file; convert it to mbox with Emacs's `unrmail`",
}
_ONLY_DOVECOT_READS = {
    b"CRYPTED\x03\x07": "encrypted by Dovecot",
    b"Dovecot-LZ4": "compressed with Dovecot's own lz4",
}


class DovecotOnly(SpamnbError):
    """A file that only Dovecot reads. The whole store is refused, as the rest is only a part."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"it is {cause}; export it to a plain Maildir with `doveadm backup`, or use IMAP"
        )


def refuse_foreign(head: bytes) -> None:
    for magic, advice in _FOREIGN.items():
        if head.startswith(magic):
            raise SpamnbError(advice)
    for magic, cause in _ONLY_DOVECOT_READS.items():
        if head.startswith(magic):
            raise DovecotOnly(cause)
    if head[257:262] == b"ustar":
        raise SpamnbError("it is a tar archive; unpack it with `tar xf`")


@contextmanager
def unpacked(file: "BufferedReader[Any]") -> Iterator[IO[bytes]]:
    """A stream of the file's bytes, decompressed if need be."""
    start = file.peek(6)
    name = next((name for magic, name in _COMPRESSED.items() if start.startswith(magic)), None)
    if name is None:
        yield file
        return
    module = import_module(name)
    own = [getattr(module, error, EOFError) for error in ("LZMAError", "ZstdError")]
    damage: tuple[type[Exception], ...] = (*own, EOFError, import_module("zlib").error)
    try:
        with module.open(file) as stream:
            yield stream
    except damage as error:
        raise OSError(str(error)) from None


def decoded(blocks: Iterable[bytes], encoding: str, errors: str = KEEP) -> Iterator[str]:
    """The blocks as text, with LF for every line end. A byte-order mark overrules the encoding."""
    newlines = IncrementalNewlineDecoder(None, translate=True)
    try:
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        yield from map(newlines.decode, webencodings.iter_decode(blocks, codec, errors)[0])
    except UnicodeError:
        raise SpamnbError(
            "it does not decode; save it as UTF-8, or give another --encoding"
        ) from None
    yield newlines.decode("", final=True)


def read_text(
    file: "BufferedReader[Any]", encoding: str, refused: Mapping[bytes, str] | None = None
) -> Iterator[str]:
    """Unpack and decode a text file, in pieces. `refused` describes more formats, by pattern."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise SpamnbError(f"there is no encoding {encoding!r}; try cp1252 or utf-16") from None
    with unpacked(file) as stream:
        head = stream.read(4096)
        for start, what in (refused or {}).items():
            if re.match(start, head.removeprefix(codecs.BOM_UTF8)):
                raise SpamnbError(f"it is {what}")
        refuse_foreign(head)
        yield from decoded(chain([head], iter(partial(stream.read, 1 << 16), b"")), encoding)


def lines(pieces: Iterable[str]) -> Iterator[str]:
    """The lines of a text that comes in these pieces, each ending in LF."""
    for number, line in enumerate(_split_lines(pieces), 1):
        if number <= 2 and line.count("\0") > (len(line) + 1) / 10:
            raise SpamnbError("it is binary, or UTF-16 with no mark; try --encoding utf-16-le")
        if len(line) > LONGEST_LINE:
            limit = f"the limit of {LONGEST_LINE:,} characters"
            raise SpamnbError(f"line {number} is over {limit}; shorten it")
        # Files that were joined have their byte-order marks and end marks inside.
        yield line.lstrip("\ufeff\x1a") + "\n"


def _split_lines(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        yield from whole
        if len(rest) > LONGEST_LINE:  # enough of it to be refused
            yield rest
    yield rest.strip("\ufeff\x1a\0")


def plain(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks as UTF-8, with LF line ends and no byte-order mark."""
    return (text.encode(errors=KEEP) for text in decoded(blocks, "utf-8") if text)
