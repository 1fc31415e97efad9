import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import spamnb
from spamnb.cli.app import run

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
HAM, SPAM, NEW = (ROOT / "corpora" / "sample" / name for name in ("ham", "spam", "new"))
A_HAM, A_SPAM = NEW / "ham-lunch.eml", NEW / "spam-crypto.eml"
UNSURE = b"X-Unheard-Of: zzz\n\nqqqq\n"
COMMAND = [sys.executable, "-m", "spamnb"]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def json_lines(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def assert_refused(self, *words):
        assert self.status == 3
        assert self.err.count("\n") == 1, self.err
        assert "internal error" not in self.err
        assert all(word in self.err for word in words), self.err


def run_in_process(arguments, stdin, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    status = run([str(argument) for argument in arguments])
    return Ran(status, *capsys.readouterr())


def process(*arguments, stdin=b"", **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)


def program(name):
    """An outside program's path. Its absence skips a test, except in CI."""
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/usr/lib/dovecot")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def mail(body, content_type="text/plain; charset=utf-8", headers=""):
    body = body.encode() if isinstance(body, str) else body
    headers = headers.encode() if isinstance(headers, str) else headers
    return b"From: a@example.org\n%sContent-Type: %s\n\n%s\n" % (
        headers,
        content_type.encode(),
        body,
    )


def body_words(raw):
    return [token for token in spamnb.tokenize(raw) if ":" not in token]


def folder_of(path, messages):
    path.mkdir(parents=True)
    for number, raw in enumerate(messages):
        (path / f"{number:03d}.eml").write_bytes(raw)
    return path


def read_all(folder):
    return [path.read_bytes() for path in sorted(folder.iterdir())]


def arrays_of(path):
    with np.load(path, allow_pickle=False) as archive:
        return {name: archive[name].tolist() for name in archive}
