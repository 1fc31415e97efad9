"""Speak the part of Sendmail's milter protocol that is needed to read mail and edit its header.

A packet is a length of four bytes, a letter, and data, in which each string ends with a zero byte.
The numbers are those of libmilter's mfdef.h.
"""

import re
import struct
import time
from collections import Counter
from collections.abc import Mapping
from email.utils import formatdate

from spamnb.server.protocol import NO_PERMISSION, PROTOCOL, Reader, Refusal, Request, Spool

VERB = "MILTER"
NEGOTIATE, MACROS, CONNECT, HELO, MAIL, RECIPIENT, DATA, UNKNOWN = "ODCHMRTU"
FIELD, END_OF_HEADER, BODY, END, ABORT, QUIT, NEW_CLIENT = "LNBEAQK"
_CONTINUE, _INSERT_FIELD, _CHANGE_FIELD = "cim"
_NO_REPLY = {
    CONNECT: 0x1000, HELO: 0x2000, MAIL: 0x4000, RECIPIENT: 0x8000, DATA: 0x10000,
    UNKNOWN: 0x20000, FIELD: 0x80, END_OF_HEADER: 0x40000, BODY: 0x80000,
}  # fmt: skip
"""For each command, the flag with which the mail server agrees not to wait for a reply."""
_VERSION, _EDIT_FIELDS, _CHOOSE_MACROS, _MAIL_STAGE = 6, 0x11, 0x100, 2
OFFER = _VERSION, 0x1FF, 0x1FFFFF
"""What Postfix offers: its version, the actions of a milter, and the steps that it may skip."""
_MACROS_USED = b"i j {daemon_name} {auth_authen} {tls_version}"
_LONGEST_PACKET = 1 << 20
_IDLE_SECONDS = 7200
"""A milter hears nothing while a sender uploads, so a short limit would let slow spam through."""
_OUR_FIELD = re.compile(rb"(?i)x-spamnb|x-spam-.{0,200}")
_MOST_REMOVED = 1000  # for each, Postfix reads the header again


def packet(command: str, data: bytes = b"") -> bytes:
    return struct.pack("!I", len(data) + 1) + command.encode() + data


def agreement(version: int, actions: int, steps: int) -> bytes:
    """Answer the mail server's offer: we edit the header, and reply only at a message's end."""
    actions &= _EDIT_FIELDS | _CHOOSE_MACROS
    data = struct.pack("!III", min(version, _VERSION), actions, steps & sum(_NO_REPLY.values()))
    macros = struct.pack("!I", _MAIL_STAGE) + _MACROS_USED + b"\0"
    return packet(NEGOTIATE, data + macros if actions & _CHOOSE_MACROS else data)


def insertions(fields: Mapping[str, str | None]) -> bytes:
    """Tell the mail server to put the fields that have a value first, as `filter` does."""
    lines = [f"{name}\0{value}\0".encode("ascii") for name, value in fields.items() if value]
    return b"".join(packet(_INSERT_FIELD, bytes(4) + line) for line in reversed(lines))


