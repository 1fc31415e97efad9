"""Evidence from meaning: whether a message's vector lies nearer to spam or to wanted mail."""

from types import ModuleType

from spamnb.score.constants import MEANING_WEIGHT, MOST_MEANING
from spamnb.score.observed import Number, Observed


def evidence(message: Observed) -> Number:
    """What meaning adds to a message's score; 0 without an encoder."""
    return weigh(message.nearness, message.maths)


def weigh(nearness: Number, maths: ModuleType) -> Number:
    return MOST_MEANING * maths.tanh(MEANING_WEIGHT * nearness / MOST_MEANING)
