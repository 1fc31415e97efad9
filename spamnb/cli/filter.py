"""`spamnb filter`. It starts once for every message, so it imports as little as it can."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from spamnb.errors import SpamnbError, reason
from spamnb.text import printable

TEMPORARY_FAILURE = 75
_SPAM_FLAG = "--spam-flag"
_USUAL_OPTIONS = {
    "-m": "model",
    "--model": "model",
    "--spam-cutoff": "spam_cutoff",
    "--ham-cutoff": "ham_cutoff",
}


def run_filter(arguments: list[str]) -> int:
    """Run the command without loading the other commands, and return its status."""
    return deliver(lambda: _parse(arguments))


def deliver(options: Callable[[], dict[str, Any]]) -> int:
    """Copy the message to standard output with its verdict, and return the status.

    If anything fails, even an option or an import, the message is copied unchanged.
    """
    raw, status = b"", 0
    try:
        raw = sys.stdin.buffer.read()
        # Imported here, so that a broken install loses no mail.
        from spamnb.classifying.deliveries import stamped

        output, notes = stamped(raw, **options())
        for note in notes:
            complain(note)
    except BaseException as error:
        known = isinstance(error, SpamnbError)
        complain(f"{reason(error) if known else repr(error)}; the mail was passed on unfiltered")
        output, status = raw, TEMPORARY_FAILURE
    try:
        unwritten = memoryview(output)
        while unwritten:
            unwritten = unwritten[os.write(1, unwritten) :]
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            complain(f"cannot write the mail: {reason(error)}")
        return TEMPORARY_FAILURE
    return status


def with_options(command: Any) -> Any:
    """Add the options of `filter` to a click command."""
    import click

    from spamnb.cli import common

    flag = click.option(
        _SPAM_FLAG, is_flag=True, help="Also mark spam with X-Spam-Flag, as SpamAssassin does."
    )
    return flag(common.raw_cutoff_options(common.model_option(command)))


def _parse(arguments: list[str]) -> dict[str, Any]:
    """Parse the options. Only unusual spellings go to click, whose import adds a third to a run."""
    with suppress(KeyError, ValueError):
        pairs = [word for word in arguments if word != _SPAM_FLAG]
        given = zip(map(_USUAL_OPTIONS.__getitem__, pairs[::2]), pairs[1::2], strict=True)
        options = {name: value if name == "model" else float(value) for name, value in given}
        return {**options, "spam_flag": _SPAM_FLAG in arguments}
    import click

    parser: click.Command = with_options(click.Command("filter"))
    try:
        return parser.make_context("filter", arguments).params
    except click.UsageError as error:
        raise SpamnbError(f"{error.format_message()} See `spamnb filter --help`") from None


def complain(text: str) -> None:
    with suppress(OSError):
        os.write(2, f"spamnb: {printable(text)}\n".encode())
