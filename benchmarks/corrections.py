"""Whether one `learn` mends a mistake, and what `prune` costs."""

import os
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import splits
from benchmarks.common import JOBS, print_table, tokenized
from spamnb.corpus.batch import Needs
from spamnb.evaluation.metrics import ranking_error
from spamnb.model import fitting
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs, Result
from spamnb.teaching import new_lessons, training

PRUNINGS = {"none": (1, None), "`prune`": (2, None), "`--max-tokens 50000`": (1, 50_000)}


def main() -> None:
    mended: dict[str, list[bool]] = defaultdict(list)
    scored: dict[str, list[tuple[Result, bool]]] = defaultdict(list)
    sizes: dict[str, list[int]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        trained, copy = (str(Path(folder, name)) for name in ("trained.npz", "copy.npz"))
        for known, unknown in splits("spamassassin", "folds"):
            training.install(fitting.train(tokenized(known, Needs()), Settings()), trained)
            for name, limits in PRUNINGS.items():
                sizes[name].append(new_lessons.prune(shutil.copy(trained, copy), *limits)[1])
                results = Model.load(copy).classify_all(unknown, Cutoffs(), JOBS)
                scored[name] += [
                    (result, mail.label == "spam")
                    for mail, (_, result) in zip(unknown, results, strict=True)
                ]
            for mail, (result, _) in zip(unknown, scored["none"][-len(unknown) :], strict=True):
                if result.verdict != mail.label:
                    (change,) = new_lessons.correct(shutil.copy(trained, copy), [mail]).changes
                    os.unlink(f"{copy}.ledger")  # or the next copy would learn it too
                    mended[f"{mail.label} called {result.verdict}"].append(
                        change.after.verdict == mail.label
                    )

    mended["all"] = [each for group in mended.values() for each in group]
    rows = [
        [name, len(group), sum(group), f"{100 * np.mean(group):.1f}"]
        for name, group in mended.items()
    ]
    print_table("Corrections", ["Mistake", "Messages", "Right after one `learn`", "%"], rows)
    rows = [[name, f"{np.mean(sizes[name]):,.0f}", *_errors(scored[name])] for name in PRUNINGS]
    print_table("Pruning", ["Pruning", "Tokens", "(1−AUC) %", "Ham lost %", "Spam missed %"], rows)


def _errors(scored: list[tuple[Result, bool]]) -> list[str]:
    is_spam = np.array([spam for _, spam in scored])
    called = np.array([result.verdict == "spam" for result, _ in scored])
    error = ranking_error(np.array([result.log_odds for result, _ in scored]), is_spam)[0]
    lost, missed = called[~is_spam].mean(), 1 - called[is_spam].mean()
    return [f"{100 * error:.3f}", f"{100 * lost:.2f}", f"{100 * missed:.1f}"]


if __name__ == "__main__":
    main()
