"""HTML to the text that a person sees.

Tree builders take quadratic time on hostile nesting and are slow to import for one message.
Only visibility is needed here, and one pass with a stack of open elements gives that.
"""

import re
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from spamnb.mail import css, limits

_MARKUP = re.compile(
    r"""(<(?:
        !--(?:-?>|.*?(?:--!?>|\Z))
      | (?i:(script|style|title)(?=[\s/>]).*?(?:</\2[^>]*+>?|\Z))
      | /?[a-zA-Z](?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>?
      | [!?/][^>]*+>?
    ))""",
    re.DOTALL | re.VERBOSE,
)
_NAME = re.compile(r"</?([a-zA-Z][^\s/>]*)")
_ATTRIBUTE = re.compile(r"""([^\s/>="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_BLOCKS = frozenset(
    ["address", "article", "aside", "blockquote", "button", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "legend", "li", "main", "menu", "nav", "ol", "option", "p", "pre", "section", "select", "summary", "table", "tbody", "td", "textarea", "tfoot", "th", "thead", "tr", "ul"]
)
_GAPS = frozenset({"br", "hr", "img", "input"})
_EMPTY = _GAPS | frozenset(["area", "base", "col", "embed", "link", "meta", "param", "source", "track", "wbr"])
_UNSHOWN = frozenset({"script", "style", "title"})
# The open blocks that a new block ends without an end tag.
_ENDS = {
    "li": ("p", "li"), "dd": ("p", "dd", "dt"), "dt": ("p", "dd", "dt"), "option": ("option",),
    "td": ("p", "td", "th"), "th": ("p", "td", "th"), "tr": ("p", "td", "th", "tr"),
}  # fmt: skip
# Old attributes, and what they mean in CSS. Links are blue and `size` is always legible.
_PRESENTATION = {"color": "color:{}", "text": "color:{}", "bgcolor": "background-color:{}",
    "background": "background:url()", "hidden": "display:none", "size": "font-size:medium",
    "href": "color:blue"}  # fmt: skip
_LONGEST_CACHED = 2_000


class Page(NamedTuple):
    text: str
    hidden_characters: int
    links: list[str]
    images: list[str]
    markup: set[str]
    """Tag names and attributes, as in `td` and `td.align=center`."""


class _Tag(NamedTuple):
    name: str
    closing: bool = False
    style: str = ""
    selectors: tuple[str, ...] = ()
    splits_words: bool = False
    address: str = ""
    markup: tuple[str, ...] = ()


class _Element(NamedTuple):
    name: str
    look: css.Look
    hidden: bool
    splits_words: bool
    block_depth: int
    """Where the innermost open block is on the stack."""


def read_html(source: str, limits_hit: set[str]) -> Page:
    pieces = _MARKUP.split(source)
    texts, tags = pieces[3::3], pieces[1::3]
    distinct = dict.fromkeys(tags)
    sheet = "".join(tag.partition(">")[2] for tag in distinct if tag[:6].lower() == "<style")
    parsed = {
        tag: _parse_cached(tag) if len(tag) < _LONGEST_CACHED else _parse(tag) for tag in distinct
    }
    if rules := css.simple_rules(sheet):
        parsed = {text: _with_rules(tag, rules) for text, tag in parsed.items()}
    # A rule too intricate to follow may have painted the page, so don't assume that it is white.
    page = css.Look(background=css.UNKNOWN if "background" in sheet else css.WHITE)
    shown, hidden = _lay_out(
        zip(map(parsed.__getitem__, tags), texts, strict=True), page, limits_hit
    )
    addressed = [tag for tag in parsed.values() if tag.address]
    return Page(
        _unescape(pieces[0] + "".join(shown)),
        sum(map(str.isalnum, _unescape("".join(hidden)))),
        [tag.address for tag in addressed if tag.name != "img"],
        [tag.address for tag in addressed if tag.name == "img"],
        {word for tag in parsed.values() for word in tag.markup},
    )


def _lay_out(
    stream: "zip[tuple[_Tag, str]]", page: css.Look, limits_hit: set[str]
) -> tuple[list[str], list[str]]:
    """Sort the text after each tag into shown and hidden."""
    shown: list[str] = []
    hidden: list[str] = []
    top = _Element("", page, False, False, 0)
    stack, names = [top], [""]
    for (name, closing, style, _, splits_words, _, _), text in stream:
        if closing:
            if name == top.name or (name in names and name not in ("body", "html")):
                ended = top
                while names.pop() != name:
                    stack.pop()
                ended, top = stack.pop(), stack[-1]
                splits_words = ended.splits_words
        elif name and name not in _EMPTY:
            if name in _BLOCKS:
                while names[top.block_depth] in _ENDS.get(name, ("p",)):
                    del names[top.block_depth :], stack[top.block_depth :]
                    top = stack[-1]
            if len(stack) <= limits.HTML_DEPTH:
                look = css.restyle(top.look, style) if style else top.look
                splits_words = splits_words and not look.removed
                block_depth = len(stack) if name in _BLOCKS else top.block_depth
                top = _Element(name, look, look.hidden, splits_words, block_depth)
                stack.append(top)
                names.append(name)
            else:
                limits_hit.add("nesting")
        elif style:
            splits_words = splits_words and not css.restyle(top.look, style).removed
        if splits_words and not top.look.removed:
            shown.append("\n")
        if text:
            (hidden if top.hidden and not text.isspace() else shown).append(text)
    return shown, hidden


def _parse(source: str) -> _Tag:
    named = _NAME.match(source)
    if not named:
        return _Tag("")
    name = named[1].lower()
    if name in _UNSHOWN:
        return _Tag("", markup=(name,))
    splits_words = name in _BLOCKS or name in _GAPS
    if source[1] == "/":
        return _Tag(name, closing=True, splits_words=splits_words)
    found = _ATTRIBUTE.findall(source, named.end())
    attributes = {
        key.lower(): double or single or bare for key, double, single, bare in found[::-1]
    }
    styles = [
        rule.format(attributes[key]) for key, rule in _PRESENTATION.items() if key in attributes
    ]
    if name == "template":
        styles.append("display:none")
    if "style" in attributes:
        styles.append(_unescape(attributes["style"]))
    style = ";".join(styles)[:_LONGEST_CACHED]
    classes = attributes.get("class", "").lower().split()[:20]
    selectors = [name, *(f"{prefix}.{each}" for each in classes for prefix in ("", name))]
    if "id" in attributes:
        selectors.append("#" + attributes["id"].lower())
    address = attributes.get("href") or attributes.get("src") or attributes.get("action", "")
    markup = [name]
    for key, value in attributes.items():
        markup.append(f"{name}.{key}")
        if 0 < len(value) <= 12 and key not in ("href", "src", "alt", "title", "id", "value"):
            markup.append(f"{key}={value.lower()}")
    splits_words = splits_words or _is_box(style)
    return _Tag(
        name, False, style, tuple(selectors), splits_words, _unescape(address), tuple(markup)
    )


_parse_cached = lru_cache(4096)(_parse)  # one sender's mail repeats the same tags


def _with_rules(tag: _Tag, rules: dict[str, str]) -> _Tag:
    matching = [rules[selector] for selector in tag.selectors if selector in rules]
    if not matching:
        return tag
    style = ";".join([*matching, tag.style])[-_LONGEST_CACHED:]
    return tag._replace(style=style, splits_words=tag.splits_words or _is_box(style))


def _is_box(style: str) -> bool:
    return "display" in style and bool(re.search(r"display\s*+:\s*+(?:block|table|flex)", style))


def _unescape(text: str) -> str:
    if "&#" in text:  # Python refuses to convert a number of thousands of digits
        text = re.sub(r"&#0*(\d{1,8})\d*", r"&#\1", text)
    return unescape(text)
