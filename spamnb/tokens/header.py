"""Tokens from the header: each field's words and punctuation, and the order of the fields."""

import re
from collections import defaultdict

from spamnb.mail import authentication
from spamnb.mail.headers import Field, is_plain
from spamnb.mail.message import ParsedMessage
from spamnb.tokens import words
from spamnb.tokens.runs import TokenRun, labels

# Five list-* fields repeat the list's name, which would outvote the rest of the header.
_ONLY_NAMED = frozenset(
    b"""list-unsubscribe list-unsubscribe-post list-subscribe list-post list-help list-archive
    list-owner""".split()
) | {authentication.FIELD}  # sender.py reads that
_WITHOUT_WORDS = frozenset(
    b"received references date resent-date x-original-date x-originalarrivaltime".split()
)
_SIGNED = (b"dkim-signature", b"domainkey-signature", b"x-google-dkim-signature")
_SIGNATURE = rb"(?<![^;\s])(?:bh?|[htx])\s*+=[^;]*+"
_SHAPE = b"!\"#$%&'()*,-.:;<=>?@[\\]^_`{|}~"  # not + and /, which fall at random in base64
_APART = b"\r"  # no value has one, so values can be worked on together
_NOT_SHAPE = bytes(byte for byte in range(256) if byte not in _SHAPE + _APART)
_SHAPE_LENGTH = 12
_MOST_BYTES = 60_000
_LONGEST_SHOWN = 2_000


def header_runs(message: ParsedMessage) -> list[TokenRun]:
    fields = [field for field in message.fields if field[0] not in _ONLY_NAMED]
    return [
        *_word_runs(message, fields),
        TokenRun(b"header", b" ".join([name for name, _ in message.fields]), pairs=True),
        TokenRun(b"shape", _shapes(fields)),
        *_disguise_runs(message),
    ]


def _word_runs(message: ParsedMessage, fields: list[Field]) -> list[TokenRun]:
    values = [
        (name, re.sub(_SIGNATURE, b"", value) if name in _SIGNED else value)
        for name, value in fields
        if name not in _WITHOUT_WORDS
    ]
    undated = [value.rpartition(b";")[0] or value for name, value in fields if name == b"received"]
    values.append((b"received", b" ".join(undated)))
    if sum([len(value) for _, value in values]) > _MOST_BYTES:
        values = _shortened(values)
    raw = [value for _, value in values]
    joined = _APART.join(raw)
    if is_plain(joined):
        folded = joined.translate(None, b"\n\0").replace(_APART, b"\0")
    else:
        folded = b"\0".join([words.fold(message.text_of(value)) for value in raw])
    return [
        TokenRun(name, text, True, name in (b"subject", b"received"))
        for (name, _), text in zip(values, words.of_folded(folded).split(b"\0"), strict=True)
    ]


def _shortened(fields: list[Field]) -> list[Field]:
    """An equal share for each name, so that padding in one field hides no other."""
    alike = defaultdict(list)
    for name, value in fields:
        alike[name].append(value)
    return [(name, b" ".join(each)[: _MOST_BYTES // len(alike)]) for name, each in alike.items()]


def _shapes(fields: list[Field]) -> bytes:
    marks = _APART.join([value for _, value in fields]).translate(None, _NOT_SHAPE).split(_APART)
    shapes = zip(fields, marks, strict=False)
    return b" ".join([name + b"=" + shape[:_SHAPE_LENGTH] for (name, _), shape in shapes])


def _disguise_runs(message: ParsedMessage) -> list[TokenRun]:
    runs = []
    for name, value in (b"subject", message.subject), (b"from", message.header.get(b"from")):
        if not is_plain(value):
            disguises: set[str] = set()
            words.fold(message.text_of(value[:_LONGEST_SHOWN]), disguises)
            runs.append(labels(name + b"-disguise", sorted(disguises)))
    return runs
