"""A relay on loopback in front of a test's IMAP server, which misbehaves as large hosts do."""

import re
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import NamedTuple


class Command(NamedTuple):
    """One line from the client, without its tag."""

    text: str
    folder: str
    """The one that is open."""
    connection: int

    @property
    def verb(self):
        return self.text.removeprefix("UID ").partition(" ")[0]

    @property
    def uids(self):
        return [int(uid) for uid in self.text.split()[2].split(",")]

    @property
    def downloads(self):
        return self.text.endswith("(BODY.PEEK[])")


class Reply(NamedTuple):
    """What the relay says in the server's place. The server never sees the command."""

    text: str = ""
    hangs_up: bool = False
    untagged: str = ""


HANG_UP = Reply(hangs_up=True)


class Relay(ThreadingTCPServer):
    """A test sets `intercept`, from a `Command` to a `Reply` or None, and `rewrite`, for lines."""

    daemon_threads = True

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.server_port, self.port = server_port, self.server_address[1]
        self.connections, self.commands = 0, []
        self.behave()

    def behave(self):
        self.intercept, self.rewrite = lambda command: None, lambda line: line

    def count(self, *verbs):
        return sum(command.verb in verbs for command in self.commands)

    def downloaded(self):
        """Each folder and UID whose whole text was asked for, as often as it was."""
        return [(each.folder, uid) for each in self.commands if each.downloads for uid in each.uids]


class _Connection(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        number = self.server.connections
        with socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream:
            answers = threading.Thread(target=self.pass_answers, args=[upstream], daemon=True)
            answers.start()
            with suppress(OSError):
                self.pass_commands(upstream, number)
            with suppress(OSError):
                upstream.shutdown(socket.SHUT_RDWR)
            answers.join()

    def pass_commands(self, upstream, number):
        folder = ""
        for line in self.rfile:
            tag, _, text = line.decode().rstrip().partition(" ")
            if opened := re.fullmatch(r'(?:SELECT|EXAMINE) "?(.*?)"?', text):
                folder = opened[1]
            command = Command(text, folder, number)
            reply = self.server.intercept(command)
            self.server.commands.append(command)
            if not reply:
                upstream.sendall(line)
                continue
            if reply.untagged:
                self.wfile.write(f"{reply.untagged}\r\n".encode())
            if reply.text:
                self.wfile.write(f"{tag} {reply.text}\r\n".encode())
            if reply.hangs_up:
                return

    def pass_answers(self, upstream):
        with suppress(OSError), upstream.makefile("rb") as lines:
            for line in lines:
                self.wfile.write(self.server.rewrite(line))
            self.connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def running(server_port):
    with Relay(server_port) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            yield relay
        finally:
            relay.shutdown()
