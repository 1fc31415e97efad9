"""HTML to the text that a person sees.

Tree builders take quadratic time on hostile nesting and are slow to import for one message.
Only visibility is needed here, and one pass with a stack of open elements gives that.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import unescape
from itertools import compress
from typing import NamedTuple

from spamnb.mail import css, limits

_MARKUP = re.compile(
    r"""(<(?:
        /[^>]*+>?
      | !--(?:-?>|.*?(?:--!?>|\Z))
      | (?=[sStT][cCtTiI])(?i:(script|style|title)(?=[\s/>]).*?(?:</\2[^>]*+>?|\Z))
      | [a-zA-Z][^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+')?[^>=]*+)*+>?
      | [!?][^>]*+>?
    ))""",
    re.DOTALL | re.VERBOSE,
)
_NAME = re.compile(r"</?([a-zA-Z][^\s/>]*)")
_ATTRIBUTE = re.compile(r"""([^\s/>="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_BLOCKS = frozenset(
    """address article aside blockquote button caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header legend li main menu nav ol option p pre
    section select summary table tbody td textarea tfoot th thead tr ul""".split()
)
_GAPS = frozenset({"br", "hr", "img", "input"})
_EMPTY = _GAPS | frozenset("area base col embed link meta param source track wbr".split())
_KNOWN = _BLOCKS | _EMPTY | {"a", "b", "font", "i", "span"}
_UNSHOWN = frozenset({"script", "style", "title"})
# The open blocks that a new block ends without an end tag.
_ENDS = {
    "li": ("p", "li"), "dd": ("p", "dd", "dt"), "dt": ("p", "dd", "dt"), "option": ("option",),
    "td": ("p", "td", "th"), "th": ("p", "td", "th"), "tr": ("p", "td", "th", "tr"),
}  # fmt: skip
# Old attributes, and what they mean in CSS. Links are blue and `size` is always legible.
_PRESENTATION = {
    "color": "color:{};", "text": "color:{};", "bgcolor": "background-color:{};",
    "background": "background:url();", "hidden": "display:none;", "size": "font-size:medium;",
    "href": "color:blue;",
}  # fmt: skip
_FREE_TEXT = frozenset({"href", "src", "alt", "title", "id", "value"})
_LONGEST_STYLE = 2_000


class Page(NamedTuple):
    text: str
    hidden_characters: int
    links: list[str]
    images: list[str]
    markup: set[str]
    """Tag names and attributes, as in `td`, `td.align` and `align=center`."""
    distinct_tags: int


_OPENS, _CLOSES, _STANDS_ALONE = range(3)


_Tag = tuple[str, int, css.Style | None, str, tuple[str, ...]]
"""Name, role, style, a line break if it parts words, and the open blocks that it ends.

The loop over tags unpacks plain tuples much faster than named ones.
"""


_NOTHING: _Tag = "", _STANDS_ALONE, None, "", ()


class _Parsed(NamedTuple):
    tag: _Tag
    markup: tuple[str, ...] = ()
    address: str = ""
    style: str = ""
    classes: str = ""
    id: str = ""


def read_html(source: str, tags_allowed: int, limits_hit: set[str]) -> Page:
    pieces = _MARKUP.split(source)
    sources, texts = pieces[1::3], pieces[3::3]
    distinct = list(dict.fromkeys(sources))
    parsed = {
        tag: _parse_cached(tag) if len(tag) < _LONGEST_STYLE else _parse(tag)
        for tag in distinct[:tags_allowed]
    }
    for tag in distinct[tags_allowed:]:
        limits_hit.add("tags")
        named = _NAME.match(tag)
        parsed[tag] = _parse_cached(named[0] if named and named[1].lower() in _KNOWN else "")
    raw_texts = compress(sources, pieces[2::3])  # scripts, titles and style sheets
    sheet = "".join([tag.partition(">")[2] for tag in raw_texts if tag[1:6].lower() == "style"])
    rules = css.simple_rules(sheet)
    tags = {tag: _styled(one, rules) if rules else one.tag for tag, one in parsed.items()}
    # A rule too intricate to follow may have painted the page, so don't assume that it is white.
    page = css.Look(background=css.UNKNOWN if "background" in sheet else css.WHITE)
    shown, hidden = _lay_out(map(tags.__getitem__, sources), texts, page, limits_hit)
    addressed = [one for one in parsed.values() if one.address]
    return Page(
        _unescape(pieces[0] + "".join(shown)),
        sum(map(str.isalnum, _unescape("".join(hidden)))),
        [one.address for one in addressed if one.tag[0] != "img"],
        [one.address for one in addressed if one.tag[0] == "img"],
        set().union(*[one.markup for one in parsed.values()]),
        len(distinct),
    )


def _lay_out(
    tags: Iterable[_Tag],
    texts: list[str],
    look: css.Look,
    limits_hit: set[str],
) -> tuple[list[str], list[str]]:
    """Sort the text after each tag into shown and hidden."""
    shown: list[str] = []
    hidden: list[str] = []
    names = [""]  # of the open elements
    outside: list[tuple[css.Look, int, str]] = []  # for each: what to go back to, and its gap
    not_open: set[str] = set()  # spares each stray end tag a search of them
    block = 0  # where the innermost block is in `names`
    for (name, role, style, gap, ends), text in zip(tags, texts, strict=True):
        if role == _OPENS:
            while names[block] in ends:
                ended = block
                look, block, _ = outside[ended - 1]
                del names[ended:], outside[ended - 1 :]
            if len(outside) < limits.HTML_DEPTH:
                inner = css.restyle(look, style) if style else look
                outside.append((look, block, "" if inner.removed else gap))
                look = inner
                if ends:
                    block = len(names)
                names.append(name)
                if not_open:
                    not_open.discard(name)
            else:
                limits_hit.add("nesting")
        elif role == _CLOSES:
            if name == names[-1] or (name not in not_open and name in names):
                while names.pop() != name:
                    outside.pop()
                look, block, gap = outside.pop()
            else:
                not_open.add(name)
        elif style and style.removed:
            gap = ""
        if not (text or gap):
            continue
        if not look.hidden or (text.isspace() and not look.removed):
            shown.append(gap + text)
        else:
            hidden.append(text)
            if not look.removed:
                shown.append(gap)
    return shown, hidden


def _parse(source: str) -> _Parsed:
    named = _NAME.match(source)
    if not named:
        return _Parsed(_NOTHING)
    name = named[1].lower()
    gap = "\n" if name in _BLOCKS or name in _GAPS else ""
    if source[1] == "/":  # browsers keep the body open to the end
        return _Parsed(_NOTHING if name in ("body", "html") else (name, _CLOSES, None, gap, ()))
    if name in _UNSHOWN:
        return _Parsed(_NOTHING, (name,))
    found = reversed(_ATTRIBUTE.findall(source, named.end()))  # the first of a name counts
    attributes = {key.lower(): double or single or bare for key, double, single, bare in found}
    markup, style = [name], "display:none;" if name == "template" else ""
    for key, value in attributes.items():
        markup.append(f"{name}.{key}")
        if len(value) <= 12 and key not in _FREE_TEXT:
            markup.append(f"{key}={value.lower()}")
        if key in _PRESENTATION:
            style += _PRESENTATION[key].format(value)
    if "style" in attributes:
        style += _unescape(attributes["style"][:_LONGEST_STYLE])
    style = style[-_LONGEST_STYLE:]
    own = css.read_style(style) if style else None
    role = _STANDS_ALONE if name in _EMPTY else _OPENS
    ends = _ENDS.get(name, ("p",)) if name in _BLOCKS else ()
    address = attributes.get("href") or attributes.get("src") or attributes.get("action")
    return _Parsed(
        (name, role, own, "\n" if own and own.boxed else gap, ends),
        tuple(markup),
        _unescape(address) if address else "",
        style,
        attributes.get("class", ""),
        attributes.get("id", ""),
    )


_parse_cached = lru_cache(8192)(_parse)  # one sender's mail repeats the same tags


def _styled(parsed: _Parsed, rules: dict[str, str]) -> _Tag:
    """The tag with the style sheet's rules for it, and then its own style."""
    name, role, _, gap, ends = tag = parsed.tag
    if role == _CLOSES or not (parsed.classes or parsed.id or name in rules):
        return tag
    classes = parsed.classes.lower().split()[:20]
    selectors = [name, *(f"{of}.{each}" for of in ("", name) for each in classes)]
    matching = [rules[one] for one in (*selectors, "#" + parsed.id.lower()) if one in rules]
    if not matching:
        return tag
    style = css.read_style(";".join([*matching, parsed.style])[-_LONGEST_STYLE:])
    return name, role, style, "\n" if style.boxed else gap, ends


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    # Python refuses to convert a number of thousands of digits.
    text = re.sub(r"&#(?=\d{9})0*(\d{1,8})\d*", r"&#\1", text)
    return unescape(text.replace("&nbsp;", " "))
