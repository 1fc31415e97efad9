"""A corpus delivered by procmail, with the recipe and the cron line that `setup` prints."""

import argparse
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks import daily, timing
from benchmarks.common import JOBS, SPAMNB, print_table
from benchmarks.sorting import make_account, put
from spamnb.mail.headers import header_of
from spamnb.mail.stamp import stamp
from spamnb.stores.reader import Mail

# A round stands for a week, which is how long a verdict takes to settle. With a time this short,
# each run of `sort` counts as half of it, and there are two in a round.
_SETTLE_IN_ONE_ROUND = "--settle=1e-6"


class Home:
    """A user's home folder, set up as `setup procmail` says."""

    def __init__(self, path: Path, first: list[Mail]) -> None:
        self.path, inbox = path, make_account(path / "Maildir")
        self.folders = {"ham": inbox, "spam": inbox / ".Junk"}
        for mail in first:
            put(self.folders[mail.label], mail.raw, read=True)
        recipe = self._run([SPAMNB, "setup", "procmail"])
        (path / "rules").write_text(f"DEFAULT={inbox}/\n{recipe}")
        (cron,) = re.findall(r"(?m)^# \*/5 \* \* \* \* (.*)", recipe)
        self._cron = cron.replace(" sort ", f" sort {_SETTLE_IN_ONE_ROUND} ")
        self.run_cron()

    def run_cron(self) -> None:
        self._run(["/bin/sh", "-c", self._cron])

    def deliver(self, mails: list[Mail], jobs: int) -> None:
        """Deliver several at a time, each numbered in a field that gives no tokens."""
        raws = [stamp(mail.raw, {"X-Number": str(at)}) for at, mail in enumerate(mails)]
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(partial(self._run, ["procmail", "-m", self.path / "rules"]), raws))

    def new_mail(self) -> dict[int, Path]:
        paths = (path for folder in self.folders.values() for path in folder.glob("new/*"))
        return {int(header_of(path.read_bytes()).get(b"x-number")): path for path in paths}

    def _run(self, command: timing.Command, stdin: bytes = b"") -> str:
        bare = {"HOME": str(self.path), "PATH": "/usr/bin:/bin"}
        return subprocess.check_output(command, input=stdin, env=bare, cwd=self.path).decode()


def by_moving_mistakes(home: Home, rounds: list[list[Mail]], jobs: int) -> list[float]:
    """Ham lost and spam missed, in percent, for a user who looks at their mail after each round.

    They read good mail and move the mistakes. Spam that was filed stays in Junk, unread.
    """
    mistakes: dict[str, list[bool]] = {label: [] for label in home.folders}
    for mails in rounds:
        home.deliver(mails, jobs)
        home.run_cron()
        new = home.new_mail()
        for number, mail in enumerate(mails):
            path, right = new[number], home.folders[mail.label]
            mistakes[mail.label].append(is_mistake := path.parent.parent != right)
            flags = "S" if is_mistake or mail.label == "ham" else ""
            path.rename(right / f"cur/{path.name}:2,{flags}")
        home.run_cron()
    return [100 * mean(each) for each in mistakes.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="spamassassin")
    parser.add_argument("--rounds", type=int, default=daily.ROUNDS, help="stop after so many")
    parser.add_argument("--jobs", type=int, default=JOBS, help="deliveries at a time")
    options = parser.parse_args()
    timing.compile_package()
    first, rounds = daily.stages(options.corpus)
    rounds = rounds[: options.rounds]
    with tempfile.TemporaryDirectory() as scratch:
        moved = by_moving_mistakes(Home(Path(scratch), first), rounds, options.jobs)
    taught = daily.live(daily.Spamnb(first), rounds)[1:]
    users = {"The printed set-up": moved, "`learn` of everything": taught}
    rows = [[user, f"{lost:.2f}", f"{missed:.1f}"] for user, (lost, missed) in users.items()]
    print_table(f"Delivery of {options.corpus}", ("Taught by", "Ham lost %", "Spam missed %"), rows)


if __name__ == "__main__":
    main()
