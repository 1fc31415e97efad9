"""What a model records of a message's sender, as numbers."""

from zlib import crc32

from spamnb.mail.domains import site
from spamnb.mail.message import ParsedMessage
from spamnb.tokens.sender import sender_of
from spamnb.tokens.sender_facts import FACTS, sender_facts

_LONGEST_FIELD = 2_000
_NUMBERS = [{level: number for number, level in enumerate(levels)} for levels in FACTS.values()]


def fact_levels(message: ParsedMessage) -> list[int]:
    """The number of the message's level in each of FACTS, or -1 where it cannot be told."""
    told = zip(_NUMBERS, sender_facts(message), strict=True)
    return [-1 if level is None else numbers[level] for numbers, level in told]


def source_of(message: ParsedMessage) -> int:
    """A 32-bit hash of the message's mailing list, or else of its sender's site; 0 with neither."""
    with message.budget.surviving_failure():
        if described_list := message.header.get(b"list-id")[-_LONGEST_FIELD:]:
            return crc32(described_list.rpartition(b"<")[2].strip(b"> \t\n").lower())
        return crc32(site(sender_of(message).domain).encode(errors="replace"))
    return 0
