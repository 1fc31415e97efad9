"""`evaluate`: measure the filter on labelled mail."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from spamnb.cli import accounts, common
from spamnb.cli.globs import MailCommand
from spamnb.cli.labelled import GivenMail, mail_options, read_corpus
from spamnb.cli.output import echo_json, warn
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.errors import SpamnbError, reason
from spamnb.evaluation import protocols, summary
from spamnb.kinds import DEFAULT_KIND, KINDS
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.sorting.accounts.access import Access

_FOR_TRAINING = {"kinds", "alphas", "chosen", "folds", "meaning", "encoder", "traits"}


@click.command(cls=MailCommand)
@mail_options
@accounts.account_option
@click.option(
    "-m",
    "--model",
    type=common.ANY_PATH,
    metavar="FILE",
    help="Test this saved model on all the mail, and train nothing.",
)
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(list(KINDS)),
    multiple=True,
    default=[DEFAULT_KIND],
    help="The kind of model. Repeat it to compare kinds.  [default: calibrated]",
)
@click.option(
    "--alpha",
    "alphas",
    type=float,
    multiple=True,
    help="The smoothing, as for `train`. Repeat it to compare values.",
)
@click.option(
    "--protocol",
    "chosen",
    type=click.Choice(list(protocols.PROTOCOLS)),
    multiple=True,
    help="How to test: by cross-validation, on the later half, on each message before learning "
    "it, or on new senders. Repeatable.  [default: all that the mail allows]",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    default=5,
    show_default=True,
    metavar="N",
    help="The number of parts for the protocols folds and strangers.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Also write an HTML page with plots.",
)
@common.meaning_options
@common.traits_option
@common.vocabulary_options
@common.cutoff_options
@common.json_option
@common.jobs_option
def evaluate(
    mail: GivenMail,
    account: Access,
    model: str | None,
    kinds: Sequence[str],
    alphas: Sequence[float | None],
    chosen: Sequence[str],
    folds: int,
    report: Path | None,
    encoder: str | None,
    traits: bool,
    cutoffs: Cutoffs,
    as_json: bool,
    jobs: int,
    **vocabulary: Any,
) -> None:
    """Measure the filter on your own mail.

    It trains on some of the mail and tests on the rest, or with -m tests a saved model on all of
    it. No saved model is changed.

    \b
    Example:
      spamnb evaluate ./ham ./spam
      spamnb evaluate ./ham ./spam --kind calibrated --kind gda --report report.html
      spamnb evaluate -m model.npz --table test.csv
    """
    if report:
        _check_report(report)

    def read(needs: Needs) -> Corpus:
        needs = needs._replace(names=bool(report), history=True)
        corpus, skipped = read_corpus(mail, needs, jobs, account)
        if skipped:
            warn(f"skipped: {skipped}")
        return corpus

    curves = {}
    if model is not None:
        _refuse_with_a_model(_FOR_TRAINING | set(vocabulary))
        saved = Model.load(model_path(model))
        cutoffs.resolve(saved.kind.policy)  # before the mail is read, not after
        corpus = read(saved.settings.needs)
        trials, notes = [protocols.trial_of_saved(saved, corpus, cutoffs)], _caveats(saved, corpus)
    else:
        candidates = _candidates(kinds, alphas, traits, encoder, vocabulary)
        cutoffs.resolve(candidates[0].new_kind().policy)
        corpus = read(_needs_of_all(candidates))
        bench = protocols.Bench(corpus, cutoffs, folds)
        trials, notes = bench.run(candidates, chosen), bench.notes
        if report:
            curves = {each.label: bench.learning_curve(each) for each in candidates}
    for note in notes:
        warn(note)
    figures = summary.figures(corpus, trials)
    if as_json:
        echo_json(figures)
    else:
        sys.stdout.write(summary.describe(figures))
    if report:
        from spamnb.evaluation.report import write_page

        try:
            write_page(report, corpus, trials, curves, notes)
        except OSError as error:
            cause = f"cannot write {report}: {reason(error)}"
            raise SpamnbError(f"{cause}; choose another file") from None
        warn(f"wrote the report to {report}")


def _check_report(report: Path) -> None:
    if not find_spec("matplotlib"):
        cure = "install the [report] extra, or run `pipx inject spamnb matplotlib`"
        raise SpamnbError(f"--report needs matplotlib; {cure}")
    if not report.parent.is_dir():
        raise SpamnbError(f"cannot write {report}: its folder is missing; choose another file")


def _refuse_with_a_model(names: set[str]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        source = option.name in names and context.get_parameter_source(option.name)
        if source == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"-m tests the model as it is; leave out {option.opts[0]}.")


def _caveats(model: Model, corpus: Corpus) -> list[str]:
    """Why a saved model's figures on this mail may mislead."""
    notes = [model.verdict_rule(Cutoffs()).shortage]
    if learned := len(model.labels_by_digest().keys() & corpus.digests):
        notes.append(
            f"the model has learned {learned:,} of these {len(corpus):,} messages, "
            "which flatters it; test on other mail, or leave out -m"
        )
    return list(filter(None, notes))


def _candidates(
    kinds: Sequence[str],
    alphas: Sequence[float | None],
    traits: bool,
    encoder: str | None,
    vocabulary: dict[str, Any],
) -> list[Settings]:
    """The settings to compare: each kind with each alpha, and then again with the encoder."""
    on_traits = [kind for kind in kinds if traits and KINDS[kind].traits_on_request]
    if traits and not on_traits:
        raise click.UsageError("--traits is a choice for the logistic kind; add --kind logistic.")
    candidates = [
        Settings(kind, alpha, traits=kind in on_traits, **vocabulary).explicit()
        for kind in kinds
        for alpha in alphas or [None]
    ]
    if encoder:
        able = [each for each in candidates if KINDS[each.kind].takes_meaning] or candidates
        candidates += [common.with_encoder(each, encoder) for each in able]
    return list(dict.fromkeys(candidates))


def _needs_of_all(candidates: Sequence[Settings]) -> Needs:
    return Needs(
        tokens=any(each.uses_tokens for each in candidates),
        words_only=any(each.words_only for each in candidates),
        traits=any(each.needs.traits for each in candidates),
        encoder=candidates[-1].encoder,
    )
