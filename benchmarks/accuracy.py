"""spamnb and bogofilter, each trained once, on the same splits."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import Labelled, load, print_table, print_trials, whole
from spamnb.evaluation.protocols import Bench
from spamnb.frozen.identity import identity
from spamnb.kinds.arrays import Floats
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail

Answers = list[tuple[float, bool]]
"""For each test message, a score and whether it was called spam."""
Filter = Callable[[list[Mail], list[Mail]], Answers]

ROWS = [
    *(
        ("spamassassin", name)
        for name in ("folds", "later", "earlier", "small", "few ham", "few spam")
    ),
    ("lingspam", "folds"),
]


def training_sets(corpus: list[Labelled], protocol: str) -> list[list[Labelled]]:
    ham, spam = ([one for one in corpus if one.mail.label == name] for name in ("ham", "spam"))
    if protocol == "folds":
        return [[one for one in corpus if one.lot % 5 != fold] for fold in range(5)]
    if protocol == "later":
        return [ham[: len(ham) // 2] + spam[: len(spam) // 2]]
    if protocol == "earlier":
        return [ham[len(ham) // 2 :] + spam[len(spam) // 2 :]]
    ham, spam = (sorted(side, key=lambda one: one.lot) for side in (ham, spam))
    return [
        (ham[-1000:] if protocol == "few spam" else ham[50 * draw :][:50])
        + (spam[-1000:] if protocol == "few ham" else spam[50 * draw :][:50])
        for draw in range(3)
    ]


def splits(name: str, protocol: str) -> Iterator[tuple[list[Mail], list[Mail]]]:
    for chosen in training_sets(load(name), protocol):
        sources = {one.mail.source for one in chosen}
        rest = [one.mail for one in load(name) if one.mail.source not in sources]
        yield [one.mail for one in chosen], rest


def spamnb(name: str, known: list[Mail], unknown: list[Mail]) -> Answers:
    corpus = whole(name)
    is_known = np.isin(corpus.sources, [mail.source for mail in known])
    results = Bench(corpus, Cutoffs()).held_out(Settings(), is_known, np.ones(len(corpus), bool))
    found = [results[corpus.row_of(identity(mail.raw))] for mail in unknown]
    return [(result.log_odds, result.verdict == "spam") for result in found]


def run_bogofilter(database: str, flag: str, mails: list[Mail]) -> list[str]:
    command = ["bogofilter", "-C", "-d", database, flag, "-b"]
    paths = "".join(f"{mail.source}\n" for mail in mails)
    done = subprocess.run(command, input=paths, capture_output=True, text=True)
    if done.returncode > 2:
        raise SystemExit(done.stderr)
    return done.stdout.splitlines()


def bogofilter(known: list[Mail], unknown: list[Mail]) -> Answers:
    with TemporaryDirectory() as folder:
        run_bogofilter(folder, "-n", [mail for mail in known if mail.label == "ham"])
        run_bogofilter(folder, "-s", [mail for mail in known if mail.label == "spam"])
        scores = [float(line.split()[-1]) for line in run_bogofilter(folder, "-TT", unknown)]
    return [(score, score >= 0.99) for score in scores]


def measure(contender: Filter, name: str, protocol: str) -> list[float]:
    """1 − AUC, ham lost and spam missed, in percent. Folds are pooled; draws are averaged."""
    runs = [
        np.column_stack([contender(known, unknown), [mail.label == "spam" for mail in unknown]])
        for known, unknown in splits(name, protocol)
    ]
    pooled = [np.vstack(runs)] if protocol == "folds" else runs
    return list(np.mean(list(map(figures, pooled)), axis=0))


def figures(run: Floats) -> list[float]:
    """From a row for each message: its score, whether it was called spam, and whether it is."""
    scores, called, is_spam = run[:, 0], run[:, 1], run[:, 2] > 0
    error = 1 - roc_auc_score(is_spam, scores)
    return [100 * error, 100 * called[~is_spam].mean(), 100 * (1 - called[is_spam].mean())]


def main() -> None:
    rows = []
    for name, protocol in ROWS:
        if load(name):
            ours, peer = (measure(f, name, protocol) for f in (partial(spamnb, name), bogofilter))
            both = zip(ours, peer, (3, 2, 1), strict=True)
            cells = [f"{a:.{places}f} / {b:.{places}f}" for a, b, places in both]
            rows.append([f"{name} {protocol}", *cells])
    print_table("spamnb / bogofilter", ["Split", "(1−AUC) %", "Ham lost %", "Spam missed %"], rows)
    bench = Bench(whole("spamassassin"), Cutoffs())
    print_trials("spamassassin", bench.corpus, bench.run([Settings()], ["strangers"]))


if __name__ == "__main__":
    main()
