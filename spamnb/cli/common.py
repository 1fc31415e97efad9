"""Options that several commands share."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spamnb.cli.output import warn
from spamnb.meaning.source import DEFAULT_ENCODER, Source
from spamnb.score.verdict import Cutoffs

if TYPE_CHECKING:  # it would import NumPy, which `log` does without
    from spamnb.model.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
ANY_PATH = click.Path(readable=False)  # for completion; the readers give the errors


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def gathered(name: str, record: Callable[..., Any], *fields: str) -> Callable[[Any], Any]:
    """Hand several options to a command as one argument."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def gather(**options: Any) -> Any:
            one = record(*map(options.pop, fields))
            return command(**options, **{name: one})

        return gather

    return decorate


model_option = click.option(
    "-m",
    "--model",
    type=ANY_PATH,
    metavar="FILE",
    help="The model's file.  [default: $SPAMNB_MODEL, else ~/.local/share/spamnb/model.npz]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    default=all_cores,
    metavar="N",
    help="Processes to use.  [default: one for each core]",
)
paths_argument = click.argument("paths", nargs=-1, type=ANY_PATH, metavar="[PATH]...")
raw_cutoff_options = together(
    click.option(
        "--spam-cutoff",
        type=float,
        metavar="P",
        help="Mail is spam above this probability.  "
        "[default: as set by `tune`, else 0.98; 0.5 for a model of another --kind]",
    ),
    click.option(
        "--ham-cutoff",
        type=float,
        metavar="P",
        help="Mail is ham up to this probability, and unsure between the two.  "
        "[default: as set by `tune`, else 0.4; 0.5 for a model of another --kind]",
    ),
)
vocabulary_options = together(
    click.option(
        "--min-count",
        type=int,
        default=1,
        metavar="N",
        help="Keep only tokens that are in at least N messages.",
    ),
    click.option(
        "--max-features",
        type=int,
        metavar="N",
        help="Keep the N tokens that best tell the classes apart (by mutual information).",
    ),
    click.option(
        "--words-only", is_flag=True, help="Use only the plain words of the subject and the body."
    ),
)
traits_option = click.option(
    "--traits",
    is_flag=True,
    help="With --kind logistic, use traits, such as the number of links, instead of tokens.",
)


def _encoder_named(meaning: bool, encoder: str | None) -> str | None:
    return encoder or (DEFAULT_ENCODER if meaning else None)


meaning_options = together(
    click.option(
        "--meaning",
        is_flag=True,
        help="Weigh meaning too, with a sentence encoder that runs here. It helped on old mail, "
        "but not on recent mail; `evaluate --meaning` tells whether it helps on yours.",
    ),
    click.option(
        "--encoder",
        metavar="NAME_OR_FOLDER",
        help="The encoder: a folder, or NAME[@REVISION] on the Hugging Face Hub. Implies "
        "--meaning.  "
        f"[default: {DEFAULT_ENCODER}, for English]",
    ),
    gathered("encoder", _encoder_named, "meaning", "encoder"),
)


def with_encoder(settings: "Settings", encoder: str | None) -> "Settings":
    """Fetch the encoder, if one is named and the settings can use it."""
    if not encoder:
        return settings
    from spamnb.meaning.fetch import fetch

    replace(settings, encoder=Source(encoder, "", ""))  # refuse before a download, not after
    return replace(settings, encoder=fetch(encoder, warn))


text_option = click.option("--text", metavar="STRING", help="Score this text instead of a message.")
cutoff_options = together(
    raw_cutoff_options, gathered("cutoffs", Cutoffs, "spam_cutoff", "ham_cutoff")
)
