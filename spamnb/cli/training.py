"""`tokenize` and `train`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from spamnb.cli import accounts, common
from spamnb.cli.globs import MailCommand
from spamnb.cli.labelled import GivenMail, mail_options, read_corpus
from spamnb.cli.output import LISTED, echo, warn, warn_of_skips
from spamnb.corpus.batch import Needs
from spamnb.kinds import DEFAULT_KIND, KINDS
from spamnb.kinds.counting import Counting
from spamnb.mail.message import ParsedMessage
from spamnb.model import fitting
from spamnb.model.advice import advice
from spamnb.model.forecast import forecast
from spamnb.model.location import model_path
from spamnb.model.settings import Settings
from spamnb.sorting.accounts.access import Access
from spamnb.stores.reader import STDIN, Reader
from spamnb.teaching import training
from spamnb.text import tally
from spamnb.tokens.runs import spell
from spamnb.tokens.tokenizer import token_runs


@click.command(cls=MailCommand)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write the vocabulary, matrices and traits here.",
)
@mail_options
@common.vocabulary_options
@common.jobs_option
def tokenize(output: Path | None, mail: GivenMail, jobs: int, **vocabulary: Any) -> None:
    """Print a message's tokens, or export mail as matrices.

    Tokens are what the model counts: words, pairs of words, links, and parts of the header.

    \b
    Example:
      spamnb tokenize msg.eml
      spamnb tokenize ./ham ./spam -o features --min-count 2
    """
    settings = Settings(**vocabulary)
    if output is None:
        if len(mail.paths) > 1 or any(mail._replace(paths=())) or settings.trims:
            raise click.UsageError("Add -o DIR to build a vocabulary from ham and spam.")
        _print_tokens(mail.paths or [STDIN], settings.words_only)
        return
    from spamnb.model.matrices import write_folder

    needs = Needs(words_only=settings.words_only, traits=True, names=True)
    corpus, skipped = read_corpus(mail, needs, jobs)
    columns = write_folder(corpus, settings, output)
    echo(f"Wrote {len(corpus):,} messages by {columns:,} tokens to {output}")
    if skipped:
        echo(f"Skipped: {skipped}")


def _print_tokens(paths: Sequence[str], words_only: bool) -> None:
    reader = Reader(warn)
    for number, mail in enumerate(reader.read_some(paths)):
        message = ParsedMessage(mail.raw)
        lines = [token + b"\n" for token in spell(token_runs(message, words_only))]
        sys.stdout.buffer.write((b"\n" if number else b"") + b"".join(lines))
        for note in message.notes:
            warn(f"{mail.source}: {note}")
    warn_of_skips(reader)


@click.command(cls=MailCommand)
@mail_options
@accounts.account_option
@click.option(
    "--from",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Train on the output of `tokenize -o` instead of mail.",
)
@click.option(
    "--kind",
    type=click.Choice(list(KINDS)),
    default=DEFAULT_KIND,
    show_default=True,
    help="The kind of model. The default filters mail best; the others are for study.",
)
@click.option(
    "--alpha",
    type=float,
    help="Laplace smoothing; for logistic, the L2 penalty.  [default: 1; calibrated 0.03]",
)
@common.meaning_options
@common.traits_option
@common.vocabulary_options
@common.model_option
@common.jobs_option
def train(
    mail: GivenMail,
    account: Access,
    folder: Path | None,
    encoder: str | None,
    model: str | None,
    jobs: int,
    **choices: Any,
) -> None:
    """Make a new model from your ham and your spam.

    HAM is good mail, and SPAM is spam. Each is a folder of messages, a Maildir or an mbox; 50
    messages of each are a start. The new model replaces the old one, but keeps your corrections.
    `restore` brings the old one back.

    \b
    Example:
      spamnb train ./ham ./spam
      spamnb train ~/Maildir ~/Maildir/.Junk --class receipts=./receipts
    """
    if folder and encoder:
        raise click.UsageError("--meaning needs the mail itself; give HAM and SPAM, not --from.")
    settings, path = common.with_encoder(Settings(**choices), encoder), model_path(model)
    click.get_current_context().with_resource(training.begun(path))
    if folder is None:
        corpus, skipped = read_corpus(mail, settings.needs, jobs, account)
    elif any(mail) or any(account):
        raise click.UsageError("Give either mail or --from, not both.")
    else:
        from spamnb.model.matrices import read_folder

        (corpus, settings), skipped = read_folder(folder, settings), ""
    trained = fitting.train(corpus, settings)
    learned, misfiled = tally(trained.messages), fitting.misfiled(trained, corpus)
    kept_as, lacks, corrected, lost = training.install(trained, path, corpus)

    size = f" and {len(trained.keys):,} tokens" if settings.uses_tokens else ""
    echo(f"Learned {learned}{size} ({settings.kind}{' with meaning' if encoder else ''}).")
    if skipped:
        echo(f"Skipped: {skipped}.")
    if (expected := forecast(trained)) and not expected.is_vague:
        echo(f"On mail like this, expect {expected}; newer mail is harder.")
    _print_misfiled(misfiled)
    if corrected:
        echo(f"Kept {corrected:,} of your corrections, which makes {tally(trained.messages)}.")
    if lost and not isinstance(trained.kind, Counting):
        warn(f"a {settings.kind} model cannot take the corrections that you have made")
    elif lost:
        warn(
            f"{lost:,} of your corrections are of mail that was not read, and whose words are no "
            "longer stored; they return when `train` or `sort` reads that mail"
        )
    if kept_as and lacks is None:
        echo(f"The file that was there is no readable model, and is kept as {kept_as}")
    elif kept_as:
        echo(f"The previous model is kept as {kept_as}")
        echo(f"The new model lacks {lacks:,} of the messages that it had learned.")
    echo(f"Saved the model to {path}")
    for warning in advice(trained):
        warn(warning)


def _print_misfiled(misfiled: list[fitting.Misfiled]) -> None:
    if misfiled:
        echo(f"{len(misfiled):,} may be misfiled, the likeliest first:")
    for source, label, probability, headline in misfiled[:LISTED]:
        echo(f"  filed as {label}, probability of spam {probability:.4f}: {source}")
        if headline:
            echo(f"    {headline}")
