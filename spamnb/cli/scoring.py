"""`classify`, `filter` and `explain`."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee
from typing import Any

import click

from spamnb.classifying import classes, explanation
from spamnb.cli import common
from spamnb.cli.filter import deliver, with_options
from spamnb.cli.output import ERROR, Headlines, echo_json, warn, warn_of_notes, warn_of_skips
from spamnb.cli.tables import GivenTexts, reader_for, unlabelled_text_options
from spamnb.decision.decide import Decision, decide_all, decide_one
from spamnb.errors import SpamnbError
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.score.verdict import HAM, SPAM, UNSURE, Cutoffs
from spamnb.stores.reader import STDIN, Mail, Reader
from spamnb.stores.texts import as_message

_DECIDED_AT_ONCE = 64
"""The ledger is closed between them, so that a long or paused run keeps no writer waiting."""


@click.command()
@common.paths_argument
@common.text_option
@unlabelled_text_options
@common.json_option
@click.option(
    "--exit-code",
    is_flag=True,
    help="For one message, exit 0 for spam, 1 for ham, 2 for unsure, 3 on error.",
)
@common.cutoff_options
@common.model_option
@common.jobs_option
def classify(
    paths: Sequence[str],
    text: str | None,
    texts: GivenTexts | None,
    as_json: bool,
    exit_code: bool,
    cutoffs: Cutoffs,
    model: str | None,
    jobs: int,
) -> int:
    """Print each message's verdict and probability of spam.

    PATH is a message, a folder of mail or an mbox. Without it, standard input is one message.

    \b
    Example:
      spamnb classify msg.eml
      spamnb classify --json ~/Maildir
      spamnb classify --text 'URGENT: claim your prize'
    """
    loaded = Model.load(model_path(model), lessons=False)
    shortage = loaded.verdict_rule(cutoffs).shortage
    reader = reader_for(texts)
    mails = _given(reader, paths, text, texts)
    if exit_code:
        mails = [_only_message(mails, "--exit-code")]
    status, notes, headlines = 0, [], Headlines()
    decided = _decided(loaded, model_path(model), headlines.noting(mails), cutoffs, jobs)
    for source, result, class_probability in decided:
        if as_json:
            of_class = {"class_probability": class_probability} if len(loaded.classes) > 2 else {}
            echo_json({"source": source, **result.as_json(), **of_class})
        else:
            headlines.echo(f"{result.verdict:<6} {result.probability:.4f}  {source}", source)
        notes += [(source, note) for note in result.notes if note != shortage]
        if exit_code:
            status = {SPAM: 0, UNSURE: 2}.get(result.verdict, 1)
    warn_of_notes(notes)
    if shortage:
        warn(shortage)
    warn_of_skips(reader)
    return ERROR if reader.missed_a_path else status


def _decided(
    model: Model, path: str, mails: Iterable[Mail], cutoffs: Cutoffs, jobs: int
) -> Iterator[tuple[str, Decision, float | None]]:
    """Give each source, its decision and its class's probability, if the score chose the class."""
    mails, to_score = tee(mails)
    results = zip(classes.classify_with_class(model, to_score, cutoffs, jobs), mails, strict=True)
    while some := list(islice(results, _DECIDED_AT_ONCE)):
        decisions = decide_all([(scored, mail.raw) for (_, scored, _), mail in some], [path])
        for ((source, scored, of_class), _), decision in zip(some, decisions, strict=True):
            yield source, decision, of_class if decision.verdict == scored.verdict else None


def _given(
    reader: Reader, paths: Sequence[str], text: str | None, texts: GivenTexts | None = None
) -> Iterable[Mail]:
    """The messages to score: from the paths, the text or the tables, else standard input."""
    if bool(paths) + bool(texts and texts.tables) + (text is not None) > 1:
        raise click.UsageError("Give only one of PATH, --text and --table.")
    if texts and texts.tables:
        return texts.read_tables(reader.skipped, labelled=False)
    if text is None:
        return reader.read_some(paths or [STDIN])
    if texts:
        raise click.UsageError("--lines goes with a PATH or standard input, not with --text.")
    if not text.strip():
        raise click.UsageError("--text is empty.")
    return [Mail("--text", as_message(os.fsencode(text)))]


def _only_message(mails: Iterable[Mail], needed_by: str) -> Mail:
    first, *others = islice(mails, 2)
    if others:
        raise SpamnbError(
            f"{needed_by} takes one message, but there are more; name one, like {first.source}"
        )
    return first


@click.command("filter")
@with_options
def filter_command(**options: Any) -> int:
    """Add a verdict header to a message, for a delivery agent.

    It copies the message from standard input to standard output, adding an X-Spamnb header.
    On any failure the message is written unchanged and the status is 75.

    \b
    Example:
      spamnb filter < msg.eml
    """
    return deliver(lambda: options)


@click.command()
@click.argument("path", required=False, type=common.ANY_PATH)
@common.text_option
@common.json_option
@common.cutoff_options
@common.model_option
def explain(
    path: str | None, text: str | None, as_json: bool, cutoffs: Cutoffs, model: str | None
) -> None:
    """Show why a message gets its verdict.

    It lists what each part of the message adds to the score, and the strongest clues. If
    the model has classes such as receipts, it also shows why the message got its class.

    \b
    Example:
      spamnb explain msg.eml
      spamnb explain inbox.mbox:12
    """
    loaded = Model.load(model_path(model), lessons=False)
    mail = _only_message(_given(Reader(warn), [] if path is None else [path], text), "explain")
    found, parts = explanation.break_down(loaded, mail.raw, cutoffs)
    decision = decide_one(found.result, mail.raw, [model_path(model)])
    found, name = found._replace(result=decision), decision.verdict
    of_class = (
        None if name in (HAM, SPAM, UNSURE) else classes.explain_class(loaded, mail.raw, name)
    )
    if as_json:
        fields = decision.as_json() | explanation.as_json(found, parts)
        extra = {"class": explanation.as_json(*of_class)} if of_class else {}
        echo_json({"source": mail.source, **fields, **extra})
    else:
        sys.stdout.write(explanation.describe(found, parts))
        if of_class:
            sys.stdout.write("\n" + explanation.describe(*of_class, toward=name))
