"""What the second look and the unsure folder are worth to someone who junks spam on sight."""

import argparse
import io
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from benchmarks import daily
from benchmarks.common import print_table
from benchmarks.sorting import make_account, put
from spamnb.cli import app
from spamnb.sorting.steps import review

WAYS: dict[str, tuple[int, list[str]]] = {
    "Without the second look": (0, []),
    "With it": (review.MOST_LOOKED_AT_AGAIN, []),
    "With `--unsure` too": (review.MOST_LOOKED_AT_AGAIN, ["--unsure=Unsure"]),
}
"""How many messages a second look takes, and the options."""


def sort(*arguments: str) -> None:
    """Run `sort` in this process, since it runs some hundred times."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        if app.run(["sort", "--jobs=1", *arguments]):
            raise SystemExit(errors.getvalue())


def live(corpus: str, options: list[str], scratch: Path) -> list[str]:
    """Mail comes in rounds. The user reads the inbox in order, and `sort` follows each junking.

    Then they put the other folders right, and the verdicts that stood settle.
    """
    first, rounds = daily.stages(corpus)
    root = make_account(scratch / "Maildir")
    homes = {"ham": root, "spam": root / ".Junk"}
    account = str(root), f"--model={scratch}/model.npz"
    for mail in first:
        put(homes[mail.label], mail.raw, read=True)
    sort(*account, *options)
    met = Counter[tuple[str, str]]()

    def deal_with(path: Path, label: str) -> None:
        met[label, path.parent.parent.name] += 1
        path.rename(homes[label] / f"cur/{path.name}:2,S")

    for mails in rounds:
        labels = {put(root, mail.raw, read=False).stat().st_ino: mail.label for mail in mails}
        sort(*account, "--settle=0")
        for path in filter(Path.exists, sorted(root.glob("new/*"))):
            deal_with(path, label := labels[path.stat().st_ino])
            if label == "spam":
                sort(*account)
        for path in list(root.glob(".*/new/*")):
            deal_with(path, labels[path.stat().st_ino])
    sizes = Counter(mail.label for mails in rounds for mail in mails)
    places = ("spam", root.name), ("ham", ".Junk"), ("spam", ".Unsure"), ("ham", ".Unsure")
    return [f"{100 * met[label, folder] / sizes[label]:.2f}" for label, folder in places]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["spamassassin"])
    for corpus in parser.parse_args().corpora:
        rows = []
        for name, (most, options) in WAYS.items():
            with (
                tempfile.TemporaryDirectory() as scratch,
                patch.object(review, "MOST_LOOKED_AT_AGAIN", most),
            ):
                rows.append([name, *live(corpus, options, Path(scratch))])
        heading = "Spam in the inbox", "Ham in Junk", "Spam in Unsure", "Ham in Unsure"
        print_table(f"{corpus}, in %", ("`sort`", *heading), rows)


if __name__ == "__main__":
    main()
