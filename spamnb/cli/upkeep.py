"""`info`, `restore` and `prune`."""

import os
import re

import click

from spamnb.cli import common
from spamnb.cli.output import echo, echo_json, iso_time, warn
from spamnb.cli.tuning import describe_cutoffs
from spamnb.errors import SpamnbError
from spamnb.model import vectors
from spamnb.model.advice import advice
from spamnb.model.forecast import forecast
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.teaching import earlier_models, new_lessons, queue, training
from spamnb.text import tally


@click.command()
@common.json_option
@common.model_option
def info(as_json: bool, model: str | None) -> None:
    """Describe the model, and check that its file is sound.

    \b
    Example:
      spamnb info
    """
    path = model_path(model)
    loaded, status = Model.load(path), os.stat(path)
    settings = loaded.settings.to_save()
    kind = settings.pop("kind")
    changed, earlier = iso_time(status.st_mtime), earlier_models.kept(path)
    warnings, queued = advice(loaded), None
    try:
        queued = len(queue.waiting_times(path))
    except SpamnbError as error:
        warnings.append(str(error))
    warnings += vectors.warnings(loaded)
    if queued and (failure := queue.failure(path)):
        warnings.append(failure)
    if status.st_mode & 0o007:
        warnings.append(f"everyone may use the model; run `chmod 600 {path}`")
    expected = forecast(loaded)
    if as_json:
        echo_json(
            {
                "path": os.path.abspath(path),
                "kind": kind,
                "settings": settings,
                "tuning": loaded.tuning._asdict(),
                "messages": loaded.messages,
                "counted": loaded.counted,
                "forecast": expected and expected.as_json(),
                "vocabulary": len(loaded.keys),
                "bytes": status.st_size,
                "changed": changed,
                "integrity": "ok",
                "queued": queued,
                "earlier": [{**one._asdict(), "changed": iso_time(one.changed)} for one in earlier],
                "warnings": warnings,
            }
        )
        return
    settings.pop("encoder")
    chosen = [f"{name.replace('_', '-')} {value}" for name, value in settings.items() if value]
    echo(f"Path:         {os.path.abspath(path)}")
    echo(f"Kind:         {kind}")
    echo(f"Settings:     {', '.join(chosen)}")
    if encoder := loaded.settings.encoder:
        echo(f"Meaning:      {encoder.name}, in {encoder.folder}")
    echo(f"Cut-offs:     {describe_cutoffs(loaded)}")
    echo(f"Messages:     {tally(loaded.messages)}")
    if loaded.counted != loaded.messages:
        echo(f"Counted:      {tally(loaded.counted)}; the model knew the others well already")
    if expected and not expected.is_vague:
        echo(
            f"Expect:       {expected.ham_lost} of ham lost, {expected.spam_missed} of spam missed"
        )
    echo(f"Vocabulary:   {len(loaded.keys):,} tokens, in a file of {status.st_size / 1e6:.1f} MB")
    echo(f"Last change:  {changed}")
    echo("Integrity:    ok")
    if queued:
        echo(f"Queued:       {queued:,} to be learned; `spamnb learn --flush` does it now")
    for one in earlier:
        echo(f"Earlier:      {one.path}, {one.messages:,} messages, {iso_time(one.changed)}")
    for warning in warnings:
        warn(warning)


@click.command()
@click.argument("earlier", required=False, type=common.ANY_PATH)
@common.model_option
def restore(earlier: str | None, model: str | None) -> None:
    """Go back to an earlier model.

    `info` lists the earlier models. The default is the previous one.

    \b
    Example:
      spamnb restore
      spamnb restore ~/.local/share/spamnb/model.npz.earlier.1
    """
    path = model_path(model)
    owner = re.fullmatch(r"(.+)\.(previous|earlier\.\d+)", earlier or "")
    if owner and not model and os.path.realpath(owner[1]) != os.path.realpath(path):
        raise SpamnbError(f"{earlier} is of another model; say which to replace with --model")
    restored, (kept_as, _, corrected, _) = training.restore(path, earlier)
    echo(f"Restored a model of {tally(restored.messages)} to {path}")
    echo(f"It has its own cut-offs: {describe_cutoffs(restored)}")
    if corrected:
        echo(f"It keeps {corrected:,} later corrections; `spamnb undo` takes those back.")
    if kept_as:
        echo(f"The one that was there is kept as {kept_as}")


@click.command()
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    metavar="N",
    help="Drop tokens seen fewer than N times.  [default: 2, or 1 with --max-tokens]",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(min=1),
    metavar="N",
    help="Keep at most the N commonest tokens.",
)
@common.model_option
def prune(min_count: int | None, max_tokens: int | None, model: str | None) -> None:
    """Shrink the model by dropping rare tokens.

    `restore` brings back the model as it was.

    \b
    Example:
      spamnb prune
      spamnb prune --max-tokens 500000
    """
    min_count = min_count or (1 if max_tokens else 2)
    before, after = new_lessons.prune(model_path(model), min_count, max_tokens)
    echo(f"Kept {after:,} of {before:,} tokens.")
    if after < before:
        kept = os.path.realpath(model_path(model)) + earlier_models.PREVIOUS
        echo(f"The previous model is kept as {kept}")
        echo("Forgetting mail that was learned before now may no longer be exact.")
