"""Start `spamnb serve`, and be its client."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common import SPAMNB


def ask(address: Path, verb: str, message: bytes, headers: str = "") -> bytes:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(address))
        client.settimeout(60)
        head = f"{verb} SPAMC/1.5\r\n{headers}Content-length: {len(message)}\r\n\r\n"
        client.sendall(head.encode() + message)
        return client.makefile("rb").read()


@contextmanager
def serving(address: Path, model: Path, *options: str, spamnb: str = SPAMNB) -> Iterator[int]:
    """A fresh server of two workers, so that no peak carries over. Gives its process."""
    command = [spamnb, "serve", "--socket", str(address), "-m", str(model), "--jobs", "2"]
    with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while not address.exists():
                if server.poll() is not None:
                    sys.exit("the server did not start")
                time.sleep(0.1)
            yield server.pid
        finally:
            server.terminate()
