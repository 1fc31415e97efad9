import gzip
import os
import resource
import shutil
import subprocess
import sys

import pytest

import spamnb
from spamnb.errors import SpamnbError
from spamnb.frozen.identity import identity
from spamnb.history.reading import entries
from spamnb.model.atomic import writers_lock
from spamnb.model.model import Model
from spamnb.stores.reader import Mail
from spamnb.teaching import queue as queue_module
from tests.support import A_HAM, A_SPAM, HAM, NEW, SPAM, arrays_of, mail, process, wait_until

HOOK = "learn", "--queue", "--spam", "--quiet"
HAM_MAIL, SPAM_MAIL = A_HAM.read_bytes(), A_SPAM.read_bytes()


class Queue:
    def __init__(self, model):
        self.model = str(model)

    def __len__(self):
        return len(queue_module.waiting_times(self.model))

    def add(self, mails):
        queue_module.enqueue(self.model, mails)

    def failure(self):
        return queue_module.failure(self.model)


@pytest.fixture
def queue(model):
    return Queue(model)


def test_a_hook_returns_while_the_model_is_locked_and_its_lesson_lands_later(model, queue, cli):
    with writers_lock(str(model)):
        assert process(*HOOK, stdin=SPAM_MAIL).returncode == 0
        assert process("learn", "--ham", A_HAM, "--queue").stdout == b"Queued 1 as ham.\n"
        assert cli("info", "--json").json()["queued"] == 2
        assert "Queued:       2 " in cli("info").out
    wait_until(lambda: not queue, "the queue to empty")
    assert spamnb.load().messages == {"ham": 31, "spam": 31}


def test_queued_mail_outlasts_a_deleted_ledger(model, queue, cli):
    queue.add([Mail("-", SPAM_MAIL, "spam")])
    os.unlink(f"{model}.ledger")
    queue.add([Mail("-", HAM_MAIL, "ham")])
    assert cli("learn", "--flush").status == 0
    assert spamnb.load().messages == {"ham": 31, "spam": 31}


