"""`sort` on a large account, and a corpus lived through an account. It needs Dovecot."""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import mean, median

from benchmarks import daily, timing
from benchmarks.common import SPAMNB, print_table
from benchmarks.synthetic import Author
from spamnb.stores.reader import Mail
from tests.sorting import dovecot

_names = (f"{number:07d}.bench" for number in count())


def make_account(root: Path) -> Path:
    for folder in ("", ".Archive", ".Junk"):
        for part in ("cur", "new", "tmp"):
            (root / folder / part).mkdir(parents=True)
    return root


def put(folder: Path, raw: bytes, read: bool) -> Path:
    draft = folder / "tmp" / next(_names)
    draft.write_bytes(raw)
    return draft.rename(folder / (f"cur/{draft.name}:2,S" if read else f"new/{draft.name}"))


def weighed(command: timing.Command) -> tuple[float, float, float]:
    """Seconds, processor seconds and peak megabytes, with the workers'."""
    started, used, peak = time.perf_counter(), timing.children_seconds(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, timing.resident_megabytes(process.pid, "VmHWM"))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"{command[1]} failed")
    return time.perf_counter() - started, timing.children_seconds() - used, peak


def reaction(command: timing.Command, root: Path, spams: Iterator[bytes]) -> list[float]:
    """Seconds from each delivery to its move. The first also pays for loading the model."""
    seconds = []
    with subprocess.Popen([*command, "--watch"], stdout=subprocess.PIPE) as watcher:
        try:
            for _ in range(5):
                time.sleep(3)
                started = time.perf_counter()
                put(root, next(spams), read=False)
                line = next(each for each in watcher.stdout or () if not each.startswith(b"In all"))
                if not line.startswith(b"filed"):
                    raise SystemExit(f"the spam was not filed: {line!r}")
                seconds.append(time.perf_counter() - started)
        finally:
            watcher.terminate()
    return seconds


def first_run(command: timing.Command, log: Callable[[], str]) -> tuple[float, float, float]:
    """Seconds, peak megabytes, and the megabytes that the server sent."""
    sessions = len(re.findall(" out=", log()))
    seconds, _, memory = weighed(command)
    time.sleep(1)  # the server logs a session after its end
    return seconds, memory, sum(map(int, re.findall(r" out=(\d+)", log())[sessions:])) / 1e6


def large_account(messages: int, scratch: Path, against: str | None) -> None:
    with dovecot.running() as server:
        root, ham, spam = make_account(server.home / "owner"), Author(0), Author(1)
        for number in range(messages):
            author, folder = [(ham, ""), (ham, ".Archive"), (spam, ".Junk")][number % 3]
            put(root / folder, author.plain(number).encode(), read=True)
        server.hand_over()
        samples = [path.read_bytes() for path in sorted((root / ".Junk/cur").iterdir())[-10:]]
        spams = (raw + b"again\n" for raw in samples)
        imap = ["sort", f"imap://owner@127.0.0.1:{server.port}", "--password-command=echo secret"]
        model = ["-m", str(scratch / "model.npz")]
        remote, local = [SPAMNB, *imap, *model], [SPAMNB, "sort", str(root), *model]
        whole = [against, *imap] if against else [SPAMNB, *imap, "--learn-all"]
        # Dovecot builds its index of sizes and dates at the first reading, so one run is spent.
        timing.run([*whole, "-m", scratch / "spent.npz"])
        theirs = first_run([*whole, "-m", scratch / "whole.npz"], lambda: server.log)
        rows = [
            (f"First run, IMAP: {what}", f"{ours:.0f} {unit}, {ours / its:.2f}× reading it all")
            for what, unit, ours, its in zip(
                ("time", "memory", "download"),
                ("s", "MB", "MB"),
                first_run(remote, lambda: server.log),
                theirs,
                strict=True,
            )
        ]
        for name, command in (("Maildir", local), ("IMAP", remote)):
            timing.run([*command, "--learn-all"])
            rows.append((f"Nothing new, {name}", f"{usual_seconds(command):.2f} s"))
            waits = reaction(command, root, spams)
            figure = f"{median(waits):.1f} s, at worst {max(waits):.1f} s"
            rows.append((f"New spam under `--watch`, {name}", figure))
        rows.append(("`status` of both", f"{usual_seconds([SPAMNB, 'status', *model]):.2f} s"))
    print_table(f"An account of {messages:,} messages", ("Job", "Measured"), rows)


def usual_seconds(command: timing.Command) -> float:
    return timing.alternate([lambda _: timing.run(command)], rounds=5)[0]


def by_moving(first: list[Mail], rounds: list[list[Mail]], scratch: Path) -> list[float]:
    """Ham lost and spam missed, for a user who reads the inbox and moves the mistakes.

    Each round lasts as long as --settle, so that the verdicts that stood are learned.
    """
    root = make_account(scratch / "Maildir")
    folders = {"ham": root, "spam": root / ".Junk"}
    mistakes: dict[str, list[bool]] = {label: [] for label in folders}
    command: timing.Command = [SPAMNB, "sort", root, "--settle=0", "-m", scratch / "model.npz"]
    for mail in first:
        put(folders[mail.label], mail.raw, read=True)
    timing.run(command)
    for mails in rounds:
        inodes = [put(root, mail.raw, read=False).stat().st_ino for mail in mails]
        timing.run(command)
        new = {path.stat().st_ino: path for at in folders.values() for path in at.glob("new/*")}
        for inode, mail in zip(inodes, mails, strict=True):
            path, right = new[inode], folders[mail.label]
            mistakes[mail.label].append(path.parent.parent != right)
            path.rename(right / f"cur/{path.name}:2,S")
    return [100 * mean(each) for each in mistakes.values()]


def replay(corpus: str) -> list[str]:
    first, rounds = daily.stages(corpus)
    with tempfile.TemporaryDirectory() as scratch:
        moved = by_moving(first, rounds, Path(scratch))
    taught = daily.live(daily.Spamnb(first), rounds)[1:]
    return [corpus, *(f"{ours:.2f} / {its:.2f}" for ours, its in zip(moved, taught, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000, help="0 leaves the timing out")
    parser.add_argument("--corpora", nargs="*", default=["spamassassin"])
    parser.add_argument("--against", metavar="COMMAND", help="another release, for the first run")
    options = parser.parse_args()
    timing.compile_package()
    if options.messages:
        with tempfile.TemporaryDirectory() as scratch:
            large_account(options.messages, Path(scratch), options.against)
    heading = "Corpus", "Ham lost %", "Spam missed %"
    print_table("Daily use: `sort` / `learn`", heading, map(replay, options.corpora))


if __name__ == "__main__":
    main()
