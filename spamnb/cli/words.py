"""`words`: list the most telling words of each class."""

from typing import Any

import click

from spamnb.cli import common
from spamnb.cli.globs import MailCommand
from spamnb.cli.labelled import GivenMail, mail_options, read_corpus
from spamnb.cli.output import echo_json, warn
from spamnb.evaluation.telling_words import telling_words, word_tables
from spamnb.model.fitting import train
from spamnb.model.settings import Settings
from spamnb.text import aligned


@click.command(cls=MailCommand)
@mail_options
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=15,
    show_default=True,
    metavar="N",
    help="How many to list for each class.",
)
@click.option(
    "--kind",
    type=click.Choice(["multinomial", "bernoulli"]),
    default="multinomial",
    show_default=True,
    help="Count a word each time that it occurs, or once a message.",
)
@click.option("--alpha", type=float, help="Laplace smoothing.  [default: 1]")
@click.option("--all-tokens", is_flag=True, help="Also list pairs, links, header fields and so on.")
@common.json_option
@common.jobs_option
def words(
    mail: GivenMail, top: int, all_tokens: bool, as_json: bool, jobs: int, **choices: Any
) -> None:
    """List the most telling words of each class.

    A word's weight is ln(P(word | its class) / P(word | the other class)). Give the mail or the
    table, since a saved model holds no words, only their hashes.

    \b
    Example:
      spamnb words ./ham ./spam
      spamnb words --table spam.csv --top 5
    """
    settings = Settings(words_only=not all_tokens, **choices)
    corpus, skipped = read_corpus(mail, settings.needs._replace(names=True), jobs)
    if skipped:
        warn(f"skipped: {skipped}")
    found = telling_words(train(corpus, settings), corpus, top)
    if as_json:
        echo_json({name: [word._asdict() for word in own] for name, own in found.items()})
    else:
        print("\n\n".join(f"{title}\n{aligned(table)}" for title, table in word_tables(found)))
