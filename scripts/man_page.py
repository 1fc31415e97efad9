"""Print man/spamnb.1, which is made from the commands' help. `make man` saves it."""

import inspect
import re
import sys
from collections.abc import Iterator

import click

from spamnb import __version__
from spamnb.cli.app import SECTIONS, spamnb

_ENDING = {
    "EXIT STATUS": {
        "0": "Success. With `classify --exit-code`, 0 is spam, 1 is ham and 2 is unsure.",
        "3": "An error.",
        "75": "`filter` failed, and has written the message as it came.",
    },
    "FILES": {
        "~/.local/share/spamnb/model.npz": "The model, unless --model or $SPAMNB_MODEL names "
        "another. Your corrections, your lists of senders and the log are stored beside it. "
        "$XDG_DATA_HOME takes the place of ~/.local/share.",
        "~/.config/spamnb/accounts.toml": "The accounts that `sort --save` has saved. "
        "$XDG_CONFIG_HOME takes the place of ~/.config.",
    },
}


def escaped(text: str) -> str:
    """Write text so that roff shows it as it would be typed, with `code` in bold."""
    signs = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"}
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", text.translate(str.maketrans(signs)))
    return r"\&" + text if text.startswith(".") else text


def item(term: str, text: str) -> list[str]:
    term = escaped(term).replace("|", r"|\:")  # a long list of choices may be broken
    return [".TP", rf"\fB{term}\fR", escaped(" ".join(text.split()))]


def description(context: click.Context) -> Iterator[str]:
    """The paragraphs and the options of one command's help."""
    for paragraph in inspect.cleandoc(context.command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):  # click's mark for lines that are not to be wrapped
            yield from [".PP", ".nf", *map(escaped, paragraph.splitlines()[1:]), ".fi"]
        else:
            yield from [".PP", escaped(" ".join(paragraph.split()))]
    for parameter in context.command.params if context.parent else spamnb.get_params(context):
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            yield from item(*record)


def usage(context: click.Context) -> str:
    return escaped(" ".join([context.command_path, *context.command.collect_usage_pieces(context)]))


def lines() -> Iterator[str]:
    top = click.Context(spamnb, info_name="spamnb", **spamnb.context_settings)
    yield r".\" Made from the commands' help by `make man`. Do not edit."
    yield f'.TH SPAMNB 1 "" "spamnb {__version__}" "User Commands"'
    yield from [".nh", ".ad l"]  # no hyphenation, so that options stay whole
    yield from [".SH NAME", r"spamnb \- a Naive Bayes spam filter"]
    yield from [".SH SYNOPSIS", usage(top), ".SH DESCRIPTION", *description(top)]
    for title, names in SECTIONS.items():
        yield f".SH {title.upper()}"
        for name in names:
            command = spamnb.get_command(top, name)
            assert command
            context = click.Context(command, top, name)
            yield from [f".SS {usage(context)}", *description(context)]
    for title, items in _ENDING.items():
        yield f".SH {title}"
        for term, text in items.items():
            yield from item(term, text)
    yield from [".SH SEE ALSO", "README.md and the folder docs in the source have the full manual."]


def page() -> str:
    return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page())
