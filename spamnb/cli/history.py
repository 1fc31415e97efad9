"""The commands that answer for what was filed and learned: `status`, `log` and `undo`."""

import re
import sys
import time
from datetime import datetime

import click

from spamnb.cli import common
from spamnb.model.location import model_path
from spamnb.sorting.accounts.access import Access

_ON_A_SCREEN = 20
_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def _time(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """Read a time such as 3h, 2d, 2026-03-01 or '2026-03-01 14:00'."""
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])", text.strip().lower()):
        return time.time() - float(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("write 30m, 3h, 2d, 2026-03-01 or '2026-03-01 14:00'.") from None


_since_option = click.option(
    "--since", metavar="TIME", callback=_time, help="From this time on, such as 3h, 2d or a date."
)
_account_option = click.option("--account", metavar="ACCOUNT", help="Only this account.")


@click.command()
@common.json_option
@common.model_option
def status(as_json: bool, model: str | None) -> int:
    """Show how filtering is doing, and what needs you.

    The figures are what really happened in the last 30 days. It needs no connection, and ends
    with status 3 if filtering, learning or sorting is failing or has stopped.

    \b
    Example:
      spamnb status
    """
    from spamnb.cli.show_status import show_status

    return show_status(model, as_json)


@click.command()
@click.argument("event_id", required=False, metavar="[ID]")
@_since_option
@click.option(
    "--misplaced", is_flag=True, help="Only mail that still seems to be in the wrong place."
)
@click.option("--filed", is_flag=True, help="Only mail filed as spam, the most doubtful first.")
@click.option("--digest", is_flag=True, help="Print the last day's digest as a message, for cron.")
@click.option(
    "--text/--no-text",
    default=None,
    help="Store senders, subjects and clues from now on; or erase them, and store no more.",
)
@_account_option
@common.json_option
@common.model_option
def log(
    event_id: str | None,
    since: float | None,
    misplaced: bool,
    filed: bool,
    digest: bool,
    text: bool | None,
    account: str | None,
    as_json: bool,
    model: str | None,
) -> None:
    """List what was filed and learned, or show why.

    A terminal gets the last 20 events, unless you give --since. It needs no connection.

    \b
    Example:
      spamnb log --since 2d
      spamnb log --filed
      spamnb log 3fa9-41
    """
    from spamnb.cli.show_log import set_text, show_event, show_log
    from spamnb.sorting.reports import known

    if sum(map(bool, [event_id, misplaced, filed, digest, text is not None])) > 1:
        raise click.UsageError("Give only one of ID, --misplaced, --filed, --digest and --text.")
    if text is not None:
        set_text(model, text)
    elif digest:
        _print_digest(model, account, since or time.time() - _SECONDS["d"])
    elif event_id:
        show_event(known.with_ids(model, account, [event_id])[0], as_json)
    elif sys.stdout.isatty() and not (as_json or since or misplaced or filed):
        events, older = known.newest_events(model, account, _ON_A_SCREEN)
        show_log(events, as_json, older)
    else:
        events = known.logged_events(model, account, since or 0, () if misplaced else None)
        events = known.still_misplaced(events) if misplaced else events
        show_log(known.most_doubtful_first(events) if filed else events, as_json)


def _print_digest(model: str | None, account: str | None, since: float) -> None:
    from spamnb.cli.digest import compose, new_warnings
    from spamnb.cli.show_status import needs_attention
    from spamnb.sorting.reports.known import logged_events

    entries = [each.entry for each in logged_events(model, account, since)]
    path, reader = model_path(model), f"log {account}"
    with new_warnings(path, reader, needs_attention(model, account)) as warnings:
        sys.stdout.buffer.write(compose(path, entries, warnings))


@click.command()
@click.argument("event_ids", nargs=-1, metavar="[ID]...")
@_since_option
@_account_option
@click.option("--password-command", metavar="CMD", help="For an IMAP account that is not saved.")
@click.option("--xoauth2", is_flag=True, help="The command prints an OAuth 2 token instead.")
@common.json_option
@common.model_option
def undo(
    event_ids: tuple[str, ...],
    since: float | None,
    account: str | None,
    password_command: str | None,
    xoauth2: bool,
    as_json: bool,
    model: str | None,
) -> int:
    """Put filed mail back, and take back what was learned.

    Give the ids that `log` shows, or --since for everything from a time on. All the messages of one
    `learn` or `forget` are taken back together. Mail that is put back is not filed again.

    \b
    Example:
      spamnb undo 3fa9-41 3fa9-42
      spamnb undo --since 3h
    """
    from spamnb.cli.undoing import bring_up_to_date, undo_events
    from spamnb.sorting.reports.known import logged_events, with_ids

    if bool(event_ids) == (since is not None):
        raise click.UsageError("Give either the ids that `spamnb log` shows, or --since.")
    bring_up_to_date(model, account)
    if since is None:
        chosen = with_ids(model, account, event_ids)
    else:
        chosen = logged_events(model, account, since, deliveries=())  # those need their ids
    return undo_events(chosen, bool(event_ids), Access("", password_command, xoauth2), as_json)