def test_a_hook_imports_nothing_heavy(model, queue):
    command = [sys.executable, "-X", "importtime", "-m", "spamnb", *HOOK, "--model", model]
    done = subprocess.run(command, input=SPAM_MAIL, capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "spamnb.cli.hook" in imported
    assert not imported & {"numpy", "click", "spamnb.stores.reader"}
    wait_until(lambda: not queue, "the queue to empty")


def test_a_hook_takes_whatever_learn_takes(queue):
    assert process(*HOOK, stdin=gzip.compress(SPAM_MAIL)).returncode == 0
    assert spamnb.learn(SPAM_MAIL, "spam").was == "spam"


def test_what_is_queued_comes_before_a_later_lesson(queue):
    queue.add([Mail("-", HAM_MAIL, "spam")])
    assert spamnb.learn(HAM_MAIL, "ham").was == "spam"
    assert not queue


def test_order_survives_a_clock_that_is_set_back(queue, cli, monkeypatch):
    queue.add([Mail("-", HAM_MAIL, "spam")])
    monkeypatch.setattr("time.time", lambda: 1)
    queue.add([Mail("-", HAM_MAIL, "ham")])
    assert cli("learn", "--flush").out == "Applied 2 from the queue.\n"
    assert spamnb.load().messages == {"ham": 31, "spam": 30}


KILLED_AT_A_STEP = """
import os, sys
from spamnb.teaching import writer
for line in sys.stdin:
    path, left = line.split()
    if os.fork() == 0:
        left = int(left)
        def die(event, arguments):
            global left
            if event in ("open", "os.rename", "os.remove") and str(arguments[0]).startswith(path):
                left -= 1
                if left < 0:
                    os._exit(9)
        sys.addaudithook(die)
        writer.catch_up(path)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_a_kill_at_any_step_loses_and_repeats_nothing(model, queue, cli, tmp_path):
    lessons = [(HAM_MAIL, "spam"), (HAM_MAIL, "ham"), (SPAM_MAIL, "ham"), (HAM_MAIL, "bills")]
    for raw, label in [*lessons, (SPAM_MAIL, "spam")]:
        queue.add([Mail("-", raw, label)])
    command, pipe, results = [sys.executable, "-c", KILLED_AT_A_STEP], subprocess.PIPE, []
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as parent:
        status = 9
        while status == 9:
            copy = shutil.copy(model, tmp_path / f"{len(results)}.npz")
            for ending in (".ledger", ".ledger.recent"):
                shutil.copy(f"{model}{ending}", f"{copy}{ending}")
            print(copy, len(results), file=parent.stdin, flush=True)
            status = int(parent.stdout.readline())
            assert cli("learn", "--flush", "-m", copy).status == 0
            assert len(entries(str(copy))) == 5
            results.append([arrays_of(copy)[name] for name in ("keys", "counts", "messages")])
    assert status == 0
    assert len(results) > 10
    assert all(result == results[-1] for result in results)
    known = Model.load(str(copy)).labels_by_digest()
    assert (known[identity(HAM_MAIL)], known[identity(SPAM_MAIL)]) == ("bills", "spam")


def test_a_failure_keeps_the_lessons_and_is_told(model, queue, cli):
    cli("train", HAM, SPAM, "--kind", "gda")
    process(*HOOK, stdin=SPAM_MAIL)
    wait_until(queue.failure, "the failure")
    assert "a gda model cannot learn" in cli("info").err
    cli("train", HAM, SPAM)
    assert spamnb.load().messages == {"ham": 30, "spam": 31}
    assert not queue.failure()


def test_a_full_disk_acknowledges_nothing_and_loses_nothing(model, queue, cli):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = process(*HOOK, stdin=mail("x" * 70_000), preexec_fn=little_room)
    assert (done.returncode, done.stderr.count(b"\n"), len(queue)) == (3, 1, 0)
    assert process(*HOOK, stdin=SPAM_MAIL, preexec_fn=little_room).returncode == 0
    wait_until(queue.failure, "the failure")
    assert b"cannot save" in process(*HOOK, stdin=HAM_MAIL).stderr
    cli("learn", "--flush")
    assert spamnb.load().messages == {"ham": 30, "spam": 32}


def test_the_queue_has_a_bound(queue, monkeypatch):
    monkeypatch.setattr(queue_module, "MOST_BYTES", len(HAM_MAIL) + 1000)
    queue.add([Mail("-", HAM_MAIL, "ham")])
    with pytest.raises(SpamnbError, match="is full"):
        queue.add([Mail("-", mail("small"), "spam"), Mail("-", SPAM_MAIL * 9, "spam")])
    assert len(queue) == 1


def test_a_burst_of_hooks_is_learned_whole(model, queue):
    for number in range(5):
        assert process(*HOOK, stdin=mail(f"offer {number}")).returncode == 0
    wait_until(lambda: not queue, "the queue to empty")
    assert spamnb.load().messages == {"ham": 30, "spam": 35}


def test_lessons_that_release_1_2_left_in_its_queue_are_learned(model, cli, tmp_path):
    (old := tmp_path / "model.npz.queue").mkdir()
    (old / "1700000000123456789").write_bytes(b'["-", "ham", %d]\n%s' % (len(HAM_MAIL), HAM_MAIL))
    assert cli("info", "--json").json()["queued"] == 1
    assert spamnb.learn(SPAM_MAIL, "spam")
    assert (spamnb.load().messages, old.exists()) == ({"ham": 31, "spam": 31}, False)


def test_misuse_gets_one_line(model, cli):
    cli("learn", "--flush", "--ham", NEW).assert_refused("--flush")
    done = process(*HOOK)
    assert (done.returncode, done.stderr.count(b"\n")) == (3, 1)
    assert b"no mail in standard input" in done.stderr
