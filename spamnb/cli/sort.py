"""The `sort` command."""

import math
import os
import sys

import click

from spamnb.cli import accounts, common
from spamnb.sorting.accounts.access import Access
from spamnb.sorting.settings import saved
from spamnb.sorting.settings.options import (
    DIGEST_DAYS,
    OFF,
    SETTLE_DAYS,
    USUAL_UNSURE,
    Options,
    Requests,
)

_request_options = common.together(
    click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing."),
    click.option(
        "--accept",
        is_flag=True,
        help="Learn the moves that were held back, because there were suspiciously many.",
    ),
    click.option(
        "--file-misplaced",
        is_flag=True,
        help="File the unread spam that an earlier run, such as the first, only listed.",
    ),
    click.option("--learn-all", is_flag=True, help="Also read a large account's older mail."),
    click.option(
        "--file",
        multiple=True,
        metavar="FOLDER",
        help="File new mail that belongs in this folder. Repeatable, and remembered.",
    ),
    click.option("--unfile", multiple=True, metavar="FOLDER", help="Stop filing in this folder."),
    click.option(
        "--unsure",
        metavar="FOLDER",
        help=f"The folder for doubtful mail; '{OFF}' leaves it in the inbox. Remembered.  "
        f"[default: {USUAL_UNSURE}, for a new account]",
    ),
    click.option(
        "--digest",
        type=click.Choice(list(DIGEST_DAYS)),
        help="Put a message in the inbox that tells what was filed. Remembered.",
    ),
    common.gathered(
        "requests",
        Requests,
        *"dry_run accept file_misplaced learn_all file unfile unsure digest".split(),
    ),
)


@click.command()
@click.argument("account", required=False, type=common.ANY_PATH)
@accounts.junk_option
@accounts.access_options
@click.option(
    "--on-login-failure",
    metavar="CMD",
    help="A command to run when the login fails, such as one that tells you.",
)
@click.option("--save", metavar="NAME", help="Save the account and its options under this name.")
@click.option("--watch", "watching", is_flag=True, help="Keep sorting as mail arrives.")
@_request_options
@click.option(
    "--settle",
    type=float,
    metavar="DAYS",
    help="Learn from mail that you have left where it is for this long.  "
    f"[default: {SETTLE_DAYS:g}]",
)
@common.meaning_options
@common.json_option
@common.model_option
@common.jobs_option
def sort(
    account: Access,
    on_login_failure: str | None,
    save: str | None,
    watching: bool,
    requests: Requests,
    settle: float | None,
    encoder: str | None,
    as_json: bool,
    model: str | None,
    jobs: int,
) -> int:
    """File new spam in Junk, and learn from the mail you move.

    The first run learns from the account's folders, and moves nothing. Later runs file new spam
    in Junk, and doubtful mail, which is probably spam, in the folder Unsure. To correct a mistake,
    move the message into Junk or out of it. No mail is ever deleted.

    ACCOUNT is a Maildir, a folder of them, imaps://user@host[:port], imap://..., or the name of
    a saved account. Without it, every saved account is sorted.

    \b
    Example:
      spamnb sort ~/Maildir
      spamnb sort imaps://me@mail.example.org --password-command 'pass mail' --save work
      spamnb sort work --file Newsletters
      spamnb sort --watch
    """
    from spamnb.cli.sort_jobs import Job, run_all
    from spamnb.cli.sort_output import Printer

    if settle is not None and not 0 <= settle <= math.inf:
        raise click.UsageError("--settle takes a number of days, from 0 up.")
    if requests.dry_run and (watching or save):
        raise click.UsageError("A dry run remembers nothing, so it cannot --watch or --save.")
    if save is not None and not saved.could_be_a_name(save):
        raise click.UsageError("--save takes a name of letters, digits, - and _.")
    account = account._replace(on_login_failure=on_login_failure)
    uses = [*set(requests.file), *set(requests.unfile), *filter(None, [requests.unsure_folder])]
    if "" in (requests.unsure, account.junk):
        raise click.UsageError("A folder's name is empty.")
    if len(uses) > len(set(uses)):
        raise click.UsageError("Give a folder to only one of --file, --unfile and --unsure.")
    chosen = _accounts_named(account.location)
    if len(chosen) > 1 and (uses or save or any(account)):
        raise click.UsageError("Those options are for one account; name it.")
    requests = requests._replace(always_advise=sys.stdout.isatty())
    todo = []
    for known in [_to_save_as(save, chosen[0])] if save else chosen:
        options = _overridden(known, Options(account, model, 0, encoder), settle)
        shown = options._replace(name=save or options.name)
        printer = Printer(shown, as_json, requests.dry_run, among_others=len(chosen) > 1)
        named = (*account.choices, *requests.file, *requests.unfile)
        todo.append(Job(options, requests, printer, jobs, watching, save, named))
    return run_all(todo)


def _to_save_as(name: str, given: Options) -> Options:
    """Give the options that saving starts from. A name is for one account, which has one name."""
    address = given.access.account().name
    for other in saved.saved_accounts().values():
        is_same_account = other.access.account().name == address
        if is_same_account and other.name == name:
            return other
        if is_same_account or other.name == name:
            cure = f"Use the name {other.name}" if is_same_account else "Choose another name"
            raise click.UsageError(
                f"{other.access.account().name} is already saved as {other.name}. "
                f"{cure}, or edit {saved.accounts_path()}."
            )
    return given


def _accounts_named(name: str) -> list[Options]:
    """Find the account that ACCOUNT stands for; without it, all that are saved."""
    known = saved.saved_accounts() if not name or saved.could_be_a_name(name) else {}
    if known and name not in ("", *known) and not os.path.exists(name):
        raise click.UsageError(f"There is no {name}; the saved accounts are {', '.join(known)}.")
    if name:
        return [known.get(name) or Options(Access(name))]
    if not known:
        raise click.UsageError("No account is saved yet; name one, such as ~/Maildir.")
    return list(known.values())


def _overridden(known: Options, given: Options, settle: float | None) -> Options:
    """Put the command line's options in place of a saved account's."""
    old, new = known.access, given.access
    access = old._replace(
        password_command=new.password_command or old.password_command,
        xoauth2=new.xoauth2 or old.xoauth2,
        on_login_failure=new.on_login_failure or old.on_login_failure,
        junk=new.junk,
        roles=new.roles,
    )
    return known._replace(
        access=access,
        model=known.model if given.model is None else given.model,
        settle_days=known.settle_days if settle is None else settle,
        encoder=given.encoder or known.encoder,
    )
