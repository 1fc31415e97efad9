"""Turn log odds into a verdict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.errors import SpamnbError

HAM, SPAM, UNSURE = "ham", "spam", "unsure"
LABEL_BITS = 16
"""A class's number fits in so many bits. Ham is 0, and spam is 1."""


class Policy(NamedTuple):
    """How a kind's scores become verdicts."""

    cutoffs: tuple[float, float] = (0.5, 0.5)
    """For spam and for ham."""
    fewest_messages: int = 1
    """With fewer ham or fewer spam than this, there is no verdict."""
    takes_likeliest: bool = True
    """The likeliest class wins, unless cut-offs are given."""
    needs_both_sides: bool = True
    """Whether it cannot score while ham or spam is empty, since the odds would be infinite."""
    takes_care: bool = False
    """Whether the spam cut-off rises for an unfamiliar kind of mail. A fixed one does not."""


class Caution(NamedTuple):
    """How far the default spam cut-off rises for one message, and why."""

    log_odds: float = 0.0
    reason: str = ""


class Result(NamedTuple):
    """What a model says of one message."""

    verdict: str
    """`spam`, `ham`, `unsure`, or the name of an extra class."""
    probability: float
    """Of spam."""
    log_odds: float
    notes: tuple[str, ...] = ()
    """Limits that the message exceeded, and training that the model lacks."""
    too_young: bool = False
    """Whether it is unsure only because the model has too few lessons to give any verdict."""
    spam_cutoff: float = 0.5
    """The probability above which this message would be spam."""
    caution: str = ""
    """If that lies above the model's usual cut-off, a sentence that says why."""

    @property
    def header(self) -> str:
        """The value of the X-Spamnb header."""
        return f"{self.verdict}; probability={self.probability:.4f}"


class Cutoffs(NamedTuple):
    """Spam lies above `spam`, ham at or below `ham`, unsure between. None is the kind's default."""

    spam: float | None = None
    ham: float | None = None

    def resolve(self, policy: Policy) -> tuple[float, float]:
        """Fill in a missing cut-off from the policy, moved if the given one would cross it."""
        spam, ham = policy.cutoffs
        if self.spam is not None:
            spam, ham = self.spam, min(ham, self.spam)
        if self.ham is not None:
            spam, ham = spam if self.spam is not None else max(spam, self.ham), self.ham
        if not 0 <= ham <= spam <= 1:
            raise SpamnbError(
                "cut-offs are probabilities; choose 0 <= ham cut-off <= spam cut-off <= 1"
            )
        return spam, ham


class Tuning(NamedTuple):
    """The choice that `tune` saves in a model. A command's own cut-offs override it."""

    spam_cutoff: float | None = None
    ham_cutoff: float | None = None
    lose: float | None = None
    """The percentage of ham that may be lost. Each new fit sets `spam_cutoff` from it."""

    def applied(self, policy: Policy) -> Policy:
        """The policy with the saved cut-offs in place of its own."""
        for cutoffs in (Cutoffs(ham=self.ham_cutoff), Cutoffs(spam=self.spam_cutoff)):
            if cutoffs != Cutoffs():
                policy = policy._replace(cutoffs=cutoffs.resolve(policy), takes_likeliest=False)
        is_fixed = self.spam_cutoff is not None and self.lose is None
        return policy._replace(takes_care=policy.takes_care and not is_fixed)


class VerdictRule:
    """Turns one model's scores into results."""

    def __init__(
        self, policy: Policy, classes: Sequence[str], messages: Sequence[int], cutoffs: Cutoffs
    ) -> None:
        self.classes = classes
        self.spam_cutoff, self.ham_cutoff = cutoffs.resolve(policy)
        self.takes_care = policy.takes_care and cutoffs.spam is None
        self.takes_likeliest = policy.takes_likeliest and cutoffs == Cutoffs()
        self.shortage = _shortage(policy.fewest_messages, messages)
        self.cannot_score = policy.needs_both_sides and not all(sides(messages))

    def result(
        self, log_odds: float, likeliest: int, rival: int, notes: tuple[str, ...], caution: Caution
    ) -> Result:
        """Give one message its verdict. `rival` is the likeliest class other than spam."""
        spam_above, cutoff, why = logit(self.spam_cutoff), self.spam_cutoff, ""
        if self.takes_care and caution.log_odds and not self.shortage:
            usual, spam_above = spam_above, spam_above + caution.log_odds
            cutoff = probability(spam_above)
            why = (
                f"the spam cut-off is raised from log odds {usual:+.2f} to {spam_above:+.2f}, "
                f"because {caution.reason}"
            )
        if self.shortage:
            verdict, notes = UNSURE, (*notes, self.shortage)
        elif self.takes_likeliest:
            verdict = self.classes[likeliest]
        elif log_odds > spam_above:
            verdict = SPAM
        else:
            verdict = self.classes[rival] if log_odds <= logit(self.ham_cutoff) else UNSURE
        too_young = bool(self.shortage)
        return Result(verdict, probability(log_odds), log_odds, notes, too_young, cutoff, why)


def sides(counts: Sequence[int]) -> tuple[int, int]:
    """Add counts by class up to the two sides: all wanted mail, and spam."""
    return sum(counts) - counts[1], counts[1]


def _shortage(fewest: int, messages: Sequence[int]) -> str:
    """Say how many more messages a model needs before it gives verdicts; empty if none."""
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
