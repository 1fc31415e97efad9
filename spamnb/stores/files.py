"""Read the messages in one file. Its format is told from its bytes, since names mislead."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader, BytesIO
from typing import IO, NamedTuple

from spamnb.errors import SpamnbError
from spamnb.mail.stamp import envelope_length, header_length
from spamnb.stores import flags, mbox, streams, texts

EMPTY = "empty"
NOT_MAIL = "not mail"

_HEAD = 4096
_BLOCK = 1 << 18
_PACKED = re.compile(r"\.(?:gz|bz2|xz|zst)$")
_EMLX_COUNT = re.compile(rb"(\d{1,10})[ \t]*\r?\n")
_FIELD = re.compile(rb"\s*[A-Za-z][\w.-]*[ \t]*:")
_LABELLED_ROWS = re.compile(rb"(?i)(?:.*\n)?(?:(?:ham|spam)[,;\t].*\n){3}")
_BINARY = re.compile(rb"(?s)(?![\w-]+:).{0,200}?[\0-\x08]")  # unknown packing, or ciphertext
_MBOX_NAMES = ("mbox", "mbx")
_MMDF_MARK = b"\1\1\1\1\n"
_DBOX_START = re.compile(rb"[12](?: [A-Z][0-9a-f]+)+\n\x01\x02N.{10}([0-9A-Fa-f]{16})\n")


class StoredMessage(NamedTuple):
    suffix: str
    """`:N` inside an mbox."""
    raw: bytes
    flag: str = ""
    """Why it might be skipped."""


class _Source:
    """A file's bytes from their start, with a limit on what one message may unpack to."""

    def __init__(self, stream: IO[bytes], compressed: bool) -> None:
        self.head = stream.read(_HEAD)
        self.in_message = 0
        self._stream, self._compressed = stream, compressed
        self._unread = self.head

    def block(self) -> bytes:
        """The next bytes, or none at the end."""
        block, self._unread = self._unread or self._stream.read(_BLOCK), b""
        self.in_message += len(block)
        if self._compressed and self.in_message > streams.MOST_UNPACKED:
            most = f"{streams.MOST_UNPACKED:,} bytes"
            raise SpamnbError(f"a message in it unpacks to over {most}; unpack the file first")
        return block

    def whole(self) -> bytes:
        return b"".join(iter(self.block, b""))

    def plain_blocks(self) -> Iterator[bytes]:
        return streams.plain(iter(self.block, b""))


def read_file(path: str, one_message: bool, named: bool) -> Iterator[StoredMessage]:
    """The file's messages. `one_message` forbids splitting; `named`: the user gave this path."""
    name = _PACKED.sub("", os.path.basename(path).lower())
    with open(path, "rb") as file, streams.unpacked(file) as stream:
        source = _Source(stream, compressed=stream is not file)
        if not name.endswith(".xlsx"):  # a zip archive, but unpacking it is not the cure
            streams.refuse_foreign(source.head)
        for found in _messages(source, name, one_message or name.endswith(".eml"), named):
            source.in_message = 0
            yield found


def read_bytes(data: bytes) -> bytes:
    """The one message that came from a pipe, or from inside another file."""
    with BufferedReader(BytesIO(data)) as file, streams.unpacked(file) as stream:
        raw = data if stream is file else _Source(stream, compressed=True).whole()
    streams.refuse_foreign(raw)
    return raw


