"""Where a new user's mail ends up in the first weeks, with no option given.

Twenty messages come each day, half of them spam. The user reads the good mail and leaves it in the
inbox. They junk the spam that they find there, except one in four, which they delete. Once a week
they rescue good mail from Junk and Unsure, and delete the rest of Unsure unread.
"""

import argparse
import io
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from itertools import count, product
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import JOBS, dated_corpora, load, print_table
from spamnb.classifying.deliveries import stamped
from spamnb.cli import app
from spamnb.mail.headers import header_of
from spamnb.mail.stamp import envelope_length
from spamnb.stores.reader import Mail

HOUR, DAY = 3_600, 86_400
DAYS, EACH_DAY_OF_A_CLASS = 49, 10
STARTS = {"An empty account": (0, 0), "Old mail": (500, 15)}
"""How much ham is in the archive at first, and how much spam in Junk."""
FOLDERS = INBOX, JUNK, UNSURE, TRASH, ARCHIVE = "", ".Junk", ".Unsure", ".Trash", ".Archive"


class Account:
    """A Maildir and its model. `spamnb` runs in this process, by this object's clock."""

    def __init__(self, home: Path) -> None:
        self.root, self._model, self.now = home / "Maildir", str(home / "model.npz"), time.time()
        self._numbers = count()
        for folder, part in product({*FOLDERS} - {UNSURE}, ("cur", "new", "tmp")):
            (self.root / folder / part).mkdir(parents=True, exist_ok=True)

    def sort(self) -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            if app.run(["sort", str(self.root), "--jobs=1", "--model", self._model]):
                raise SystemExit(errors.getvalue())

    def put(self, raw: bytes, folder: str, flags: str = "", age: float = 0) -> int:
        """Store a message, and give its inode, by which it is found after a move."""
        path = self.root / folder / "cur" / f"{next(self._numbers)}.bench:2,{flags}"
        path.write_bytes(raw[envelope_length(raw) :])
        os.utime(path, (self.now - age, self.now - age))
        return path.stat().st_ino

    def deliver(self, raw: bytes, by_recipe: bool) -> int:
        """With a recipe, file the message by its header, as the printed recipes do."""
        if not by_recipe:
            return self.put(raw, INBOX)
        verdict = header_of(raw := stamped(raw, self._model)[0]).get(b"x-spamnb")
        is_spam, is_doubtful = verdict.startswith(b"spam;"), b"; doubtful=yes" in verdict
        return self.put(raw, JUNK if is_spam else UNSURE if is_doubtful else INBOX)

    def places(self) -> dict[int, tuple[str, Path]]:
        paths = (
            (name, path) for name in FOLDERS for path in (self.root / name).glob("[cn][ue]*/*")
        )
        return {path.stat().st_ino: (name, path) for name, path in paths}

    def move(self, path: Path, folder: str, read: bool) -> None:
        path.rename(self.root / folder / "cur" / f"{path.name.partition(':')[0]}:2,{'S' * read}")


def live(corpus: str, start: str, by_recipe: bool) -> list[Counter[tuple[str, str]]]:
    """Count by label and folder, for each day, where its mail lay when the user looked."""
    coming = DAYS * EACH_DAY_OF_A_CLASS
    earlier, later = dict[str, list[Mail]](), dict[str, list[Mail]]()
    for label, before in zip(("ham", "spam"), STARTS[start], strict=True):
        mails = [each.mail for each in load(corpus) if each.mail.label == label]
        first = (len(mails) - coming) // 2
        earlier[label], later[label] = mails[max(first - before, 0) : first], mails[first:]
    with tempfile.TemporaryDirectory() as home:
        account = Account(Path(home))
        with patch("time.time", lambda: account.now), patch.dict(os.environ, XDG_CONFIG_HOME=home):
            for mail in earlier["ham"]:
                account.put(mail.raw, ARCHIVE, "S", age=30 * DAY)
            for mail in earlier["spam"]:
                account.put(mail.raw, JUNK, age=10 * DAY)
            account.sort()
            labels: dict[int, str] = {}
            return [_one_day(account, day, later, labels, by_recipe) for day in range(DAYS)]


def _one_day(
    account: Account,
    day: int,
    mails: dict[str, list[Mail]],
    labels: dict[int, str],
    by_recipe: bool,
) -> Counter[tuple[str, str]]:
    numbers = range(day * EACH_DAY_OF_A_CLASS, (day + 1) * EACH_DAY_OF_A_CLASS)
    account.now += DAY - HOUR
    today = {
        account.deliver(mails[label][number].raw, by_recipe): (label, number)
        for number, label in product(numbers, mails)
    }
    account.sort()
    account.now += HOUR
    found, places = Counter[tuple[str, str]](), account.places()
    for inode, (label, number) in today.items():
        (folder, path), labels[inode] = places[inode], label
        found[label, folder] += 1
        if folder == INBOX:
            account.move(path, INBOX if label == "ham" else JUNK if number % 4 else TRASH, True)
    for inode, (folder, path) in account.places().items() if day % 7 == 6 else ():
        if folder in (JUNK, UNSURE) and labels.get(inode) == "ham":
            account.move(path, INBOX, read=True)
        elif folder == UNSURE:
            account.move(path, TRASH, read=False)
    account.sort()
    return found


def _row(corpus: str, start: str, by_recipe: bool) -> list[str]:
    def share(days: list[Counter[tuple[str, str]]], label: str, folder: str) -> str:
        return (
            f"{100 * sum(day[label, folder] for day in days) / len(days) / EACH_DAY_OF_A_CLASS:.1f}"
        )

    days = live(corpus, start, by_recipe)
    spam = [share(own, "spam", INBOX) for own in (days, days[DAYS // 2 :])]
    ham = [share(days, "ham", folder) for folder in (UNSURE, JUNK)]
    return [corpus, start + ", with a recipe" * by_recipe, *spam, *ham]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*")
    corpora = parser.parse_args().corpora or dated_corpora()
    rows = [(name, start, False) for name, start in product(corpora, STARTS)]
    rows[2:2] = [(corpora[0], start, True) for start in STARTS]
    heading = "Corpus", "Starts with", "Spam in the inbox", "In the second half"
    with ProcessPoolExecutor(JOBS) as pool:
        figures = pool.map(_row, *zip(*rows, strict=True))
        print_table(
            "The first seven weeks, in %", (*heading, "Ham in Unsure", "Ham in Junk"), figures
        )


if __name__ == "__main__":
    main()
