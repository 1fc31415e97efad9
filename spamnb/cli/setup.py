"""The `setup` command."""

import os
import re
import sys
import sysconfig
from collections.abc import Sequence

import click

from spamnb.cli import accounts, common
from spamnb.cli.output import ERROR, echo, warn
from spamnb.errors import SpamnbError
from spamnb.model.corrections import starter
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.setup import check, dovecot, per_user, postfix, recipes
from spamnb.setup.site import VERSIONS, Site, survey
from spamnb.sorting.accounts.access import Access


@click.command()
@click.argument(
    "agent", type=click.Choice(["procmail", "maildrop", "dovecot", "postfix", "sort", "starter"])
)
@click.argument("account", required=False, type=common.ANY_PATH)
@click.option(
    "--junk",
    metavar="FOLDER",
    help="Where spam goes. For procmail and maildrop, end a Maildir with /.  "
    "[default: ~/Maildir/.Junk/ if you have ~/Maildir, else Junk]",
)
@click.option(
    "--per-user",
    "maildirs",
    is_flag=False,
    flag_value=per_user.USUAL_MAILDIRS,
    metavar="[MAILDIRS]",
    help="For dovecot or postfix: a filter for each Maildir that this quoted pattern matches. "
    f"Each starts from --model, if you give that.  [default: {per_user.USUAL_MAILDIRS}]",
)
@click.option(
    "--dovecot-version",
    type=click.Choice(VERSIONS),
    help="Whose syntax to print.  [default: the installed version, else 2.3]",
)
@click.option(
    "--check",
    "checking",
    is_flag=True,
    help="Run the filter as that program would, and say what is wrong.",
)
@click.option(
    "--launchd",
    is_flag=True,
    help="For sort: print an agent for macOS.  [default: on macOS; elsewhere a systemd unit]",
)
@accounts.access_options
@common.model_option
def setup(
    agent: str,
    account: Access,
    maildirs: str | None,
    dovecot_version: str | None,
    checking: bool,
    launchd: bool,
    model: str | None,
) -> int:
    """Print the configuration for a mail server or `sort`.

    It installs nothing: the text says where it goes. `setup sort` prints a service that keeps
    `sort` running.

    `setup starter FILE` writes a copy of the model to give to others, without its rare words or
    its record of your messages.

    \b
    Example:
      spamnb setup procmail
      spamnb setup procmail --check
      spamnb setup dovecot --per-user '/var/vmail/*/*'
      spamnb setup sort ~/Maildir
    """
    path, junk = os.path.abspath(model_path(model)), account.junk
    if dovecot_version and agent != "dovecot":
        raise click.UsageError("--dovecot-version is for `setup dovecot`.")
    if maildirs is not None:
        if agent not in ("dovecot", "postfix"):
            raise click.UsageError("--per-user is for `setup dovecot` and `setup postfix`.")
        maildirs = per_user.checked_pattern(maildirs)
    if agent == "starter":
        if checking or not account.location or os.path.lexists(account.location):
            raise click.UsageError("Give `setup starter` the name of a new file.")
        starter(Model.load(path)).write(account.location)
        return 0
    if agent == "sort":
        if checking:
            raise click.UsageError("Check an account with `spamnb sort ACCOUNT --dry-run`.")
        return _print(accounts.service(_program(), model, account, launchd))
    if launchd or any(account._replace(junk=None)):
        raise click.UsageError("An account and its options go only with `setup sort`.")
    for each in (*_program(), path, junk or "", maildirs or ""):
        if re.search(r"[\x00-\x1f\x7f]", each):
            raise SpamnbError(f"no recipe can hold the control character in {each}; rename it")
    site = survey(dovecot_version) if agent == "dovecot" else None
    if maildirs:
        # Users can read their starter, so the caller's own model is never handed out unasked.
        return _for_each_user(maildirs, path if model else None, junk, site, checking)
    if junk and agent == "postfix":
        raise click.UsageError("Postfix only marks spam; give --junk to the agent that files it.")
    if checking:
        return _report(*check.check(agent, _program(), path, junk, site))
    if agent == "postfix":
        return _print(postfix.recipe(_program(), path))
    if site:
        folders = recipes.beside(junk or "Junk", _extra_classes(path))
        return _print(dovecot.recipe(_program(), path, junk or "Junk", site, folders))
    return _print(recipes.recipe(agent, _program(), path, _extra_classes(path), junk))


def _for_each_user(
    pattern: str, source: str | None, junk: str | None, site: Site | None, checking: bool
) -> int:
    if source:
        starter(Model.load(source))  # refuses now what the script would refuse later
    if checking:
        return _report(*check.check_per_user(_program(), pattern))
    recipe = per_user.recipe(_program(), pattern, source, junk, site)
    if not per_user.maildirs(pattern):
        warn(per_user.none_found(pattern))
    return _print(recipe)


def _extra_classes(path: str) -> Sequence[str]:
    """List the model's classes beyond ham and spam. A recipe may be printed before any training."""
    try:
        return Model.load(path, lessons=False).classes[2:] if os.path.exists(path) else ()
    except SpamnbError as error:
        warn(f"the recipe has no rules for extra classes: {error}")
        return ()


def _print(recipe: str) -> int:
    sys.stdout.buffer.write(os.fsencode(recipe))
    return 0


def _report(problems: list[str], remarks: list[str]) -> int:
    for remark in remarks:
        echo(remark)
    for problem in problems:
        warn(problem)
    return ERROR if problems else 0


def _program() -> list[str]:
    """Name the command that is running now, in a form that needs no PATH."""
    started_as = os.path.abspath(sys.argv[0])
    for script in (started_as, os.path.join(sysconfig.get_path("scripts"), "spamnb")):
        if os.path.basename(script) == "spamnb" and os.access(script, os.X_OK):
            return [script]
    return [sys.executable, "-P", "-m", "spamnb"]
