"""The report's plots. No text from mail goes into them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from spamnb.evaluation import metrics
from spamnb.evaluation.protocols import Trial
from spamnb.score.verdict import logit

_COLOURS = {"ham": "#0072b2", "spam": "#d55e00"}  # told apart with any colour vision


def _canvas(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _plain_numbers(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def trade_off(trials: Sequence[Trial]) -> Figure:
    figure, axes = _canvas(
        f"Error trade-off ({trials[0].protocol})", "ham lost, %", "spam missed, %"
    )
    for trial in trials:
        lost, missed = metrics.trade_off(trial.log_odds, trial.is_spam)
        (line,) = axes.plot(100 * lost, 100 * missed, label=trial.settings.label)
        caught = np.array([result.verdict == "spam" for result in trial.results])
        at_cutoff = 100 * caught[~trial.is_spam].mean(), 100 * (~caught[trial.is_spam]).mean()
        axes.plot(*at_cutoff, "o", color=line.get_color(), clip_on=False)
    axes.plot([], [], "o", color="grey", label="at the spam cut-off")
    # Logarithmic, to open up the low-error corner, but linear near zero so that zero shows.
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.4)
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    _plain_numbers(axes)
    axes.legend(frameon=False, fontsize="small")
    return figure


def histogram(trial: Trial) -> Figure:
    title = f"Scores: {trial.settings.label} ({trial.protocol})"
    figure, axes = _canvas(title, "log odds of spam (outliers in the end bars)", "messages")
    low, high = np.quantile(trial.log_odds, [0.02, 0.98])
    edges = np.linspace(min(low, -5), max(high, 5), 61)
    scores = trial.log_odds.clip(edges[0], edges[-1])
    for name, rows in (("ham", ~trial.is_spam), ("spam", trial.is_spam)):
        axes.hist(
            scores[rows], edges.tolist(), color=_COLOURS[name], alpha=0.6, label=name, log=True
        )
    spam_cutoff, ham_cutoff = trial.cutoffs
    for name, cutoff, style in (("ham", ham_cutoff, ":"), ("spam", spam_cutoff, "--")):
        if 0 < cutoff < 1:
            axes.axvline(logit(cutoff), color="black", linestyle=style, label=f"{name} cut-off")
    _plain_numbers(axes)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    return figure


def reliability(trials: Sequence[Trial]) -> Figure:
    title = f"Reliability ({trials[0].protocol}); larger dots hold more mail"
    figure, axes = _canvas(title, "probability of spam given", "share that was spam")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="perfect")
    for trial in trials:
        claimed, actual, sizes = metrics.reliability(trial.log_odds, trial.is_spam)
        axes.scatter(
            claimed, actual, 8 + 12 * np.log(sizes), alpha=0.75, label=trial.settings.label
        )
    axes.legend(frameon=False, fontsize="small")
    return figure


def learning_curves(curves: Mapping[str, Sequence[tuple[int, float]]]) -> Figure:
    figure, axes = _canvas("Learning curves", "messages trained on", "(1−AUC) %")
    for name, curve in curves.items():
        axes.plot(
            [size for size, _ in curve], [100 * error for _, error in curve], "o-", label=name
        )
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.4)
    axes.set(ylim=(0, 100))
    _plain_numbers(axes)
    axes.legend(frameon=False, fontsize="small")
    return figure
