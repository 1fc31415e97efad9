"""The command group, and the one place where errors become a line and a status."""

import io
import os
import sys
from importlib import import_module

import click

from spamnb import __version__
from spamnb.cli.output import ERROR, silence, warn
from spamnb.errors import SpamnbError, reason

SECTIONS = {
    "Sort an account": {"sort": "sort", "status": "history", "log": "history", "undo": "history"},
    "Filter mail as it is delivered": {"setup": "setup", "filter": "scoring", "serve": "serve"},
    "Teach the model": {"train": "training", "learn": "corrections", "forget": "corrections"},
    "Overrule the model for a sender": {"allow": "lists", "block": "lists"},
    "Score messages": {"classify": "scoring", "explain": "scoring"},
    "Measure and study": {"evaluate": "evaluate", "words": "words", "tokenize": "training"},
    "Look after the model": {
        "info": "upkeep",
        "tune": "tuning",
        "prune": "upkeep",
        "restore": "upkeep",
        "encoder": "tuning",
    },
}
"""Each command, with its module in `cli`."""
_MODULE_OF = {name: module for names in SECTIONS.values() for name, module in names.items()}


def _command(name: str) -> click.Command:
    members = vars(import_module(f"spamnb.cli.{_MODULE_OF[name]}")).values()
    return next(each for each in members if isinstance(each, click.Command) and each.name == name)


class _Sections(click.Group):
    """Lists the commands by what a user wants to do, and imports only the one that is run."""

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        for each in [name] if name in _MODULE_OF else _MODULE_OF:  # all, to suggest a similar one
            self.add_command(_command(each))
        return self.commands.get(name)

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(_MODULE_OF)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = map(_command, names)
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(80)) for c in commands])


@click.group(
    cls=_Sections,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="spamnb", message="%(prog)s %(version)s")
def spamnb() -> None:
    """A Naive Bayes spam filter for people who run their own mail.

    It learns from your own spam and ham (good mail), and stores what it has learned in a file,
    the model. Each new message then gets a verdict: spam, ham or unsure.

    Start with `sort` to have a whole account looked after, or with `train` and `setup` to filter
    mail as it is delivered. `spamnb COMMAND --help` describes a command.

    \b
    Example:
      spamnb sort ~/Maildir
      spamnb train ./ham ./spam
      spamnb classify msg.eml
      spamnb setup procmail
    """


def run(arguments: list[str]) -> int:
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if "_SPAMNB_COMPLETE" in os.environ:
            spamnb.main(arguments, "spamnb")
        # Not click's own main loop: its status for a closed pipe would read as "ham".
        with spamnb.make_context("spamnb", arguments or ["--help"]) as context:
            status: int = spamnb.invoke(context) or 0
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "spamnb"
        warn(f"{' '.join(error.format_message().split())} See `{command} --help`.")
    except SpamnbError as error:
        warn(str(error))
    except OSError as error:
        silence(1)
        if isinstance(error, BrokenPipeError):
            return 141
        warn(f"{error.filename or 'input or output failed'}: {reason(error)}")
    except MemoryError:
        warn("out of memory; try --jobs 1, or less mail at a time")
    except Exception as error:
        warn(f"internal error, please report it: {error!r}")
    return ERROR
