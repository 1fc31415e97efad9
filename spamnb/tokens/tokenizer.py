"""The tokenizer: each source below gives some of a message's tokens."""

from spamnb.mail.message import ParsedMessage
from spamnb.tokens import words
from spamnb.tokens.header import header_runs
from spamnb.tokens.links import link_runs
from spamnb.tokens.origins import WORDS
from spamnb.tokens.runs import TokenRun, labels
from spamnb.tokens.sender import sender_runs

VERSION = 5
"""Saved with every lesson. Raise it in a release that changes any token: docs/format.md."""
_OPENING_WORDS = 50


def token_runs(message: ParsedMessage, words_only: bool = False) -> list[TokenRun]:
    return runs_of_each([message], words_only)[0]


def runs_of_each(messages: list[ParsedMessage], words_only: bool) -> list[list[TokenRun]]:
    """All the tokens of each message. A source that fails is noted, and the others still count."""
    runs: list[list[TokenRun]] = [[] for _ in messages]
    sources = [header_runs, sender_runs, _text_runs, _structure_runs]
    for source in [_plain_runs] if words_only else sources:
        for message, own in zip(messages, runs, strict=True):
            with message.budget.surviving_failure():
                own += [run for run in source(message) if run.terms]
    return runs


def _plain_runs(message: ParsedMessage) -> list[TokenRun]:
    content = message.content
    shown = "\n".join([message.text_of(message.subject), *content.texts, *content.other_texts])
    found = words.plain_words(words.affordable_text(shown, message.budget))
    return [TokenRun(WORDS, words.affordable_terms(found, message.budget))]


def _text_runs(message: ParsedMessage) -> list[TokenRun]:
    content, budget = message.content, message.budget
    prose, written = message.prose_and_links
    disguises: set[str] = set()
    folded = words.fold(words.affordable_text(prose, budget), disguises)
    as_written = words.affordable_terms(words.terms(words.without_opaque(folded)), budget)
    terms = words.lower(as_written)
    plain = words.words(terms)
    return [
        TokenRun(WORDS, plain),
        TokenRun(b"opening", b" ".join(plain.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS])),
        TokenRun(b"pair", terms, singles=False, pairs=True),
        TokenRun(b"caps", words.capitalised(as_written)),
        labels(b"disguise", sorted(disguises)),
        *link_runs(written + content.links + content.other_links + content.images),
    ]


def _structure_runs(message: ParsedMessage) -> list[TokenRun]:
    content, parts = message.content, []
    for part in content.parts:
        encoding = part.encoding[:20].decode("latin-1").strip()
        parts += [part.media_type, f"{part.media_type};{part.charset};{encoding}".lower()]
    hides_text = content.hidden_characters or any(one.hides_text for one in content.documents)
    return [
        labels(b"part", parts),
        TokenRun(b"file", words.plain_words(" ".join(content.filenames))),
        labels(b"html", sorted(content.markup)),
        labels(b"hidden", ["text"] if hides_text else []),
        labels(b"document", sorted({document.fault for document in content.documents} - {""})),
        labels(b"limit", sorted(message.budget.exceeded)),
    ]
