"""Time and weigh whole processes, with their children. It needs Linux."""

import compileall
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import spamnb

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    processor: float
    """Seconds too, summed over processes."""
    megabytes: float
    """The sum of each process's peak. Shared pages count twice."""


def compile_package() -> None:
    """pip does this for an ordinary install, but not for an editable one."""
    compileall.compile_dir(Path(spamnb.__file__).parent, quiet=1)


def run(command: Command, stdin: Path | None = None, worst_status: int = 0, **more: Any) -> Cost:
    """Run a command, and stop the benchmark if it fails. `more` goes to `Popen`."""
    more = {"stdout": subprocess.DEVNULL} | more
    with open(stdin or os.devnull, "rb") as file, TemporaryFile() as errors:
        started, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(command, stdin=file, stderr=errors, **more)
        with open(os.pidfd_open(process.pid)) as ended:
            # A long run is weighed less often, so that weighing does not slow it.
            pause = 0.002
            while not select.select([ended], [], [], pause)[0]:
                peak = max(peak, resident_megabytes(process.pid))
                pause = min(0.05, max(pause, (time.perf_counter() - started) / 100))
        seconds, (_, status, usage) = time.perf_counter() - started, os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    if not 0 <= process.returncode <= worst_status or "internal error" in said:
        sys.exit(f"{command[0]} {command[1]} failed: {said}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak)


def in_turns(jobs: Sequence[Callable[[int], Cost]], rounds: int) -> list[Cost]:
    """Each job's median cost. They take turns, so a busy spell slows them alike."""
    costs = [[job(turn) for job in jobs] for turn in range(rounds)]
    return [Cost(*map(median, zip(*own, strict=True))) for own in zip(*costs, strict=True)]


def alternate(jobs: Sequence[Callable[[int], object]], rounds: int) -> list[float]:
    """Each job's median seconds, for jobs that are no single process."""
    timed = [lambda turn, job=job: spent(lambda: job(turn)) for job in jobs]
    return [cost.seconds for cost in in_turns(timed, rounds)]


def spent(work: Callable[[], object], server: int | None = None) -> Cost:
    """Give the time of some work, and what it cost a running server."""
    started, before = time.perf_counter(), _processor_seconds(server) if server else 0
    work()
    seconds = time.perf_counter() - started
    if not server:
        return Cost(seconds, 0, 0)
    return Cost(seconds, _processor_seconds(server) - before, resident_megabytes(server))


def resident_megabytes(process: int, field: str = "VmHWM") -> float:
    """A figure from /proc, summed over a process and its children."""
    parts = (status.partition(f"{field}:")[2].split() for status in _of_family(process, "status"))
    return sum(int(words[0]) for words in parts if words) / 1000


def _processor_seconds(process: int) -> float:
    """Fields 14 to 17 of `stat` are a process's own time, and that of its children that ended."""
    ticks = (stat.rpartition(")")[2].split()[11:15] for stat in _of_family(process, "stat"))
    return sum(int(each) for four in ticks for each in four) / os.sysconf("SC_CLK_TCK")


def _of_family(process: int, name: str) -> Iterator[str]:
    """Read a file in /proc for a process and for each of its descendants."""
    with suppress(OSError):  # it has just ended
        yield Path(f"/proc/{process}/{name}").read_text()
        for thread in os.listdir(f"/proc/{process}/task"):
            for child in Path(f"/proc/{process}/task/{thread}/children").read_text().split():
                yield from _of_family(int(child), name)
