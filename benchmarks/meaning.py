"""What --meaning gains, and what it costs."""

import argparse
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import figures, training_sets
from benchmarks.common import SPAMNB, load, print_table, tokenized
from benchmarks.serving import ask, serving
from benchmarks.timing import compile_package, in_turns, run, spent
from benchmarks.workloads import mail
from spamnb.corpus.batch import Needs
from spamnb.evaluation.protocols import Bench
from spamnb.meaning.fetch import fetch
from spamnb.meaning.source import DEFAULT_ENCODER, Source
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs


def gains(name: str, most: int, source: Source) -> list[list[str]]:
    """Measure on a part of a corpus that is spread evenly over it, since encoding is slow."""
    part = load(name)[:: math.ceil(len(load(name)) / most)]
    mails = [one.mail for one in part]
    bench = Bench(tokenized(mails, Needs(history=True, encoder=source)), Cutoffs())
    rows = []
    for protocol in ("later", "small"):
        found: list[list[list[float]]] = [[], []]
        for chosen in training_sets(part, protocol):
            known = np.isin(bench.corpus.sources, [one.mail.source for one in chosen])
            for runs, settings in zip(found, (Settings(), Settings(encoder=source)), strict=True):
                results = bench.held_out(settings, known, ~known).items()
                table = [(r.log_odds, r.verdict == "spam", bench.labels[at]) for at, r in results]
                runs.append(figures(np.array(table)))
        means = zip(*np.mean(found, axis=1), (3, 2, 1), strict=True)
        cells = [
            f"{without:.{places}f} / {with_it:.{places}f}" for without, with_it, places in means
        ]
        rows.append([f"{name} {protocol}", *cells])
    return rows


def costs(folder: Path) -> Iterator[list[str]]:
    """Train on a tenth of SpamAssassin's corpus, then filter and serve it."""
    corpus = mail.corpus(mail.FEW, folder)
    messages, model, address = mail.files(corpus), folder / "model.npz", folder / "socket"
    trained = run([SPAMNB, "train", corpus / "ham", corpus / "spam", "--meaning", "-m", model])
    (filtered,) = in_turns([lambda turn: run([SPAMNB, "filter", "-m", model], messages[turn])], 5)
    with serving(address, model) as server:
        raws = [each.read_bytes() for each in messages[::6]]
        checks = [partial(ask, address, "CHECK", raw) for raw in raws]
        (served,) = in_turns([lambda turn: spent(checks[turn], server)], len(checks))
    works = f"`train --meaning` on {mail.FEW}", "`filter`", "A served message"
    for work, cost in zip(works, (trained, filtered, served), strict=True):
        yield [work, f"{cost.seconds:.3f}", f"{cost.megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=3_100, help="the most from each corpus")
    parser.add_argument("--corpora", nargs="*", default=["spamassassin"])
    options = parser.parse_args()
    compile_package()
    source = fetch(DEFAULT_ENCODER, print)
    with TemporaryDirectory() as folder:
        print_table("The cost of meaning", ["Work", "Seconds", "Peak MB"], costs(Path(folder)))
    rows = [row for name in options.corpora for row in gains(name, options.messages, source)]
    heading = ["Split", "(1−AUC) %", "Ham lost %", "Spam missed %"]
    print_table("Without meaning / with it", heading, rows)


if __name__ == "__main__":
    main()
