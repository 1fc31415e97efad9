"""The part of CSS that decides whether a reader can see some text."""

import re
from functools import lru_cache
from math import inf
from typing import NamedTuple

UNKNOWN = "unknown"
_NAMED_COLOURS = {"white": "#ffffff", "black": "#000000"}
_DECLARATION = re.compile(
    r";\s*+(display|float|visibility|opacity|overflow(?:-y)?|color|background(?:-color)?"
    r"|font(?:-size)?|(?:max-)?(?:height|width)|text-(?:indent|shadow)"
    r"|(?:margin-)?(?:left|top)|right|bottom|inset(?:-(?:inline|block)-(?:start|end))?"
    r"|padding(?:-top|-bottom)?|clip(?:-path)?|transform|scale|filter|position|direction"
    r"|unicode-bidi|content-visibility|animation(?:-name)?)\s*+:\s*+([^;!]*+)(!?)"
)
_SYNONYMS = {
    "background-color": "background",
    "overflow-y": "overflow",
    "animation-name": "animation",
    "inset-inline-start": "left",
    "inset-inline-end": "right",
    "inset-block-start": "top",
    "inset-block-end": "bottom",
}
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 1.33, "em": 16, "rem": 16, "ex": 8, "in": 96, "cm": 38}
_PIXELS |= {"mm": 3.8, "vw": 10, "vh": 10}
_SMALLEST_LEGIBLE = 2.5  # pixels
_OFF_SCREEN, _FAR = -900, 2_000  # pixels
_SIDES = ("top", "right", "bottom", "left")
_OUT_OF_FLOW = ("absolute", "fixed")
_ANIMATED = ("opacity", "visibility", "transform", "scale", "clip-path", "inset", *_SIDES)
_ZERO = r"0(?:\.0++)?[a-z%]*+"
_NO_AREA = (
    rf"inset\(\s*+(?:[5-9]\d|100)%\s*+\)|inset\(\s*+(?:{_ZERO}\s++){{0,3}}100%[^-]*+\Z"
    rf"|(?:circle|ellipse)\(\s*+{_ZERO}[\s)]|polygon\((?:\s*+{_ZERO}\s*+,?){{2,20}}\)"
)
_NUMBER = r"\d{0,3}\.\d{1,9}|\d{1,3}"
_WITH_ALPHA = (
    r"((?:rgb|hsl)a?\((?:[^,()]*+,){2}[^,()]*+(?=,)|[a-z]{3,5}\([^,()/]*+(?=/))"
    rf".\s*+({_NUMBER})(%?)\s*+\)"
)
_LEAST_OPACITY = 0.05
_FAINTEST = 8  # of 255, in the channel that differs most


class Appearance(NamedTuple):
    """What an element inherits from its parent."""

    removed: bool = False
    """Gone with all its children, whatever their own styles say."""
    invisible: bool = False
    tiny: bool = False
    colour: str = "#000000"
    background: str = "#ffffff"
    hidden: bool = False
    """The upshot of the others."""
    right_to_left: bool = False
    overridden: bool = False
    """Whether that direction is forced on letters that have their own."""


class Style(NamedTuple):
    """What an element says of its own look. None and "" leave it to the parent, or the tag."""

    removed: bool
    invisible: bool | None
    tiny: bool | None
    colour: str
    background: str
    boxed: bool | None
    right_to_left: bool | None
    overridden: bool


