"""The `serve` command."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack

import click

from spamnb.cli import common
from spamnb.model.location import model_path
from spamnb.score.verdict import Cutoffs
from spamnb.server import listeners, workers
from spamnb.server.answers import Answerer
from spamnb.server.models import SharedModel, UserModels
from spamnb.server.protocol import Limits


def _limit(
    name: str, unit: str, default: int, text: str, most: int | None = None
) -> Callable[[common.Command], common.Command]:
    """Declare an option that takes a positive number."""
    number = click.IntRange(1, most)
    return click.option(
        name, type=number, default=default, show_default=True, metavar=unit, help=text
    )


@click.command()
@click.option("--socket", "path", type=common.ANY_PATH, help="Listen on this Unix socket.")
@click.option("--milter", type=common.ANY_PATH, help="Be a milter for Postfix on this Unix socket.")
@click.option("--group", metavar="NAME", help="Let this group use the sockets too.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Listen on this TCP port.")
@click.option("--host", metavar="ADDRESS", help="The address for --port.  [default: 127.0.0.1]")
@click.option("--allow-tell", is_flag=True, help="Let TCP clients teach the model.")
@click.option(
    "--user-models",
    type=common.ANY_PATH,
    metavar="DIR",
    help="Keep a model for each user in this folder. Each starts from --model.",
)
@_limit("--user-memory", "MB", 100, "Memory for users' models in each process.")
@_limit("--max-users", "N", 1000, "The most users for whom clients may start a model.")
@_limit("--max-size", "BYTES", 30_000_000, "The largest message, after decompression too.")
@_limit("--timeout", "SECONDS", 30, "The time that a client has to send its request.", most=86_400)
@_limit("--max-connections", "N", 200, "Open connections for each process.")
@common.cutoff_options
@common.model_option
@common.jobs_option
def serve(
    path: str | None,
    milter: str | None,
    group: str | None,
    port: int | None,
    host: str | None,
    allow_tell: bool,
    user_models: str | None,
    user_memory: int,
    max_users: int,
    cutoffs: Cutoffs,
    model: str | None,
    jobs: int,
    **limits: int,
) -> None:
    """Run a server for Postfix, Exim, spamc and other spamd clients.

    \b
    Example:
      spamnb serve --socket ~/.spamnb.sock
      spamc -U ~/.spamnb.sock < msg.eml
    """
    paths = {workers.SPAMD: path, workers.MILTER: milter}
    listening = {name: listeners.unix(each, group) for name, each in paths.items() if each}
    if port is not None and not path and (milter or not group):
        listening[workers.SPAMD] = listeners.tcp(host or "127.0.0.1", port)
    elif port is not None or host or not listening:
        raise click.UsageError(
            "Give --socket or --milter, with any --group; or --port, with any --host."
        )
    if user_models == "":  # an unset variable in a script must not make everyone share a model
        raise click.UsageError("--user-models is empty; name a folder.")
    logging.basicConfig(level=logging.INFO, format="spamnb[%(process)d]: %(message)s")
    shared = SharedModel(model_path(model))
    users = None
    if user_models:
        users = UserModels(os.path.expanduser(user_models), user_memory, shared.path, max_users)
    is_private = bool(path) and not group and not users
    answerer = Answerer(shared, users, cutoffs, bool(path) or allow_tell, shows_clues=is_private)
    with ExitStack() as stack:
        opened = {name: stack.enter_context(each) for name, each in listening.items()}
        workers.serve(opened, answerer, Limits(**limits), jobs)
