"""Work out what each cut-off would cost on a model's own mail, and save the user's choice."""

import os
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.kinds.calibrated import Calibrated
from spamnb.meaning.source import Source
from spamnb.model.archive import missing
from spamnb.model.forecast import Forecast, held_out, is_fair
from spamnb.model.model import Model
from spamnb.score.constants import USUAL_LOSS
from spamnb.score.verdict import Cutoffs, Tuning
from spamnb.teaching.writer import changing

_LOSSES = 0.01, 0.05, 0.1, 100 * USUAL_LOSS, 0.5, 1.0, 2.0
_ENOUGH_HAM, _ENOUGH_SPAM = 400, 50


class Choice(NamedTuple):
    """A spam cut-off, and what it would cost."""

    lose: float | None
    """The percentage of ham that it aims to lose; None for a fixed cut-off."""
    spam_cutoff: float
    forecast: Forecast
    present: bool


class Costs(NamedTuple):
    choices: list[Choice]
    ham: int
    spam: int
    """How many scores they were measured on."""
    warnings: list[str]


def costs(model: Model) -> Costs:
    """Work out what a range of cut-offs, the present one among them, would cost."""
    if not isinstance(model.kind, Calibrated):
        return Costs([], 0, 0, [_keeps_no_scores(model)])
    if not is_fair(model):
        cause = "the newest lessons are mostly corrections, which are no fair sample"
        return Costs([], 0, 0, [f"{cause}; teach ordinary mail too, as `spamnb sort` does"])
    sample = list(held_out(model))
    ham, spam = (len(side.log_odds) for side in sample)
    warnings = []
    if ham < _ENOUGH_HAM or spam < _ENOUGH_SPAM:
        warnings.append(
            f"too little mail to know: {ham:,} ham and {spam:,} spam are in the sample; "
            f"`spamnb learn` or `train` on at least {_ENOUGH_HAM} and {_ENOUGH_SPAM}, "
            "from varied senders"
        )
    if not (ham and spam):
        return Costs([], ham, spam, warnings)
    tuning = model.tuning

    def choice(lose: float | None, cutoff: float, present: bool) -> Choice:
        policy = tuning._replace(spam_cutoff=cutoff, lose=lose).applied(model.kind.policy)
        return Choice(lose, cutoff, Forecast.at(sample[0], sample[1], policy), present)

    by_default = tuning.spam_cutoff is None and model.cutoffs[0] == model.kind.policy.cutoffs[0]
    now = tuning.lose or (100 * USUAL_LOSS if by_default else None)
    losses = sorted({*_LOSSES, now or _LOSSES[0]})
    choices = [choice(lose, model.cutoff_losing(lose), lose == now) for lose in losses]
    if now is None:
        choices.append(choice(None, model.cutoffs[0], present=True))
    return Costs(sorted(choices, key=lambda one: -one.spam_cutoff), ham, spam, warnings)


def _keeps_no_scores(model: Model) -> str:
    return (
        f"this {model.settings.kind} model keeps no scores to measure a cut-off by; run `spamnb "
        "train` again with the default kind, or see `spamnb evaluate` and choose a --spam-cutoff"
    )


def choose(path: str, cutoffs: Cutoffs, lose: float | None, afresh: bool) -> Model:
    """Save the choice of cut-offs. What is not given stays as it was, unless `afresh`."""
    with _changing_existing(path) as model:
        spam, ham = cutoffs
        cutoffs.resolve(model.kind.policy)
        tuning = Tuning() if afresh else model.tuning
        if lose is not None and not isinstance(model.kind, Calibrated):
            raise SpamnbError(_keeps_no_scores(model))
        if lose is not None or spam is not None:
            tuning = tuning._replace(spam_cutoff=spam, lose=lose)
        if ham is not None:
            if tuning.lose is None and tuning.spam_cutoff is not None:
                Cutoffs(tuning.spam_cutoff, ham).resolve(model.kind.policy)
            tuning = tuning._replace(ham_cutoff=ham)
        model.tuning = tuning
        model.refit()
    return model


def move_encoder(path: str, source: Source) -> None:
    """Save where the model's encoder is now."""
    with _changing_existing(path) as model:
        if not model.settings.encoder or model.settings.encoder.checksum != source.checksum:
            cure = "name the one that it was trained with, or train again with --encoder"
            raise SpamnbError(f"{source.name} is not this model's encoder; {cure}")
        model.settings = replace(model.settings, encoder=source)


def _changing_existing(path: str) -> AbstractContextManager[Model]:
    if not os.path.exists(path):
        raise missing(path)
    return changing(path)
