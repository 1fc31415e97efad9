"""The mail server's side of the milter protocol. It shares no code with the milter."""

import re
import socket
import struct

NO_REPLIES = 0xFF080


def packet(command, *strings, data=b""):
    data = command + data + b"".join(each + b"\0" for each in strings)
    return struct.pack("!I", len(data)) + data


def connection(name=b"out.example.net", address=b"192.0.2.1", port=4000):
    return [
        packet(b"D", b"j", b"mx.example.org", data=b"C"),
        packet(b"C", address, data=name + b"\x004" + struct.pack("!H", port)),
        packet(b"H", name),
    ]


def message(raw, recipients=(b"ann@example.org",), macros=()):
    header, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    fields = re.findall(rb"(?m)^([!-9;-~]+): ?(.*(?:\n[ \t].*)*)", header.replace(b"\0", b""))
    body = body.replace(b"\n", b"\r\n")
    return [
        packet(b"D", *macros, data=b"M"),
        packet(b"M", b"<a@example.net>"),
        *(packet(b"R", b"<%s>" % each) for each in recipients),
        *(packet(b"L", *field) for field in fields),
        packet(b"N"),
        *(packet(b"B", data=body[at : at + 65535]) for at in range(0, len(body), 65535)),
        packet(b"E"),
    ]


class Client:
    def __init__(self, path, version=6, steps=0x1FFFFF):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(60)
        self.replies = self.socket.makefile("rb")
        self.socket.sendall(packet(b"O", data=struct.pack("!III", version, 0x1FF, steps)))
        self.version, _, self.steps = struct.unpack_from("!III", self.reply(), 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self.socket.close()

    def reply(self):
        return self.replies.read(int.from_bytes(self.replies.read(4)))

    def send(self, packets):
        """Gives the fields that are added, from the top, and those that are removed."""
        if self.steps == NO_REPLIES:
            self.socket.sendall(b"".join(packets))
        else:
            for each in packets:
                self.socket.sendall(each)
                assert each[4:5] in b"DAE" or self.reply() == b"c"
        added, removed = {}, []
        while (reply := self.reply()) != b"c":
            name, value, _ = reply[5:].decode().split("\0")
            if reply[:5] == b"i\0\0\0\0":
                added = {name: value, **added}
            else:
                assert (reply[:1], value) == (b"m", "")
                removed.append((name, int.from_bytes(reply[1:5])))
        return added, removed
