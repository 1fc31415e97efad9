"""Print `status`."""

import os
import time
from typing import Any

from spamnb.cli import sort_wording
from spamnb.cli.output import ERROR, echo, echo_json, iso_time
from spamnb.cli.show_log import describe_entry, to_the_minute
from spamnb.cli.sort_output import sort_command
from spamnb.errors import SpamnbError
from spamnb.history import reading
from spamnb.history.record import DAYS_KEPT
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.sorting.known import Known, known_accounts
from spamnb.sorting.state.file import read_state
from spamnb.sorting.status import Condition, account_status
from spamnb.teaching.folder import LessonFolder

_LONGEST_WAIT = 3_600
_FIGURES = (
    f"  In {DAYS_KEPT} days: "
    "{arrived:,} arrived, {filed:,} filed, {rescued:,} of those rescued by you, "
    "{missed:,} spam missed"
)
_OF_A_FOLDER = "  Of those, in {folder}: {filed:,} filed, {corrected:,} taken out by you"


def show_status(model: str | None, as_json: bool) -> int:
    """Print the figures, and then all that needs attention. Give the exit status."""
    accounts = list(map(_of_account, known_accounts(model)))
    delivery = _of_delivery(model_path(model))
    if as_json:
        echo_json({"accounts": accounts, "delivery": delivery})
    else:
        _print(accounts, delivery)
    is_failing = any(each["state"] == Condition.FAILING for each in accounts)
    return ERROR if is_failing or delivery["attention"] else 0


def _print(accounts: list[dict[str, Any]], delivery: dict[str, Any]) -> None:
    if delivery["arrived"]:
        echo("At delivery:")
        echo(_FIGURES.format(**delivery))
    for each in accounts:
        last_run = to_the_minute(each["last_run"]) if each["last_run"] else "never"
        echo(f"{each['account']}: {each['state']}; last run {last_run}")
        echo(_FIGURES.format(**each))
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


def needs_attention(model: str | None, only: str | None) -> list[str]:
    """Give the sentences with which `status` ends."""
    accounts = list(map(_of_account, known_accounts(model, only)))
    return _attention(accounts, _of_delivery(model_path(model)))


def _attention(accounts: list[dict[str, Any]], delivery: dict[str, Any]) -> list[str]:
    texts = []
    for each in accounts:
        prefix = f"{each['account']}: " if len(accounts) > 1 else ""
        texts += [prefix + text for text in each["attention"]]
    # A model that cannot be saved fails both learning and the run, and is told of once.
    causes = {text: text.partition("failed: ")[2] or text for text in delivery["attention"]}
    return [text for text, cause in causes.items() if cause not in " ".join(texts)] + texts


def _of_delivery(model: str) -> dict[str, Any]:
    """Give the figures of `filter` and `serve`. All that needs attention here is a failure."""
    events = reading.entries(model)
    tally = reading.delivery_tally(events)
    failures = list(map(describe_entry, reading.failures(model, events)))
    if not failures and (tally.arrived or os.path.exists(model)):
        try:
            Model.load(model, lessons=False)
        except SpamnbError as error:
            failures.append(str(error))
    oldest = LessonFolder(model).waiting_since()
    if not failures and oldest and time.time() - oldest > _LONGEST_WAIT:
        failures.append("lessons have waited for over an hour; run `spamnb learn --flush`")
    return tally._asdict() | {"attention": failures}


def _of_account(account: Known) -> dict[str, Any]:
    with read_state(account.path) as state:
        found = account_status(state, time.time())
    sort = sort_command(account.options) if account.options.access.location else "spamnb sort ..."
    return {
        "account": account.name,
        "state": found.condition,
        "last_run": found.last_run and iso_time(found.last_run),
        **found.tally._asdict(),
        "folders": [folder._asdict() for folder in found.folders],
        "attention": [sort_wording.note_text(event, sort) for event in found.attention],
    }
