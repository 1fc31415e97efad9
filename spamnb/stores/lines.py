"""Read files that have a text on each line."""

import sys
from collections.abc import Callable, Iterator
from io import BufferedReader, BytesIO
from typing import Any

from spamnb.errors import SpamnbError
from spamnb.stores import streams, texts
from spamnb.stores.reader import STDIN, Mail, Reader, unreadable


class LineReader(Reader):
    """Finds files as `Reader` does, and makes a message of each line that is not empty."""

    def __init__(self, warn: Callable[[str], None], encoding: str) -> None:
        super().__init__(warn)
        self._encoding = encoding

    def _file(self, path: str, label: str, one_message: bool, named: bool) -> Iterator[Mail]:
        with open(path, "rb") as file:
            yield from self._lines(file, path, label)

    def _stdin(self, label: str) -> Iterator[Mail]:
        try:
            data = sys.stdin.buffer.read() if sys.stdin else b""
            yield from self._lines(BufferedReader(BytesIO(data)), STDIN, label)
        except (SpamnbError, OSError) as error:
            raise unreadable("standard input", error) from None

    def _lines(self, file: "BufferedReader[Any]", path: str, label: str) -> Iterator[Mail]:
        undecoded = False
        for number, line in enumerate(streams.lines(streams.read_text(file, self._encoding)), 1):
            if text := line.strip():
                undecoded |= bool(streams.BAD_BYTE.search(text))
                yield Mail(
                    f"{path}:{number}", texts.as_message(text.encode(errors=streams.KEEP)), label
                )
        if undecoded:
            self._warn(f"{path}: {streams.UNDECODED}")


def may_be_lines(raw: bytes) -> bool:
    """Whether what was read as one message has several lines, and no header above a body."""
    return b"\n" in raw.strip() and not (
        texts.has_header(raw) and b"\n\n" in raw.replace(b"\r", b"")
    )
