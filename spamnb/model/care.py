"""Raise the default spam cut-off for a kind of mail that has few wanted lessons.

If only spam has come in Japanese, or as a plain letter, then hundreds of the tokens of a good
message of that kind say spam. `filter` uses this too, so it needs no NumPy.
"""

import math
from collections.abc import Mapping, Sequence

from spamnb.frozen.keys import key_of
from spamnb.score.facts import UNKNOWN
from spamnb.score.verdict import Caution
from spamnb.score.youth import margin, varied
from spamnb.tokens import mail_kinds as kinds

Tally = Sequence[int]
"""A number of wanted lessons, and how many of them are counted."""

_COMMONEST_WORDS = {
    "Cyrillic": "на не за",
    "Greek": "και να",
    "Arabic": "في من در",
    "Hebrew": "של את",
    "Chinese or Japanese": "ます です 我们 我們 您的",
    "Korean": "니다",
    "Thai": "กา ที",
}
_FORM_TOKENS = "html:img", "header:list-id", "header:list-post", "header:list-unsubscribe"


def caution(mail_kind: int, by_kind: Sequence[Tally], whole: Tally, slope: float) -> Caution:
    """Exchange the margin for youth of the whole model, which its curve has, for the kind's own."""
    if mail_kind == UNKNOWN:
        return Caution()
    # A lesson of no known kind, as from an older folder of matrices, may be of this one.
    lessons, counted = (
        by_kind[mail_kind][at] + max(whole[at] - sum([tally[at] for tally in by_kind]), 0)
        for at in (0, 1)
    )
    size = varied(lessons, counted)
    form, script = kinds.MAIL_KINDS[mail_kind]
    return Caution(
        max(round(slope * (margin(size) - margin(varied(*whole))), 1), 0),
        f"the model has learned {'little' if size else 'no'} good mail of this kind "
        f"({form}, in {script} script)",
    )


def telling_keys() -> list[int]:
    """The keys of the tokens whose counts `estimated_kinds` needs."""
    return _keys(" ".join([*_COMMONEST_WORDS.values(), *_FORM_TOKENS]))


def estimated_kinds(
    whole: Tally, wanted: Mapping[int, int], max_features: int | None
) -> list[Tally]:
    """Share out the lessons of a model before format 5, by its wanted counts of those tokens."""
    if max_features:  # it may have dropped them, so the kinds stay unknown
        return [(0, 0)] * len(kinds.MAIL_KINDS)

    def share(tokens: str) -> float:
        return max(wanted.get(key, 0) for key in _keys(tokens)) / max(whole[1], 1)

    scripts = {script: share(words) for script, words in _COMMONEST_WORDS.items()}
    scripts[kinds.LATIN] = max(1 - sum(scripts.values()), 0)
    images, list_id, list_post, unsubscribe = map(share, _FORM_TOKENS)
    # Newsletters have images and list fields together. A list that one can post to has no images.
    forms = {kinds.WITH_IMAGES: images, kinds.FROM_LISTS: max(list_id - images, list_post)}
    forms[kinds.BULK] = max(unsubscribe - sum(forms.values()), 0)
    forms[kinds.LETTERS] = max(1 - sum(forms.values()), 0)
    shares = [forms[form] * scripts.get(script, 0) for form, script in kinds.MAIL_KINDS]
    # Rounded up, since a lesson that was left over would count for every kind.
    return [[math.ceil(round(each * number, 6)) for number in whole] for each in shares]


def _keys(tokens: str) -> list[int]:
    return list(map(key_of, tokens.encode().split()))
