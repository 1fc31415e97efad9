"""The public corpora, and printing results as Markdown tables."""

import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import run
from spamnb.cli.common import all_cores
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.evaluation import summary
from spamnb.evaluation.protocols import Trial
from spamnb.stores.reader import Mail

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("CORPORA", ROOT / "corpora" / "data"))
SPAMNB = str(Path(sys.executable).with_name("spamnb"))
JOBS = all_cores()


class Labelled(NamedTuple):
    mail: Mail
    lot: int
    """A number drawn from the content, which picks the message's fold."""


@cache
def load(name: str) -> list[Labelled]:
    """Oldest first. Empty, with a remark, if only the optional Ling-Spam is missing."""
    index = DATA / name / "index"
    if not index.exists():
        if name != "lingspam":
            sys.exit(f"{index.parent} is missing; run `make corpora`")
        print("Ling-Spam is missing, so its rows are left out; see corpora/README.md")
        return []
    found = []
    for label, path in map(str.split, index.read_text().splitlines()):
        raw = (index.parent / path).read_bytes()
        lot = int.from_bytes(hashlib.sha256(raw).digest()[:6])
        found.append(Labelled(Mail(str(index.parent / path), raw, label), lot))
    return found


def dated_corpora() -> list[str]:
    """SpamAssassin's, and any other that has been put beside it with an index, oldest first."""
    others = {index.parent.name for index in DATA.glob("*/index")} - {"spamassassin", "lingspam"}
    return ["spamassassin", *sorted(others)]


def tokenized(mails: Iterable[Mail], needs: Needs) -> Corpus:
    return Corpus.read(mails, ("ham", "spam"), needs, JOBS)


@cache
def whole(name: str) -> Corpus:
    """A corpus, tokenized once for all its splits."""
    return tokenized([one.mail for one in load(name)], Needs(history=True))


def train_model(model: Path) -> Path:
    """Train a new model on SpamAssassin's corpus, with the command."""
    load("spamassassin")
    run([SPAMNB, "train", DATA / "spamassassin/ham", DATA / "spamassassin/spam", "-m", model])
    return model


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_trials(title: str, corpus: Corpus, trials: Sequence[Trial]) -> None:
    heading, *rows = summary.main_table(summary.figures(corpus, trials)["results"])
    print_table(f"{title}, by `evaluate`", heading, rows)
