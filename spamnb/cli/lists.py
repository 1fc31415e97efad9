"""The `allow` and `block` commands."""

import os
import re
from collections.abc import Sequence

import click

from spamnb.cli import common
from spamnb.cli.output import echo, warn, warn_of_each
from spamnb.errors import SpamnbError
from spamnb.ledger.file import open_ledger, senders_of
from spamnb.ledger.senders import ALLOW, BLOCK, FROM, TO, ListEntry
from spamnb.mail.addresses import addresses, canonical
from spamnb.mail.domains import site, without_punycode
from spamnb.model.location import model_path
from spamnb.stores.address_books import read_address_book

_WILDCARD = re.compile(r"\A\*?@(\*?\.)?|\A\*?\.")  # as in @example.org and *.example.org
_ENTRY = re.compile(r"([^@*?,;<>]+@)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_FILE_NAME = r"(?i)[^@:]*(/.*|\.(vcf|vcard|[ct]sv|te?xt|li?st|dat|xlsx?|ods|ldif|json|eml|gz))"

_options = common.together(
    click.argument("senders", nargs=-1, metavar="[WHO]..."),
    click.option(
        "--to",
        is_flag=True,
        help="WHO is your own address that mail is delivered to, not a sender.",
    ),
    click.option("--remove", is_flag=True, help="Take them off the list."),
    common.model_option,
)


@click.command()
@_options
def allow(senders: Sequence[str], to: bool, remove: bool, model: str | None) -> None:
    """Treat these senders' mail as ham, whatever its score.

    WHO is an address, a domain with its subdomains, or a file: a vCard, a CSV, or an entry on
    each line. Without it, the list is printed.

    If your mail server could not prove who sent a message, the verdict is only made milder: spam
    becomes unsure, and unsure becomes ham. If it found the sender forged, the score decides.

    \b
    Example:
      spamnb allow ann@example.org school.example
      spamnb allow contacts.vcf
    """
    _run(ALLOW, senders, TO if to else FROM, remove, model_path(model))


@click.command()
@_options
def block(senders: Sequence[str], to: bool, remove: bool, model: str | None) -> None:
    """Treat these senders' mail as spam, whatever its score.

    WHO is an address, a domain with its subdomains, or a file: a vCard, a CSV, or an entry on
    each line. Without it, the list is printed.

    If a sender is both allowed and blocked, the more specific entry wins.

    \b
    Example:
      spamnb block news@shop.example
      spamnb block --to leaked@example.org
    """
    _run(BLOCK, senders, TO if to else FROM, remove, model_path(model))


def _run(name: str, arguments: Sequence[str], field: str, remove: bool, model: str) -> None:
    if arguments:
        found = [each for typed in arguments for each in _argument(typed, field, remove)]
        _change([ListEntry(name, *each) for each in dict.fromkeys(found)], remove, model)
    elif remove:
        raise click.UsageError("Say whom to take off the list.")
    else:
        with senders_of(model) as senders:
            listed = senders.entries()
        for entry in listed:
            if entry.list_name == name and field in (FROM, entry.field):
                wildcard = "*." * _is_suffix(entry.who)  # as it must be typed
                echo("--to " * (entry.field == TO) + wildcard + _shown(entry.who))


def _change(entries: list[ListEntry], remove: bool, model: str) -> None:
    with open_ledger(model) as ledger:
        before = set(ledger.senders.entries())
        (ledger.senders.take_off_list if remove else ledger.senders.put_on_list)(entries)
    for entry in entries:
        name, who, field = entry
        mail = f"mail {field} {_shown(who)}" + " and its subdomains" * ("@" not in who)
        if remove and entry not in before:
            warn(f"{mail} is not on the {name} list; `spamnb {name}` prints it")
        else:
            echo(f"{mail} is {'off' if remove else 'on'} the {name} list")


def _argument(typed: str, field: str, remove: bool) -> list[tuple[str, str]]:
    """Give each entry in an argument, or in the file that it names, with its field."""
    if not os.path.exists(typed) or os.path.isdir(typed):
        if re.fullmatch(_FILE_NAME, typed) and not remove:
            raise SpamnbError(f"there is no file {typed}; check its name and its folder")
        return [(who, field) for who in _entries(typed, remove)]
    (texts, is_plain), found, faults = read_address_book(typed), [], []
    for text in texts:
        bare = text.removeprefix("--to ")  # as the list is printed
        try:
            found += [(who, field if bare == text else TO) for who in _entries(bare, remove)]
        except SpamnbError as error:
            faults.append(f"in {typed}, {error}")
    # Either way it may be another kind of file altogether.
    if (not found and os.path.getsize(typed)) or (faults and is_plain):
        nothing = f"{typed} holds no address; give a vCard, a CSV, or an entry on each line"
        raise SpamnbError(faults[0] if faults else nothing)
    warn_of_each([f"skipped: {fault}" for fault in faults], "entries were skipped")
    return found


def _entries(typed: str, remove: bool) -> list[str]:
    """Read a domain, or addresses as a mail client shows them."""
    if "<" in typed or "(" in typed:
        found = [one.address for one in addresses(typed.encode(errors="surrogateescape"))]
    else:  # with no display names, every word must be an entry
        found = re.findall(r"[^\s,;]+", typed.lower().replace("mailto:", ""))
    entries = [canonical(_WILDCARD.sub("", each)) for each in found]
    if not (entries and typed.strip().isprintable() and all(map(_ENTRY.fullmatch, entries))):
        raise SpamnbError(
            f"{typed[:80]!r} is no address or domain; write ann@x.example or x.example"
        )
    for each, entry in zip(found, entries, strict=True):
        if _is_suffix(entry) and not (remove or "*." in each or each.startswith(".")):
            cure = f"give a whole address or domain, or '*.{each}' for all who end so"
            raise SpamnbError(f"{each} is not one sender's domain; {cure}")
    return entries


def _is_suffix(who: str) -> bool:
    return "@" not in who and site(f"any.{who}") != site(who)


def _shown(who: str) -> str:
    local, at, domain = who.rpartition("@")
    return local + at + ".".join(map(without_punycode, domain.split(".")))
