"""Every kind on one corpus, learning curves, traits in the default, and a published table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import splits
from benchmarks.common import DATA, JOBS, load, print_table, print_trials, tokenized
from spamnb.corpus.batch import Needs
from spamnb.evaluation import plots
from spamnb.evaluation.metrics import ranking_error
from spamnb.evaluation.protocols import Bench
from spamnb.kinds import KINDS
from spamnb.model.fitting import train
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail

ON_TRAITS = Settings("logistic", traits=True)
PLOTTED = "calibrated", "multinomial", "logistic", "gda"
# Androutsopoulos et al. (2000), Table 2: variant, lambda, attributes, recall, precision.
PUBLISHED = [
    ("bare", 1, 50, 81.10, 96.85),
    ("lemm_stop", 1, 100, 82.78, 99.49),
    ("lemm_stop", 9, 100, 78.41, 99.47),
]


def compare_kinds(bench: Bench) -> None:
    trials = bench.run([*map(Settings, KINDS), ON_TRAITS], ["folds"])
    print_trials("Every kind", bench.corpus, trials)
    shown = [trial for trial in trials if trial.settings.label in PLOTTED]
    plots.trade_off(shown).savefig(DATA / "trade-off.png", dpi=110)  # for docs/models.md


def learning_curves(bench: Bench) -> None:
    contenders = [
        Settings("gda"),
        ON_TRAITS,
        *map(Settings, ("multinomial", "logistic", "calibrated")),
    ]
    curves = [bench.learning_curve(settings, draws=10) for settings in contenders]
    rows = [
        [f"{points[0][0]:,}", *(f"{100 * error:.3f}" for _, error in points)]
        for points in zip(*curves, strict=True)
    ]
    print_table("Learning curves, (1−AUC) %", ["Messages", *(s.label for s in contenders)], rows)


def traits_in_the_default() -> Iterator[list[str]]:
    """Add a share of the categorical kind's log odds to the default's."""
    for name in ("spamassassin", "lingspam"):
        for protocol in ("folds", "small") + (("later",) if name == "spamassassin" else ()):
            errors = []
            for known, unknown in splits(name, protocol) if load(name) else ():
                corpus = tokenized(known, Needs(traits=True))
                tokens, traits = (
                    np.array([r.log_odds for _, r in model.classify_all(unknown, Cutoffs(), JOBS)])
                    for model in (train(corpus, Settings()), train(corpus, Settings("categorical")))
                )
                is_spam = np.array([mail.label == "spam" for mail in unknown])
                errors.append(
                    [ranking_error(tokens + w * traits, is_spam)[0] for w in (0, 0.05, 0.2)]
                )
            if errors:
                yield [f"{name} {protocol}", *(f"{100 * e:.3f}" for e in np.mean(errors, axis=0))]


def published_rows() -> Iterator[list[object]]:
    for variant, odds, attributes, recall, precision in PUBLISHED if load("lingspam") else ():
        files = sorted(Path(DATA, "lingspam", variant).glob("part*/*.txt"))
        mails = [
            Mail(f.parent.name, f.read_bytes(), "spam" if "spmsg" in f.name else "ham")
            for f in files
        ]
        settings = Settings("bernoulli", max_features=attributes, words_only=True)
        caught = []
        for part in sorted({mail.source for mail in mails}):
            model = train(
                tokenized([m for m in mails if m.source != part], settings.needs), settings
            )
            test = [mail for mail in mails if mail.source == part]
            results = model.classify_all(test, Cutoffs(spam=odds / (odds + 1)))
            caught += [
                m.label for m, (_, r) in zip(test, results, strict=True) if r.verdict == "spam"
            ]
        right, spam = caught.count("spam"), sum(mail.label == "spam" for mail in mails)
        ours = f"{100 * right / spam:.2f}, {100 * right / len(caught):.2f}"
        yield [variant, odds, attributes, f"{recall:.2f}, {precision:.2f}", ours]


def main() -> None:
    mails = [one.mail for one in load("spamassassin")]
    bench = Bench(tokenized(mails, Needs(traits=True, history=True)), Cutoffs())
    compare_kinds(bench)
    learning_curves(bench)
    heading = ["Split", "Default", "+ 0.05 × traits", "+ 0.2 × traits"]
    print_table("Traits in the default, (1−AUC) %", heading, traits_in_the_default())
    heading = ["Variant", "λ", "Attributes", "Paper: recall, precision %", "spamnb"]
    print_table("Ling-Spam, Androutsopoulos et al. (2000)", heading, published_rows())


if __name__ == "__main__":
    main()
