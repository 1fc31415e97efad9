"""What a model records of a message's sender, as numbers."""

from spamnb.mail.message import ParsedMessage
from spamnb.tokens.sender_facts import FACTS, sender_facts

_NUMBERS = [{level: number for number, level in enumerate(levels)} for levels in FACTS.values()]


def fact_levels(message: ParsedMessage) -> list[int]:
    """The number of the message's level in each of FACTS, or -1 where it cannot be told."""
    told = zip(_NUMBERS, sender_facts(message), strict=True)
    return [-1 if level is None else numbers[level] for numbers, level in told]
