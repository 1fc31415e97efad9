"""The lists of allowed and blocked senders, which overrule a model's verdict.

They are a file of their own beside the model, so they outlast whatever replaces it.
"""

import json
import os
import re
import unicodedata
from typing import NamedTuple

from spamnb.errors import SpamnbError, reason
from spamnb.frozen.identity import normalise
from spamnb.mail import authentication
from spamnb.mail.addresses import addresses
from spamnb.mail.headers import header_of
from spamnb.score.verdict import HAM, SPAM, UNSURE, Result

ALLOW, BLOCK = "allow", "block"
_LONGEST_ADDRESS = 320


class ListEntry(NamedTuple):
    list_name: str
    who: str
    """An address or a domain."""


class ListedResult(Result):
    """A result whose verdict a list gave. The probability is still the model's."""

    @property
    def list_name(self) -> str:
        return BLOCK if self.verdict == SPAM else ALLOW

    @property
    def header(self) -> str:
        return f"{super().header}; list={self.list_name}"


class SenderLists:
    """The lists of the models at these paths. For the same entry, the last model's holds."""

    def __init__(self, *models: str) -> None:
        self.names = {who: name for model in models for who, name in _read(model).items()}
        """The name of the list that each address or domain is on."""

    def applied(self, result: Result, raw: bytes) -> Result:
        """Give the message's result once the lists have had their say."""
        if not (entry := self.entry_for(raw)):
            return result
        wanted_class = HAM if result.verdict in (SPAM, UNSURE) else result.verdict
        verdict = SPAM if entry.list_name == BLOCK else wanted_class
        note = f"{verdict}, because {entry.who} is on the {entry.list_name} list"
        return ListedResult(verdict, result.probability, result.log_odds, (*result.notes, note))

    def entry_for(self, raw: bytes) -> ListEntry | None:
        """Find the entry that decides on a message.

        Of several addresses in From, any one blocks, but all must be allowed.
        """
        if not self.names:
            return None
        header = header_of(normalise(raw))
        in_force = (BLOCK,) if authentication.fails(header) else (ALLOW, BLOCK)
        senders = [
            one for name, value in header.fields if name == b"from" for one in addresses(value)
        ]
        entries = [self._most_specific(sender.address, in_force) for sender in senders]
        if blocked := [entry for entry in entries if entry and entry.list_name == BLOCK]:
            return blocked[0]
        return entries[0] if entries and all(entries) else None

    def _most_specific(self, address: str, in_force: tuple[str, ...]) -> ListEntry | None:
        if "@" not in address:
            return None
        address = canonical(address[-_LONGEST_ADDRESS:])
        labels = address.rpartition("@")[2].split(".")
        for who in [address, *(".".join(labels[start:]) for start in range(len(labels)))]:
            if self.names.get(who) in in_force:
                return ListEntry(self.names[who], who)
        return None


def canonical(who: str) -> str:
    """Spell an address or a domain in one way: in lower case, and with the domain in ASCII."""
    without_comments = re.sub(r"\([^()]*\)|\s", "", who)
    local, at, domain = unicodedata.normalize("NFC", without_comments.lower()).rpartition("@")
    labels = [
        label if label.isascii() else "xn--" + label.encode("punycode").decode()
        for label in domain.rstrip(".").split(".")
    ]
    return local.strip('"') + at + ".".join(labels)


def file_of(model: str) -> str:
    return os.path.realpath(model) + ".lists"


def _read(model: str) -> dict[str, str]:
    path = file_of(model)
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SpamnbError(f"cannot read {path}: {reason(error)}; check its owner") from None
    except (ValueError, TypeError):
        raise SpamnbError(f"{path} is damaged; delete it, and allow and block again") from None
