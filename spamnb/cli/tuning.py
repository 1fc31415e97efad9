"""`tune` and `encoder`: the settings that can change without training again."""

import math

import click

from spamnb.cli import common
from spamnb.cli.output import echo, echo_json, warn
from spamnb.errors import SpamnbError
from spamnb.meaning.encoder import PROBE, encode
from spamnb.meaning.fetch import fetch
from spamnb.meaning.source import Unavailable
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs, Tuning
from spamnb.teaching import tuning
from spamnb.text import aligned

_LEAST_LOSS, _MOST_LOSS = 0.0001, 20


def _percentage(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> float | None:
    if text is None:
        return None
    try:
        percent = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        percent = math.nan
    if not _LEAST_LOSS <= percent <= _MOST_LOSS:
        limits = f"{_LEAST_LOSS} to {_MOST_LOSS}"
        raise click.BadParameter(f"give a percentage from {limits}; 0.1 is one ham in 1,000.")
    return percent


@click.command()
@click.option(
    "--lose",
    metavar="PERCENT",
    callback=_percentage,
    help="Keep the spam cut-off where about this share of ham is taken for spam.",
)
@common.cutoff_options
@click.option("--default", is_flag=True, help="Go back to the default cut-offs.")
@common.json_option
@common.model_option
def tune(
    lose: float | None, cutoffs: Cutoffs, default: bool, as_json: bool, model: str | None
) -> None:
    """Show what each cut-off would cost, or choose one.

    A cut-off is the probability above which mail is spam. A higher one loses less good mail, and
    misses more spam. Both are measured on the mail that the model has learned, each message
    scored as if it were new.

    \b
    Example:
      spamnb tune
      spamnb tune --lose 0.1
    """
    if lose is not None and cutoffs.spam is not None:
        raise click.UsageError("Give --lose or --spam-cutoff, not both.")
    if default or lose is not None or cutoffs != Cutoffs():
        loaded = tuning.choose(model_path(model), cutoffs, lose, afresh=default)
    else:
        loaded = Model.load(model_path(model), lessons=False)
    costs, (spam, ham) = tuning.costs(loaded), loaded.cutoffs
    if as_json:
        choices = [
            {"lose": one.lose, "spam_cutoff": one.spam_cutoff, "present": one.present}
            | one.forecast.as_json()
            for one in costs.choices
        ]
        echo_json(
            {
                "lose": loaded.tuning.lose,
                "spam_cutoff": spam,
                "ham_cutoff": ham,
                "default": loaded.tuning == Tuning(),
                "scored": {"ham": costs.ham, "spam": costs.spam},
                "choices": choices,
                "warnings": costs.warnings,
            }
        )
        return
    echo(f"Cut-offs: {describe_cutoffs(loaded)}.")
    if costs.choices:
        heading = ["", "--lose", "cut-off", "ham lost", "spam missed", "unsure"]
        print(f"\n{aligned([heading, *map(_row, costs.choices)])}\n")
        echo(f"* is the present choice. Measured on {costs.ham:,} ham and {costs.spam:,} spam.")
        echo("Where there were too few cases for one figure, the 95% range is given.")
    for warning in costs.warnings:
        warn(warning)


def describe_cutoffs(model: Model) -> str:
    """Say in one line what the model's cut-offs are, and why."""
    spam, ham = map(_probability, model.cutoffs)
    spam_cutoff, ham_cutoff, lose = model.tuning
    why = "the default" if spam_cutoff is ham_cutoff is None else "fixed by `tune`"
    if lose is not None and spam_cutoff is not None:
        why = f"following the mail, to lose {lose:g}% of ham"
    elif lose is not None:
        why += f"; --lose {lose:g} has no effect, as this model keeps no scores"
    if model.verdict_rule(Cutoffs()).takes_care:
        why += "; higher for kinds of mail that it hardly knows"
    return f"spam above {spam}, ham up to {ham} ({why})"


def _row(choice: tuning.Choice) -> list[str]:
    lose = "" if choice.lose is None else f"{choice.lose:g}"
    rates = map(str, choice.forecast)
    return ["*" * choice.present, lose, _probability(choice.spam_cutoff), *rates]


def _probability(value: float) -> str:
    """Write a probability with three digits after its leading nines or zeros."""
    leading = -math.floor(math.log10(min(value, 1 - value))) - 1 if 0 < value < 1 else 0
    return f"{round(value, leading + 3):.15g}"


@click.command()
@click.argument("name", required=False, metavar="[NAME_OR_FOLDER]")
@common.model_option
def encoder(name: str | None, model: str | None) -> None:
    """Fetch or locate the encoder of a --meaning model.

    Alone, it fetches the encoder again if that is needed. With a name or folder, it tells the
    model where the encoder now is.

    \b
    Example:
      spamnb encoder
      spamnb encoder /usr/local/share/all-MiniLM-L6-v2
    """
    path = model_path(model)
    source = Model.load(path, lessons=False).settings.encoder
    if not source:
        raise SpamnbError("this model has no encoder; train it with --meaning")
    if name:
        tuning.move_encoder(path, source := fetch(name, warn))
    try:
        encode(source, [PROBE])
    except Unavailable:
        tuning.move_encoder(path, source := fetch(source.name, warn, again=True))
    echo(f"The encoder is in {source.folder}, and works.")
