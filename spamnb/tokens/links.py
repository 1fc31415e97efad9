"""Tokens from the addresses that a message links to. Nothing is ever fetched."""

from functools import lru_cache
from urllib.parse import unquote

from spamnb.mail.domains import is_numeric
from spamnb.mail.urls import Link, parse, wrapped
from spamnb.tokens import words
from spamnb.tokens.runs import TokenRun, labels

_MOST_LINKS = 2_000
_MOST_PATH_CHARACTERS = 50_000
_MOST_WRAPPINGS = 3


def link_runs(addresses: list[str]) -> list[TokenRun]:
    """Queries give only the targets that they carry: the rest is mostly tracking codes."""
    if not addresses:
        return []
    links = followed(addresses)
    sites = dict.fromkeys([(link.scheme, link.host) for link in links])
    names = [name for site in sites for name in _site_names(*site)]
    if any(link.has_user for link in links):
        names.append("user@")
    paths = " ".join([path for _, path in dict.fromkeys([(one.host, one.path) for one in links])])
    paths = unquote(paths[:_MOST_PATH_CHARACTERS]).replace("/", " ")
    return [labels(b"link", names), TokenRun(b"path", words.plain_words(paths))]


def followed(addresses: list[str]) -> list[Link]:
    """The addresses parsed, and then those that redirecting links among them carry."""
    links: list[Link] = []
    for _ in range(1 + _MOST_WRAPPINGS):
        found = list(map(parse, list(dict.fromkeys(addresses))[:_MOST_LINKS]))
        links += found
        if not (addresses := wrapped(found)):
            break
    return links


@lru_cache(1024)
def _site_names(scheme: str, host: str) -> list[str]:
    names = host.split(".")[-5:]
    if is_numeric(host):
        return [scheme, host, "[number]"]
    return [scheme] + [".".join(names[start:]) for start in range(len(names))]
