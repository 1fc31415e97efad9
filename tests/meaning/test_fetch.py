"""The real hub client, against a hub on loopback whose files a test can change."""

import hashlib
import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from spamnb.meaning.fetch import DEFAULT_REVISION
from spamnb.meaning.source import NETWORK_FILES, TOKENIZER_FILE
from spamnb.model.model import Model
from tests.support import A_HAM, A_SPAM, DATA, process

NETWORK, LATER = NETWORK_FILES[0], "f" * 40


def hub_hash(name, data):
    if name == NETWORK:
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        found = re.search(r"/(tree|resolve)/(\w+)/?([^?]*)", self.path)
        if not found:
            hub.other_requests.append(self.path)
            self.send_error(404)
            return b""
        commit = hub.main if found[2] == "main" else found[2]
        files = hub.commits[commit]
        self.send_response(200)
        if found[1] == "tree":
            listed = [
                {"type": "file", "path": name, "size": len(data), "oid": hub_hash(name, data)}
                for name, data in files.items()
            ]
            body = json.dumps(listed).encode()
        else:
            body = files[found[3]]
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hub_hash(found[3], body))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(encoder, monkeypatch, tmp_path):
    """Any repository has the default encoder's files, and a later commit with other ones."""
    files = {name: Path(encoder.folder, name).read_bytes() for name in (TOKENIZER_FILE, NETWORK)}
    changed = files | {TOKENIZER_FILE: files[TOKENIZER_FILE] + b"\n"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commits = {DEFAULT_REVISION: files, LATER: changed}
        server.main, server.cache = DEFAULT_REVISION, tmp_path / "cache"
        server.other_requests = []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(server.cache))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def source_after(*arguments):
    done = process(*arguments)
    assert done.returncode == 0, done.stderr
    return Model.load(os.environ["SPAMNB_MODEL"]).settings.encoder


def test_a_released_model_gets_its_encoder_after_the_repository_has_changed(hub, tmp_path):
    hub.main = LATER
    released = shutil.copy(DATA / "format-2" / "meaning.npz", tmp_path / "model.npz")
    before = Model.load(str(released)).settings.encoder
    after = source_after("encoder")
    assert (after.name, after.checksum) == (before.name, before.checksum)
    assert after.folder.startswith(str(hub.cache))
    assert hub.other_requests == []  # with telemetry on, the client makes one


def test_another_encoder_is_fetched_again_at_the_commit_that_trained_the_model(hub):
    first = source_after("train", A_HAM, A_SPAM, "-j1", "--encoder", "some/other")
    assert first.name == f"some/other@{DEFAULT_REVISION}"
    hub.main = LATER
    shutil.rmtree(hub.cache)
    assert source_after("encoder") == first


@pytest.mark.parametrize(
    ("option", "file"), [("--meaning", NETWORK), ("--encoder=some/other", TOKENIZER_FILE)]
)
def test_a_damaged_copy_in_the_cache_is_replaced(option, file, hub):
    first = source_after("train", A_HAM, A_SPAM, "-j1", option)
    path = Path(first.folder, file)
    data = bytearray(path.read_bytes())
    data[data.index(b"lunch") if file == TOKENIZER_FILE else len(data) // 2] ^= 1  # it still runs
    path.write_bytes(data)
    assert source_after("train", A_HAM, A_SPAM, "-j1", option) == first


def test_a_wrong_download_of_the_default_is_refused_and_not_trusted_later(hub, encoder):
    right, hub.commits[DEFAULT_REVISION] = hub.commits[DEFAULT_REVISION], hub.commits[LATER]
    done = process("train", A_HAM, A_SPAM, "--meaning")
    assert done.returncode == 3
    assert b"wrong checksum" in done.stderr
    hub.commits[DEFAULT_REVISION] = right
    assert source_after("train", A_HAM, A_SPAM, "-j1", "--meaning").checksum == encoder.checksum
