"""Time and weigh every command and interface, on small and large input, in one table."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import SPAMNB, print_table
from benchmarks.timing import Cost, in_turns
from benchmarks.workloads import accounts, bulk, history, lessons, served, single
from benchmarks.workloads.rows import Release, Row

HEADING = ["Work", "Input", "Seconds", "Processor seconds", "Peak MB", "Time beside"]
RATIOS = "Beside the other release: time / processor / memory"


def all_rows() -> Iterator[Row]:
    for module in (bulk, single, lessons, served, history, accounts):
        yield from module.rows()


def measure(row: Row, releases: Sequence[Release]) -> list[str]:
    """Give a row's cells. The first release is the one that is measured."""
    jobs = [row.prepare(each) for each in releases[: 1 if row.is_new else 2]]
    rivals = [row.rival[1](releases[0])] if row.rival else []
    ours, *others = in_turns(jobs + rivals, row.rounds)
    cells = [_seconds(ours.seconds), _seconds(ours.processor), f"{ours.megabytes:.0f}"]
    cells.append(f"{ours.seconds / others.pop().seconds:.2f} × {row.rival[0]}" if row.rival else "")
    return cells + [_ratios(ours, others[0]) if others else "" for _ in releases[1:]]


def _seconds(seconds: float) -> str:
    return f"{seconds:.{3 if seconds < 0.2 else 2 if seconds < 2 else 1}f}"


def _ratios(ours: Cost, theirs: Cost) -> str:
    return " / ".join(f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", help="only rows whose 'work, input' has one, such as 'log.*100,000'"
    )
    parser.add_argument("--against", metavar="SPAMNB", help="the command of another release")
    parser.add_argument(
        "--mail", type=Path, metavar="DIR", help="keep generated mail for next time"
    )
    options = parser.parse_args()
    pattern, failures = "|".join(options.patterns), []
    chosen = [r for r in all_rows() if re.search(pattern, f"{r.work}, {r.given}".replace("`", ""))]
    programs = [SPAMNB, *([str(Path(options.against).absolute())] if options.against else [])]
    with TemporaryDirectory() as folder, ExitStack() as stack:
        mail = (options.mail or Path(folder)).absolute()
        releases = [Release(each, Path(folder), mail) for each in programs]
        for release in releases:
            stack.enter_context(release.lasting)
            release.compile()

        def measured(row: Row) -> list[str]:
            try:
                with releases[0].stack, releases[-1].stack:
                    return [row.work, row.given, *measure(row, releases)]
            except (SystemExit, OSError) as failure:
                failures.append(f"{row.work}, {row.given}: {failure}")
                return [row.work, row.given, "failed"]

        print_table("Speed", HEADING + [RATIOS] * bool(options.against), map(measured, chosen))
    print(*failures, sep="\n", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
