"""The tokenizer: which words of a message count, and where each came from."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from spamnb.features import words
from spamnb.mail.message import Content, Message
from spamnb.mail.provenance import AUTHOR, provenance

VERSION = 1
"""Saved in every model. Any change to the tokens of a message needs a new one: docs/format.md."""

BODY, HEADER, VARIABLE = range(3)
"""Token groups. VARIABLE tokens come from the header too, but may differ between copies."""

_BODY_ORIGINS = frozenset(b"pair caps link path html part file hidden limit".split()) | {b""}
_HEADER_ORIGINS = frozenset([b"header", b"shape"])
_URL = re.compile(r"""(?:https?://|www\.)[^\s<>"'\]\[)(]++""")
_URL_PARTS = re.compile(r"\s*+(?:([a-z]{1,12}):[/\\]*+)?([^/\\?#\s]*+)([^?#]*+)")
_NOT_SHAPE = bytes(b for b in range(256) if b < 33 or b > 126 or chr(b).isalnum())
_SHAPE_LENGTH = 12
_FIELD_WORDS = 100
_LINKS = 2_000


class Run(NamedTuple):
    """Terms from one place. Pairs are not spelt out: bulk counting forms them in NumPy."""

    origin: bytes
    terms: list[bytes]
    singles: bool = True
    pairs: bool = False


@lru_cache(4096)
def group_of(origin: bytes) -> int:
    if origin in _BODY_ORIGINS:
        return BODY
    return HEADER if provenance(origin) == AUTHOR else VARIABLE


def token_runs(message: Message, words_only: bool = False) -> list[Run]:
    content = message.content
    text = "\n".join(content.texts)
    if words_only:
        shown = words.words(words.fold(f"{message.text_of(message.subject)}\n{text}"))
        return [Run(b"", [word for word in shown if word != words.OPAQUE])]
    return _header_runs(message) + _text_runs(text, content) + _structure_runs(content)


def spell(runs: list[Run]) -> Iterator[bytes]:
    """Tokens as people read them: `invoice`, `subject:invoice`, `pair:act now`."""
    for origin, terms, singles, pairs in runs:
        prefix = origin + b":" if origin else b""
        if singles:
            yield from (prefix + term for term in terms)
        if pairs:
            yield from (prefix + first + b" " + second for first, second in pairwise(terms))


def written_links(text: str) -> list[str]:
    return _URL.findall(text) if "://" in text or "www." in text else []


def link_parts(address: str) -> tuple[str, str, str]:
    """Scheme, host and path. The query is left out: it is mostly tracking codes."""
    parts = _URL_PARTS.match(address[:300].lower())
    assert parts  # every piece is optional
    host = parts[2].rpartition("@")[2].partition(":")[0].rstrip(".,;")
    return parts[1] or "", host, parts[3]


def _text_runs(text: str, content: Content) -> list[Run]:
    written = written_links(text)
    as_written = words.terms(words.fold(_URL.sub(" ", text) if written else text))
    lowered = words.lower(b" ".join(as_written))
    terms = lowered.split()
    return [
        Run(b"", words.letters_only(lowered).split()),
        Run(b"pair", terms, singles=False, pairs=True),
        Run(b"caps", [one for one, other in zip(as_written, terms, strict=True) if one != other]),
        *_link_runs(written + content.links + content.images),
    ]


def _link_runs(addresses: list[str]) -> list[Run]:
    places, paths = [], []
    for scheme, host, path in dict.fromkeys(map(link_parts, addresses[:_LINKS])):
        if scheme:
            places.append(scheme + ":")
        if scheme not in ("cid", "data", "javascript"):
            labels = host.split(".")[-5:]
            places += [".".join(labels[start:]) for start in range(len(labels))]
            paths.append(path)
    return [
        Run(b"link", _labels(list(dict.fromkeys(places)))),
        Run(b"path", words.words(words.fold(" ".join(paths)))),
    ]


def _structure_runs(content: Content) -> list[Run]:
    parts = []
    for part in content.parts:
        encoding = part.encoding[:20].decode("latin-1")
        parts += [part.media_type, f"{part.media_type};{part.charset};{encoding}".lower()]
    return [
        Run(b"part", _labels(parts)),
        Run(b"file", words.words(words.fold(" ".join(content.filenames)))),
        Run(b"html", _labels(sorted(content.markup))),
        Run(b"hidden", [b"text"] if content.hidden_characters else []),
        Run(b"limit", _labels(sorted(content.limits_hit))),
    ]


def _labels(labels: list[str]) -> list[bytes]:
    """Whole strings as terms, with nothing in them that could break a line or move a cursor."""
    labels = [label for label in labels if 0 < len(label) <= 100]
    if not labels:
        return []
    joined = "\0".join(label.replace("\0", "") for label in labels)
    return joined.encode("ascii", "backslashreplace").translate(_PRINTABLE).split()


_PRINTABLE = b" " + bytes(b if 32 < b < 127 else ord("_") for b in range(1, 256))


def _header_runs(message: Message) -> list[Run]:
    runs, names, shapes, route = [], [], [], []
    for name, value in message.fields:
        names.append(name)
        # Five list-* fields repeat the list's name, which would outvote the rest of the header.
        if name == b"delivered-to" or (name.startswith(b"list-") and name != b"list-id"):
            continue
        if name == b"received":
            route.append(value.rpartition(b";")[0] or value)
        elif not (b"date" in name or b"time" in name or name == b"references"):
            runs.append(_field_run(message, name, value))
        shapes.append(name + b"=" + value.translate(None, _NOT_SHAPE)[:_SHAPE_LENGTH])
    return [
        *runs,
        Run(b"received", words.words(_folded(message, b" ".join(route))), pairs=True),
        Run(b"header", names, pairs=True),
        Run(b"shape", shapes),
    ]


def _field_run(message: Message, name: bytes, value: bytes) -> Run:
    if name.endswith((b"-signature", b"-seal")):
        value = re.sub(rb"\b(?:bh?|h)\s*+=[^;]*+", b"", value)
    if name in _BODY_ORIGINS or name in _HEADER_ORIGINS:
        name = b"header-" + name
    found = words.words(_folded(message, value))
    return Run(name, found, pairs=True) if name == b"subject" else Run(name, found[:_FIELD_WORDS])


def _folded(message: Message, value: bytes) -> bytes:
    if value.isascii() and b"=?" not in value and b"\x1b" not in value:
        return value
    return words.fold(message.text_of(value))
