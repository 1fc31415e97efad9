"""A token's key: the 56-bit number that stands for it in a model, the same on every machine.

The hash takes a term eight bytes at a time, so that batch.py can compute it for millions at once.
"""

from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

from spamnb.features.tokens import PAIRS, SINGLES, Run, group_of

Hash = TypeVar("Hash", bound=Any)

KEY_BITS = 56
GROUP_MASK = 0b11
HASH_MASK = (1 << KEY_BITS) - 1 - GROUP_MASK
PAIR_FACTOR = 0x9E3779B97F4A7C15  # any large odd number makes the order of a pair matter
_64_BITS = (1 << 64) - 1


def mix(value: Hash) -> Hash:
    """SplitMix64's finaliser, in place for an array: each bit of the input stirs all the output."""
    value ^= value >> 30
    value *= 0xBF58476D1CE4E5B9
    value &= _64_BITS
    value ^= value >> 27
    value *= 0x94D049BB133111EB
    value &= _64_BITS
    value ^= value >> 31
    return value


def hash_term(term: bytes) -> int:
    value = mix(int.from_bytes(term[:8], "little"))
    for start in range(8, len(term), 8):
        value = mix(value ^ int.from_bytes(term[start : start + 8], "little"))
    return value


@lru_cache(4096)
def seed_of(origin: bytes) -> int:
    """Mixed into a term's hash. Its lowest bits are the origin's group."""
    return mix(hash_term(origin + b":")) & HASH_MASK | group_of(origin)


def keys_of(runs: list[Run]) -> set[int]:
    found: set[int] = set()
    hash_once = lru_cache(None)(hash_term)
    for origin, text, counted in runs:
        seed, hashes = seed_of(origin), list(map(hash_once, text.split()))
        if counted & SINGLES:
            found.update([one & HASH_MASK ^ seed for one in hashes])
        if counted & PAIRS:
            found.update([(a * PAIR_FACTOR + b) & HASH_MASK ^ seed for a, b in pairwise(hashes)])
    return found


def key_of(token: bytes) -> int:
    """The key of a token as `spell` writes it."""
    origin, colon, text = token.partition(b":")
    if not colon:
        origin, text = b"", token
    first, space, second = text.partition(b" ")
    mixed = hash_term(first) * PAIR_FACTOR + hash_term(second) if space else hash_term(first)
    return mixed & HASH_MASK ^ seed_of(origin)
