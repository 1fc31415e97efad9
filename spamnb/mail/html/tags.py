"""One HTML tag -> what it does to the page, and what it gives as evidence."""

import re
from functools import lru_cache
from html import unescape as unescape_entities
from itertools import islice
from typing import NamedTuple

from spamnb.mail.budget import Budget
from spamnb.mail.html import css
from spamnb.mail.html.stylesheet import StyleSheet

OPENS, CLOSES, STANDS_ALONE = range(3)
Search = tuple[frozenset[str], frozenset[str]]
"""The open elements that a tag ends, and those that it cannot reach past."""
Tag = tuple[str, int, css.Style | None, str, Search | None]
"""Name, role, style, a line break if it parts words, and what it ends.

The loop over tags unpacks plain tuples much faster than named ones.
"""

_NAME = re.compile(r"</?([a-zA-Z][^\s/>]*)")
_ATTRIBUTE = re.compile(r"""([^\s/>="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_ADDRESSED = re.compile(r'(<(?:a|img) (?>(?:[^"]*+"[^"]*+")*?\s*+(?:href|src)="))([^"]++)(?=")')
_ENTITY = re.compile(r"(&#?\w++;?)")
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_TABLE = frozenset("table caption thead tbody tfoot tr td th".split())
_BLOCKS = _HEADINGS | _TABLE | frozenset(
    """address article aside blockquote button center dd details dialog div dl dt fieldset
    figcaption figure footer form header legend li main menu nav ol option p pre section select
    summary textarea ul""".split()
)  # fmt: skip
_GAPS = frozenset(["br", "hr", "img", "input"])
_EMPTY = _GAPS | frozenset("area base col embed link meta param source track wbr".split())
_COMMON = _BLOCKS | _EMPTY | {"a", "b", "font", "i", "span"}
VERBATIM = ("title", "textarea", "xmp", "iframe", "noembed", "noframes")
"""In these, what looks like a tag or a comment is only text."""
_CELLS = frozenset(["table", "td", "th"])


def _search(targets: str, barriers: str) -> Search:
    return frozenset(targets.split()), frozenset(barriers.split())


# What a start tag ends without an end tag. Every other block ends a paragraph.
_IMPLIED = {
    "li": _search("li", "ul ol td th"),
    **dict.fromkeys(["dd", "dt"], _search("dd dt", "dl td th")),
    **dict.fromkeys(["td", "th"], _search("td th", "table tr")),
    "tr": _search("tr td th", "table tbody"),
}
_PARAGRAPH = frozenset(["p"]), _BLOCKS - {"p"}
# Browsers' own styles, and old attributes in terms of CSS.
_BUILT_IN = {
    **dict.fromkeys(["template", "xml", "datalist", "rp", "dialog"], "display:none;"),
    "table": "font-size:medium;",
    "button": "font-size:small;color:black;background:#efefef;",
    "bdo": "unicode-bidi:bidi-override;",
}
_PRESENTATION = {
    "font.color": "color:{};", "body.text": "color:{};", "font.size": "font-size:medium;",
    "a.href": "color:blue;", "dialog.open": "display:block;",
    "v:roundrect.fillcolor": "background:{};",
    **{f"{name}.bgcolor": "background:{};" for name in (*_TABLE, "body")},
    **{f"{name}.background": "background:url();" for name in (*_TABLE, "body")},
}  # fmt: skip
_FREE_TEXT = frozenset(["href", "src", "alt", "title", "id", "value"])
_REFRESH_DELAY = r"(?i)\A[\s\d.;,]*+(?:url\s*+=\s*+)?"
_LONGEST_STYLE = _LONG_TAG = 2_000
_MOST_ATTRIBUTES = 200
_NOTHING: Tag = "", STANDS_ALONE, None, "", None


class Parsed(NamedTuple):
    tag: Tag
    markup: tuple[str, ...] = ()
    """Its name and attributes, as in `td`, `td.align` and `align=center`."""
    address: str = ""
    styles: tuple[str, str] = ("", "")
    """Those that a style sheet overrules, and those that overrule it."""
    classes: str = ""
    id: str = ""
    alt: str = ""


def parse_all(sources: list[str], budget: Budget) -> dict[str, Parsed]:
    """Each different tag. Past the budget, only the names of common ones are read."""
    distinct = list(dict.fromkeys(sources))
    parsed, attributes, most = {}, 0, budget.left("attributes")
    for source in distinct[: budget.take("tags", len(distinct))]:
        one = parsed[source] = _parse_short(source) if len(source) < _LONG_TAG else _parse(source)
        attributes += len(one.markup)
        if attributes > most:
            break
    budget.take("attributes", attributes)
    for source in distinct[len(parsed) :]:
        named = _NAME.match(source)
        parsed[source] = _parse_cached(named[0] if named and named[1].lower() in _COMMON else "")
    return parsed


def _parse_short(source: str) -> Parsed:
    """Most links and images differ only in their address, so the rest is read once for all."""
    if link := _ADDRESSED.match(source):
        alike = _parse_cached(link[1] + "\0" + source[link.end() :])
        if alike.address == "\0":
            return Parsed(alike.tag, alike.markup, unescape(link[2]), *alike[3:])
    return _parse_cached(source)


def _parse(source: str) -> Parsed:
    named = _NAME.match(source)
    name = named[1][:_LONG_TAG].lower() if named else ""  # a cache will keep it
    if not named or (source[1] == "/" and name in ("body", "html")):  # these stay open to the end
        return Parsed(_NOTHING)
    if source[1] == "/":
        targets = _HEADINGS if name in _HEADINGS else frozenset([name])
        search = targets, frozenset(["table"]) if name in _TABLE else _CELLS
        return Parsed((name, CLOSES, None, "\n" if name in ("p", "br") else "", search))
    if name in ("script", "style", "title"):
        return Parsed(_NOTHING, (name,))
    if name in VERBATIM and source.count("<") > 1:  # the element is here whole
        start_tag, _, rest = source.partition(">")
        shown = f"\n{rest.rpartition('<')[0]}\n" if name in ("textarea", "xmp") else ""
        opened = _parse(f"<{start_tag[1:].replace('<', '')}>")
        return opened._replace(tag=(name, STANDS_ALONE, opened.tag[2], shown, None))
    attributes = attributes_of(source)
    markup, weak = [name], "display:none;" if "hidden" in attributes else _BUILT_IN.get(name, "")
    for key, value in attributes.items():
        markup.append(f"{name}.{key}")
        if markup[-1] in _PRESENTATION:
            weak += _PRESENTATION[markup[-1]].format(_attribute_colour(value))
        if len(value) <= 12 and key not in _FREE_TEXT:
            markup.append(f"{key}={value.lower()}")
    if "dir" in attributes:
        weak += f"direction:{attributes['dir'][:3]};"
    inline = unescape(attributes.get("style", "")[:_LONGEST_STYLE])
    return Parsed(
        _start_tag(name, weak + inline),
        tuple(markup),
        unescape(_address(attributes)),
        (weak, inline),
        attributes.get("class", ""),
        attributes.get("id", ""),
        attributes.get("alt", ""),
    )


def _attribute_colour(value: str) -> str:
    """A colour attribute as CSS. Browsers read any other form as some opaque colour."""
    value = value[:100].strip().lower()
    if value == "transparent":
        return ""
    return value if re.fullmatch(r"#?[0-9a-f]{6}|#[0-9a-f]{3}|[a-z]*", value) else css.UNKNOWN


def attributes_of(source: str) -> dict[str, str]:
    """A start tag's attributes, by lower-case name. The first of a name counts."""
    named = _NAME.match(source)
    found = reversed(_attributes(source, named.end())) if named else ()
    return {key.lower(): double or single or bare for key, double, single, bare in found}


def _attributes(source: str, start: int) -> list[tuple[str, ...]]:
    if len(source) < _LONG_TAG:
        return _ATTRIBUTE.findall(source, start)[:_MOST_ATTRIBUTES]
    return [one.groups("") for one in islice(_ATTRIBUTE.finditer(source, start), _MOST_ATTRIBUTES)]


def _address(attributes: dict[str, str]) -> str:
    for key in ("href", "src", "action", "xlink:href"):
        if attributes.get(key):
            return attributes[key]
    if attributes.get("http-equiv", "").lower() == "refresh":
        return re.sub(_REFRESH_DELAY, "", attributes.get("content", "")).strip("'\"")
    return ""


_parse_cached = lru_cache(8192)(_parse)  # one sender's mail repeats the same tags
_entity_cached = lru_cache(1024)(unescape_entities)


@lru_cache(4096)
def _start_tag(name: str, declarations: str) -> Tag:
    boxed = name in _BLOCKS or name in _GAPS
    display = "table" if name in _TABLE else "block" if boxed or name == "body" else "inline"
    style = css.read_style(declarations, display) if declarations else None
    if style and style.boxed is not None and name not in _GAPS:
        boxed = style.boxed
    ends = _IMPLIED.get(name, _PARAGRAPH) if name in _BLOCKS else None
    return name, STANDS_ALONE if name in _EMPTY else OPENS, style, "\n" if boxed else "", ends


def styled(parsed: Parsed, sheet: StyleSheet, budget: Budget, nested: str = "") -> Tag:
    """`nested` is what the sheet says of this element because of those around it."""
    name, role = parsed.tag[:2]
    if role == CLOSES or not (nested or parsed.classes or parsed.id or name in sheet.rules):
        return parsed.tag
    if "style" in budget.exceeded or name in VERBATIM:
        return parsed.tag
    if not (from_sheet := sheet.declarations(name, parsed.classes, parsed.id, nested)):
        return parsed.tag
    budget.take("style", len(from_sheet))
    weak, inline = parsed.styles
    return _start_tag(name, f"{weak};{from_sheet[-_LONGEST_STYLE:]};{inline}")


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    if text.count("&") == text.count("&amp;"):  # as in most addresses
        return text.replace("&amp;", "&")
    # Python refuses to convert a number of thousands of digits.
    text = re.sub(r"&#(?=\d{9})0*(\d{1,8})\d*", r"&#\1", text).replace("&nbsp;", " ")
    pieces = _ENTITY.split(text)
    are_short = max(map(len, entities := pieces[1::2]), default=0) < _LONG_TAG
    pieces[1::2] = map(_entity_cached if are_short else unescape_entities, entities)
    return "".join(pieces)
