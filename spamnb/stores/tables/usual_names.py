"""The usual words for labels, and the usual names of columns."""

import re
import unicodedata
from collections.abc import Iterable


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _classes(ham: str, spam: str) -> dict[str, str]:
    return dict.fromkeys(ham.split(), "ham") | dict.fromkeys(spam.split(), "spam")


CLASS_OF_NAME = _classes("ham not-spam non-spam no-spam nonspam notspam", "spam")
CLASS_OF_ANSWER = _classes("0 -1 false no", "1 true yes")
HAM_OR_SPAM, YES_OR_NO = frozenset(CLASS_OF_NAME), frozenset(CLASS_OF_ANSWER)
MISSING = _set("na n/a #n/a nan null none <na> ? -") | {""}

TEXT_NAMES = _set(
    """text texts message messages msg body content sms v2 email-text email-body message-text
    message-body sms-text comment tweet review sentence document nachricht inhalt texte
    texto testo tekst mensaje mensagem messaggio bericht текст сообщение"""
)
SUBJECT_NAMES = _set(
    "subject subjects subject-line email-subject betreff objet asunto assunto тема"
)
LABEL_NAMES = _set(
    "label labels class category target v1 y type spam is-spam isspam is-junk spam/ham ham/spam"
)
OTHER_NAMES = _set(
    """id index no row date time timestamp datetime sent received created-at name sender from to
    author user recipient receiver phone source file filename note notes remarks"""
)
_USUAL_NAMES = TEXT_NAMES | (LABEL_NAMES - {"spam"}) | _set("id email mail subject")
LONGEST = 40
"""Of a label or a name."""
_SAYS_SPAM = "spam|junk|phishing|phish|smishing|fraud|scam|malicious|unwanted|спам"
_SAYS_NOTHING = """spamham hamspam spamorham hamorspam ornot label labels class classification
    category target type tag flag prediction result output outcome value status truth gold actual
    binary encoded num code id email mail message sms col column unnamed kategorie klasse classe
    clase categoria catégorie etiqueta kelas метка класс""".split()
_PLAIN_NAME = re.compile(rf"(?:(?:is|isit|isthis)?(?:{_SAYS_SPAM})|{'|'.join(_SAYS_NOTHING)})*|.")
_ONE_IS_SPAM = re.compile(r"1[-=:]+spam|spam[=:]-?1")
_ONE_IS_HAM = re.compile(r"1[-=:]+ham|0[-=:]+spam|ham[-=:]+1|spam[-=:]+0")


def fold(cell: str) -> str:
    """One spelling for ` Not Spam` and `not_spam`, or for `1`, `+1` and `1.0`."""
    word = unicodedata.normalize("NFKC", cell.strip()[: 2 * LONGEST]).casefold()
    word = word.strip("\"' ").rstrip(".")
    if is_number(word) and (number := float(word.replace(",", "."))).is_integer():
        return str(int(number))
    return re.sub(r"[\s_]+", "-", word)


def one_is_spam_under(name: str) -> bool:
    """Whether a column's name says that 1 is spam, as `isSpam`, or says nothing, as `label`."""
    name = fold(name)
    letters = re.sub(r"1[-=:]+(?:yes|true).*|0[-=:]+(?:no|false)|[\W\d]", "", name)
    says_so = _PLAIN_NAME.fullmatch(letters) or _ONE_IS_SPAM.search(name)
    return bool(says_so) and not _ONE_IS_HAM.search(name)


def is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]\d\d)?", word))


def is_surely_a_label(cell: str) -> bool:
    """Prose, too, starts with "yes," and "no,"."""
    word = fold(cell)
    return word in HAM_OR_SPAM or (word in YES_OR_NO and word not in ("yes", "no"))


def count_usual_names(cells: Iterable[str]) -> int:
    return len(_USUAL_NAMES.intersection(map(fold, cells)))
