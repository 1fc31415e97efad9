"""The process that reads documents: its limits hold, and it takes nothing from its parent."""

import errno
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.documents import HOSTILE, docx, pdf
from spamnb import tokenize
from spamnb.mail.documents import process
from spamnb.mail.message import ParsedMessage
from tests.mail.test_documents import with_attached
from tests.mail.test_enclosures import attachment, multipart
from tests.support import body_words

SOUND = with_attached(pdf())
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")


@pytest.fixture(autouse=True)
def no_earlier_child():
    process.end_child()


def child_after(raw):
    assert "walrus" in tokenize(raw)
    return process._child.process


def saying(number):
    return with_attached(docx(f"<w:t>word{number}</w:t>"))


@pytest.mark.parametrize("name", ["PDF: one stream many times", "PDF: text on a thousand boxes"])
def test_a_costly_document_starves_neither_the_next_document_nor_the_next_message(name):
    raw = multipart(b"\nsee", attachment("a/b", HOSTILE[name]()), attachment("a/b", pdf()))
    assert {"see", "walrus", "limit:documents"} <= set(tokenize(raw))
    assert ParsedMessage(SOUND).notes == ()


def test_what_was_read_before_the_limit_counts():
    tokens = tokenize(with_attached(docx("<w:t>walrus</w:t>" + "<a>" * 3_000_000)))
    assert {"walrus", "limit:documents"} <= set(tokens)


def test_one_child_serves_many_messages_and_is_replaced_if_it_dies():
    first = child_after(SOUND)
    assert child_after(SOUND) is first
    first.terminate()
    assert first.wait() == -signal.SIGTERM
    assert ParsedMessage(SOUND).notes == ()


def test_it_obeys_signals_that_its_parent_has_blocked():
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGPROF])
    try:
        child = child_after(SOUND)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
    child.terminate()
    assert child.wait(10) == -signal.SIGTERM


@on_linux
def test_it_holds_nothing_but_its_socket_and_can_open_nothing(tmp_path):
    with open(tmp_path / "lock", "w") as lock:
        os.set_inheritable(lock.fileno(), True)
        folder = Path(f"/proc/{child_after(SOUND).pid}")
    held = {os.readlink(one).partition(":")[0] for one in (folder / "fd").iterdir()}
    assert held == {"socket", "/dev/null"}
    assert "Max open files 0 0" in " ".join((folder / "limits").read_text().split())


def test_it_ends_with_its_input_even_if_a_fork_lives_on():
    child = child_after(SOUND)
    with multiprocessing.get_context("fork").Pool(2) as pool:  # its workers are daemons
        read = pool.map(body_words, map(saying, range(8)), chunksize=1)
        process._child.socket.close()
        child.wait(10)
    assert read == [["see", f"word{number}"] for number in range(8)]


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(body_words, map(saying, range(40))))
    assert read == [["see", f"word{number}"] for number in range(40)]


def test_an_interrupted_answer_does_not_reach_the_next_message(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(process.json, "loads", interrupt)
        tokenize(SOUND)
    assert body_words(saying(1)) == ["see", "word1"]


def test_without_a_new_process_the_rest_is_scored_with_a_note(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

    with monkeypatch.context() as patch:
        patch.setattr(process.subprocess, "Popen", refuse)
        assert body_words(SOUND) == ["see"]
        assert "could not start" in ParsedMessage(SOUND).notes[0]
    assert body_words(SOUND) == ["see", "walrus"]


def test_memory_is_limited_where_the_system_ignores_the_limit():
    script = """import resource, sys
from spamnb.mail.documents import process
process._START = "import resource; resource.setrlimit = lambda *_: None;" + process._START
process._MILLISECONDS_EACH = 60_000
from spamnb.mail.budget import Budget
budget = Budget()
budget._left["documents"] = 60_000
process.read("pdf", sys.stdin.buffer.read(), budget)
print(*budget.exceeded, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    data = pdf(b" " * 1_900_000, page=b"/Contents [%s]" % (b"4 0 R " * 200))
    limit, peak = subprocess.check_output([sys.executable, "-c", script], input=data).split()
    assert limit == b"documents"
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 256 << 20


def test_mail_without_documents_loads_nothing_for_them():
    script = """import sys
from spamnb.mail.message import ParsedMessage
ParsedMessage(b"Content-Type: image/png\\n\\nGIF89a")
assert not {"subprocess", "spamnb.mail.documents.process"} & sys.modules.keys()
assert ParsedMessage(sys.stdin.buffer.read()).content.other_texts == ["walrus"]
assert not {"pypdfium2_raw", "spamnb.mail.documents.office"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], input=SOUND, check=True)
