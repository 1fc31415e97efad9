"""The options that name an account, for `sort`, `train`, `evaluate` and `setup`."""

import os
import sys
from collections.abc import Sequence

import click

from spamnb.cli.common import gathered, together
from spamnb.errors import SpamnbError
from spamnb.model.location import model_path
from spamnb.setup import services
from spamnb.sorting.accounts.access import Access
from spamnb.sorting.rules.roles import CHOICE_OF, CHOICES
from spamnb.sorting.settings import saved

junk_option = click.option(
    "--junk",
    metavar="NAME",
    help="The account's folder for spam.  [default: the one marked or named as Junk]",
)


def _access(
    account: str | None,
    password_command: str | None,
    xoauth2: bool,
    junk: str | None,
    roles: Sequence[str],
) -> Access:
    if account == "":  # an unset variable in a script must not mean this directory
        raise click.UsageError("The account's name is empty.")
    access = Access(account or "", password_command, xoauth2, junk, dict(map(_role, roles)))
    if any(access.choices[name] != role for name, role in map(_role, roles)):
        raise click.UsageError("A folder is given two roles; choose one.")
    return access


def _role(given: str) -> tuple[str, str]:
    name, _, role = given.rpartition("=")
    if not name or role not in CHOICES:
        raise click.UsageError(f"--role takes NAME={'|'.join(CHOICES)}, not {given!r}.")
    return name, CHOICES[role]


access_options = together(
    click.option(
        "--password-command",
        metavar="CMD",
        help="A command that prints the IMAP password.  [default: ask for it]",
    ),
    click.option("--xoauth2", is_flag=True, help="That command prints an OAuth 2 token instead."),
    click.option(
        "--role",
        "roles",
        multiple=True,
        metavar="NAME=ROLE",
        help=f"Correct the guess at what a folder holds: {', '.join(CHOICES)}. Repeatable.",
    ),
    gathered("account", _access, "account", "password_command", "xoauth2", "junk", "roles"),
)
"""With a command's own `account` and `junk`, these become one `Access`."""
account_option = together(
    click.option(
        "--account", metavar="ACCOUNT", help="Take the mail from an account, as `sort` reads it."
    ),
    junk_option,
    access_options,
)


def service(program: list[str], model: str | None, access: Access, launchd: bool) -> str:
    """Write the service for one account; or, if none is named, for all that are saved."""
    name = access.location
    known = saved.saved_accounts() if not name or saved.could_be_a_name(name) else {}
    command = [*program, "sort"]
    if name in known or (known and not name):
        if any(access._replace(location="")):
            raise click.UsageError("Give a saved account its options with `spamnb sort --save`.")
        served = [each.access for each in known.values() if name in ("", each.name)]
        command += [name] * bool(name)
        command += ["--model", os.path.abspath(model_path(model))] * bool(model)
    else:
        served = [access := access._replace(location=name or "~/Maildir")]
        command += [absolute(access), "--model", os.path.abspath(model_path(model))]
        command += _as_options(access)
    if any(each.is_address and not each.password_command for each in served):
        raise SpamnbError("a service cannot ask for the password; add --password-command")
    environment = {
        name: value if name == "PATH" else os.path.abspath(os.path.expanduser(value))
        for name in services.KEPT_VARIABLES
        if (value := os.environ.get(name))
    }
    if launchd or sys.platform == "darwin":
        log = os.path.expanduser("~/Library/Logs/spamnb.log")
        return services.for_launchd(command, environment, log)
    log = os.path.expanduser("~/.local/state/spamnb/sort.log")
    helpers = [each.password_command or "" for each in served]
    return services.for_systemd(command, environment, log, helpers)


def absolute(access: Access) -> str:
    """Spell an account so that it means the same from any directory."""
    if access.is_address:
        return access.account().name
    return os.path.abspath(os.path.expanduser(access.location))


def _as_options(access: Access) -> list[str]:
    words = ["--xoauth2"] * access.xoauth2
    for option, value in (("--password-command", access.password_command), ("--junk", access.junk)):
        words += [option, value] if value else []
    return words + [f"--role={folder}={CHOICE_OF[role]}" for folder, role in access.roles.items()]
