"""What the figures mean for the user, and the one command that would help."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from spamnb.evaluation.protocols import SAVED
from spamnb.model.advice import USEFUL_MESSAGES
from spamnb.score.verdict import HAM, SPAM, sides
from spamnb.text import rate

Figures = Mapping[str, Any]
# The likest to real use comes first.
_SETTINGS = {
    SAVED: "On mail like this",
    "online": "Correcting it as mail comes",
    "later": "On newer mail, with no corrections",
    "folds": "On mail like this",
    "strangers": "On mail from new senders",
}
_COST_OF_LOST_HAM = 10  # in missed spam, for choosing among models
_MUCH_LOST, _MUCH_MISSED = 0.5, 10.0


def conclude(messages: Mapping[str, int], results: Sequence[Figures]) -> dict[str, str]:
    protocol = next(name for name in _SETTINGS if any(r["protocol"] == name for r in results))
    rivals = [result for result in results if result["protocol"] == protocol]
    best = min(rivals, key=lambda one: _COST_OF_LOST_HAM * one["ham_lost"] + one["spam_missed"])
    spam = sum(best["confusion"][SPAM].values())
    lost, missed = rate(best["ham_lost"], best["tested"] - spam), rate(best["spam_missed"], spam)
    expect = f"{_SETTINGS[protocol]}, expect {lost} of ham lost and {missed} of spam missed"
    expect += f" from the best model, {best['name']}." if len(rivals) > 1 else "."
    if protocol == SAVED:  # the advice is about training, and this is only the test mail
        return {"expect": expect}
    return {"expect": expect, "advice": _advice(sides(list(messages.values())), best, rivals)}


def _advice(sizes: tuple[int, int], best: Figures, rivals: Sequence[Figures]) -> str:
    if min(sizes) < USEFUL_MESSAGES:
        scarce = HAM if sizes[0] < sizes[1] else SPAM
        return f"More {scarce} would help most: `spamnb learn --{scarce} FOLDER`."
    options = best["options"]
    poor = best["ham_lost"] > _MUCH_LOST or best["spam_missed"] > _MUCH_MISSED
    if poor and all(one["options"] for one in rivals):
        return "The default settings may do better: `spamnb evaluate HAM SPAM`."
    if options:
        return f"To use this model: `{shlex.join(['spamnb', 'train', 'HAM', 'SPAM', *options])}`."
    if best["ham_lost"] > _MUCH_LOST:
        return "To lose less ham, and miss more spam: `spamnb tune --lose 0.05`."
    if best["spam_missed"] > _MUCH_MISSED:
        return "To miss less spam, and lose more ham: `spamnb tune --lose 0.5`."
    return "The defaults suit this mail: `spamnb train HAM SPAM`."
