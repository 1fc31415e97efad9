"""Find the accounts that `sort` has met or that are saved, and the events of their models."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.history import reading
from spamnb.history.deliveries import recent_deliveries
from spamnb.history.record import Entry
from spamnb.model.location import model_path
from spamnb.sorting.accounts.access import Access
from spamnb.sorting.settings.options import Options
from spamnb.sorting.settings.saved import saved_accounts
from spamnb.sorting.state.file import read_state, state_path, state_paths
from spamnb.sorting.state.log import account_tag

_time = attrgetter("entry.time")


class Known(NamedTuple):
    options: Options
    path: str
    """Of its file, which a saved account lacks until its first run."""

    @property
    def name(self) -> str:
        """Its saved name, else its address. A file from release 1.1.0 has neither at first."""
        return self.options.name or self.options.access.location or os.path.basename(self.path)


class Logged(NamedTuple):
    """An event, with where it belongs."""

    entry: Entry
    model: str
    account: Known | None
    """None unless it is an event of `sort`, and the account is still known."""


def known_accounts(model: str | None, only: str | None = None) -> list[Known]:
    """Give the saved accounts and the model's other ones. A model that is named gives only its."""
    usual, found = model_path(model), {}
    for options in saved_accounts().values():
        own = model_path(options.model) if options.model else usual
        if not model or os.path.realpath(own) == os.path.realpath(usual):
            path = state_path(own, options.access.account().name)
            found[path] = Known(options._replace(model=own), path)
    for path in state_paths(usual):
        if path not in found:
            found[path] = Known(Options(Access(""), model), path)
            with suppress(SpamnbError), read_state(path) as state:  # `status` names any damage
                found[path] = Known(Options(Access(state.facts.account), model), path)
    if not only:
        return list(found.values())
    named = [each for each in found.values() if each.name == only]
    if not named and (same := found.get(state_path(usual, Access(only).account().name))):
        named = [same]
    if not named:
        raise SpamnbError("no such account has been sorted; `spamnb status` lists them")
    return named


def _by_model(model: str | None, only: str | None) -> dict[str, dict[str, Known]]:
    """Give the model and the saved accounts' models, each with its accounts by their tags."""
    by_model: dict[str, dict[str, Known]] = {os.path.realpath(model_path(model)): {}}
    for account in known_accounts(model, only):
        path = os.path.realpath(model_path(account.options.model))
        by_model.setdefault(path, {})[account_tag(account.path)] = account
    return by_model


def logged_events(
    model: str | None, only: str | None, since: float = 0, deliveries: reading.Ids | None = None
) -> list[Logged]:
    """Give the events of the model and of the saved accounts' models, or of only one account."""
    found = []
    for path, accounts in _by_model(model, only).items():
        waiting = []
        for account in accounts.values():
            with read_state(account.path) as state:
                waiting += state.log.waiting()
        entries = reading.entries(path, since, waiting, () if only else deliveries)
        found += [Logged(each, path, accounts.get(each.account)) for each in entries]
    return sorted((each for each in found if each.account or not only), key=_time)


def newest_events(model: str | None, only: str | None, count: int) -> tuple[list[Logged], int]:
    """Give the last events, and the number of older ones, whose text is not read."""
    times = [_time(each) for each in logged_events(model, only, deliveries=())]
    for path in () if only else _by_model(model, only):
        times += [each.time for each in recent_deliveries(path)]
    last = sorted(times)[-count:]
    since = last[0] if last and last[-1] <= time.time() else 0  # or a clock has been ahead
    return logged_events(model, only, since)[-count:], len(times) - len(last)


def account_with(delivery: Logged) -> Known | None:
    """Find the account in which `sort` has seen a message that a recipe filed."""
    identity = bytes.fromhex(delivery.entry.identities[0])
    for account in known_accounts(delivery.model):
        with read_state(account.path) as state:
            if any(each.filed_as for each in state.messages.with_identity(identity)):
                return account
    return None


def with_ids(model: str | None, only: str | None, ids: Sequence[str]) -> list[Logged]:
    """Give the events with these ids, and refuse an id that none has."""
    wanted = dict.fromkeys(each.lower() for each in ids)
    events = logged_events(model, only, deliveries=wanted)
    known = {each.entry.id for each in events}
    if wrong := next((each for each in wanted if each not in known), None):
        raise SpamnbError(f"there is no event {wrong}, or it has expired; `spamnb log` lists them")
    return [each for each in events if each.entry.id in wanted]


def still_misplaced(events: list[Logged]) -> list[Logged]:
    """Keep the last event of each message that still seems to be on the wrong side of Junk."""
    latest = {(e.account.path, e.entry.message): e for e in events if e.account and e.entry.message}
    found = []
    for path in {path for path, _ in latest}:
        with read_state(path) as state:
            found += [latest.get((path, message.id)) for message in state.messages.misplaced()]
    return sorted(filter(None, found), key=_time)


def most_doubtful_first(events: list[Logged]) -> list[Logged]:
    """Keep the mail that is filed as spam, with the least sure first."""
    by_place = {(each.entry.id, each.entry.time): each for each in events}
    return [by_place[each.id, each.time] for each in reading.filed([e.entry for e in events])]
