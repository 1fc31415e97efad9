"""Forecast a model's mistakes on new mail, from the held-out scores of its lessons."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spamnb.kinds.arrays import Bools, Floats
from spamnb.kinds.calibrated import Calibrated
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs, Policy, logit

_ENOUGH_CASES = 10  # with fewer, the truth may well be twice or half the count
_ENOUGH_HAM = 60  # with fewer, not even a clean record shows that under 5% of ham is lost
_Z = 1.96


class Rate(NamedTuple):
    """How often something happened in a sample."""

    cases: int
    out_of: int

    @classmethod
    def of(cls, happened: Bools) -> "Rate":
        return cls(int(happened.sum()), len(happened))

    @property
    def percent(self) -> float:
        return 100 * self.cases / self.out_of

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval in percent: Wilson's, or with no case the rule of three."""
        cases, size = self
        if not cases:
            return 0.0, min(300 / size, 100.0)
        centre, reach = cases + _Z**2 / 2, _Z * math.sqrt(cases * (size - cases) / size + _Z**2 / 4)
        return 100 * (centre - reach) / (size + _Z**2), 100 * (centre + reach) / (size + _Z**2)

    def __str__(self) -> str:
        """A figure if the sample supports one, and otherwise a range."""
        low, middle, high = (
            f"{float(f'{percent:.2g}'):g}" for percent in sorted([*self.interval, self.percent])
        )
        if self.cases >= _ENOUGH_CASES:
            return f"about {middle}%"
        return f"{low} to {high}%" if self.cases else f"under {high}%"


class HeldOut(NamedTuple):
    """One side's recent lessons, each as it was scored before it was learned."""

    log_odds: Floats
    caution: Floats
    """How far the default spam cut-off now rises for its kind of mail."""


class Forecast(NamedTuple):
    ham_lost: Rate
    spam_missed: Rate
    unsure: Rate

    @classmethod
    def at(cls, ham: HeldOut, spam: HeldOut, policy: Policy) -> "Forecast":
        """Count the mistakes that this policy's cut-offs would make."""
        spam_above, ham_up_to = map(logit, policy.cutoffs)
        lost, caught = (
            side.log_odds > spam_above + policy.takes_care * side.caution for side in (ham, spam)
        )
        unsure = (np.r_[ham.log_odds, spam.log_odds] > ham_up_to) & ~np.r_[lost, caught]
        return cls(Rate.of(lost), Rate.of(~caught), Rate.of(unsure))

    @property
    def is_vague(self) -> bool:
        """Whether it rests on too little ham to tell a good filter from a bad one."""
        return self.ham_lost.out_of < _ENOUGH_HAM

    def as_json(self) -> dict[str, object]:
        """Each rate in percent, and under NAME_range its interval."""
        rates: dict[str, Rate] = self._asdict()
        percentages: dict[str, object] = {name: rate.percent for name, rate in rates.items()}
        return percentages | {f"{name}_range": rate.interval for name, rate in rates.items()}

    def __str__(self) -> str:
        return (
            f"{self.ham_lost} of ham lost, {self.spam_missed} of spam missed "
            f"and {self.unsure} of mail unsure"
        )


def is_fair(model: Model) -> bool:
    """Say whether the lessons are a sample of the mail, and not mostly the model's mistakes."""
    corrected = model.lessons.records["corrected"]
    return all(
        2 * corrected[side][-_ENOUGH_CASES:].sum() < _ENOUGH_CASES for side in model.lessons.sides
    )


def held_out(model: Model) -> Iterator[HeldOut]:
    """The recent ham, and then the recent spam, of a model of the default kind."""
    sample, curve = model.calibration()
    for side, own in zip((sample.ham, sample.spam), model.lessons.sides, strict=True):
        rows = side.recent_rows()
        cautions = model.cautions(model.lessons.mail_kinds[own][rows].tolist())
        yield HeldOut(curve.log_odds(side.scores[rows]), np.array([c.log_odds for c in cautions]))


def forecast(model: Model) -> Forecast | None:
    """The mistakes to expect at the model's own cut-offs; None if it cannot tell."""
    if not (isinstance(model.kind, Calibrated) and is_fair(model)):
        return None
    ham, spam = held_out(model)
    if model.verdict_rule(Cutoffs()).shortage or not (len(ham.log_odds) and len(spam.log_odds)):
        return None
    return Forecast.at(ham, spam, model.tuning.applied(model.kind.policy))
