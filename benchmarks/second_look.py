"""What the second look and the unsure folder are worth to someone who junks spam on sight."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import daily, timing
from benchmarks.common import SPAMNB, print_table
from benchmarks.sorting import make_account, put

# The product has no option for this.
_WITHOUT = (
    "from spamnb.sorting.steps import judge; judge.MOST_LOOKED_AT_AGAIN = 0\n"
    "from spamnb.__main__ import main; raise SystemExit(main())"
)
WAYS: dict[str, list[str]] = {
    "Without the second look": [sys.executable, "-c", _WITHOUT, "sort"],
    "With it": [str(SPAMNB), "sort"],
    "With `--unsure` too": [str(SPAMNB), "sort", "--unsure=Unsure"],
}


def live(corpus: str, program: list[str], scratch: Path) -> list[str]:
    """Mail comes in rounds. The user reads the inbox in order, and `sort` follows each junking.

    Then they put the other folders right, and the verdicts that stood settle.
    """
    first, rounds = daily.stages(corpus)
    root = make_account(scratch / "Maildir")
    homes = {"ham": root, "spam": root / ".Junk"}
    command: timing.Command = [*program, root, "-m", scratch / "model.npz"]
    for mail in first:
        put(homes[mail.label], mail.raw, read=True)
    timing.run(command)
    met = Counter[tuple[str, str]]()

    def deal_with(path: Path, label: str) -> None:
        met[label, path.parent.parent.name] += 1
        path.rename(homes[label] / f"cur/{path.name}:2,S")

    for mails in rounds:
        labels = {put(root, mail.raw, read=False).stat().st_ino: mail.label for mail in mails}
        timing.run([*command, "--settle=0"])
        for path in filter(Path.exists, sorted(root.glob("new/*"))):
            deal_with(path, label := labels[path.stat().st_ino])
            if label == "spam":
                timing.run(command)
        for path in list(root.glob(".*/new/*")):
            deal_with(path, labels[path.stat().st_ino])
    sizes = Counter(mail.label for mails in rounds for mail in mails)
    places = ("spam", root.name), ("ham", ".Junk"), ("spam", ".Unsure"), ("ham", ".Unsure")
    return [f"{100 * met[label, folder] / sizes[label]:.2f}" for label, folder in places]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["spamassassin"])
    timing.compile_package()
    for corpus in parser.parse_args().corpora:
        rows = []
        for name, program in WAYS.items():
            with tempfile.TemporaryDirectory() as scratch:
                rows.append([name, *live(corpus, program, Path(scratch))])
        heading = "Spam in the inbox", "Ham in Junk", "Spam in Unsure", "Ham in Unsure"
        print_table(f"{corpus}, in %", ("`sort`", *heading), rows)


if __name__ == "__main__":
    main()
