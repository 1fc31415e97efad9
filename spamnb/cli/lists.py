"""The `allow` and `block` commands."""

import os
import re
from collections.abc import Sequence

import click

from spamnb.cli import common
from spamnb.cli.output import echo, warn
from spamnb.errors import SpamnbError
from spamnb.ledger.file import open_ledger, senders_of
from spamnb.ledger.senders import ALLOW, BLOCK, ListEntry
from spamnb.mail.addresses import addresses, canonical
from spamnb.mail.domains import site, without_punycode
from spamnb.model.location import model_path

_WILDCARD = re.compile(r"\A\*?@(\*?\.)?|\A\*?\.")  # as in @example.org and *.example.org
_ENTRY = re.compile(r"([^@*?,;<>]+@)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")

_options = common.together(
    click.argument("senders", nargs=-1, metavar="[WHO]..."),
    click.option("--remove", is_flag=True, help="Take them off the list."),
    common.model_option,
)


@click.command()
@_options
def allow(senders: Sequence[str], remove: bool, model: str | None) -> None:
    """Never call these senders' mail spam.

    WHO is an address, or a domain with its subdomains. Without it, the list is printed.
    Mail that failed your server's checks of the sender is scored as usual.

    \b
    Example:
      spamnb allow ann@example.org school.example
    """
    _run(ALLOW, senders, remove, model_path(model))


@click.command()
@_options
def block(senders: Sequence[str], remove: bool, model: str | None) -> None:
    """Always call these senders' mail spam.

    WHO is an address, or a domain with its subdomains. Without it, the list is printed.
    Where both lists cover a sender, the more specific entry wins.

    \b
    Example:
      spamnb block news@shop.example
    """
    _run(BLOCK, senders, remove, model_path(model))


def _run(name: str, senders: Sequence[str], remove: bool, model: str) -> None:
    if senders:
        entries = [entry for typed in senders for entry in _entries(typed, remove)]
        _change(name, list(dict.fromkeys(entries)), remove, model)
    elif remove:
        raise click.UsageError("Say whom to take off the list.")
    else:
        with senders_of(model) as known:
            listed = known.entries()
        for entry in listed:
            if entry.list_name == name:
                echo(_shown(entry.who))


def _change(name: str, entries: list[str], remove: bool, model: str) -> None:
    with open_ledger(model) as ledger:
        absent = [who for who in entries if ledger.senders.entry(who) != ListEntry(name, who)]
        change = ledger.senders.take_off_list if remove else ledger.senders.put_on_list
        change(ListEntry(name, who) for who in entries)
    for who in entries:
        if remove and who in absent:
            warn(f"{_shown(who)} is not on the {name} list; `spamnb {name}` prints it")
        else:
            echo(f"{_shown(who)} is {'off' if remove else 'on'} the {name} list")


def _entries(typed: str, remove: bool) -> list[str]:
    """Read one argument: a domain, or addresses as a mail client shows them."""
    if "<" in typed or "(" in typed:
        found = [one.address for one in addresses(os.fsencode(typed))]
    else:  # with no display names, every word must be an entry
        found = re.findall(r"[^\s,;]+", typed.lower().replace("mailto:", ""))
    entries = [canonical(_WILDCARD.sub("", each)) for each in found]
    if not (entries and typed.strip().isprintable() and all(map(_ENTRY.fullmatch, entries))):
        raise SpamnbError(f"{typed!r} is no address or domain; write ann@x.example or x.example")
    for each, entry in zip(found, entries, strict=True):
        is_suffix = "@" not in entry and site(f"any.{entry}") != site(entry)
        if is_suffix and not (remove or "*." in each or each.startswith(".")):
            cure = f"give a whole address or domain, or '*.{each}' for all who end so"
            raise SpamnbError(f"{each} is not one sender's domain; {cure}")
    return entries


def _shown(who: str) -> str:
    local, at, domain = who.rpartition("@")
    return local + at + ".".join(map(without_punycode, domain.split(".")))
