"""Requests and replies on the wire."""

import re
import socket
import time
import zlib
from collections.abc import Mapping
from threading import Event
from typing import NamedTuple

# From sysexits.h, as spamd uses them.
DATA_ERROR, UNAVAILABLE, SOFTWARE, IO_ERROR, TEMPORARY, PROTOCOL, NO_PERMISSION, TIMEOUT = (
    65, 69, 70, 74, 75, 76, 77, 79,
)  # fmt: skip
VERBS = ("PING", "CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")
_REQUEST_LINE = re.compile(rb"([A-Z_]{1,20}) SPAMC/(\d{1,2})\.(\d{1,2})\s*")
_HEAD_BYTES = 8192
_PATIENCE = 2.0  # seconds of silence after which a stopping server gives a client up


class Limits(NamedTuple):
    max_size: int
    timeout: int
    max_connections: int


class Refusal(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.reply = f"SPAMD/1.0 {code} {text}\r\n".encode("ascii", "backslashreplace")


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    message: bytes


def reply(request: Request, headers: Mapping[str, str], body: bytes | None = None) -> bytes:
    # Exim speaks version 1.2, and defers the mail unless `Spam:` comes first.
    if body is not None and (request.version >= (1, 3) or not request.verb.startswith("REPORT")):
        headers = {"Content-length": str(len(body)), **headers}
    lines = ["SPAMD/1.1 0 EX_OK", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + (body or b"")


class RequestReader:
    def __init__(self, connection: socket.socket, limits: Limits, stopping: Event) -> None:
        self._connection, self._limits, self._stopping = connection, limits, stopping
        self._deadline = time.monotonic() + limits.timeout
        self._buffer = bytearray()
        self._head_left = _HEAD_BYTES

    def read(self) -> Request:
        first = _REQUEST_LINE.fullmatch(self._line())
        if not first or (verb := first[1].decode()) not in VERBS:
            raise Refusal(PROTOCOL, "Bad header line: not a spamd request")
        version = int(first[2]), int(first[3])
        if verb == "PING":
            return Request(verb, version, {}, b"")
        headers = {}
        while line := self._line().strip():
            name, colon, value = line.decode("latin-1").partition(":")
            if not colon:
                raise Refusal(PROTOCOL, "Bad header line: no colon")
            headers[name.strip().lower()] = value.strip().lower()
        message = self._body(headers.get("content-length"))
        if "compress" in headers:
            message = self._decompress(message, headers["compress"])
        return Request(verb, version, headers, message)

    def _receive(self) -> bool:
        """False at the end of the stream."""
        while (left := self._deadline - time.monotonic()) > 0:
            self._connection.settimeout(min(left, _PATIENCE))
            try:
                data = self._connection.recv(1 << 16)
            except TimeoutError:
                if self._stopping.is_set():
                    raise Refusal(TEMPORARY, "The server is stopping") from None
            else:
                self._buffer += data
                return bool(data)
        raise Refusal(TIMEOUT, f"Timeout: no whole request in {self._limits.timeout} s")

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

    def _body(self, declared: str | None) -> bytes:
        if declared is None:
            while self._receive():
                self._check_size(len(self._buffer))
            self._check_size(len(self._buffer))
            return bytes(self._buffer)
        if not re.fullmatch(r"[0-9]{1,18}", declared):
            raise Refusal(PROTOCOL, "Bad header line: Content-length is not a number")
        self._check_size(length := int(declared))
        while len(self._buffer) < length:
            if not self._receive():
                raise Refusal(PROTOCOL, "The message is shorter than its Content-length")
        return bytes(self._buffer[:length])

    def _decompress(self, data: bytes, method: str) -> bytes:
        if method != "zlib":
            raise Refusal(PROTOCOL, "Only zlib compression is known")
        stream = zlib.decompressobj()
        try:
            message = stream.decompress(data, self._limits.max_size + 1)
        except zlib.error:
            message = b""
        self._check_size(len(message))
        if not stream.eof:
            raise Refusal(DATA_ERROR, "The zlib data is damaged or cut short")
        return message

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_size:
            raise Refusal(DATA_ERROR, f"Message over the limit of {self._limits.max_size} bytes")
