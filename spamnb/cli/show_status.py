"""Print `status`."""

import os
import time
from collections.abc import Sequence
from typing import Any

from spamnb.cli import sort_wording
from spamnb.cli.output import ERROR, echo, echo_json, iso_time
from spamnb.cli.show_log import describe_entry, to_the_minute
from spamnb.cli.sort_output import sort_command
from spamnb.errors import SpamnbError
from spamnb.history import deliveries, reading
from spamnb.history.deliveries import Delivery
from spamnb.history.reading import Tally
from spamnb.history.record import DAYS_KEPT, FILTERING, History
from spamnb.ledger import file as ledger
from spamnb.model.corrections import counting
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.sorting.reports.known import Known, known_accounts
from spamnb.sorting.reports.status import Condition, account_status
from spamnb.sorting.state.file import State, check_state, read_state
from spamnb.teaching.queue import waiting_times

_LONGEST_WAIT = 3_600
_DELIVERIES_COMPARED = 20
_FIGURES = (
    f"  In {DAYS_KEPT} days: "
    "{arrived:,} arrived, {filed:,} filed, {rescued:,} of those rescued by you, "
    "{missed:,} spam missed"
)
_OF_A_FOLDER = "  Of those, in {folder}: {filed:,} filed, {corrected:,} taken out by you"
Report = dict[str, Any]
"""An object of `--json`."""


def show_status(model: str | None, as_json: bool) -> int:
    """Print the figures, and then all that needs attention. Give the exit status."""
    accounts, delivery, has_own_figures = _reports(model, None)
    if as_json:
        echo_json({"accounts": accounts, "delivery": delivery})
    else:
        _print(accounts, delivery, has_own_figures)
    is_failing = any(each["state"] == Condition.FAILING for each in accounts)
    return ERROR if is_failing or delivery["attention"] else 0


def needs_attention(model: str | None, only: str | None) -> list[str]:
    """Give the sentences with which `status` ends."""
    return _attention(*_reports(model, only)[:2])


def _reports(model: str | None, only: str | None) -> tuple[list[Report], Report, bool]:
    """Report on the accounts and on delivery. Also say whether that has figures of its own.

    If a recipe delivers to an account, both are about the same mail, and the account knows more.
    """
    path = model_path(model)
    if (history := History(path)).files():
        history.expire()
    judged = deliveries.recent_deliveries(path)
    delivery, accounts, fed = _of_delivery(path, judged), [], []
    for account in known_accounts(model, only):
        report, is_fed = _of_account(account, judged)
        accounts.append(report)
        fed += [report] * is_fed
    delivery |= {key: sum(each[key] for each in fed) for key in Tally._fields} if fed else {}
    return accounts, delivery, bool(delivery["arrived"]) and not fed


def _print(accounts: list[Report], delivery: Report, has_own_figures: bool) -> None:
    if has_own_figures:
        echo("At delivery:")
        _print_figures(delivery)
    for each in accounts:
        last_run = to_the_minute(each["last_run"]) if each["last_run"] else "never"
        echo(f"{each['account']}: {each['state']}; last run {last_run}")
        _print_figures(each)
        for folder in each["folders"]:
            echo(_OF_A_FOLDER.format(**folder))
    if attention := _attention(accounts, delivery):
        echo("")
        echo("Needs attention:")
        for text in attention:
            echo(f"- {text}")
    elif accounts or delivery["arrived"]:
        echo("Nothing needs attention.")
    else:
        echo("No account yet, and no mail filtered; see `spamnb sort --help` or `spamnb setup`.")


def _print_figures(report: Report) -> None:
    doubtful = f"; {report['doubtful']:,} more were doubtful" if report["doubtful"] else ""
    echo(_FIGURES.format(**report) + doubtful)


def _attention(accounts: list[Report], delivery: Report) -> list[str]:
    texts = []
    for each in accounts:
        prefix = f"{each['account']}: " if len(accounts) > 1 else ""
        texts += [prefix + text for text in each["attention"]]
    # A model that cannot be saved fails both learning and the run, and is told of once.
    causes = {text: text.partition("failed: ")[2] or text for text in delivery["attention"]}
    return [text for text, cause in causes.items() if cause not in " ".join(texts)] + texts


def _of_delivery(model: str, judged: Sequence[Delivery]) -> Report:
    """Give the figures of `filter` and `serve`. All that needs attention here is a failure."""
    events, failures = [], []
    try:
        ledger.check(model)
        events = reading.entries(model, deliveries=())
        last = reading.last_failure(FILTERING, events, judged[-1].time if judged else 0)
        failures = [describe_entry(e) for e in (last, reading.failure_to_learn(model, events)) if e]
        if not failures and (judged or os.path.exists(model)):
            Model.load(model, lessons=False)
        waiting = waiting_times(model)
        if not failures and time.time() - min(waiting, default=time.time()) > _LONGEST_WAIT:
            failures.append("lessons have waited for over an hour; run `spamnb learn --flush`")
    except SpamnbError as error:
        failures.append(str(error))
    return deliveries.tally(judged, events)._asdict() | {"attention": failures}


def _of_account(account: Known, judged: Sequence[Delivery]) -> tuple[Report, bool]:
    """Report on an account, and say whether the deliveries went to it."""
    sort = sort_command(account.options) if account.options.access.location else "spamnb sort ..."
    report: Report = {"account": account.name, "state": Condition.FAILING, "last_run": None}
    report |= Tally(0, 0, 0, 0, 0)._asdict() | {"folders": []}
    try:
        check_state(account.path)
        with read_state(account.path) as state:
            found, is_fed = account_status(state, time.time()), _has_most_of(state, judged)
    except SpamnbError as error:
        return report | {"attention": [str(error)]}, False
    attention = [sort_wording.note_text(event, sort) for event in found.attention]
    obstacles = [] if found.condition == Condition.FAILING else _obstacles(account)
    return report | found.tally._asdict() | {
        "state": Condition.FAILING if obstacles else found.condition,
        "last_run": found.last_run and iso_time(found.last_run),
        "folders": [folder._asdict() for folder in found.folders],
        "attention": obstacles + attention,
    }, is_fed


def _has_most_of(state: State, judged: Sequence[Delivery]) -> bool:
    seen = [each for each in judged if each.time < (state.facts.last_run or 0)]
    latest = [bytes.fromhex(each.identities[0]) for each in seen[-_DELIVERIES_COMPARED:]]
    return 2 * sum(bool(state.messages.with_identity(each)) for each in latest) > len(latest)


def _obstacles(account: Known) -> list[str]:
    """Say what would stop the next run, though no run has noted it."""
    model = model_path(account.options.model)
    try:
        ledger.check(model)
        if os.path.exists(model):
            counting(Model.load(model, lessons=False), "learn from the mail that you move")
    except SpamnbError as error:
        return [str(error)]
    files = [account.path, os.path.dirname(account.path), *ledger.cures(model)]
    locked = [each for each in files if os.path.exists(each) and not os.access(each, os.W_OK)]
    return [f"`sort` cannot write {each}; check its owner and the disk" for each in locked[:1]]
