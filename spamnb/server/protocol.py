"""Read spamd requests, and write replies."""

import re
import socket
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from threading import Event, Lock
from typing import IO, NamedTuple

# From sysexits.h, as spamd uses them.
DATA_ERROR, UNAVAILABLE, SOFTWARE, IO_ERROR, TEMPORARY, PROTOCOL, NO_PERMISSION, TIMEOUT = (
    65, 69, 70, 74, 75, 76, 77, 79,
)  # fmt: skip
VERBS = "PING SKIP CHECK SYMBOLS REPORT REPORT_IFSPAM PROCESS HEADERS TELL".split()
_WITHOUT_MESSAGE = "PING", "SKIP"
_REQUEST_LINE = re.compile(rb"([A-Z_]{1,20}) SPAMC/(\d{1,2})\.(\d{1,2})\s*")
_HEAD_BYTES = 8192
_BLOCK = 1 << 16
_STOPPING_TIMEOUT = 2.0  # seconds for which a stopping server waits for a silent client
SMALL_BYTES = 128_000
"""A larger message waits in a temporary file, and is scored by a separate thread."""


class Limits(NamedTuple):
    max_size: int
    timeout: int
    max_connections: int


class Refusal(Exception):
    """A request that gets an error reply."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.reply = f"SPAMD/1.0 {code} {text}\r\n".encode("ascii", "backslashreplace")


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """Names and values in lower case."""
    trace: bytes = b""
    """The header fields that the mail server will put before the message."""

    @property
    def user(self) -> str:
        return self.headers.get("user", "")


class SpoolQuota:
    """Limits the bytes of large mail that one process keeps in temporary files."""

    def __init__(self, capacity: int) -> None:
        self._free, self._lock = capacity, Lock()

    def take(self, size: int) -> None:
        with self._lock:
            if size > self._free:
                raise Refusal(TEMPORARY, "Too much large mail is waiting")
            self._free -= size

    def release(self, size: int) -> None:
        with self._lock:
            self._free += size


class Spool:
    """Holds one connection's message, and then its reply: in memory if small, else on disk."""

    def __init__(self, quota: SpoolQuota, max_size: int) -> None:
        self.file: IO[bytes] = SpooledTemporaryFile(SMALL_BYTES)  # noqa: SIM115
        self.size = self._counted = 0
        self._quota, self._max_size = quota, max_size

    def add(self, data: bytes) -> None:
        self.size += len(data)
        _check_size(self.size, self._max_size)
        if self.size > SMALL_BYTES:
            self._quota.take(self.size - self._counted)
            self._counted = self.size
        try:
            self.file.write(data)
        except OSError:
            raise Refusal(TEMPORARY, "No room for a temporary file") from None

    def read(self, most: int = -1) -> bytes:
        self.file.seek(0)
        return self.file.read(most)

    def replace(self, data: bytes) -> None:
        self.file.seek(0)
        self.file.write(data)
        self.file.truncate()
        self.file.seek(0)

    def close(self) -> None:
        self._quota.release(self._counted)
        with suppress(OSError):
            self.file.close()


def reply(request: Request, headers: Mapping[str, str], body: bytes | None = None) -> bytes:
    # Exim speaks version 1.2, and defers the mail unless `Spam:` comes first.
    if body is not None and (request.version >= (1, 3) or not request.verb.startswith("REPORT")):
        headers = {"Content-length": str(len(body)), **headers}
    lines = ["SPAMD/1.1 0 EX_OK", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + (body or b"")


class Reader:
    """Receives a client's bytes until a deadline."""

    def __init__(self, connection: socket.socket, limits: Limits, stopping: Event) -> None:
        self._connection, self._limits, self._stopping = connection, limits, stopping
        self._deadline = time.monotonic() + limits.timeout
        self._buffer = bytearray()

    def _receive(self) -> bool:
        """Add the next bytes to the buffer. Returns False at the end of the stream."""
        while (left := self._deadline - time.monotonic()) > 0:
            self._connection.settimeout(min(left, _STOPPING_TIMEOUT))
            try:
                data = self._connection.recv(_BLOCK)
            except TimeoutError:
                if self._stopping.is_set():
                    raise Refusal(TEMPORARY, "The server is stopping") from None
            else:
                self._buffer += data
                return bool(data)
        raise Refusal(TIMEOUT, f"Timeout: no whole request in {self._limits.timeout} s")


class RequestReader(Reader):
    _head_left = _HEAD_BYTES

    def read_request(self) -> Request:
        """Read the request line and the headers."""
        first = _REQUEST_LINE.fullmatch(self._line())
        if not first or (verb := first[1].decode()) not in VERBS:
            raise Refusal(PROTOCOL, "Bad header line: not a spamd request")
        version = int(first[2]), int(first[3])
        headers = {}
        while verb not in _WITHOUT_MESSAGE and (line := self._line().strip()):
            name, colon, value = line.decode(errors="surrogateescape").partition(":")
            if not colon:
                raise Refusal(PROTOCOL, "Bad header line: no colon")
            headers[name.strip().lower()] = value.strip().lower()
        return Request(verb, version, headers)

    def read_message(self, request: Request, message: Spool) -> None:
        if request.verb in _WITHOUT_MESSAGE:
            return
        headers = request.headers
        if headers.get("compress", "zlib") != "zlib":
            raise Refusal(PROTOCOL, "Only zlib compression is known")
        blocks = self._body(headers.get("content-length"))
        for block in _decompressed(blocks) if "compress" in headers else blocks:
            message.add(block)

    def _line(self) -> bytes:
        while (end := self._buffer.find(b"\n", 0, self._head_left)) < 0:
            if len(self._buffer) >= self._head_left:
                raise Refusal(PROTOCOL, f"Request headers over the limit of {_HEAD_BYTES} bytes")
            if not self._receive():
                raise Refusal(PROTOCOL, "The request ended in its headers")
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        self._head_left -= end + 1
        return line

    def _body(self, declared: str | None) -> Iterator[bytes]:
        """Yield the message in blocks. With no length, it ends when the client half-closes."""
        if declared is not None and not re.fullmatch(r"[0-9]{1,18}", declared):
            raise Refusal(PROTOCOL, "Bad header line: Content-length is not a number")
        _check_size(int(declared or 0), self._limits.max_size)
        left = self._limits.max_size + 1 if declared is None else int(declared)
        while left and (self._buffer or self._receive()):
            block = bytes(self._buffer[:left])
            self._buffer.clear()
            left -= len(block)
            yield block
        if left and declared:
            raise Refusal(PROTOCOL, "The message is shorter than its Content-length")


def _decompressed(blocks: Iterator[bytes]) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    with suppress(zlib.error):
        for block in blocks:
            while not stream.eof and (inflated := stream.decompress(block, _BLOCK)):
                yield inflated
                block = stream.unconsumed_tail
    if not stream.eof:
        raise Refusal(DATA_ERROR, "The zlib data is damaged or cut short")


def _check_size(size: int, max_size: int) -> None:
    if size > max_size:
        raise Refusal(DATA_ERROR, f"Message over the limit of {max_size} bytes")
