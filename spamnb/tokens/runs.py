"""Tokens travel in runs: a Python object for each would triple the time that training takes."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from spamnb.frozen.keys import hash_pair, hash_term, key_from, seed_of
from spamnb.tokens.origins import about

_LABEL_BYTES = b" " + bytes(byte if 32 < byte < 127 else ord("_") for byte in range(1, 256))
_LONGEST_LABEL = 100


class TokenRun(NamedTuple):
    origin: bytes
    terms: bytes
    """UTF-8, with spaces between."""
    singles: bool = True
    """Whether each term is a token."""
    pairs: bool = False
    """Whether each two neighbours are."""


def labels(origin: bytes, texts: Iterable[str]) -> TokenRun:
    """Whole strings as terms, with nothing in them that could break a line or move a cursor."""
    joined = "\0".join([text for text in texts if len(text) <= _LONGEST_LABEL])
    return TokenRun(origin, joined.encode("ascii", "backslashreplace").translate(_LABEL_BYTES))


def spell(runs: Iterable[TokenRun]) -> Iterator[bytes]:
    """Tokens as people read them: `invoice`, `subject:invoice`, `pair:act now`."""
    for run in runs:
        prefix, terms = run.origin + b":" if run.origin else b"", run.terms.split()
        if run.singles:
            yield from (prefix + term for term in terms)
        if run.pairs:
            yield from (prefix + first + b" " + second for first, second in pairwise(terms))


def sections_by_key(runs: Iterable[TokenRun]) -> dict[int, int]:
    found: dict[int, int] = {}
    hash_once = cache(hash_term)
    for run in runs:
        terms = list(map(hash_once, run.terms.split()))
        pairs = map(hash_pair, terms, terms[1:]) if run.pairs else ()
        seed, section = seed_of(run.origin), about(run.origin).section
        found |= {key_from(one, seed): section for one in [*(terms if run.singles else ()), *pairs]}
    return found
