"""Find the lessons that only repeat others, such as a job's notices or one spam sent many times."""

import numpy as np

from spamnb.kinds.arrays import Bools, Entries, Ints
from spamnb.kinds.calibrated import Calibrated
from spamnb.model.lessons import COPIES, Lessons
from spamnb.model.settings import Settings
from spamnb.sections import TEXT

# A copy has this share of its text in that share of its side, and in more than _MANY lessons.
# The first test finds long copies, and the second short notices in which much varies. Ordinary
# mail passes neither, since most of its word pairs are rare.
_TESTS = (0.75, 0.02), (0.45, 0.25)
_MANY = 50
_COUNTED = 10  # so many copies on a side still count as ordinary mail


def can_be_told(settings: Settings) -> bool:
    """Whether the model has rare tokens and word pairs. Without them, all mail looks alike."""
    return not (settings.words_only or settings.trims)


def among(kind: Calibrated, tokens: Entries, is_spam: Bools) -> Bools:
    """Mark the learned messages much of whose text is also in many others of their side."""
    text, rows = tokens.where(tokens.section == TEXT), len(is_spam)
    side = is_spam.astype(np.intp)[text.row]
    counts = kind.counts[text.column, side]
    shared = np.bincount(text.row, counts > 1, rows)  # serial numbers and filler do not count
    is_copy = np.zeros(rows, bool)
    for share_of_text, share_of_side in _TESTS:
        many = np.maximum(_MANY, share_of_side * kind.sizes[:2])
        is_copy |= np.bincount(text.row, counts > many[side], rows) > share_of_text * shared
    return is_copy


def surplus(lessons: Lessons) -> Ints:
    """How many copies to leave out of the size of wanted mail, and of spam."""
    copies = np.bincount(lessons.is_spam[lessons.sources == COPIES], minlength=2)
    return np.maximum(copies - _COUNTED, 0)
