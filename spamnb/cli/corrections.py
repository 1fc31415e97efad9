"""`learn` and `forget`."""

from collections.abc import Sequence

import click

from spamnb.cli import common, hook
from spamnb.cli.output import (
    ERROR,
    Headlines,
    echo,
    warn,
    warn_of_notes,
    warn_of_skips,
    with_progress,
)
from spamnb.cli.tables import only_once
from spamnb.mail.budget import FAILURE_NOTE
from spamnb.meaning.source import NoMeaning
from spamnb.model.advice import advice
from spamnb.model.corrections import Change
from spamnb.model.lessons import FORGET
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.model.settings import check_class_name
from spamnb.score.verdict import HAM, SPAM, Cutoffs, Result
from spamnb.stores.attached import attachments
from spamnb.stores.reader import STDIN, Reader
from spamnb.teaching import new_lessons, writer
from spamnb.teaching.queue import waiting_times
from spamnb.text import tally

_quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
_attached_option = click.option(
    "--attached", is_flag=True, help="Use the messages attached to each message instead."
)


@click.command()
@common.paths_argument
@click.option("--spam", is_flag=True, help="The mail is spam.")
@click.option("--ham", is_flag=True, help="The mail is good.")
@click.option(
    "--class",
    "name",
    multiple=True,
    callback=only_once,
    metavar="NAME",
    help="The mail is good, and of this class, such as receipts.",
)
@click.option("--queue", is_flag=True, help="Return at once, and learn in the background.")
@click.option("--flush", is_flag=True, help="Only learn the messages that --queue left waiting.")
@_attached_option
@_quiet_option
@common.model_option
@common.jobs_option
def learn(
    paths: Sequence[str],
    spam: bool,
    ham: bool,
    name: str | None,
    queue: bool,
    flush: bool,
    attached: bool,
    quiet: bool,
    model: str | None,
    jobs: int,
) -> int:
    """Teach the model that messages are spam or ham.

    Teaching a message again changes nothing. A new label replaces the old one.

    \b
    Example:
      spamnb learn --spam msg.eml
      spamnb learn --ham ~/Maildir
    """
    labels = [label for label in (spam and SPAM, ham and HAM, name) if isinstance(label, str)]
    if flush:
        if labels or paths or queue:
            raise click.UsageError("--flush takes no mail and no label.")
        applied = len(waiting_times(model_path(model)))
        writer.catch_up(model_path(model))
        if not quiet:
            echo(f"Applied {applied:,} from the queue.")
        return 0
    if len(labels) != 1:
        raise click.UsageError("Give one of --spam, --ham and --class NAME.")
    return _teach(paths, check_class_name(labels[0]), attached, quiet, model, jobs, queue)


@click.command()
@common.paths_argument
@_attached_option
@_quiet_option
@common.model_option
@common.jobs_option
def forget(paths: Sequence[str], attached: bool, quiet: bool, model: str | None, jobs: int) -> int:
    """Take messages out of the model.

    The model's counts are then as if it had never learned them.

    \b
    Example:
      spamnb forget msg.eml
    """
    return _teach(paths, None, attached, quiet, model, jobs)


def _teach(
    paths: Sequence[str],
    label: str | None,
    attached: bool,
    quiet: bool,
    model: str | None,
    jobs: int,
    queue: bool = False,
) -> int:
    """Learn the mail under this label, or forget it if there is none, and print what changed."""
    # Release 1.1 learned a piped list of paths as a message, so `forget` must still take one.
    reader = Reader(warn, allow_path_list=label is None, split_stdin=True)
    # From cron, an empty folder or mbox is an ordinary day. An empty pipe is a fault.
    read = reader.read if paths and STDIN not in paths else reader.read_some
    stdin_first = sorted(paths, key=lambda path: path != STDIN)  # so it is read before any lock
    mails = with_progress(read(stdin_first or [STDIN], label or FORGET))
    mails = attachments(mails, warn) if attached else mails
    if queue:
        queued = hook.enqueue(model_path(model), mails, warn)
        if not quiet:
            echo(f"Queued {queued:,} as {label}.")
            warn_of_skips(reader)
        return ERROR if reader.missed_a_path else 0
    headlines = Headlines()
    changes, unchanged, taught, notes = new_lessons.correct(
        model_path(model), headlines.noting(mails), jobs, " ".join(paths) or STDIN
    )
    errors = [
        (at, note) for at, note in notes if note == FAILURE_NOTE or isinstance(note, NoMeaning)
    ]
    warn_of_notes(errors if quiet else notes)
    if not quiet:
        for change in changes:
            headlines.echo(f"{change.source}: {_describe(change)}", change.source)
        changed = sum(change.was != change.now for change in changes)
        if changed + unchanged == 0:
            warn(f"no mail in {', '.join(paths)}, so nothing changed")
        elif changed + unchanged > 1:
            done = f"Learned {changed:,} as {label}" if label else f"Forgot {changed:,}"
            echo(f"{done}; {unchanged:,} needed no change. The model has {tally(taught.messages)}.")
        warn_of_skips(reader)
        if remark := _remark(taught, label, changes):
            warn(remark)
    return ERROR if reader.missed_a_path else 0


def _remark(model: Model, label: str | None, changes: list[Change]) -> str:
    """The one thing, if any, that the user should be told after these changes."""
    if shortage := model.verdict_rule(Cutoffs()).shortage:
        return shortage
    if label and model.settings.max_features and any(one.after.verdict != label for one in changes):
        return (
            "this model learns no new words, so corrections do little; "
            "train it again without --max-features"
        )
    learned = sum(change.was != label for change in changes)
    if label not in (None, HAM, SPAM) and 0 < learned == model.messages[label]:
        return f"started a new class, {label}; `spamnb undo` or `forget` takes that back"
    return "; ".join(advice(model)) if len(changes) > 1 else ""


def _describe(change: Change) -> str:
    def verdict(result: Result) -> str:
        return f"{result.verdict} ({result.probability:.4f})"

    _, was, now, before, after = change
    if was == now:
        known = f"already learned as {was}" if was else "never learned"
        return f"{known}, so nothing changed; verdict {verdict(after)}"
    if was and now:
        done = f"moved from {was} to {now}"
    else:
        done = f"learned as {now}" if now else f"forgotten as {was}"
    return f"{done}; verdict before {verdict(before)}, after {verdict(after)}"
