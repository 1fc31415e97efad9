"""Facts about a message other than its words. Logarithms and roots tame their long tails."""

import re
from math import log1p, sqrt

import regex

from spamnb.frozen.trait_columns import CATEGORICAL, CONTINUOUS, LEVELS, SCRIPTS
from spamnb.mail.message import ParsedMessage
from spamnb.mail.urls import parse, split_links

_SAMPLE = 5_000  # characters; shares settle long before this


def traits_of(message: ParsedMessage) -> tuple[list[float], list[int]]:
    with message.budget.surviving_failure():
        return continuous_traits(message), categorical_traits(message)
    return [0.0] * len(CONTINUOUS), [0] * len(CATEGORICAL)


def continuous_traits(message: ParsedMessage) -> list[float]:
    content = message.content
    text = "\n".join(content.texts)
    words = text.split()
    sample = "".join(words[:_SAMPLE])[:_SAMPLE]
    links = split_links(text)[1] + content.links
    subject = message.text_of(message.subject)
    hidden = content.hidden_characters
    values = {
        "size": log1p(message.body_size),
        "words": log1p(len(words)),
        "word_length": log1p(sum(map(len, words)) / max(len(words), 1)),
        "capitals": _share(sum(map(str.isupper, sample)), len(sample)),
        "digits": _share(sum(map(str.isdigit, sample)), len(sample)),
        "exclamations": log1p(text.count("!")),
        "links": log1p(len(links)),
        "link_hosts": log1p(len({parse(link).host for link in set(links)})),
        "images": log1p(len(content.images)),
        "hidden_text": _share(hidden, hidden + sum(map(len, words))),
        "hops": log1p(sum(name == b"received" for name, _ in message.fields)),
        "recipients": log1p(sum(v.count(b"@") for n, v in message.fields if n in (b"to", b"cc"))),
        "subject_length": log1p(len(subject)),
        "subject_capitals": _share(sum(map(str.isupper, subject)), len(subject)),
    }
    return [values[name] for name in CONTINUOUS]


def categorical_traits(message: ParsedMessage) -> list[int]:
    """Each trait's level, as a position in LEVELS. What is not listed there is "other"."""
    header, content = message.header, message.content
    values = {
        "content_type": content.parts[0].media_type,
        "script": _script(" ".join(content.texts)[:_SAMPLE]),
        **{method: _authentication(message, method) for method in ("spf", "dkim", "dmarc")},
        "reply_to": _reply_to(header.get(b"from"), header.get(b"reply-to")),
        "reply": "yes" if header.get(b"in-reply-to") or header.get(b"references") else "no",
        "list": "yes" if header.get(b"list-id") or header.get(b"list-unsubscribe") else "no",
        "attachment": "yes" if content.filenames else "no",
    }
    return [
        levels.index(values[name] if values[name] in levels else "other")
        for name, levels in LEVELS.items()
    ]


def _share(part: int, whole: int) -> float:
    return sqrt(part / max(whole, 1))


def _script(text: str) -> str:
    if text.isascii():
        return "latin"
    letters = {script: len(regex.findall(rf"\p{{{script}}}", text)) for script in SCRIPTS}
    letters["other"] = sum(map(str.isalpha, text)) - sum(letters.values())
    return max(letters, key=letters.__getitem__)


def _authentication(message: ParsedMessage, method: str) -> str:
    """The topmost result: the receiving server wrote it, and lower ones may be forged."""
    for name, value in message.fields:
        if name == b"received-spf" and method == "spf":
            value = b"spf=" + value
        elif name != b"authentication-results":
            continue
        if result := re.search(rb"(?<![\w.-])%s\s*+=\s*+([a-z]+)" % method.encode(), value.lower()):
            return result[1].decode()
    return "absent"


def _reply_to(sender: bytes, reply_to: bytes) -> str:
    if not reply_to.strip():
        return "absent"
    first, second = (
        (re.findall(rb"([\w.+-]{1,64})@([\w.-]{1,255})", value[:1000].lower()) or [(value, value)])[
            -1
        ]
        for value in (sender, reply_to)
    )
    return "same" if first == second else "same domain" if first[1] == second[1] else "other"
