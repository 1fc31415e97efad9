"""`evaluate`: measure the filter on labelled mail."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from spamnb.cli import accounts, common
from spamnb.cli.globs import MailCommand
from spamnb.cli.labelled import GivenMail, mail_options, read_corpus
from spamnb.cli.output import echo_json, warn
from spamnb.corpus.batch import Needs
from spamnb.errors import SpamnbError, reason
from spamnb.evaluation import protocols, summary
from spamnb.kinds import DEFAULT_KIND, KINDS
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.sorting.accounts.access import Access


@click.command(cls=MailCommand)
@mail_options
@accounts.account_option
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(list(KINDS)),
    multiple=True,
    default=[DEFAULT_KIND],
    help="Repeat it to compare kinds.  [default: calibrated]",
)
@click.option("--alpha", "alphas", type=float, multiple=True, help="Repeat it to compare alphas.")
@click.option(
    "--protocol",
    "chosen",
    type=click.Choice(list(protocols.PROTOCOLS)),
    multiple=True,
    help="How mail is held out for testing. Repeatable.  [default: all that the mail allows]",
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

    No saved model is read or changed.

    \b
    Example:
      spamnb evaluate ./ham ./spam
      spamnb evaluate ./ham ./spam --kind calibrated --kind gda --report report.html
    """
    on_traits = [kind for kind in kinds if traits and KINDS[kind].traits_on_request]
    if traits and not on_traits:
        raise click.UsageError("--traits is a choice for the logistic kind; add --kind logistic.")
    candidates = [
        Settings(kind, alpha, traits=kind in on_traits, **vocabulary).explicit()
        for kind in kinds
        for alpha in alphas or [None]
    ]
    cutoffs.resolve(candidates[0].new_kind().policy)  # before the mail is read, not after
    if report and not find_spec("matplotlib"):
        cure = "install the [report] extra, or run `pipx inject spamnb matplotlib`"
        raise SpamnbError(f"--report needs matplotlib; {cure}")
    if report and not report.parent.is_dir():
        raise SpamnbError(f"cannot write {report}: its folder is missing; choose another file")
    if encoder:  # beside the same without it
        able = [each for each in candidates if KINDS[each.kind].takes_meaning] or candidates
        candidates += [common.with_encoder(each, encoder) for each in able]
    needs = Needs(
        tokens=any(each.uses_tokens for each in candidates),
        words_only=vocabulary["words_only"],
        traits=any(each.needs.traits for each in candidates),
        names=bool(report),
        history=True,
        encoder=candidates[-1].encoder,
    )
    corpus, skipped = read_corpus(mail, needs, jobs, account)
    if skipped:
        warn(f"skipped: {skipped}")
    bench = protocols.Bench(corpus, cutoffs, folds)
    trials = bench.run(list(dict.fromkeys(candidates)), chosen)
    for note in bench.notes:
        warn(note)
    figures = summary.figures(corpus, trials)
    if as_json:
        echo_json(figures)
    else:
        sys.stdout.write(summary.describe(figures))
    if report:
        from spamnb.evaluation.report import write_page

        try:
            write_page(report, bench, trials, figures)
        except OSError as error:
            raise SpamnbError(
                f"cannot write {report}: {reason(error)}; choose another file"
            ) from None
        warn(f"wrote the report to {report}")
