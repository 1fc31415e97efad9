"""Derive spamnb/tokens/look_alikes.tsv from Unicode's confusables.txt (UTS #39).

    python -m scripts.look_alikes confusables.txt > spamnb/tokens/look_alikes.tsv

The table is from version 13.0.0 of that file, which the package `confusables` 1.2.0 also holds.
Another version changes tokens, so it needs a new version of the tokenizer.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from spamnb.tokens.disguises import shape_of

HEADING = """\
# Letters that look like Latin ones, each with how it is read. Written by scripts/look_alikes.py.
# Derived from confusables.txt, © Unicode, Inc., under https://www.unicode.org/license.txt"""
# Unicode likens some letters to Latin ones beyond ASCII, whose names hold no plain letter.
PLAIN = {"ĸ": "k", "ß": "b", "ẟ": "d", "ꞓ": "e", "Ꞓ": "e", "Ʌ": "a", "ʌ": "a", "ƅ": "b", "ȝ": "z"}
# Pairs of a letter and its reading, where that file has none, or saved models rest on another.
EXCEPTIONS = """
    ΣS ίi θo πn ςc χx ωw ϊi όo ϑo ϩs ϭo ϷP ϸp Ыbl ЮlO мm пn шw щw їi џu ѻo ҏp ҡk ҥh ҳx ӎm ӏl ӘE
    ԊǶ Աu ժd ղn ւi ᘮu ᘴu ᴍm ίi όo ⲂB ⲃb ⲌZ ⲍz ⲏh ⲐO ⲑo ⲓi ⲗa ⲙm ⲛn ⲧt ⲩy ⲽw ⳅz ⳎP ⳏp ⳝd ꙅs ꭾɂ ꮇm"""
LEFT_ALONE = "ɶʁʛͷзияҙպᴃᴌᴎᴙᴚⱻꞮꟺꭆ𝼂𝼄𝼐"
"""Saved models know words with these as they are written."""


def prototypes(confusables: str) -> Iterator[tuple[str, str]]:
    """Each character of the file, with what it looks like."""
    for source, target in re.findall(r"(?m)^(\w+) ;\s*([\w ]+) ;", confusables):
        yield chr(int(source, 16)), "".join(chr(int(code, 16)) for code in target.split())


def plain_letter(character: str) -> str:
    """The ASCII letter in a Latin letter such as ʙ or ɔ; any other character as it is."""
    if character.isascii():
        return character
    named = re.fullmatch(r"LATIN .*LETTER.* ([A-Z])(?: WITH .*)?", unicodedata.name(character, ""))
    return PLAIN.get(character) or (named[1].lower() if named else character)


def derive(confusables: str) -> dict[str, str]:
    # Small capitals, and the letters of alphabets that share shapes with Latin.
    letters = [one for one in map(chr, range(sys.maxunicode + 1)) if shape_of(one) in "os"]
    looks_like, table = dict(prototypes(confusables)), {}
    for letter in letters:
        prototype = looks_like.get(letter, letter)
        latin = "".join(plain_letter(each) for each in prototype if not unicodedata.combining(each))
        if latin.isascii() and latin.isalpha() and letter not in LEFT_ALONE:
            capital = "I" if prototype == "l" else latin.upper()  # the file likens I to l
            table[letter] = capital if letter.isupper() else latin
    return table | {pair[0]: pair[1:] for pair in EXCEPTIONS.split()}


def main() -> None:
    print(HEADING)
    for letter, latin in sorted(derive(Path(sys.argv[1]).read_text("utf-8-sig")).items()):
        print(letter, latin, unicodedata.name(letter), sep="\t")


if __name__ == "__main__":
    main()
