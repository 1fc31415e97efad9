"""Measures of a filter, from its scores and the true labels. All are fractions."""

import math

import numpy as np

from spamnb.kinds.arrays import Bools, Floats, Ints

_BINS = 10


def ranking_error(scores: Floats, is_spam: Bools) -> tuple[float, float, float]:
    """1 − AUC, and its 95% interval by DeLong's variance on the logit scale."""
    ham, spam = np.sort(scores[~is_spam]), np.sort(scores[is_spam])
    ham_above, spam_below = 1 - _share_below(ham, spam), _share_below(spam, ham)
    error = float(ham_above.mean())
    fewest = min(len(ham), len(spam))
    if error in (0, 1) or fewest < 2:  # no variance to go on, so the rule of three
        return error, max(error - 3 / fewest, 0), min(error + 3 / fewest, 1)
    variance = ham_above.var(ddof=1) / len(spam) + spam_below.var(ddof=1) / len(ham)
    margin = 1.96 * math.sqrt(variance) / (error * (1 - error))
    odds = error / (1 - error)
    return error, odds / (odds + math.exp(margin)), odds / (odds + math.exp(-margin))


def _share_below(ordered: Floats, values: Floats) -> Floats:
    """Ties count half."""
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2 / len(ordered)


def rates(called_spam: Bools, is_spam: Bools) -> dict[str, float]:
    caught, called, spam = (int(one.sum()) for one in (called_spam & is_spam, called_spam, is_spam))
    return {
        "accuracy": float((called_spam == is_spam).mean()),
        "precision": caught / max(called, 1),
        "recall": caught / spam,
        "f1": 2 * caught / (called + spam),
    }


def missed_at(scores: Floats, is_spam: Bools, ham_lost: float) -> float:
    """Spam missed at the lowest cut-off that loses no more than this share of ham."""
    ham = np.sort(scores[~is_spam])[::-1]
    return float((scores[is_spam] <= ham[int(ham_lost * len(ham) + 1e-9)]).mean())


def trade_off(scores: Floats, is_spam: Bools) -> tuple[Floats, Floats]:
    """Ham lost and spam missed at every cut-off."""
    ham, spam, cuts = np.sort(scores[~is_spam]), np.sort(scores[is_spam]), np.unique(scores)
    ham_kept, spam_missed = (side.searchsorted(cuts, "right") / len(side) for side in (ham, spam))
    return 1 - ham_kept, spam_missed


def reliability(scores: Floats, is_spam: Bools) -> tuple[Floats, Floats, Ints]:
    """For each tenth of probability in use: the mean claimed, the share of spam, the messages."""
    claimed = np.exp(-np.logaddexp(0, -scores))
    bins = np.minimum((claimed * _BINS).astype(int), _BINS - 1)
    sizes = np.bincount(bins)
    used = sizes > 0
    totals = np.bincount(bins, claimed)[used], np.bincount(bins, is_spam)[used]
    return totals[0] / sizes[used], totals[1] / sizes[used], sizes[used]


def calibration_error(scores: Floats, is_spam: Bools) -> float:
    claimed, actual, sizes = reliability(scores, is_spam)
    return float(np.average(np.abs(claimed - actual), weights=sizes))
