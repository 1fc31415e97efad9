"""Which of a PDF page's text cannot be seen. Where in doubt, it can."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_float, c_int, c_ubyte, c_uint
from itertools import islice
from math import hypot
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium
from pypdfium2_raw import FPDF_PAGEOBJ_FORM, FPDF_PAGEOBJ_TEXT

Numbers = tuple[float, ...]

_MOST_ITEMS = 5_000  # on a page; the text among further ones counts as visible
_MOST_PROBES = 200  # pixels that are drawn, to learn what is behind text
_BANDS = 50
_SMALLEST_LEGIBLE = 2  # points
_FAINTEST, _LEAST_OPACITY = 8, 13  # of 255
_DETAILED = 10_000  # pixels of a picture that is not worth drawing to see what is behind text
_WHITE = (255, 255, 255)
_FILL, _STROKE = pdfium.FPDFPageObj_GetFillColor, pdfium.FPDFPageObj_GetStrokeColor
# What each mode of rendering paints letters with. Modes 4 to 7 are the same, and also clip.
_INKS = [(_FILL,), (_STROKE,), (_FILL, _STROKE), ()]


class _Item(NamedTuple):
    """One thing that the page draws: some text, a path, a picture or a gradient."""

    handle: Any
    box: Numbers
    """Left, bottom, right and top of what clipping and the page's edges leave of it."""
    to_page: Numbers
    is_plain: bool
    """Whether neither it nor a form around it is clipped or translucent."""


@contextmanager
def left_out(handles: list[Any]) -> Iterator[None]:
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(handle, False)
    yield
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(handle, True)


