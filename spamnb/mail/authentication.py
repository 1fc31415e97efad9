"""What the receiving server found when it checked the sender (RFC 8601)."""

import re
from typing import NamedTuple

from spamnb.mail.addresses import addresses
from spamnb.mail.domains import site
from spamnb.mail.headers import Field, Header
from spamnb.mail.hops import read_hop

FIELD = b"authentication-results"
# Some servers also put their spam verdict here, under a method of their own.
_METHODS = frozenset("spf dkim dmarc arc iprev auth domainkeys sender-id bimi compauth".split())
_ASIDE = r'"(?>(?:[^"\\]++|\\.)*)"?|\((?>(?:[^()\\]++|\\.|\([^()]*+\))*)\)?'
_RESULT = r"\s*+([\w-]++)(?:\s*+/\s*+\d++)?\s*+=\s*+([a-z]++)"
_DOMAIN = r"\s(?:header\.(?:d|i|from)|smtp\.mail(?:from)?)\s*+=\s*+(?:\S*@|<)?([\w.-]++)"
_FAILURES = ("fail", "softfail", "hardfail")
_ALWAYS_CHECKING = r"\.(?:outlook|office365|icloud|me)\.com$|-icloudmta-"
"""Hosts whose first results are always their own, below however many hops and under any ID."""
_LONGEST_FIELD = 5_000
_MOST_FIELDS = 10


class Check(NamedTuple):
    method: str
    """SPF of the name that the sending host gave itself is `helo`."""
    result: str
    domain: str
    """The one that was checked, if the server says."""


def receivers_fields(fields: list[Field]) -> list[Field]:
    """The Authentication-Results that the user's own servers wrote.

    A sender cannot write above the hop at which the mail came in. Gmail and many milters write
    just below it, where only a server's exact ID counts: it removes no others (RFC 8601, 5).
    """
    if not any(name == FIELD for name, _ in fields):
        return []
    own, *lower = _between_hops(fields)
    if not lower:
        own = [field for field in own if _server(field) == _server(own[0])]
    hops = (read_hop(value) for name, value in fields if name == b"received")
    ids, above = set[str](), own
    for hop, below in zip(hops, lower, strict=True):
        ids |= {hop.receiver, *map(_server, above)} - {""}
        beside = [field for field in below if _server(field) in ids]
        if not (own or beside):  # some servers take their domain for their ID
            beside = [field for field in below if _server(field) == site(hop.receiver)]
        may_be_inner = hop.is_within_site or re.search(_ALWAYS_CHECKING, hop.receiver)
        if not (hop.is_local or (may_be_inner and not own and not beside)):
            # Not every server does remove its ID, so nothing from below overturns a failure.
            failed = any(c.result in _FAILURES for _, value in above for c in _checks_in(value))
            return (own if failed else own + beside)[:_MOST_FIELDS]
        own, above = (own + below)[:_MOST_FIELDS], below
    return own[:_MOST_FIELDS]


def _between_hops(fields: list[Field]) -> list[list[Field]]:
    """The Authentication-Results above the first Received, and those below each."""
    groups: list[list[Field]] = [[]]
    for field in fields:
        if field[0] == b"received":
            groups.append([])
        elif field[0] == FIELD:
            groups[-1].append(field)
    return groups


def _server(field: Field) -> str:
    """The ID that opens the field. Microsoft gives none."""
    return "".join(re.findall(r'\A\s*+"?([\w.-]++)(?!=)', field[1][:300].decode("latin-1").lower()))


def checks(fields: list[Field]) -> list[Check]:
    """The receiving server's results. For each method, the topmost field that has it counts.

    DKIM's results may go on over the next fields, since iCloud writes one for each signature.
    """
    found: list[Check] = []
    dkim_writer = None  # of the field before, if that counted and gave only DKIM's results
    for _, value in receivers_fields(fields):
        own, writer = _checks_in(value), value.partition(b";")[0]
        only_dkim = {check.method for check in own} == {"dkim"}
        if not (only_dkim and writer == dkim_writer):
            settled = {check.method for check in found}
            own = [check for check in own if check.method not in settled]
        found += own
        dkim_writer = writer if only_dkim and own else None
    return found


def _checks_in(value: bytes) -> list[Check]:
    found = []
    text = re.sub(_ASIDE, _inert, value[:_LONGEST_FIELD].decode("latin-1").lower())
    for clause in text.split(";"):
        if (result := re.match(_RESULT, clause)) and result[1] in _METHODS:
            domain = re.search(_DOMAIN, clause)
            is_helo = result[1] == "spf" and not domain and "smtp.helo" in clause
            method = "helo" if is_helo else result[1]
            found.append(Check(method, result[2], domain[1] if domain else ""))
    return found


def _inert(aside: re.Match[str]) -> str:
    """Comments and quoted strings repeat what the sender said, which may look like a result."""
    return re.sub(r'[\s;="]', "", aside[0]) if aside[0].startswith('"') else " "


def fails(header: Header) -> bool:
    """Whether the receiving server doubts that the message is from its sender.

    DMARC's verdict decides. Without one, it fails if Microsoft's composite authentication did,
    or if SPF or DKIM did and neither passed for the sender's domain.
    """
    if not (found := checks(header.fields)):
        return False
    senders = {"", *(site(one.domain) for one in addresses(header.get(b"from")))}
    passed = {c.method for c in found if c.result == "pass" and site(c.domain) in senders}
    failed = {c.method for c in found if c.result in _FAILURES}
    if "dmarc" in passed | failed:
        return "dmarc" in failed
    if "compauth" in failed:
        return True
    return bool(failed & {"spf", "helo", "dkim"}) and not passed & {"spf", "dkim"}