class Session(Reader):
    """One connection of the mail server. It lasts as long as the sender's, over many messages."""

    refusal: Refusal | None
    """Why the last message is not to be judged."""

    def negotiate(self) -> None:
        command, data = self._packet()
        if command != NEGOTIATE or len(data) < 12:
            raise Refusal(PROTOCOL, "Not a milter's client")
        version, actions, self._steps = struct.unpack_from("!III", data)
        if actions & _EDIT_FIELDS != _EDIT_FIELDS:
            raise Refusal(PROTOCOL, "The mail server lets no milter edit the header")
        self._connection.sendall(agreement(version, actions, self._steps))
        self._macros = dict.fromkeys(_MACROS_USED.split(), b"")
        self._said: dict[str, bytes] = {}

    def read_message(self, message: Spool) -> Request | None:
        """Read up to the end of the next message. None if the sender gives it up."""
        self._deadline = time.monotonic() + _IDLE_SECONDS
        self._copies, self.refusal, recipients = list[bytes](), None, set[bytes]()
        self._macros[b"{auth_authen}"] = self._checks = b""
        while True:
            command, data = self._packet()
            if command in (ABORT, NEW_CLIENT):
                return None
            if command in (FIELD, END_OF_HEADER, BODY, END):
                self._add(command, data, message)
            elif command == MACROS:
                strings = data[1:].split(b"\0")
                given = dict(zip(strings[::2], strings[1::2], strict=False))
                self._macros |= {name: given[name][:255] for name in self._macros if name in given}
            elif command == RECIPIENT and len(recipients) < 2:  # more make no difference
                recipients.add(_address(data))
            elif command in _NO_REPLY:
                self._said[command] = data[:1000]
            else:
                raise Refusal(PROTOCOL, "Unknown milter command")
            if command == END:
                return self._request(recipients.pop() if len(recipients) == 1 else b"")
            if command in _NO_REPLY and not self._steps & _NO_REPLY[command]:
                self._connection.sendall(packet(_CONTINUE))

    def finish(self, edits: bytes) -> None:
        """Remove the message's copies of our fields, make these edits, and let it go on."""
        # A field is found by its number among those of its name, so the last goes first.
        removals = [
            packet(_CHANGE_FIELD, struct.pack("!I", number) + name + b"\0\0")
            for name, count in Counter(self._copies).items()
            for number in range(count, 0, -1)
        ]
        self._connection.sendall(b"".join([*removals, edits, packet(_CONTINUE)]))

    def _packet(self) -> tuple[str, bytes]:
        size = int.from_bytes(self._take(4))
        if not 0 < size <= _LONGEST_PACKET:
            raise Refusal(PROTOCOL, "A milter packet is empty or too long")
        data = self._take(size)
        if chr(data[0]) == QUIT:
            raise EOFError
        return chr(data[0]), data[1:]

    def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            if not self._receive():
                raise EOFError
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _add(self, command: str, data: bytes, message: Spool) -> None:
        if not message.size:
            self._deadline = time.monotonic() + self._limits.timeout
        if command == FIELD:
            name, _, value = data.removesuffix(b"\0").partition(b"\0")
            data = b"%s: %s\r\n" % (name, value.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
            if _OUR_FIELD.fullmatch(name) and len(self._copies) < _MOST_REMOVED:
                self._copies.append(name.lower())
            if not message.size and len(self._checks) < 5000 and self._is_our_check(data):
                self._checks, data = self._checks + data, b""
        try:
            if not self.refusal:
                message.add(b"\r\n" if command == END_OF_HEADER else data)
        except Refusal as refusal:
            self.refusal = refusal

    def _is_our_check(self, field: bytes) -> bool:
        """Say whether a field at the top is one that will be stored above Postfix's Received.

        A sender could have written it, so an SPF pass, which names no server, is left below.
        """
        if re.match(rb"(?i)received-spf: (?:none|neutral|softfail|fail)", field):
            return b"client-ip=%s;" % self._client()[1] in field  # not a forwarder's own check
        return field.startswith(b"Authentication-Results: %s;" % self._macros[b"j"])

    def _client(self) -> tuple[bytes, bytes]:
        """Give the sending host's name and address."""
        name, _, rest = self._said.get(CONNECT, b"").partition(b"\0")
        address = rest[3:].rstrip(b"\0").removeprefix(b"IPv6:")  # after the family and the port
        return b"unknown" if name.startswith(b"[") else name, address

    def _request(self, recipient: bytes) -> Request:
        """Describe the message that has just ended. `recipient` is empty if it has several."""
        client, macros = self._said.get(CONNECT), self._macros
        # Postfix says that mail from its `sendmail` command comes from this address, and port 0.
        is_local = client == b"localhost\x004\0\x00127.0.0.1\0"
        if is_local or macros[b"{auth_authen}"] or macros[b"{daemon_name}"] == b"ORIGINATING":
            self._copies, self.refusal = [], Refusal(NO_PERMISSION, "Sent by one of our users")
        user = recipient.decode(errors="surrogateescape").lower()
        trace = self._trace(recipient) if client else self._checks
        return Request(VERB, (0, 0), {"user": user}, trace)

    def _trace(self, recipient: bytes) -> bytes:
        """Make up the fields that Postfix stores a message with, but shows to no milter."""
        name, address = self._client()
        address = b"IPv6:" + address if b":" in address else address
        # As in Postfix, a sender cannot write clauses of their own into the field.
        helo = re.sub(rb'[^!-~]|[<>()\\";@]', b"?", self._said.get(HELO, name).rstrip(b"\0"))
        protocol = b"ESMTPS" if self._macros[b"{tls_version}"] else b"ESMTP"
        lines = [
            b"Return-Path: <%s>" % _address(self._said.get(MAIL, b"")),
            recipient and b"X-Original-To: " + recipient,
            self._checks + b"Received: from %s (%s [%s])" % (helo, name, address),
            b"\tby %s (Postfix) with %s id %s" % (self._macros[b"j"], protocol, self._macros[b"i"]),
            b"\t%s; %s" % (recipient and b"for <%s>" % recipient, formatdate(None, True).encode()),
        ]
        return b"".join(line + b"\r\n" for line in lines if line)


def _address(data: bytes) -> bytes:
    """Read the address of a MAIL or RCPT command."""
    return re.sub(rb"[\x00-\x1f<>]", b"", data[:1000].partition(b"\0")[0])
