"""Every kind of writer at once, on one model."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from spamnb.frozen.identity import identity
from spamnb.model.model import Model
from spamnb.teaching.queue import waiting_times
from tests.server.running import TELL_HAM, Server, request
from tests.sorting.users import MaildirUser, a_ham, start_over
from tests.support import COMMAND, HAM, SPAM, folder_of, mail, process, wait_until


def test_no_writer_loses_anothers_lesson_whoever_is_killed(model, tmp_path):
    start_over()
    user = MaildirUser(tmp_path / "Maildir").furnish()
    assert process("sort", user.root).returncode == 0
    moved = [user.deliver(a_ham()) for _ in range(3)]
    assert process("sort", user.root).returncode == 0
    bulk = [mail(f"bulk {number}") for number in range(450)]
    folder, acknowledged = folder_of(tmp_path / "bulk", bulk), dict.fromkeys(bulk, "ham")

    def sort():
        for raw in moved:
            user.move(raw, "INBOX", "Junk")
            assert process("sort", user.root).returncode == 0
            acknowledged[raw] = "spam"

    def tell():
        for raw in (mail(f"told {number}") for number in range(10)):
            assert b"DidSet" in server.send(request("TELL", raw, TELL_HAM))
            acknowledged[raw] = "ham"

    def hook():
        for raw in (mail(f"queued {number}") for number in range(5)):
            for label in ("ham", "spam"):
                done = process("learn", "--queue", f"--{label}", "--quiet", stdin=raw)
                assert done.returncode == 0
                acknowledged[raw] = label

    def learn_in_bulk():
        arguments = "learn", "--ham", "--quiet", folder
        with subprocess.Popen([*COMMAND, *arguments]) as killed:
            wait_until(lambda: Path(f"{model}.tmp").exists() or killed.poll() == 0, "a save")
            killed.kill()
        assert process(*arguments).returncode == 0

    last = tmp_path / "last.eml"
    os.mkfifo(last)
    with tempfile.TemporaryDirectory() as short, ThreadPoolExecutor() as pool:
        server = Server(Path(short))
        try:
            train = pool.submit(process, "train", HAM, SPAM, "--spam", last)
            with open(last, "wb") as fifo:  # once it is open, the training has begun
                writers = [pool.submit(each) for each in (sort, tell, hook, learn_in_bulk)]
                writers[1].result()
                fifo.write(mail("the last"))
            assert train.result().returncode == 0
            for writer in writers:
                writer.result()
        finally:
            server.stop()
    wait_until(lambda: not waiting_times(str(model)), "the queue to empty")
    saved = Model.load(str(model))
    known = saved.labels_by_digest()
    assert {raw: known.get(identity(raw)) for raw in acknowledged} == acknowledged
    assert saved.messages == {"ham": 30 + 450 + 10, "spam": 30 + 1 + 3 + 5}
