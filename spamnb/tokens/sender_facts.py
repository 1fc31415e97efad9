"""Facts about whether a sender's name, domain and links belong together.

Spam can copy the words and layout of good mail, but not cheaply a name, a domain and links that
agree. The facts only describe a message: what each is worth is counted from the user's lessons.
"""

import re
import unicodedata
from functools import lru_cache

from spamnb.mail import authentication
from spamnb.mail.addresses import Mailbox
from spamnb.mail.domains import is_numeric, site, without_punycode
from spamnb.mail.hops import first_relay
from spamnb.mail.message import ParsedMessage
from spamnb.tokens import words
from spamnb.tokens.links import followed
from spamnb.tokens.sender import other_domains, sender_of

FACTS: dict[str, dict[str, str]] = {
    "name": {
        "in-domain": "the sender's name is in its domain",
        "in-local-part": "the sender's name is in its address, but not in its domain",
        "in-neither": "the sender's name is not in its domain",
        "no-name": "the sender gives no name",
    },
    "mention": {
        "yes": "the sender's domain is named in its name, subject or opening lines",
        "no": "the sender's domain is not named in its name, subject or opening lines",
    },
    "links": {
        "to-sender": "a link goes to the sender's domain",
        "elsewhere": "no link goes to the sender's domain",
        "no-links": "it has no links",
    },
    "sites": {
        "0-1": "it links to one site at most",
        "2-3": "its links go to two or three sites",
        "4+": "its links go to four or more sites",
    },
    "subdomain": {
        "yes": "it is sent from a subdomain",
        "no": "it is not sent from a subdomain",
    },
    "ending": {
        "common": "the sender's domain ends in com, org, net, edu or gov",
        "country": "the sender's domain ends in a country's code",
        "other": "the sender's domain has a less common ending",
    },
    "dkim": {
        "both": "both the sender's domain and another have signed it",
        "not-both": "it is not signed by both the sender's domain and another",
    },
    "other-domain": {
        "name": "the sender's name shows an address in another domain",
        "reply-to": "replies go to another domain",
        "none": "the sender gives no other domain in its name or for replies",
    },
    "relay": {
        "agrees": "the host that sent it has a name in the domain that it claimed",
        "differs": "the host that sent it has a name outside the domain that it claimed",
        "no-name": "the host that sent it has no name",
    },
}  # fmt: skip
"""Each fact's levels, with their wording for `explain`. Saved models count by this order."""

Levels = tuple[str | None, ...]
"""A level for each of FACTS, in order; None where the fact cannot be told."""

_UNKNOWN: Levels = (None,) * len(FACTS)
_COMMON_ENDINGS = ("com", "org", "net", "edu", "gov")
_SHORTEST_WORD = 3
_OPENING_WORDS = 100
_LONGEST_TEXT = 2_000
_MOST_LINKS = 300
# Domains spell these letters in either of two ways: Müller is at muller.de or mueller.de.
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# Unicode does not take these apart into a letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)


def sender_facts(message: ParsedMessage) -> Levels:
    """The message's level of each fact. Without a sender's domain, none can be told.

    Copies of a message may differ in `dkim` and `relay`, which the receiving server reports. So to
    forget a lesson exactly, keep its levels.
    """
    with message.budget.surviving_failure():
        sender = sender_of(message)
        if "." in sender.domain and not is_numeric(sender.domain):
            return _levels(message, sender)
    return _UNKNOWN


def _levels(message: ParsedMessage, sender: Mailbox) -> Levels:
    content, home = message.content, _readable_site(sender.domain)
    prose, written = message.prose_and_links
    sites = _linked_sites(written + content.links)
    opening = " ".join(prose.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS])[:_LONGEST_TEXT]
    subject = message.text_of(message.subject[:_LONGEST_TEXT])
    others = other_domains(message)
    levels = {
        "name": _name_level(sender),
        "mention": _mention_level(home, f"{sender.name} {subject} {opening}"),
        "links": "to-sender" if home in sites else "elsewhere" if sites else "no-links",
        "sites": "0-1" if len(sites) <= 1 else "2-3" if len(sites) <= 3 else "4+",
        "subdomain": "no" if site(sender.domain) == sender.domain else "yes",
        "ending": _ending_level(home.rpartition(".")[2]),
        "dkim": _dkim_level(message, home),
        "other-domain": "name" if "name" in others else "reply-to" if others else "none",
        "relay": _relay_level(message),
    }
    return tuple(levels[fact] for fact in FACTS)


