"""Forecast a model's mistakes on new mail, from the held-out scores of its lessons."""

import math
from typing import NamedTuple

import numpy as np

from spamnb.kinds.arrays import Bools, Floats
from spamnb.kinds.calibrated import Calibrated
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs, logit

_ENOUGH_CASES = 10  # with fewer, the truth may well be twice or half the count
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


class Forecast(NamedTuple):
    ham_lost: Rate
    spam_missed: Rate
    unsure: Rate

    @classmethod
    def at(cls, ham: Floats, spam: Floats, cutoffs: tuple[float, float]) -> "Forecast":
        """Count the mistakes among these log odds, at a spam and a ham cut-off."""
        spam_above, ham_up_to = map(logit, cutoffs)
        both = np.concatenate([ham, spam])
        unsure = (both > ham_up_to) & (both <= spam_above)
        return cls(Rate.of(ham > spam_above), Rate.of(spam <= spam_above), Rate.of(unsure))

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


def sample_log_odds(model: Model) -> tuple[Floats, Floats]:
    """The held-out log odds of recent ham, and of recent spam. Empty without a fair sample."""
    if not (isinstance(model.kind, Calibrated) and is_fair(model)):
        return np.empty(0), np.empty(0)
    sample, curve = model.calibration()
    return curve.log_odds(sample.ham.recent().scores), curve.log_odds(sample.spam.recent().scores)


def forecast(model: Model) -> Forecast | None:
    """The mistakes to expect at the model's own cut-offs; None if it cannot tell."""
    ham, spam = sample_log_odds(model)
    if model.verdict_rule(Cutoffs()).shortage or not (len(ham) and len(spam)):
        return None
    return Forecast.at(ham, spam, model.cutoffs)