class Drawing:
    def __init__(self, page: Any) -> None:
        self._page, self._probes, edges = page, 0, pdfium.FS_RECTF()
        pdfium.FPDF_GetPageBoundingBox(page, edges)
        paper = edges.left, edges.bottom, edges.right, edges.top
        count = pdfium.FPDFPage_CountObjects(page)
        handles = (pdfium.FPDFPage_GetObject(page, at) for at in range(count))
        items = islice(_items(handles, (1, 0, 0, 1, 0, 0), paper, True), _MOST_ITEMS)
        self._texts: list[tuple[int, _Item]] = []  # with their place in the order of painting
        # What may lie under or over text, by horizontal bands: a table has thousands of each.
        self._areas: dict[float, list[tuple[int, _Item]]] = defaultdict(list)
        self._band = max(edges.top - edges.bottom, 1) / _BANDS
        for at, item in enumerate(items):
            if pdfium.FPDFPageObj_GetType(item.handle) == FPDF_PAGEOBJ_TEXT:
                self._texts.append((at, item))
            elif _narrowest(item.box) >= _SMALLEST_LEGIBLE:
                low, high = int(item.box[1] // self._band), int(item.box[3] // self._band)
                for band in range(low, high + 1):
                    self._areas[band].append((at, item))

    def unseen_text(self) -> tuple[list[Any], list[Any]]:
        """The text that is hidden; and apart from it, the text that lies undrawn on a picture."""
        hidden, on_pictures = [], []
        with left_out([text.handle for _, text in self._texts]):  # so that a probe sees behind it
            for at, text in self._texts:
                x, y = (text.box[0] + text.box[2]) / 2, (text.box[1] + text.box[3]) / 2
                around = [
                    (other > at, item)
                    for other, item in self._areas.get(y // self._band, ())
                    if item.box[0] <= x <= item.box[2] and item.box[1] <= y <= item.box[3]
                ]
                inks, detail = _inks(text), max([_pixels(item) for _, item in around], default=0)
                if not inks and detail:
                    on_pictures.append(text.handle)
                elif (
                    not inks
                    or _narrowest(text.box) < 0
                    or _is_tiny(text)
                    or any(is_over and _covers(item, text) for is_over, item in around)
                    or (detail < _DETAILED and self._blends(inks, [one for _, one in around], x, y))
                ):
                    hidden.append(text.handle)
        return hidden, on_pictures

    def _blends(self, inks: list[Numbers], around: list[_Item], x: float, y: float) -> bool:
        """A shape may not fill its box, and a gradient claims to be white: so draw that pixel."""
        claimed = [_WHITE, *[_colour(item.handle, _FILL) for item in around]]
        may_blend = any(_are_alike(inks, colour) for colour in claimed)
        if not (may_blend and around):
            return may_blend
        self._probes += 1
        return self._probes <= _MOST_PROBES and _are_alike(inks, _pixel(self._page, x, y))


def _items(handles: Iterator[Any], to_page: Numbers, clip: Numbers, plain: bool) -> Iterator[_Item]:
    """In the order of painting, with what forms hold in place of the forms."""
    sides = left, bottom, right, top = c_float(), c_float(), c_float(), c_float()
    for handle in handles:
        own_clip, is_plain = clip, plain and not pdfium.FPDFPageObj_HasTransparency(handle)
        paths = pdfium.FPDFPageObj_GetClipPath(handle)
        for path in range(pdfium.FPDFClipPath_CountPaths(paths)):
            is_plain = False
            if 0 < (count := pdfium.FPDFClipPath_CountPathSegments(paths, path)) <= 5:
                ends = [pdfium.FPDFClipPath_GetPathSegment(paths, path, at) for at in range(count)]
                own_clip = _overlap(own_clip, _bounds(list(map(_point, ends)), to_page))
        if pdfium.FPDFPageObj_GetType(handle) == FPDF_PAGEOBJ_FORM:
            count = pdfium.FPDFFormObj_CountObjects(handle)
            inner = map(pdfium.FPDFFormObj_GetObject, [handle] * count, range(count))
            yield from _items(inner, _own_matrix(handle, to_page), own_clip, is_plain)
        elif pdfium.FPDFPageObj_GetBounds(handle, *sides):
            box = _bounds(
                [(x.value, y.value) for x in (left, right) for y in (bottom, top)], to_page
            )
            yield _Item(handle, _overlap(own_clip, box), to_page, is_plain)


def _point(segment: Any) -> Numbers:
    x, y = c_float(), c_float()
    pdfium.FPDFPathSegment_GetPoint(segment, x, y)
    return x.value, y.value


def _own_matrix(handle: Any, to_page: Numbers) -> Numbers:
    """From the item's own coordinates to the page's."""
    own = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(handle, own)
    a, b, c, d, e, f = to_page
    return (
        own.a * a + own.b * c, own.a * b + own.b * d,
        own.c * a + own.d * c, own.c * b + own.d * d,
        own.e * a + own.f * c + e, own.e * b + own.f * d + f,
    )  # fmt: skip


def _bounds(points: list[Numbers], to_page: Numbers) -> Numbers:
    a, b, c, d, e, f = to_page
    xs, ys = [a * x + c * y + e for x, y in points], [b * x + d * y + f for x, y in points]
    return min(xs), min(ys), max(xs), max(ys)


def _overlap(one: Numbers, other: Numbers) -> Numbers:
    return *map(max, one[:2], other[:2]), *map(min, one[2:], other[2:])


def _narrowest(box: Numbers) -> float:
    """Below zero if nothing is left of the box."""
    return min(box[2] - box[0], box[3] - box[1])


def _colour(handle: Any, getter: Any) -> Numbers:
    """Red, green, blue and opacity."""
    channels = c_uint(), c_uint(), c_uint(), c_uint(255)
    getter(handle, *channels)
    return tuple([channel.value for channel in channels])


def _inks(text: _Item) -> list[Numbers]:
    getters = _INKS[pdfium.FPDFTextObj_GetTextRenderMode(text.handle) % 4]
    colours = [_colour(text.handle, getter) for getter in getters]
    return [colour for colour in colours if colour[3] >= _LEAST_OPACITY]


def _are_alike(inks: list[Numbers], colour: Numbers) -> bool:
    return all(abs(ink[at] - colour[at]) < _FAINTEST for ink in inks for at in range(3))


def _pixel(page: Any, x: float, y: float) -> Numbers:
    area = 2_000, 2_000, 0  # the width, height and rotation that the page is drawn at
    column, row, pixel = c_int(), c_int(), (c_ubyte * 4)(*_WHITE)
    pdfium.FPDF_PageToDevice(page, 0, 0, *area, x, y, column, row)
    bitmap = pdfium.FPDFBitmap_CreateEx(1, 1, pdfium.FPDFBitmap_BGRx, pixel, 4)
    pdfium.FPDF_RenderPageBitmap(bitmap, page, -column.value, -row.value, *area, 0)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return tuple(pixel[2::-1])


def _is_tiny(text: _Item) -> bool:
    size = c_float()
    pdfium.FPDFTextObj_GetFontSize(text.handle, size)
    a, b, c, d, _, _ = _own_matrix(text.handle, text.to_page)
    is_small = abs(size.value) * min(hypot(a, b), hypot(c, d)) < _SMALLEST_LEGIBLE
    # A Type 3 font may draw large letters at any size, which the box of level text shows.
    return is_small and (bool(a and b) or _narrowest(text.box) < _SMALLEST_LEGIBLE)


def _covers(item: _Item, text: _Item) -> bool:
    """Whether it is a solid box that holds all of the text."""
    fill = c_int()
    pdfium.FPDFPath_GetDrawMode(item.handle, fill, c_int())
    is_box = item.is_plain and bool(fill) and pdfium.FPDFPath_CountSegments(item.handle) in (4, 5)
    return is_box and _overlap(item.box, text.box) == text.box


def _pixels(item: _Item) -> int:
    """Zero, unless it is a picture."""
    width, height = c_uint(), c_uint()
    pdfium.FPDFImageObj_GetImagePixelSize(item.handle, width, height)
    return width.value * height.value
