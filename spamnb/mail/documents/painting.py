"""Paint a part of a PDF's page, to see whether some text leaves a trace on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int, c_ubyte
from typing import Any

import pypdfium2_raw as pdfium

Numbers = tuple[float, ...]

FAINTEST = 8  # of 255, in the channel that differs most
_SIZE = 600, 600, 0  # the width, height and rotation that any page is painted at
_ROWS_COMPARED = 8


@contextmanager
def left_out(handles: list[Any]) -> Iterator[None]:
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(handle, False)
    yield
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(handle, True)


def leave_traces(page: Any, texts: list[Any], boxes: list[Numbers]) -> Iterator[bool]:
    """For the box of each of these texts, whether it looks different without them."""
    places = [_pixels_of(page, box) for box in boxes]
    lefts, tops, rights, bottoms = zip(*places, strict=True)
    x, y = min(lefts), min(tops)
    width, height = max(rights) - x, max(bottoms) - y
    with left_out(texts):
        bare = _paint(page, x, y, width, height)
    painted = _paint(page, x, y, width, height)
    for left, top, right, bottom in places:
        rows = range(top - y, bottom - y, (bottom - top) // _ROWS_COMPARED + 1)
        parts = [slice(3 * (at * width + left - x), 3 * (at * width + right - x)) for at in rows]
        yield any(_differ(bare[part], painted[part]) for part in parts)


def _pixels_of(page: Any, box: Numbers) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, however the page is turned. A dot may land a pixel off."""
    a, b, c, d = c_int(), c_int(), c_int(), c_int()
    pdfium.FPDF_PageToDevice(page, 0, 0, *_SIZE, *box[:2], a, b)
    pdfium.FPDF_PageToDevice(page, 0, 0, *_SIZE, *box[2:], c, d)
    columns, rows = (a.value, c.value), (b.value, d.value)
    return min(columns) - 1, min(rows) - 1, max(columns) + 2, max(rows) + 2


def _paint(page: Any, left: int, top: int, width: int, height: int) -> bytearray:
    pixels = bytearray(b"\xff") * (3 * width * height)
    memory = (c_ubyte * len(pixels)).from_buffer(pixels)
    bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGR, memory, 3 * width)
    pdfium.FPDF_RenderPageBitmap(bitmap, page, -left, -top, *_SIZE, 0)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return pixels


def _differ(one: bytearray, other: bytearray) -> bool:
    return one != other and any(abs(a - b) >= FAINTEST for a, b in zip(one, other, strict=True))
