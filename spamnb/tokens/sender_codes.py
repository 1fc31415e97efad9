"""What a model records of a message's sender and kind, as numbers."""

from spamnb.mail.message import ParsedMessage
from spamnb.tokens.mail_kinds import mail_kind
from spamnb.tokens.sender_facts import FACTS, sender_facts

_NUMBERS = [{level: number for number, level in enumerate(levels)} for levels in FACTS.values()]


def fact_levels(message: ParsedMessage) -> list[int]:
    """The number of the message's level in each of FACTS, then of its kind; -1 if unknown."""
    told = zip(_NUMBERS, sender_facts(message), strict=True)
    levels = [None if level is None else numbers[level] for numbers, level in told]
    return [-1 if number is None else number for number in (*levels, mail_kind(message))]
