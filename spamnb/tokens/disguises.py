"""Letters that look like others: read them as the eye does, and name the disguise."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import pairwise

_OVERRIDE = "\u202e([^\u202c\u202d\n]*+)"
# The alphabets that share shapes with Latin. Others join Latin words in honest text.
_LOOK_ALIKE_SCRIPTS = ("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU", "CANADIAN")
_ALPHABETS = {"CYRILLIC": "аеорсухіјѕкмтнвпгиАВЕКМНОРСТХУІЈЅ", "GREEK": "αοινρυκτχγηΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"}
_SMALL_CAPITALS = str.maketrans("ғǫ", "fq")  # stand-ins, as few fonts have the real ones
_TONES = "\u0300\u0301\u0302\u0303\u0304\u030c"  # Yoruba and others put these on accented letters
_LONGEST_WORD = 60

# In a text's shape, a is a Latin letter, o one of those other alphabets, s a small capital, and
# m a combining mark.
_SUSPECT = r"(?<![^ ])[^ ]*?(?:ao|oa|[ao]m|s)[^ ]*+"


class CharacterTable(dict[int, str]):
    """A table for str.translate that works each character out when it first meets it."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        translated = self._translate(chr(code))
        if len(self) < 50_000:
            self[code] = translated
        return translated


def shape_of(character: str) -> str:
    if unicodedata.category(character)[0] == "M":
        return "m"
    # μ and Ω join Latin letters in units.
    name = unicodedata.name(character, "") if character.isalpha() and character not in "μΩ" else ""
    if name.startswith("LATIN"):
        return "s" if "LETTER SMALL CAPITAL" in name else "a"
    return "o" if name.startswith(_LOOK_ALIKE_SCRIPTS) else " "


_SHAPES = CharacterTable(shape_of)


def turn_round(text: str, found: set[str]) -> str:
    """Put what follows a right-to-left override in the order in which it is drawn."""

    def drawn(overridden: re.Match[str]) -> str:
        directions = set(map(unicodedata.bidirectional, set(overridden[1])))
        if "L" not in directions or directions & {"R", "AL"}:
            return overridden[1]
        found.add("backwards")
        return overridden[1][::-1]

    return re.sub(_OVERRIDE, drawn, text) if "\u202e" in text else text


def undisguise(text: str, found: set[str]) -> str:
    """Mend each word that mixes alphabets, or has small capitals or stray marks."""
    shape = text.translate(_SHAPES)
    if not any(sign in shape for sign in ("ao", "oa", "am", "om", "s")):
        return text
    mostly_latin = shape.count("a") >= shape.count("o")
    pieces, done = [], 0
    for suspect in re.finditer(_SUSPECT, shape):
        start, end = suspect.span()
        word, disguises = _read(text[start:end], mostly_latin)
        found.update(disguises)
        pieces += [text[done:start], word]
        done = end
    return "".join([*pieces, text[done:]])


def _read(word: str, mostly_latin: bool) -> tuple[str, list[str]]:
    disguises = []
    shape = word.translate(_SHAPES)
    if "m" in shape and (len(word) > _LONGEST_WORD or _has_stray_marks(word)):
        word = "".join([letter for letter, kind in zip(word, shape, strict=True) if kind != "m"])
        disguises.append("marks")
    if "s" in shape:
        word = _as_latin(word.translate(_SMALL_CAPITALS))
        disguises.append("small-capitals")
    elif "a" in shape and "o" in shape and (plain := _in_one_alphabet(word, mostly_latin)):
        word = plain
        disguises.append("look-alike")
    return word, disguises


def _has_stray_marks(word: str) -> bool:
    """Whether a mark is left over that no language would put on the letter before it."""
    word = unicodedata.normalize("NFC", word)
    return any(
        _SHAPES[ord(mark)] == "m" and (letter.isascii() or mark not in _TONES)
        for letter, mark in pairwise(word)
    )


def _in_one_alphabet(word: str, mostly_latin: bool) -> str:
    """The word in whichever alphabet can spell all of it, the text's own first; else nothing."""
    shape = word.translate(_SHAPES)
    if not mostly_latin and re.fullmatch("a{3,}o{1,3}", shape):  # a loan word, inflected
        return ""
    foreign = word[shape.index("o")]
    script = unicodedata.name(foreign).partition(" ")[0]
    readings = [(_as_latin(word), "o"), (word.translate(_from_latin(script)), "a")]
    if not mostly_latin and re.fullmatch("a+o{3,}|o{3,}a+", shape):  # a compound, such as 5Gсеть
        del readings[0]
    for reading, unwanted in readings if mostly_latin else reversed(readings):
        if unwanted not in reading.translate(_SHAPES):
            return reading
    return ""


def _as_latin(word: str) -> str:
    return word.translate(_look_alikes())


@cache
def _look_alikes() -> dict[int, str]:
    """The Latin reading of each such letter that has one. Few messages need the file."""
    with open(os.path.join(os.path.dirname(__file__), "look_alikes.tsv"), encoding="utf-8") as file:
        rows = [line.split("\t") for line in file if not line.startswith("#")]
    return {ord(letter): latin for letter, latin, _ in rows}


@cache
def _from_latin(script: str) -> dict[int, str]:
    twins = [(_as_latin(letter), letter) for letter in reversed(_ALPHABETS.get(script, ""))]
    return {ord(latin): letter for latin, letter in twins if len(latin) == 1 and latin != letter}
