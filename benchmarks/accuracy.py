"""spamnb, bogofilter and scikit-learn on the same splits."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB

from benchmarks.common import JOBS, Labelled, load, print_table, print_trials, tokenized
from spamnb.corpus.batch import Needs
from spamnb.evaluation.protocols import Bench
from spamnb.kinds.arrays import Floats
from spamnb.model.fitting import train
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail

Answers = list[tuple[float, bool]]
"""For each test message, a score and whether it was called spam."""
Filter = Callable[[list[Mail], list[Mail]], Answers]

HEADLINE = [
    ("spamassassin", "folds"),
    ("spamassassin", "later"),
    ("spamassassin", "small"),
    ("lingspam", "folds"),
    ("lingspam", "small"),
]
FURTHER = [
    ("spamassassin", name) for name in ("earlier", "small, other draws", "few ham", "few spam")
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
    draws = range(3, 9) if protocol == "small, other draws" else range(3)
    return [
        (ham[-1000:] if protocol == "few spam" else ham[50 * draw :][:50])
        + (spam[-1000:] if protocol == "few ham" else spam[50 * draw :][:50])
        for draw in draws
    ]


def splits(name: str, protocol: str) -> Iterator[tuple[list[Mail], list[Mail]]]:
    for chosen in training_sets(load(name), protocol):
        sources = {one.mail.source for one in chosen}
        rest = [one.mail for one in load(name) if one.mail.source not in sources]
        yield [one.mail for one in chosen], rest


def spamnb(known: list[Mail], unknown: list[Mail]) -> Answers:
    model = train(tokenized(known, Needs()), Settings())
    results = model.classify_all(unknown, Cutoffs(), JOBS)
    return [(result.log_odds, result.verdict == "spam") for _, result in results]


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


def scikit_learn(known: list[Mail], unknown: list[Mail]) -> Answers:
    words = CountVectorizer(encoding="latin-1")
    counts = words.fit_transform([mail.raw for mail in known])
    model = MultinomialNB().fit(counts, [mail.label == "spam" for mail in known])
    scores = model.predict_joint_log_proba(words.transform([mail.raw for mail in unknown]))
    return [(spam - ham, spam > ham) for ham, spam in scores]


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


def by_evaluate(name: str, protocols: Sequence[str]) -> None:
    if mails := [one.mail for one in load(name)]:
        bench = Bench(tokenized(mails, Needs(history=True)), Cutoffs())
        print_trials(name, bench.corpus, bench.run([Settings()], protocols))


def main() -> None:
    rows, ratios = [], []
    for name, protocol in HEADLINE + FURTHER:
        if load(name):
            ours, peer, textbook = (
                measure(f, name, protocol) for f in (spamnb, bogofilter, scikit_learn)
            )
            if (name, protocol) in HEADLINE:
                ratios.append(ours[0] / peer[0])
            cells = [
                " / ".join(f"{each[column]:.{places}f}" for each in (ours, peer, textbook))
                for column, places in enumerate((3, 2, 1))
            ]
            rows.append([f"{name} {protocol}", *cells])
    heading = ["Split", "(1−AUC) %", "Ham lost %", "Spam missed %"]
    print_table("spamnb / bogofilter / scikit-learn MultinomialNB on raw text", heading, rows)
    print(f"\n(1−AUC) against bogofilter, geometric mean of the first {len(ratios)}: ", end="")
    print(f"{geometric_mean(ratios):.2f}")
    by_evaluate("spamassassin", ["folds", "later", "online", "strangers"])
    by_evaluate("lingspam", ["folds"])


if __name__ == "__main__":
    main()
