"""`sort --file`: a person's mail arrives in rounds, and is filed for them.

The person is SpamAssassin's ham, with a folder for each mailing list and the rest in the inbox.
Others can be given as directories, each with an `index` of `FOLDER PATH` lines, oldest first.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import timing
from benchmarks.common import SPAMNB, load, print_table
from benchmarks.maildirs import put

Person = list[tuple[str, bytes]]
"""Each message with the folder where its owner keeps it, oldest first."""
INBOX, ROUNDS, SMALLEST_FOLDER = "INBOX", 20, 20


def by_mailing_list() -> Person:
    hams = [one.mail.raw for one in load("spamassassin") if one.mail.label == "ham"]
    lists = [re.search(rb"(?im)^list-id:[^<\n]*<([\w-]+)", raw) for raw in hams]
    return [(at[1].decode() if at else INBOX, raw) for at, raw in zip(lists, hams, strict=True)]


def from_index(directory: Path) -> Person:
    rows = map(str.split, (directory / "index").read_text().splitlines())
    distinct = {(directory / path).read_bytes(): f"Kept {folder}" for folder, path in rows}
    return [(folder, raw) for raw, folder in distinct.items()]


def maildir(root: Path, folder: str) -> Path:
    for part in ("cur", "new", "tmp"):
        (root / folder / part).mkdir(parents=True, exist_ok=True)
    return root / folder


def replay(name: str, person: Person) -> list[str]:
    """The first 30% lies in its folders. After each round, the person corrects every mistake."""
    start = len(person) * 3 // 10
    sizes = Counter(folder for folder, _ in person[:start] if folder != INBOX)
    given = [folder for folder, size in sizes.items() if size >= SMALLEST_FOLDER]
    later, filings = person[start:], []
    with tempfile.TemporaryDirectory() as scratch:
        root = maildir(Path(scratch), INBOX).parent
        command: timing.Command = [SPAMNB, "sort", root, "--settle=0", "-m", root / "model.npz"]
        for folder, raw in person[:start]:
            put(maildir(root, folder), raw, read=True)
        timing.run([*command, *(f"--file={folder}" for folder in given)])
        for turn in range(ROUNDS):
            batch = later[len(later) * turn // ROUNDS : len(later) * (turn + 1) // ROUNDS]
            homes = {put(root / INBOX, raw, read=False).stat().st_ino: at for at, raw in batch}
            timing.run(command)
            for path in list(root.glob("*/new/*")):
                home, place = homes[path.stat().st_ino], path.parent.parent.name
                filings += [place == home] if place != INBOX else []
                path.rename(maildir(root, home) / f"cur/{path.name}:2,S")
            timing.run(command)
    belonging = sum(folder in given for folder, _ in later)
    right = f"{sum(filings) / len(filings):.1%}" if filings else "none filed"
    return [name, str(len(given)), f"{sum(filings) / belonging:.1%}", right]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", nargs="*", type=Path)
    people = {path.name: from_index(path) for path in parser.parse_args().people}
    timing.compile_package()
    rows = (replay(*each) for each in ({"Mailing lists": by_mailing_list()} | people).items())
    print_table("Filing", ("Person", "Folders", "Of their mail, filed", "Filings right"), rows)


if __name__ == "__main__":
    main()