def _messages(
    source: _Source, name: str, one_message: bool, named: bool
) -> Iterator[StoredMessage]:
    opening = _opening(source.head)
    is_text = b"\0" not in opening
    count = _EMLX_COUNT.match(source.head)
    if not opening.strip() and len(source.head) < _HEAD:
        yield StoredMessage("", b"", EMPTY)
    elif dbox := _DBOX_START.match(source.head):
        yield StoredMessage("", _read_dbox(source, name, dbox.end(), int(dbox[1], 16)))
    elif opening.startswith(_MMDF_MARK):
        yield from read_mbox(name, mbox.split_at(_MMDF_MARK, source.plain_blocks()))
    elif _is_table(name, opening) and not one_message:
        if named:
            raise SpamnbError(
                "it is a table; give it to `train` or `classify` as --table FILE, or add --lines "
                "if each line is just a text"
            )
        yield StoredMessage("", b"", "table, which needs --table")
    elif name.endswith(".txt") and is_text and not texts.has_header(opening):
        yield StoredMessage("", texts.as_message(b"".join(source.plain_blocks())))
    elif envelope_length(opening) and not one_message:
        usual = envelope_length(source.head) and b"\r" not in source.head.split(b"\n")[0].rstrip()
        blocks = iter(source.block, b"") if usual else source.plain_blocks()
        yield from read_mbox(name, mbox.split(blocks))
    elif name.endswith(_MBOX_NAMES) and is_text and not one_message:
        # It starts with a note, or inside a message, as a piece from `split` or `tail` does.
        for found in read_mbox("", mbox.split(iter(source.block, b""))):
            is_mail = _has_fields(found.raw) or (named and not found.suffix)
            yield found if is_mail else found._replace(flag=NOT_MAIL)
    elif count and (name.endswith(".emlx") or _FIELD.match(source.head, count.end())):
        data, end = source.whole(), count.end() + int(count[1])
        yield StoredMessage(
            "", data[count.end() : end], "" if named else flags.emlx_flag(data[end:])
        )
    elif (
        _has_fields(opening) or (named and is_text) or (one_message and not _BINARY.match(opening))
    ):
        raw = source.whole()
        yield StoredMessage("", raw, "" if named else flags.gmail_flag(raw))
    else:
        yield StoredMessage("", b"", NOT_MAIL)


def _has_fields(raw: bytes) -> bool:
    return bool(mbox.USUAL_FIELD.search(raw, 0, header_length(raw)))


def _is_table(name: str, opening: bytes) -> bool:
    looks_it = name.endswith(
        (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")
    ) or _LABELLED_ROWS.match(opening)
    return bool(looks_it) and not texts.has_header(opening)


def _opening(head: bytes) -> bytes:
    return "".join(streams.decoded([head], "utf-8", "replace")).encode().lstrip(b"\n")


def _read_dbox(source: _Source, name: str, start: int, size: int) -> bytes:
    """The message in a Dovecot sdbox file. An mdbox is refused: only its index knows folders."""
    if re.fullmatch(r"m\.\d+", name) or b"\n\1\2N" in (data := source.whole())[start + size :]:
        raise streams.DovecotOnly("in Dovecot's mdbox, whose files mix the mail of all folders")
    return read_bytes(data[start : start + size])


def is_mbox(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file, streams.unpacked(file) as stream:
        opening = _opening(stream.read(_HEAD))
        return bool(envelope_length(opening)) or opening.startswith(_MMDF_MARK)
    return False


def is_whole_gmail_export(path: str) -> bool:
    """Whether it holds both spam and other mail, unlike the export of one label."""
    unseen = {flags.JUNK, flags.NOT_JUNK}
    with suppress(SpamnbError, OSError):
        for found in read_file(path, False, True) if os.path.isfile(path) else ():
            unseen.discard(found.flag)
            if not unseen:
                break
    return not unseen


def read_mbox(name: str, messages: Iterator[bytes]) -> Iterator[StoredMessage]:
    """Number and flag the messages of the mbox with this name."""
    first = next(messages, b"")
    flag = flags.mbox_flag(first, first=True) if first else EMPTY
    number = 1
    for number, raw in enumerate(messages, 2):
        if number == 2:
            yield StoredMessage(":1", first, flag)
        yield StoredMessage(f":{number}", raw, flags.mbox_flag(raw, first=False))
    if number == 1:  # most such files are one saved message that kept its `From ` line
        yield StoredMessage(":1" if name.endswith(_MBOX_NAMES) else "", first, flag)
