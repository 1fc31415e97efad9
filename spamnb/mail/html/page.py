"""HTML to the text that a person sees.

Tree builders take quadratic time on hostile nesting and are slow to import for one message.
Only visibility is needed here, and one pass with a stack of open elements gives that.
"""

import re
from itertools import compress
from typing import NamedTuple

from spamnb.mail.budget import Budget
from spamnb.mail.html import tags
from spamnb.mail.html.layout import BACKWARDS, FORWARDS, PageLayout
from spamnb.mail.html.stylesheet import StyleSheet
from spamnb.mail.html.tags import unescape

_VERBATIM = "|".join(tags.VERBATIM)
_MARKUP = re.compile(
    rf"""(<(?:
        /[^>]*+>?
      | !--(?:-?>|.*?(?:--!?>|\Z))
      | (?=[sS][cCtT])(?i:(script|style)(?=[\s/>]).*?(?:</\2[^>]*+>?|\Z))
      | (?=[tTxXiInN][iIeEmMfFoO][tTxXpPrReEfF])(?i:
            ({_VERBATIM})(?=[\s>])(?>(?:[^<]++|<(?!/?\3))*)</\3[^>]*+>?
          | title(?=[\s/>])[^>]*+(?:(?<!/)>[^<]*+|>)?  # never closed
        )
      | [a-zA-Z][^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+')?[^>=]*+){{0,1000}}[^>]*+>?
      | [!?][^>]*+>?
    ))""",
    re.DOTALL | re.VERBOSE,
)
_MEDIA = r"""\smedia\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))"""
_DOCTYPE = r"(?is)(?>(?:\s++|<!--.*?-->|<\?[^>]*+>)*)<!doctype\s*+html\b([^>]{0,300})"
_OBSOLETE_DOCTYPE = (
    r"//ietf//|html [23]|html 4\.0 (?:transitional|frameset)"
    r"|html 4\.01 (?:transitional|frameset)//\w*+.\s*+\Z"  # only without the address of its DTD
)
_LINE_OF_SVG_TEXT = r"(?=<(?:\w{1,20}:)?(?:text[\s>]|tspan\s[^<>]{0,200}?\bd?y\s*+=))"
_SELF_CLOSING = r"<([\w:-]++)[^<>]*+(?<=/)>"


class Page(NamedTuple):
    text: str
    captions: list[str]
    """The alt texts, which a client shows until it may load the images."""
    hidden_characters: int
    links: list[str]
    images: list[str]
    markup: set[str]


def read_html(source: str, budget: Budget) -> Page:
    if "-->" not in source and "--!>" not in source:  # the sender's comments end at ">"
        source = source.replace("<!--", "<!")
    allowed = budget.take("elements", source.count("<"))
    pieces = _MARKUP.split(source, allowed) if allowed else [source]
    beyond = ""
    if "elements" in budget.exceeded:
        beyond, pieces[-1] = re.sub(r"<[^<>]*+>", " ", pieces[-1]), ""
    sources, texts = pieces[1::4], pieces[4::4]
    parsed = tags.parse_all(sources, budget)
    rules = "".join(map(_rules, compress(sources, pieces[2::4])))
    sheet = StyleSheet(rules if budget.covers("style", 4 * len(rules)) else "", _has_quirks(source))
    layout = PageLayout(parsed, sheet, budget)
    layout.run(sources, texts)
    addressed = [one for one in parsed.values() if one.address]
    shown = "".join(layout.shown).replace(FORWARDS + BACKWARDS, "")
    return Page(
        unescape(pieces[0] + shown + beyond),
        [unescape(parsed[image].alt) for image in layout.images if parsed[image].alt],
        sum(map(str.isalnum, unescape("".join(layout.hidden)))),
        [one.address for one in addressed if one.tag[0] != "img"],
        [one.address for one in addressed if one.tag[0] == "img"],
        set().union(*[one.markup for one in parsed.values()]),
    )


def from_svg(source: str) -> str:
    """A drawing as HTML. They are near enough that one reader serves for both."""
    source = source.replace("<![CDATA[", "").replace("]]>", "")
    source = re.sub(_SELF_CLOSING, lambda tag: f"{tag[0]}</{tag[1]}>", source)
    return re.sub(_LINE_OF_SVG_TEXT, "\n", source)


def _has_quirks(source: str) -> bool:
    """Whether a browser draws the page in quirks mode: it has no doctype, or an obsolete one."""
    doctype = re.match(_DOCTYPE, source)
    return not doctype or bool(re.search(_OBSOLETE_DOCTYPE, doctype[1].lower()))


def _rules(element: str) -> str:
    start_tag, _, rest = element.partition(">")
    start_tag = start_tag.lower()
    # AMP's boilerplate hides the page only until it has loaded.
    if not start_tag.startswith("<style") or "boilerplate" in start_tag:
        return ""
    rules, media = re.split("(?i)</style", rest, maxsplit=1)[0], re.search(_MEDIA, start_tag)
    return f"@media {''.join(media.groups(''))}{{{rules}}}" if media else rules
