"""Warnings about a model, each with its cure."""

import numpy as np

from spamnb.kinds.calibrated import Calibrated
from spamnb.meaning.encoder import PROBE, encode
from spamnb.meaning.source import Unavailable
from spamnb.model import calibration
from spamnb.model.model import VECTORS_SEARCHED, Model
from spamnb.score.evidence import repetition
from spamnb.score.verdict import HAM, SPAM, Cutoffs, sides
from spamnb.tokens import tokenizer

USEFUL_MESSAGES = 50
_LOPSIDED, _REPETITIVE = 10, 1.5


def advice(model: Model) -> list[str]:
    """Warn of too little or lopsided training."""
    if shortage := model.verdict_rule(Cutoffs()).shortage:
        return [shortage]
    warnings = [
        f"too little training: only {count} {name}; verdicts get reliable from {USEFUL_MESSAGES}"
        for name, count in model.messages.items()
        if count < USEFUL_MESSAGES
    ]
    ham, spam = sides(list(model.messages.values()))
    if max(ham, spam) >= _LOPSIDED * min(ham, spam):
        scarce = HAM if ham < spam else SPAM
        warnings.append(f"lopsided training: {ham:,} ham to {spam:,} spam; add more {scarce}")
    return warnings


def upgrade_advice(model: Model) -> list[str]:
    """For a model from an earlier release: what is wrong with it, and what training would gain."""
    kind, warnings, gains = model.kind, [], []
    if isinstance(kind, Calibrated) and not calibration.calibrating(model):
        gains.append("verdicts that follow your corrections, less spam missed, and `tune --lose`")
    if isinstance(kind, Calibrated) and not kind.constants.facts:
        gains.append("a cut-off that a flood of similar mail cannot mislead")
        if not model.settings.words_only:
            gains.append("evidence from whether a sender's name, domain and links agree")
        variety = np.count_nonzero(kind.counts, axis=0).tolist()
        if (
            not model.settings.max_features
            and repetition(kind.messages.tolist(), variety) > _REPETITIVE
        ):
            warnings.append(
                "one class is much more repetitive than the other, which this older model can "
                "only partly allow for; it may lose ham or miss spam until you `spamnb train` again"
            )
    if old := int((model.lessons.tokenizers < tokenizer.VERSION).sum()):
        gains.append(f"exact forgetting of {old:,} older lessons, and more read from each")
    if gains:
        warnings.append(f"`spamnb train` again would gain {'; '.join(gains)}")
    return warnings


def meaning_advice(model: Model) -> list[str]:
    """Warn of lessons that have no vector, and of an encoder that does not work."""
    if not (encoder := model.settings.encoder):
        return []
    lessons = model.lessons
    possible = lessons.newest(np.ones(len(lessons.labels), bool), VECTORS_SEARCHED)
    lacking = int((possible & (lessons.vector_sizes == 0)).sum())
    cure = "`spamnb train --meaning` again would give them one"
    warnings = [f"{lacking:,} lessons have no vector; {cure}"] if lacking else []
    try:
        encode(encoder, [PROBE])
    except Unavailable as reason:
        warnings.append(f"mail is {reason.note}")
    return warnings
