"""Every kind on one corpus, learning curves, traits in the default, and a published table."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import DATA, load, print_table, print_trials, tokenized
from spamnb.corpus.batch import Needs
from spamnb.evaluation import plots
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
    curves = [bench.learning_curve(settings, draws=3) for settings in contenders]
    rows = [
        [f"{points[0][0]:,}", *(f"{100 * error:.3f}" for _, error in points)]
        for points in zip(*curves, strict=True)
    ]
    print_table("Learning curves, (1−AUC) %", ["Messages", *(s.label for s in contenders)], rows)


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
    heading = ["Variant", "λ", "Attributes", "Paper: recall, precision %", "spamnb"]
    print_table("Ling-Spam, Androutsopoulos et al. (2000)", heading, published_rows())


if __name__ == "__main__":
    main()
