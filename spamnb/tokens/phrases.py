"""Tokens in plain words, for `explain`."""

from spamnb.frozen.keys import origin_of

PHRASES = {
    b"": 'the word "{}"',
    b"pair": 'the words "{}"',
    b"caps": '"{}", with its capitals',
    b"opening": '"{}" in the opening lines',
    b"link": "a link to {}",
    b"path": '"{}" in a link',
    b"html": "the HTML uses {}",
    b"part": "a part of type {}",
    b"file": '"{}" in the name of an attachment',
    b"document": "an attached document is {}",
    b"hidden": "hidden {}",
    b"disguise": "disguised letters ({})",
    b"subject-disguise": "disguised letters ({})",
    b"from-disguise": "disguised letters in the name shown ({})",
    b"limit": "past the limit on {}",
    b"from-name": '"{}" in the name shown',
    b"from-address": "the address {}",
    b"from-domain": "an address at {}",
    b"other-domain": "its {} is in another domain",
    b"auth": "authentication says {}",
    b"subject": '"{}"',
    b"received": '"{}" among the servers on its way',
}


def in_words(token: str) -> str:
    origin = origin_of(token.encode())
    term = token.split(":", 1)[-1]
    if origin == b"shape":
        return f"the punctuation of its {term.partition('=')[0].title()} field"
    if origin == b"header":
        first, _, second = term.title().partition(" ")
        return f"its {second} field follows {first}" if second else f"it has the field {first}"
    if origin == b"link" and term.endswith(":"):
        return f"a link that begins with {term}"
    if origin in PHRASES:
        return PHRASES[origin].format(term)
    return f'"{term}" in its {origin.decode().title()} field'
