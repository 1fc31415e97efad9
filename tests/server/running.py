"""A real `spamnb serve` process, and clients for it."""

import re
import socket
import subprocess

from tests.support import A_HAM, A_SPAM, COMMAND, program, wait_until

HAM_MAIL, SPAM_MAIL = A_HAM.read_bytes(), A_SPAM.read_bytes()
TELL_HAM = "Message-class: ham\r\nSet: local\r\n"


def request(verb, message=b"", headers=""):
    return f"{verb} SPAMC/1.5\r\n{headers}Content-length: {len(message)}\r\n\r\n".encode() + message


class Server:
    def __init__(self, folder, *options, **popen):
        self.path, self.log = str(folder / "socket"), folder / "log"
        where = [] if "--port" in options else ["--socket", self.path]
        options = [str(each).replace("{folder}", str(folder)) for each in options]
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", "-j", "2", *where, *options], stderr=log, **popen
            )
        wait_until(lambda: "listening" in self.log.read_text() or self.process.poll(), "the server")
        self.address = re.search("listening on (.*)", self.log.read_text())[1]

    def connect(self):
        if self.address != self.path:
            return socket.create_connection(("127.0.0.1", int(self.address.split(":")[1])), 60)
        client = socket.socket(socket.AF_UNIX)
        client.connect(self.path)
        client.settimeout(60)
        return client

    def send(self, data):
        with self.connect() as client:
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    def spamc(self, *flags, stdin=b""):
        command = [program("spamc"), "-x", "-U", self.path, *flags]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=60)
        return done.returncode, done.stdout

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def log_lines(self, requests):
        """A request's line is written after its reply."""
        wait_until(lambda: self.log.read_text().count(" bytes ") >= requests, "the log")
        return [line for line in self.log.read_text().splitlines() if " bytes " in line]
