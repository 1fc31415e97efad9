"""The part of CSS that decides whether a reader can see some text."""

import re
from functools import lru_cache
from typing import NamedTuple

UNKNOWN = "unknown"
WHITE = "#ffffff"
_NAMED_COLOURS = {"white": WHITE, "black": "#000000"}
_RELEVANT = re.compile(
    r";\s*+(display|visibility|opacity|overflow|color|background(?:-color)?|font(?:-size)?"
    r"|(?:max-)?(?:height|width)|top|(?:margin-)?left|text-indent)\s*+:\s*+([^;!]*+)"
)
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")
_RELATIVE_UNITS = {"em": 16.0, "%": 0.16, "ex": 8.0}
_PIXELS_PER_UNIT = {**_RELATIVE_UNITS, "rem": 16.0, "pt": 1.33, "mm": 3.8, "cm": 38.0, "in": 96.0}
_SMALLEST_LEGIBLE = 2.5  # pixels
_OFF_SCREEN = -900  # pixels


class Look(NamedTuple):
    """What an element inherits from its parent."""

    removed: bool = False
    """Gone with all its children, whatever their own styles say."""
    invisible: bool = False
    tiny: bool = False
    colour: str = "#000000"
    background: str = WHITE
    hidden: bool = False
    """The upshot of the others."""


class Style(NamedTuple):
    """What an element says of its own look. None and "" leave it to the parent."""

    removed: bool
    invisible: bool | None
    tiny: bool | None
    colour: str
    background: str
    boxed: bool


def simple_rules(sheet: str) -> dict[str, str]:
    """Selector -> declarations, outside @media: those rules are for other screens."""
    rules: dict[str, list[str]] = {}
    pieces = re.split(r"([{}])", _without_comments(sheet).replace("<!--", ""))
    depth, selectors = 0, ""
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            selectors = text.rpartition(";")[2] if depth == 0 else "@"
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0 and "@" not in selectors:
                for selector in selectors.lower().split(",")[:100]:
                    rules.setdefault(selector.strip(), []).append(text[:2000])
    return {selector: ";".join(texts[-10:]) for selector, texts in rules.items()}


def _without_comments(text: str) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", text) if "/*" in text else text


@lru_cache(4096)
def read_style(declarations: str) -> Style:
    found = _RELEVANT.findall(";" + _without_comments(declarations.lower()))
    own = {name: value.rstrip() for name, value in found}
    background = _colour(own.get("background-color") or own.get("background", ""))
    if "url(" in declarations or "gradient(" in declarations:
        background = UNKNOWN
    return Style(
        _is_removed(own),
        {"hidden": True, "collapse": True, "visible": False}.get(own.get("visibility", "")),
        _is_tiny(own),
        _colour(own.get("color", "")),
        "" if background == "transparent" else background,
        own.get("display", "").startswith(("block", "table", "flex")),
    )


@lru_cache(4096)
def restyle(parent: Look, style: Style) -> Look:
    """The look of an element with this style inside that parent."""
    colour, background = style.colour or parent.colour, style.background or parent.background
    ways_to_hide = (
        parent.removed or style.removed,
        parent.invisible if style.invisible is None else style.invisible,
        parent.tiny if style.tiny is None else style.tiny,
    )
    unreadable = colour in (background, "transparent") and colour != UNKNOWN
    return Look(*ways_to_hide, colour, background, any(ways_to_hide) or unreadable)


def _pixels(length: str | None) -> float:
    size = _LENGTH.match(length or "")
    return float(size[1]) * _PIXELS_PER_UNIT.get(size[2], 1.0) if size else float("inf")


def _is_removed(own: dict[str, str]) -> bool:
    def smallest(*names: str) -> float:
        return min([_pixels(own[name]) for name in names if name in own], default=float("inf"))

    return (
        own.get("display") == "none"
        or smallest("opacity") < 0.05
        or smallest("left", "top", "text-indent", "margin-left") < _OFF_SCREEN
        or (
            own.get("overflow") == "hidden"
            and smallest("height", "max-height", "width", "max-width") <= 1
        )
    )


def _is_tiny(own: dict[str, str]) -> bool | None:
    size = own.get("font-size")
    if size is None and "font" in own:
        sizes = [
            word for word in own["font"].split() if not word.isalpha() and not word.endswith("00")
        ]
        size = sizes[0] if sizes else None
    if size is None or size == "inherit":
        return None
    if _pixels(size) < _SMALLEST_LEGIBLE:
        return True
    length = _LENGTH.match(size)
    return None if length and length[2] in _RELATIVE_UNITS else False


@lru_cache(1024)
def _colour(value: str) -> str:
    """One spelling for each colour; empty where the parent's shows through."""
    if value in ("", "inherit", "none", "currentcolor"):
        return ""
    if digits := re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", value):
        return "#" + (digits[1] or "".join(digit * 2 for digit in digits[2]))
    if value.startswith("rgb"):
        channels = [float(number) for number in re.findall(r"\d{0,3}\.\d{1,9}|\d{1,3}", value)[:4]]
        if channels[3:] == [0]:
            return "transparent"
        if len(channels) >= 3 and channels[3:] in ([], [1]):
            return "#" + "".join(f"{int(channel):02x}" for channel in channels[:3])
    return _NAMED_COLOURS.get(value, value if value.isalpha() else UNKNOWN)
