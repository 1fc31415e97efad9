"""Which of a PDF page's text cannot be seen. Where in doubt, it can.

Most text is plainly visible or plainly hidden. The rest is painted, to see if it leaves a trace.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from ctypes import addressof, c_float, c_uint, c_ulong, c_ushort
from itertools import accumulate, chain, islice
from math import hypot
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium
from pypdfium2_raw import FPDF_PAGEOBJ_FORM, FPDF_PAGEOBJ_TEXT, FPDF_TEXTRENDERMODE_CLIP

from spamnb.mail.documents.painting import FAINTEST, Numbers, leave_traces, left_out

_MOST_PAINTINGS = 4  # of a page's text
_MOST_PIXELS = 1_000_000  # of a page's pictures; decoding more would take too long
_SMALLEST_SCAN = 10_000  # pixels
_BANDS = 50
_SMALLEST_LEGIBLE = 2  # points
_LEAST_OPACITY = 13  # of 255
_LONGEST_SPELLING = 100  # bytes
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
    doubt: Hashable
    """Which form, layer, mask or clipping shape may keep it from being shown, if any."""


class Drawing:
    """A page's first items, by their number in the order of painting. Later text is visible."""

    def __init__(self, page: Any, most_items: int) -> None:
        self._page, edges = page, pdfium.FS_RECTF()
        pdfium.FPDF_GetPageBoundingBox(page, edges)
        paper = edges.left, edges.bottom, edges.right, edges.top
        count = pdfium.FPDFPage_CountObjects(page)
        handles = (pdfium.FPDFPage_GetObject(page, at) for at in range(count))
        self.items = list(islice(_items(handles, (1, 0, 0, 1, 0, 0), paper, None), most_items))
        self._texts: list[int] = []
        self._pixels = dict[int, int]()
        # What may lie under or over text, by horizontal bands: a table has thousands of each.
        self._areas: dict[float, list[int]] = defaultdict(list)
        self._band = max(edges.top - edges.bottom, 1) / _BANDS
        for at, (handle, box, _, _) in enumerate(self.items):
            if pdfium.FPDFPageObj_GetType(handle) == FPDF_PAGEOBJ_TEXT:
                self._texts.append(at)
            elif _narrowest(box) >= 0:
                self._pixels[at] = _pixels(handle)
                for band in range(int(box[1] // self._band), int(box[3] // self._band) + 1):
                    self._areas[band].append(at)
        by_size = sorted(self._pixels, key=self._pixels.__getitem__)
        totals = zip(by_size, accumulate(sorted(self._pixels.values())), strict=True)
        self._too_large = {at for at, total in totals if total > _MOST_PIXELS}

    def unseen_text(self) -> tuple[list[Any], list[Any]]:
        """The text that is hidden; and apart from it, what may be a scan's recognised words."""
        hidden, recognised, doubtful = list[int](), list[int](), defaultdict(list)
        for at in self._texts:
            text, around = self.items[at], self._around(at)
            inks, is_under = _inks(text), max(around, default=0) > at
            if is_under and _mode(text) == FPDF_TEXTRENDERMODE_CLIP:  # what follows fills it
                continue
            if not inks and any(self._pixels[other] for other in around):
                recognised.append(at)
            elif not inks or _narrowest(text.box) < 0 or _is_tiny(text):
                hidden.append(at)
            # A box is empty if the PDF counts on a font of the reader's, which we cannot paint.
            elif _narrowest(text.box) and self._too_large.isdisjoint(around):
                behind = [_WHITE, *[_colour(self.items[other], _FILL) for other in around]]
                may_blend = any(_are_alike(inks, colour) for colour in behind)
                if any(doubts := (may_blend, is_under, text.doubt)):
                    doubtful[doubts].append(at)
        for at in self._without_trace(list(doubtful.values())):
            over = [self._pixels[other] for other in self._around(at) if other > at]
            (recognised if max(over, default=0) >= _SMALLEST_SCAN else hidden).append(at)
        return self._handles(hidden), self._handles(recognised)

    def _around(self, text: int) -> list[int]:
        """What lies under or over its middle."""
        left, bottom, right, top = self.items[text].box
        x, y = (left + right) / 2, (bottom + top) / 2
        return [
            at
            for at in self._areas.get(y // self._band, ())
            if (box := self.items[at].box)[0] <= x <= box[2] and box[1] <= y <= box[3]
        ]

    def _without_trace(self, groups: list[list[int]]) -> Iterator[int]:
        """Each group is painted apart, or hidden text would pass for visible text in its place."""
        groups.sort(key=len, reverse=True)
        groups[_MOST_PAINTINGS - 1 :] = [list(chain(*groups[_MOST_PAINTINGS - 1 :]))]
        for group in filter(None, groups):
            boxes = [self.items[at].box for at in group]
            with left_out(self._handles({*self._texts, *self._too_large}.difference(group))):
                traces = leave_traces(self._page, self._handles(group), boxes)
                yield from [at for at, seen in zip(group, traces, strict=True) if not seen]

    def _handles(self, numbers: Iterable[int]) -> list[Any]:
        return [self.items[at].handle for at in numbers]


def _items(
    handles: Iterator[Any], to_page: Numbers, clip: Numbers, form: int | None
) -> Iterator[_Item]:
    """In the order of painting, with what forms hold in place of the forms."""
    sides = left, bottom, right, top = c_float(), c_float(), c_float(), c_float()
    for handle in handles:
        own_clip, doubt = clip, _layer(handle) or form or pdfium.FPDFPageObj_HasTransparency(handle)
        paths = pdfium.FPDFPageObj_GetClipPath(handle)
        for path in range(pdfium.FPDFClipPath_CountPaths(paths)):
            if pdfium.FPDFClipPath_CountPathSegments(paths, path) == 5:  # a rectangle
                ends = [pdfium.FPDFClipPath_GetPathSegment(paths, path, at) for at in (0, 1, 2, 3)]
                own_clip = _overlap(own_clip, _bounds(list(map(_point, ends)), to_page))
            else:
                doubt = doubt or "clipped"
        if pdfium.FPDFPageObj_GetType(handle) == FPDF_PAGEOBJ_FORM:
            count = pdfium.FPDFFormObj_CountObjects(handle)
            inner = map(pdfium.FPDFFormObj_GetObject, [handle] * count, range(count))
            matrix = _own_matrix(handle, to_page)
            yield from _items(inner, matrix, own_clip, addressof(handle.contents))
        elif pdfium.FPDFPageObj_GetBounds(handle, *sides):
            corners = [(x.value, y.value) for x in (left, right) for y in (bottom, top)]
            yield _Item(handle, _overlap(own_clip, _bounds(corners, to_page)), to_page, doubt)


def _layer(handle: Any) -> int | None:
    """A number for the optional content that it is part of. Also drops any false spelling.

    A mark may spell out a ligature or the like, and PDFium then gives that in place of the text.
    """
    layer = None
    for at in range(pdfium.FPDFPageObj_CountMarks(handle)):
        mark, name, size = pdfium.FPDFPageObj_GetMark(handle, at), (c_ushort * 3)(), c_ulong()
        pdfium.FPDFPageObjMark_GetName(mark, name, 6, size)
        if list(name) == list(b"OC\0"):
            layer = addressof(mark.contents)
        pdfium.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", None, 0, size)
        if size.value > _LONGEST_SPELLING:
            pdfium.FPDFPageObjMark_RemoveParam(handle, mark, b"ActualText")
    return layer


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


def _bounds(points: Sequence[Numbers], to_page: Numbers) -> Numbers:
    a, b, c, d, e, f = to_page
    xs, ys = [a * x + c * y + e for x, y in points], [b * x + d * y + f for x, y in points]
    return min(xs), min(ys), max(xs), max(ys)


def _overlap(one: Numbers, other: Numbers) -> Numbers:
    return *map(max, one[:2], other[:2]), *map(min, one[2:], other[2:])


def _narrowest(box: Numbers) -> float:
    """Below zero if nothing is left of the box."""
    return min(box[2] - box[0], box[3] - box[1])


def _colour(item: _Item, getter: Any) -> Numbers:
    """Red, green, blue and opacity."""
    channels = c_uint(), c_uint(), c_uint(), c_uint(255)
    getter(item.handle, *channels)
    return tuple([channel.value for channel in channels])


def _mode(text: _Item) -> int:
    return int(pdfium.FPDFTextObj_GetTextRenderMode(text.handle))


def _inks(text: _Item) -> list[Numbers]:
    colours = [_colour(text, getter) for getter in _INKS[_mode(text) % 4]]
    return [colour for colour in colours if colour[3] >= _LEAST_OPACITY]


def _are_alike(inks: list[Numbers], colour: Numbers) -> bool:
    return all(abs(ink[at] - colour[at]) < FAINTEST for ink in inks for at in range(3))


def _is_tiny(text: _Item) -> bool:
    size = c_float()
    pdfium.FPDFTextObj_GetFontSize(text.handle, size)
    a, b, c, d, _, _ = _own_matrix(text.handle, text.to_page)
    is_small = abs(size.value) * min(hypot(a, b), hypot(c, d)) < _SMALLEST_LEGIBLE
    # A Type 3 font may draw large letters at any size, which the box of level text shows.
    return is_small and (bool(a and b) or _narrowest(text.box) < _SMALLEST_LEGIBLE)


def _pixels(handle: Any) -> int:
    """Zero, unless it is a picture."""
    width, height = c_uint(), c_uint()
    pdfium.FPDFImageObj_GetImagePixelSize(handle, width, height)
    return width.value * height.value
