"""A message's kind: its form and its script. A kind is no evidence; it only calls for care."""

import re
import unicodedata
from collections import Counter
from itertools import product

from spamnb.mail.message import ParsedMessage
from spamnb.tokens import words

FORMS = WITH_IMAGES, FROM_LISTS, BULK, LETTERS = (
    "mail with images", "mail from lists", "bulk mail without images", "letters",
)  # fmt: skip
SCRIPTS = LATIN, *_, OTHER = (
    "Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Chinese or Japanese", "Korean", "Thai",
    "another",
)  # fmt: skip
MAIL_KINDS = list(product(FORMS, SCRIPTS))
"""Saved models count by this order."""

_SCRIPT_OF = {script.upper(): script for script in SCRIPTS} | {"HANGUL": "Korean"}
_SCRIPT_OF |= dict.fromkeys(["CJK", "HIRAGANA", "KATAKANA"], "Chinese or Japanese")
"""By the first word of a letter's name in Unicode."""
_SAMPLE = 500  # characters
_ENOUGH = 0.25  # of the letters, since mail in any script has Latin names and addresses


def mail_kind(message: ParsedMessage) -> int | None:
    """The message's place in MAIL_KINDS; None if it cannot be read."""
    with message.budget.surviving_failure():
        return MAIL_KINDS.index((_form(message), _script(message)))
    return None


def _form(message: ParsedMessage) -> str:
    if "img" in message.content.markup:
        return WITH_IMAGES
    names = {name for name, _ in message.fields}
    return FROM_LISTS if b"list-id" in names else BULK if b"list-unsubscribe" in names else LETTERS


def _script(message: ParsedMessage) -> str:
    text = f"{message.text_of(message.subject[:_SAMPLE])} {message.prose_and_links[0].lstrip()}"
    text = words.fold(text[:_SAMPLE]).decode()  # letters that only disguise Latin ones are Latin
    if text.isascii():
        return LATIN
    letters = Counter[str]()
    for letter, times in Counter(filter(str.isalpha, text)).items():
        letters[_SCRIPT_OF.get(re.split("[ -]", unicodedata.name(letter, ""))[0], OTHER)] += times
    enough = _ENOUGH * letters.total()
    common = (script for script, times in letters.most_common() if times >= enough)
    return next((script for script in common if script != LATIN), LATIN)
