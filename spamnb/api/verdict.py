"""From log odds to a verdict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.models.evidence import FEWEST_MESSAGES

HAM, SPAM, UNSURE = "ham", "spam", "unsure"
DEFAULT_KIND = "calibrated"

# Losing a good message is taken to be about fifty times as bad as seeing a spam. A message
# that gives no evidence, at 0.5, is unsure.
_CALIBRATED_CUTOFFS = 0.98, 0.4


class Result(NamedTuple):
    verdict: str
    """`spam`, `ham`, `unsure`, or the name of an extra class."""
    probability: float
    """Of spam."""
    log_odds: float
    notes: tuple[str, ...] = ()
    """Limits that the message exceeded, and training that the model lacks."""

    @property
    def header(self) -> str:
        """The value of the X-Spamnb header."""
        return f"{self.verdict}; probability={self.probability:.4f}"


class Cutoffs(NamedTuple):
    """Spam lies above `spam`, ham at or below `ham`, unsure between. None is the kind's default."""

    spam: float | None = None
    ham: float | None = None

    def resolve(self, kind: str) -> tuple[float, float]:
        spam, ham = _CALIBRATED_CUTOFFS if kind == DEFAULT_KIND else (0.5, 0.5)
        if self.spam is not None:
            spam, ham = self.spam, min(ham, self.spam)
        if self.ham is not None:
            spam, ham = spam if self.spam is not None else max(spam, self.ham), self.ham
        if not 0 <= ham <= spam <= 1:
            raise SpamnbError(
                "cut-offs are probabilities; choose 0 <= ham cut-off <= spam cut-off <= 1"
            )
        return spam, ham


class Judge:
    """Turns one model's scores into results."""

    def __init__(
        self, kind: str, classes: Sequence[str], messages: Sequence[int], cutoffs: Cutoffs
    ) -> None:
        self.classes = classes
        self.spam_above, self.ham_up_to = map(logit, cutoffs.resolve(kind))
        self.takes_likeliest = kind != DEFAULT_KIND and cutoffs == Cutoffs()
        self.shortage = shortage(kind, messages)
        self.blind = kind != DEFAULT_KIND and not all(sides(messages))
        """Whether a class is empty, for the kinds that would then give infinite odds."""

    def result(self, log_odds: float, likeliest: int, rival: int, notes: tuple[str, ...]) -> Result:
        """`rival` is the likeliest class other than spam."""
        if self.shortage:
            verdict, notes = UNSURE, (*notes, self.shortage)
        elif self.takes_likeliest:
            verdict = self.classes[likeliest]
        elif log_odds > self.spam_above:
            verdict = SPAM
        else:
            verdict = self.classes[rival] if log_odds <= self.ham_up_to else UNSURE
        return Result(verdict, probability(log_odds), log_odds, notes)


def sides(counts: Sequence[int]) -> tuple[int, int]:
    """Wanted mail of every class, and spam."""
    return sum(counts) - counts[1], counts[1]


def shortage(kind: str, messages: Sequence[int]) -> str:
    """What a model needs before it gives verdicts; empty if nothing."""
    fewest = FEWEST_MESSAGES if kind == DEFAULT_KIND else 1
    lacking = zip((HAM, SPAM), sides(messages), strict=True)
    needs = " and ".join(f"{fewest - has} more {name}" for name, has in lacking if has < fewest)
    return needs and f"too little training, so every verdict is unsure; `spamnb learn` {needs}"


def logit(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return math.log(probability / (1 - probability))


def probability(log_odds: float) -> float:
    small = math.exp(-abs(log_odds))
    return (1 if log_odds > 0 else small) / (1 + small)