def without_comments(text: str) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", text) if "/*" in text else text


@lru_cache(4096)
def read_style(declarations: str, display: str = "block") -> Style:
    """`display` is the element's own, which the declarations may change."""
    text = without_comments(declarations.lower())
    found = sorted(_DECLARATION.findall(";" + text), key=lambda each: each[2])  # !important last
    own = {_SYNONYMS.get(name, name): value.rstrip() for name, value, _ in found}
    colour, background = _colour(own.get("color", "")), _colour(own.get("background", ""))
    if "url(" in text or "gradient(" in text or own.get("text-shadow", "none") != "none":
        colour, background = colour and UNKNOWN, UNKNOWN
    elif own.get("position") in _OUT_OF_FLOW and not background:  # it may lie over a picture
        background = UNKNOWN
    if own.get("animation", "none") != "none":  # it may fade or slide in
        own = {name: value for name, value in own.items() if name not in _ANIMATED}
    chosen = "block" if own.get("float") in ("left", "right") else own.get("display", "")
    boxed = chosen.endswith(("block", "table", "cell", "flex"))
    if own.get("position") in _OUT_OF_FLOW:
        display = "block"
    elif boxed or chosen == "inline":
        display = chosen
    return Style(
        _is_removed(own) or (display != "inline" and _is_box_removed(own, display)),
        {"hidden": True, "collapse": True, "visible": False}.get(own.get("visibility", "")),
        _is_tiny(own),
        colour,
        "" if background == "transparent" else background,
        True if boxed else False if chosen == "inline" else None,
        {"rtl": True, "ltr": False}.get(own.get("direction", "")),
        own.get("unicode-bidi", "").endswith("override"),
    )


@lru_cache(4096)
def restyle(parent: Appearance, style: Style) -> Appearance:
    """The look of an element with this style inside that parent."""
    colour, background = style.colour or parent.colour, style.background or parent.background
    ways_to_hide = (
        parent.removed or style.removed,
        parent.invisible if style.invisible is None else style.invisible,
        parent.tiny if style.tiny is None else style.tiny,
    )
    hidden = any(ways_to_hide) or _blends(colour, background)
    right_to_left = parent.right_to_left if style.right_to_left is None else style.right_to_left
    overridden = style.overridden or parent.overridden
    return Appearance(*ways_to_hide, colour, background, hidden, right_to_left, overridden)


def _blends(colour: str, background: str) -> bool:
    if colour[0] == background[0] == "#":
        channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(background[1:]), strict=True)
        return all(abs(one - other) < _FAINTEST for one, other in channels)
    return colour in (background, "transparent") and colour != UNKNOWN


def pixels(length: str) -> float:
    """Infinite where we cannot tell."""
    size = _LENGTH.match(length)
    if not size:
        return inf
    return float(size[1]) * _PIXELS[size[2]] if size[2] in _PIXELS else float(size[1]) and inf


def _least(own: dict[str, str], *names: str) -> float:
    return min([pixels(own[name]) for name in names if name in own], default=inf)


def _matches(own: dict[str, str], name: str, pattern: str) -> bool:
    return name in own and bool(re.search(pattern, own[name]))


def _is_removed(own: dict[str, str]) -> bool:
    position = own.get("position")
    return (
        own.get("display") == "none"
        or _least(own, "opacity") < _LEAST_OPACITY
        or _least(own, "margin-left") < _OFF_SCREEN
        or (position in ("relative", *_OUT_OF_FLOW) and _is_off_the_page(own))
        or (position in _OUT_OF_FLOW and _matches(own, "clip", r"rect\((?:[01](?:px)?[, ]*+){4}\)"))
        or _matches(own, "clip-path", _NO_AREA)
        or _matches(own, "filter", rf"opacity\(\s*+{_ZERO}\s*+\)")
    )


def _is_off_the_page(own: dict[str, str]) -> bool:
    """By a large offset from any side. Only far down a page that scrolls is text still found."""
    inset = own.get("inset", "auto").split() or ["auto"]
    given = dict(zip(_SIDES, [*inset, inset[1]] if len(inset) == 3 else inset * 4, strict=False))
    top, right, bottom, left = (
        pixels(own.get(side, given[side]).replace("%", "px")) for side in _SIDES
    )
    # Of two opposite offsets, the left and the top win.
    across, down = left if left < inf else right, top if top < inf else bottom
    scrolls = top < inf and own["position"] != "fixed"
    return (
        min(across, down) < _OFF_SCREEN
        or _FAR < across < inf
        or (_FAR < down < inf and not scrolls)
    )


def _is_box_removed(own: dict[str, str], display: str) -> bool:
    """By what a browser ignores on inline text. Tables grow to fit theirs, so none is cropped."""
    cropped = (
        own.get("overflow") == "hidden"
        and "table" not in display
        and not any(pixels(value) for name, value in own.items() if name.startswith("padding"))
    )
    return (
        (cropped and _least(own, "height", "max-height", "width", "max-width") <= 1)
        or _least(own, "text-indent", "margin-top") < _OFF_SCREEN
        or own.get("content-visibility") == "hidden"
        or _matches(own, "scale", rf"\A(?:\S++\s++)?{_ZERO}(?:\s|\Z)")
        or _matches(own, "transform", rf"scale(?:[xy]|3d)?\((?:[^,()]*+,)?\s*+{_ZERO}\s*+[,)]")
        or _matches(own, "transform", r"translate[xy]?\((?:[^,()]*+,)?\s*+-\d{4,9}px")
    )


def _is_tiny(own: dict[str, str]) -> bool | None:
    size = own.get("font-size")
    if size is None and "font" in own:
        words = own["font"].split()
        size = next((word for word in words if not word.isalpha() and word[-2:] != "00"), None)
    if size is None or size == "inherit":
        return None
    if pixels(size) < _SMALLEST_LEGIBLE:
        return True
    length = _LENGTH.match(size)
    return None if length and length[2] in ("em", "ex", "%") else False


@lru_cache(1024)
def _colour(value: str) -> str:
    """One spelling for each colour; empty where the parent's shows through."""
    if value in ("", "inherit", "none", "currentcolor", "unset"):
        return ""
    value, opacity = _without_alpha(value)
    if opacity < 1:
        return "transparent" if opacity < _LEAST_OPACITY else UNKNOWN
    if digits := re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", value):
        return "#" + (digits[1] or "".join(digit * 2 for digit in digits[2]))
    if value.startswith("rgb") and "%" not in value:
        channels = [float(number) for number in re.findall(_NUMBER, value)[:3]]
        if len(channels) == 3:
            return "#" + bytes(min(int(channel), 255) for channel in channels).hex()
    return _NAMED_COLOURS.get(value, value if value.isalpha() and value != "initial" else UNKNOWN)


def _without_alpha(value: str) -> tuple[str, float]:
    """The colour, and its opacity from 0 to 1: in `#rgba`, `#rrggbbaa`, `rgba()` and the like."""
    if re.fullmatch(r"#(?:[0-9a-f]{4}){1,2}", value):
        digits = len(value) // 4
        return value[:-digits], int(value[-digits:], 16) / (16**digits - 1)
    if found := re.fullmatch(_WITH_ALPHA, value):
        return found[1] + ")", float(found[2]) / (100 if found[3] else 1)
    return value, 1
