"""What a release leaves beside a model after corrections, for the test that it all goes on.

To save it: `python -m tests.ledger.saved_files FOLDER COMMAND`, with that release's command.
"""

import fcntl
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.support import HAM, SPAM, mail, read_all

TRAINED = read_all(HAM)[:12], read_all(SPAM)[:12]
LEARNED, UNDONE, QUEUED = (mail(f"a {word} note") for word in ("learned", "withdrawn", "queued"))
MOVED, FORGOTTEN = TRAINED[0][:2]


def save(target, command):
    target.mkdir()
    model = target / "model.npz"

    def run(*arguments, stdin=b""):
        done = subprocess.run(
            [*command, *arguments, "--model", model], input=stdin, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("train", "--ham", *sorted(HAM.iterdir())[:12], "--spam", *sorted(SPAM.iterdir())[:12])
    run("learn", "--spam", stdin=MOVED)
    run("forget", stdin=FORGOTTEN)
    run("learn", "--ham", stdin=LEARNED)
    run("learn", "--spam", stdin=UNDONE)
    run("undo", run("log").decode().splitlines()[-1].split()[0])
    run("allow", "ann@friend.example")
    run("block", "shop.example")
    run("filter", stdin=mail("hello").replace(b"a@example.org", b"news@shop.example"))
    (target / "digest.eml").write_bytes(run("log", "--digest"))
    with open(f"{model}.lock") as lock:  # so that it stays in the queue while we copy
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("learn", "--queue", "--spam", "--quiet", stdin=QUEUED)
        shutil.copytree(
            target, copy := Path(f"{target}.new"), ignore=shutil.ignore_patterns("*.lock")
        )
    time.sleep(3)
    shutil.rmtree(target)
    copy.rename(target)
    (target / "time").write_text(f"{time.time():.0f}\n")


if __name__ == "__main__":
    save(Path(sys.argv[1]).absolute(), sys.argv[2:])