def _linked_sites(addresses: list[str]) -> set[str]:
    links = followed(addresses[:_MOST_LINKS])
    return {_readable_site(link.host) for link in links if link.host and link.scheme != "mailto:"}


@lru_cache(1024)  # most mail is from a few senders
def _name_level(sender: Mailbox) -> str | None:
    """Where in its address the display name is found.

    A subdomain counts with the local part, since anyone can put any word in either.
    """
    name = _plain_words("" if sender.name.lower().strip("'") == sender.address else sender.name)
    if not name:
        return "no-name"
    label = _own_label(_readable_site(sender.domain))
    long_words = [word for word in name if len(word) >= _SHORTEST_WORD]
    if any(word in label for word in long_words) or _is_among(label, name + _initials(name)):
        return "in-domain"
    before_site = "".join(_plain_words(sender.address.removesuffix(site(sender.domain))))
    if any(word in before_site for word in long_words):
        return "in-local-part"
    return "in-neither" if _is_comparable(label, long_words) else None


def _initials(name: list[str]) -> list[str]:
    """A name's usual abbreviations: of all its words, of all but the first, and of the long."""
    forms = name, name[1:], [word for word in name if len(word) > _SHORTEST_WORD]
    return ["".join([word[0] for word in form]) for form in forms if len(form) > 1]


def _mention_level(home: str, text: str) -> str | None:
    """Whether the text names the domain, other than in an address."""
    label = _own_label(home)
    if "@" in text:
        text = " ".join([word for word in text.split() if "@" not in word])
    said = _plain_words(text)
    if _is_among(label, said):
        return "yes"
    return "no" if _is_comparable(label, said) else None


def _ending_level(ending: str) -> str:
    return "common" if ending in _COMMON_ENDINGS else "country" if len(ending) == 2 else "other"


def _dkim_level(message: ParsedMessage, home: str) -> str | None:
    if not (checks := authentication.checks(message.fields)):
        return None
    signers = {
        _readable_site(domain)
        for method, result, domain in checks
        if (method, result) == ("dkim", "pass") and domain
    }
    return "both" if home in signers and len(signers) > 1 else "not-both"


def _relay_level(message: ParsedMessage) -> str | None:
    if not (relay := first_relay(value for name, value in message.fields if name == b"received")):
        return None
    if not relay.name:
        return "no-name"
    return "agrees" if site(relay.name) == site(relay.helo) else "differs"


@lru_cache(4096)
def _readable_site(domain: str) -> str:
    return ".".join(map(without_punycode, site(domain).split(".")))


@lru_cache(1024)
def _own_label(home: str) -> str:
    """The letters that the owner chose: `mybank` of `my-bank.co.uk`."""
    return "".join(_unaccented_words(_folded(home.partition(".")[0])))


def _is_among(label: str, said: list[str]) -> bool:
    """Whether the words spell the label, ignoring spaces.

    A short label is found by chance inside other words, so it must be whole words: `hm` in "H&M".
    """
    if len(label) > _SHORTEST_WORD:
        return label in "".join(said)
    spaced = f" {' '.join(said)} "
    spellings = [label, " ".join(label), f"{label[:1]} {label[1:]}", f"{label[:2]} {label[2:]}"]
    return bool(label) and any(f" {spelling} " in spaced for spelling in spellings)


def _is_comparable(label: str, said: list[str]) -> bool:
    """Whether most of the words are in the label's script, so that a match could be expected."""
    if (label + "".join(said)).isascii():
        return bool(said)
    script = _script(label)
    return 2 * sum([_script(word) == script for word in said]) > len(said)


def _script(word: str) -> str:
    return "LATIN" if word.isascii() else unicodedata.name(max(word), "").partition(" ")[0]


def _plain_words(text: str) -> list[str]:
    """The words as a domain might spell them: in lower case, without accents or disguises."""
    folded = _folded(text)
    if not folded.isascii() and (spelled_out := folded.translate(_SPELLED_OUT)) != folded:
        folded += " " + spelled_out
    return _unaccented_words(folded)


def _folded(text: str) -> str:
    return words.words(words.lower(words.fold(text))).decode()


def _unaccented_words(text: str) -> list[str]:
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_LETTERS)
    return text.split()
