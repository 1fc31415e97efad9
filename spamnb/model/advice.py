"""Warnings about a model, each with its cure."""

from spamnb.model.model import Model
from spamnb.score.verdict import HAM, SPAM, Cutoffs, sides

USEFUL_MESSAGES = 50
_LOPSIDED = 10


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
