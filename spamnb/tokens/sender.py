"""Tokens for who a message says it is from, and for whether the receiving server agrees."""

import re
from functools import lru_cache

from spamnb.mail import authentication
from spamnb.mail.addresses import Mailbox, addresses
from spamnb.mail.domains import site
from spamnb.mail.message import ParsedMessage
from spamnb.tokens import words
from spamnb.tokens.runs import TokenRun, labels

_LONGEST_FIELD = 2_000
_NAMED_DOMAIN = r"(?:@|www\.)([\w-]++\.[\w.-]*\w)"
_SIGNER = rb"(?:\A|;)\s*+d\s*+=\s*+([\w.-]++)"


def sender_runs(message: ParsedMessage) -> list[TokenRun]:
    sender = sender_of(message)
    return [
        *_address_runs(sender),
        labels(b"other-domain", other_domains(message)),
        *_authentication_runs(message, site(sender.domain)),
    ]


def sender_of(message: ParsedMessage) -> Mailbox:
    """The first mailbox in From; an empty one if there is none."""
    return _first_mailbox(message.header.get(b"from")[-_LONGEST_FIELD:], message.content.charset)


def other_domains(message: ParsedMessage) -> list[str]:
    """Which of `reply-to` and the display `name` give a site other than the sender's."""
    sender, reply_to = sender_of(message), message.header.get(b"reply-to")[-_LONGEST_FIELD:]
    given = {"reply-to": _first_mailbox(reply_to, message.content.charset).domain}
    if "." in sender.name and (named := re.search(_NAMED_DOMAIN, sender.name.lower())):
        given["name"] = named[1]
    return [role for role, one in given.items() if one and site(one) != site(sender.domain)]


@lru_cache(1024)  # most mail is from a few senders
def _address_runs(sender: Mailbox) -> list[TokenRun]:
    return [
        TokenRun(b"from-name", words.plain_words(sender.name)),
        labels(b"from-address", [sender.address]),
        labels(b"from-domain", [site(sender.domain)]),
    ]


@lru_cache(1024)
def _first_mailbox(value: bytes, charset: str) -> Mailbox:
    found = addresses(value, charset) if value else []
    return found[0] if found else Mailbox("", "")


def _authentication_runs(message: ParsedMessage, home: str) -> list[TokenRun]:
    checks = authentication.checks(message.fields)
    facts = [f"{check.method}={check.result}" for check in checks]
    for method, result, domain in checks:
        if result == "pass" and domain:
            facts.append(f"passed={site(domain)}")
            if method in ("spf", "dkim"):
                facts.append(f"{method}-domain={_relation(domain, home)}")
    for name, value in message.fields:
        # Only a claim, but many servers check no signature.
        if name == b"dkim-signature" and (signer := re.search(_SIGNER, value)):
            facts.append(f"signer={_relation(signer[1].decode().lower(), home)}")
    if not facts:
        return []
    said = words.plain_words(" ".join([word for check in checks for word in check]))
    return [labels(b"auth", dict.fromkeys(facts)), TokenRun(authentication.FIELD, said)]


def _relation(domain: str, home: str) -> str:
    return "sender" if site(domain) == home else "other"
