"""A token's key: the 56-bit number that stands for it in a model, the same on every machine."""

from functools import lru_cache
from itertools import pairwise

from xxhash import xxh3_64_intdigest as hash_term

from spamnb.features.tokens import Run, group_of

__all__ = ["GROUP_MASK", "HASH_MASK", "PAIR_FACTOR", "hash_term", "key_of", "keys_of", "seed_of"]

GROUP_MASK = 0b11
HASH_MASK = (1 << 56) - 1 - GROUP_MASK
PAIR_FACTOR = 0x9E3779B97F4A7C15  # any large odd number makes the order of a pair matter


@lru_cache(4096)
def seed_of(origin: bytes) -> int:
    """Mixed into a term's hash. Its lowest bits are the origin's group."""
    return hash_term(origin, seed=1) & HASH_MASK | group_of(origin)


def keys_of(runs: list[Run]) -> set[int]:
    found: set[int] = set()
    for origin, terms, singles, pairs in runs:
        seed = seed_of(origin)
        hashes = list(map(hash_term, terms))
        if singles:
            found.update([one & HASH_MASK ^ seed for one in hashes])
        if pairs:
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
