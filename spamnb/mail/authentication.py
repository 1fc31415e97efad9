"""What the receiving server found when it checked the sender (RFC 8601)."""

import re
from enum import StrEnum, auto
from itertools import takewhile
from typing import NamedTuple

from spamnb.mail.addresses import MOST_SENDERS, canonical, mailboxes_in
from spamnb.mail.domains import site
from spamnb.mail.headers import Field, Header
from spamnb.mail.hops import read_hop

FIELD = b"authentication-results"
# Some servers also put their spam verdict here, under a method of their own.
_METHODS = frozenset("spf dkim dmarc arc iprev auth domainkeys sender-id bimi compauth".split())
_ASIDE = r'"(?>(?:[^"\\]++|\\.)*)"?|\((?>(?:[^()\\]++|\\.|\([^()]*+\))*)\)?'
_RESULT = r"\s*+([\w-]++)(?:\s*+/\s*+\d++)?\s*+=\s*+([a-z]++)"
_DOMAIN = r"\s(?:header\.(?:d|i|from)|smtp\.mail(?:from)?)\s*+=\s*+(?:\S*@|<)?([\w.-]++)"
_OF_THE_SENDER = ("spf", "helo", "dkim", "dmarc")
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


class Proof(StrEnum):
    """What the receiving server's checks say of the address in From."""

    PROVEN = auto()
    UNCHECKED = auto()
    """The server made no checks, so the address is believed."""
    UNPROVEN = auto()
    """It made checks, and they neither prove the address nor refute it."""
    FORGED = auto()

    @property
    def is_believed(self) -> bool:
        return self in (Proof.PROVEN, Proof.UNCHECKED)


def receivers_fields(fields: list[Field]) -> list[Field]:
    """The Authentication-Results that give tokens. Saved models depend on the choice."""
    own, beside, nearest = _around_entry(fields)
    failed = any(c.result in _FAILURES for _, value in nearest for c in _checks_in(value))
    return (own if failed else own + beside)[:_MOST_FIELDS]


def _around_entry(fields: list[Field]) -> tuple[list[Field], list[Field], list[Field]]:
    """The user's own servers' Authentication-Results: all above the hop, below it, and just above.

    A sender cannot write above the hop at which the mail came in. Gmail and many milters write
    just below it, where only a server's exact ID counts: it removes no others (RFC 8601, 5).
    """
    if FIELD not in dict(fields):
        return [], [], []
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
            return own, beside, above
        own, above = (own + below)[:_MOST_FIELDS], below
    return own, [], []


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
    """The receiving server's results, as tokens and facts have them."""
    return _topmost(receivers_fields(fields))


def _topmost(results: list[Field]) -> list[Check]:
    """For each method, the topmost field that has it counts.

    DKIM's results may go on over the next fields, since iCloud writes one for each signature.
    """
    found: list[Check] = []
    dkim_writer = None  # of the field before, if that counted and gave only DKIM's results
    for _, value in results:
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


def written_on_arrival(header: Header) -> Header:
    """The fields above the hop at which the mail came in, where no sender can write."""
    above = takewhile(lambda f: f[0] != b"received" or read_hop(f[1]).is_local, header.fields)
    return Header(list(above))


def proof_of(header: Header) -> Proof:
    """Say whether the message is from the site in From. A broken signature counts as none."""
    found = [check for check in _sender_checks(header) if check.method in _OF_THE_SENDER]
    if not found:
        return Proof.UNCHECKED
    senders = mailboxes_in(header, b"from")[:MOST_SENDERS]
    sites = {site(canonical(each.domain)) for each in senders}
    passes = [c for c in found if c.result in ("pass", "bestguesspass") and c.method != "helo"]
    passed = {site(check.domain) for check in passes}
    if len(sites) == 1 and any(c.method == "dmarc" and not c.domain for c in passes):
        passed |= sites
    failed = _failed(found)
    if sites and sites <= passed - {""} and "dmarc" not in failed:
        return Proof.PROVEN
    return Proof.FORGED if failed else Proof.UNPROVEN


def _sender_checks(header: Header) -> list[Check]:
    own, beside, _ = _around_entry(header.fields)
    has_spf_field = header.get(b"received-spf")
    spf = _received_spf(written_on_arrival(header)) if has_spf_field else []
    # Not every server removes a sender's fields under its ID, so none below overturns a failure.
    for field in beside[:_MOST_FIELDS]:
        if not _failed(spf + _topmost(own)) or _failed(_checks_in(field[1])):
            own = [*own, field]
    found = _topmost(own[:_MOST_FIELDS])
    return found if any(check.method == "spf" for check in found) else found + spf


def _received_spf(own: Header) -> list[Check]:
    """Read the field that policyd-spf and others write (RFC 7208, 9.1)."""
    found = []
    for value in [value for name, value in own.fields if name == b"received-spf"][:2]:
        text = re.sub(_ASIDE, _inert, value[:_LONGEST_FIELD].decode("latin-1").lower())
        domains = [each.domain for each in mailboxes_in(own, b"return-path")[:1]]
        domains = re.findall(r"[\s;]envelope-from=[^\s;]*@([\w.-]++)", text) or domains or [""]
        method = "helo" if re.search(r"[\s;]identity=helo", text) else "spf"
        found.append(Check(method, "".join(text.split()[:1]), domains[-1]))
    return found


def _failed(found: list[Check]) -> set[str]:
    return {check.method for check in found if check.result in _FAILURES} & {"spf", "helo", "dmarc"}
