"""Trials -> the figures that `evaluate` prints."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.evaluation import metrics
from spamnb.evaluation.conclusion import conclude
from spamnb.evaluation.protocols import Trial
from spamnb.score.verdict import SPAM, UNSURE
from spamnb.text import aligned, printable, tally

Figures = dict[str, Any]
Table = list[list[str]]
_WORST = 5
LEGEND = (
    "Rates are percentages. Spam missed includes unsure spam. @0.1 and @1 are spam missed when the "
    "cut-off\nloses 0.1% and 1% of ham. ECE is the mean gap between probability and outcome."
)
SCORES_LEGEND = "Percentages, with spam as the positive class. Unsure mail counts as not spam."


def figures(corpus: Corpus, trials: Sequence[Trial]) -> Figures:
    sizes = np.bincount(corpus.labels, minlength=len(corpus.classes)).tolist()
    messages = dict(zip(corpus.classes, sizes, strict=True))
    results = [_of_trial(corpus, trial) for trial in trials]
    return {"messages": messages, "results": results, "conclusion": conclude(messages, results)}


def _of_trial(corpus: Corpus, trial: Trial) -> Figures:
    scores, is_spam = trial.log_odds, trial.is_spam
    verdicts = np.array([result.verdict for result in trial.results])
    labels = np.array(corpus.classes)[trial.labels]
    error, low, high = metrics.ranking_error(scores, is_spam)
    pairs = Counter(zip(labels.tolist(), verdicts.tolist(), strict=True))
    columns = dict.fromkeys([*corpus.classes, *sorted(set(verdicts.tolist()) - {UNSURE}), UNSURE])
    lost, missed = ~is_spam & (verdicts == SPAM), is_spam & (verdicts != SPAM)
    by_score = np.argsort(scores, kind="stable")
    worst = [*by_score[lost[by_score]][::-1][:_WORST], *by_score[missed[by_score]][:_WORST]]
    return {
        "name": trial.settings.label,
        "kind": trial.settings.kind,
        "alpha": trial.settings.alpha,
        "meaning": bool(trial.settings.encoder),
        "options": trial.settings.options,
        "protocol": trial.protocol,
        "tested": len(scores),
        "one_minus_auc": 100 * error,
        "one_minus_auc_interval": [100 * low, 100 * high],
        "ham_lost": 100 * float(lost[~is_spam].mean()),
        "spam_missed": 100 * float(missed[is_spam].mean()),
        "unsure": 100 * float((verdicts == UNSURE).mean()),
        **{name: 100 * rate for name, rate in metrics.rates(verdicts == SPAM, is_spam).items()},
        "spam_missed_at": {
            f"{rate:g}": 100 * metrics.missed_at(scores, is_spam, rate / 100) for rate in (0.1, 1)
        },
        "calibration_error": metrics.calibration_error(scores, is_spam),
        "confusion": {
            label: {verdict: pairs[label, verdict] for verdict in columns}
            for label in corpus.classes
        },
        "worst": [
            {
                "source": corpus.sources[trial.rows[at]],
                "headline": corpus.headline(trial.rows[at]),
                "label": str(labels[at]),
                "verdict": trial.results[at].verdict,
                "probability": trial.results[at].probability,
            }
            for at in worst
        ],
    }


def main_table(results: Sequence[Figures]) -> Table:
    heading = ["protocol", "model", "1-AUC", "95% interval", "ham lost", "spam missed", "unsure"]
    table = [[*heading, "@0.1", "@1", "ECE"]]
    for each in results:
        rates = (
            each["ham_lost"],
            each["spam_missed"],
            each["unsure"],
            *each["spam_missed_at"].values(),
        )
        table.append(
            [
                each["protocol"],
                each["name"],
                f"{each['one_minus_auc']:.4f}",
                "{:.4f}-{:.4f}".format(*each["one_minus_auc_interval"]),
                *(f"{rate:.2f}" for rate in rates),
                f"{each['calibration_error']:.4f}",
            ]
        )
    return table


def scores_table(results: Sequence[Figures]) -> Table:
    names = ["accuracy", "precision", "recall", "f1"]
    rows = [[one["protocol"], one["name"], *(f"{one[n]:.2f}" for n in names)] for one in results]
    return [["protocol", "model", *names[:-1], "F1"], *rows]


def detail_tables(results: Sequence[Figures]) -> list[tuple[str, Table]]:
    """Each model's confusion matrix and worst mistakes, under the first protocol."""
    tables = []
    for each in results:
        if each["protocol"] != results[0]["protocol"]:
            continue
        title = f"{each['name']}, {each['protocol']}"
        rows = [[label, *map(str, row.values())] for label, row in each["confusion"].items()]
        tables.append((f"Verdicts: {title}", [["filed as", *each["confusion"][SPAM]], *rows]))
        rows = [
            [one["label"], one["verdict"], f"{one['probability']:.4f}"]
            + [printable(one[name]) for name in ("source", "headline")]
            for one in each["worst"]
        ]
        if rows:
            heading = ["filed as", "verdict", "p(spam)", "source", "sender and subject"]
            tables.append((f"Worst mistakes: {title}", [heading, *rows]))
    return tables


def describe(found: Figures) -> str:
    sections = [tally(found["messages"]), aligned(main_table(found["results"])), LEGEND]
    sections += [aligned(scores_table(found["results"])), SCORES_LEGEND]
    sections += [f"{title}\n{aligned(table)}" for title, table in detail_tables(found["results"])]
    return "\n\n".join([*sections, "\n".join(found["conclusion"].values())]) + "\n"
