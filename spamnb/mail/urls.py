"""Where a link leads, as a browser reads it. Nothing is ever fetched."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from spamnb.mail import transfer

_ASCII = r"!#-&*-;=?-Z^-~"  # without quotes or brackets
_UNSEEN = r"\xad\u200b-\u200d\u2060\ufeff"
_SCHEME_OR_IPV6 = r"https?://(?:\[[0-9A-Fa-f:.]++\]|(?=[\w%/]))"
_WRITTEN = re.compile(rf"({_SCHEME_OR_IPV6}[{_ASCII}]*+)")
# Only a host may go beyond ASCII: some scripts put no space between a link and the next word.
_LABEL = rf"[\w@:%{_UNSEEN}-]++(?:[.．]|。(?=[A-Za-z0-9]))"
_WRITTEN_IN_ANY_SCRIPT = (
    rf"({_SCHEME_OR_IPV6}(?>(?:{_LABEL}){{0,20}})(?:(?<=[.．])[^\W!-~]++)?[{_ASCII}{_UNSEEN}]*+)"
)
_PLAIN = re.compile(
    r"(https?:)//((?:[A-Za-z0-9-]{1,63}+\.){0,9}[A-Za-z]{1,63}+)(?:(/[^?#]*+)|(?=[?#])|\Z)"
)
_SCHEME = r"[\0- ]*+[A-Za-z][A-Za-z\t\n\r+-]*+:"
_TARGET = (
    r"(?i:https?(?::|%(?:25)?3a|-3a__))[^&]++|aHR0c[\w-]++"  # that is "http" in base64
    r"|(?:(?<==)(?://|%2[fF]%2[fF]|www\.)|(?:(?<=url=)|(?<=/amp/s/))[\w-]++\.)[^&]++"
)
_SIGNS_OF_TARGET = "http HTTP aHR0c url= /amp/s/ =// =%2f =%2F =www.".split()
_PROXIED = (
    r"(?:/(?:amp|[a-z]{1,2})(?:/s)?/|/proxy_u/[^/]++/https?/|[^?]*+\?(?:.*?&)?[ua]=)"
    r"((?>(?:[\w-]++\.)+)[a-z][\w-]++(?![\w.-])[^&]*+)"
)
_MOST_TARGETS = 3
_LONGEST_PATH, _LONGEST_QUERY = 300, 4_000
_LONGEST_CACHED = 1_000
_LONGEST_HOST = 500  # converting a host to punycode takes quadratic time


class Link(NamedTuple):
    scheme: str
    """With its colon; empty if there is none."""
    host: str = ""
    """In lower case and punycode; empty if the link leads to none."""
    path: str = ""
    rest: str = ""
    """Everything after the host."""
    has_user: bool = False


def split_links(text: str) -> tuple[str, list[str]]:
    """The text without the addresses written in it, and those addresses."""
    for www in ("www.", "WWW."):
        if www in text:  # after the letters, the test of what comes before them is made seldom
            text = re.sub(rf"{www[:3]}\.(?<![^\s(<\[\"':]....)", "http://www.", text)
    if "://" not in text:
        return text, []
    if text.count("://") > text.count("http://") + text.count("https://"):
        text = re.sub(r"(?i)https?://", lambda scheme: scheme[0].lower(), text)
    pieces = _WRITTEN.split(text) if text.isascii() else re.split(_WRITTEN_IN_ANY_SCRIPT, text)
    return " ".join(pieces[::2]), [address.rstrip(".,:;!?*") for address in pieces[1::2]]


def parse(address: str) -> Link:
    return _parse_cached(address) if len(address) <= _LONGEST_CACHED else _parse(address)


def _parse(address: str) -> Link:
    """Nearly every link is spelled plainly, and spares `filter` the loading of a URL parser."""
    if plain := _PLAIN.match(address):
        scheme, host, path = plain.groups("")
        rest = address[plain.end(2) :][:_LONGEST_QUERY]
        return Link(scheme, host.lower(), path[:_LONGEST_PATH], rest)
    if address.startswith(("cid:", "data:", "tel:")):
        return Link(address[: address.index(":") + 1])
    if address[:7].lower() == "mailto:":
        domain = unquote(address[:_LONGEST_PATH].partition("?")[0]).rpartition("@")[2]
        return Link("mailto:", _parse("http://" + domain).host)
    if re.match(_SCHEME, address):
        return parse_as_browser(address)
    if re.match(r"\s*+(?:[#?.]|/(?![/\\])|\Z)", address):  # within a site that mail doesn't have
        return Link("", path=re.split("[?#]", address[:_LONGEST_PATH])[0])
    return _parse("http://" + address.strip())._replace(scheme="")


_parse_cached = lru_cache(2048)(_parse)  # one sender's mail repeats the same links


def parse_as_browser(address: str) -> Link:
    from ada_url import URL

    try:
        url = URL(_affordable(address))
    except ValueError:
        return Link("invalid:")
    scheme, host, path = url.protocol, url.hostname.rstrip("."), url.pathname
    if not host:  # such as javascript:
        return Link(scheme)
    rest = (path + url.search + url.hash)[:_LONGEST_QUERY]
    return Link(scheme, host, path[:_LONGEST_PATH], rest, bool(url.username or url.password))


def _affordable(address: str) -> str:
    """Without the padding that a browser ignores, and with no more of a host than any has."""
    if len(address) <= _LONGEST_HOST:
        return address
    address = re.sub(r"[\t\n\r]++", "", address.strip())
    parts = re.match(r"([^:]*+:[/\\]*+)([^/\\?#]*+)", address)
    if not parts:
        return address
    user, at, host = parts[2].rpartition("@")
    host = re.sub(rf"[{_UNSEEN}]++|:\d*+\Z", "", unquote(host))[-_LONGEST_HOST:]
    return parts[1] + user[:1] + at + host + address[parts.end() :][:_LONGEST_QUERY]


def wrapped(links: list[Link]) -> list[str]:
    """The addresses that redirecting links and proxies carry."""
    rests = [link.rest for link in links]
    signs = list(filter(" ".join(rests).__contains__, _SIGNS_OF_TARGET))  # seldom more than one
    rests = [rest for rest in rests if any(map(rest.__contains__, signs))] if signs else []
    found = [target for rest in rests for target in re.findall(_TARGET, rest)[:_MOST_TARGETS]]
    proxied = [_behind_proxy(link) for link in links if _may_be_proxy(link.host)]
    return [*map(_unwrapped, found), *filter(None, proxied)]


@lru_cache(1024)
def _may_be_proxy(host: str) -> bool:
    return any(sign in host for sign in ("ampproject.", "amp.c", "transl", "google."))


def _behind_proxy(link: Link) -> str:
    """The page that an AMP cache or a translator shows, if the link leads to one."""
    if link.host.endswith(".translate.goog"):  # a dot is spelled `-`, and a hyphen `--`
        options = dict(re.findall(r"[?&]_x_tr_(hp|enc)=([^&#]*+)", link.rest))
        name = options.get("hp", "") + link.host.removesuffix(".translate.goog")
        codes = unquote(options.get("enc", "")).split(",")
        name = name.removeprefix("1-") if "1" in codes else name
        name = "xn----" + name.removeprefix("0-") if "0" in codes else name
        return "https://" + "-".join(one.replace("-", ".") for one in name.split("--")) + link.rest
    target = re.match(_PROXIED, link.rest)
    return f"https://{unquote(target[1])}" if target else ""


def _unwrapped(target: str) -> str:
    if target.startswith("aHR0c"):
        encoded = target.replace("-", "+").replace("_", "/").encode()
        return transfer.base64(encoded).decode(errors="replace")
    if "-3A__" in target[:10]:  # Proofpoint's escapes
        target = target.replace("-", "%").replace("_", "/")
    if "%25" in target[:8]:  # escaped twice
        target = unquote(target)
    return unquote(target).partition("__;")[0]
