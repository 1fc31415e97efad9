"""Paint a part of a PDF's page, to see whether some text leaves a trace on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int, c_ubyte
from typing import Any, NamedTuple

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


class _Area(NamedTuple):
    rows: range
    columns: range


def leave_traces(page: Any, texts: list[Any], boxes: list[Numbers]) -> Iterator[bool]:
    """For the box of each of these texts, whether it looks different without them."""
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    whole = _area(page, (min(lefts), min(bottoms), max(rights), max(tops)))
    with left_out(texts):
        bare = _paint(page, whole)
    painted = _paint(page, whole)
    for box in boxes:
        rows, columns = _area(page, box)
        starts = [
            3 * ((row - whole.rows[0]) * len(whole.columns) + columns[0] - whole.columns[0])
            for row in rows[:: len(rows) // _ROWS_COMPARED + 1]
        ]
        parts = [slice(start, start + 3 * len(columns)) for start in starts]
        yield any(_differ(bare[part], painted[part]) for part in parts)


def _area(page: Any, box: Numbers) -> _Area:
    columns, rows = (c_int(), c_int()), (c_int(), c_int())
    for corner, column, row in zip([box[:2], box[2:]], columns, rows, strict=True):
        pdfium.FPDF_PageToDevice(page, 0, 0, *_SIZE, *corner, column, row)
    ends = [sorted([one.value for one in pair]) for pair in (rows, columns)]
    return _Area(*[range(first, last + 1) for first, last in ends])


def _paint(page: Any, area: _Area) -> bytearray:
    """Three bytes for each pixel."""
    width, height = len(area.columns), len(area.rows)
    pixels = bytearray(b"\xff") * (3 * width * height)
    memory = (c_ubyte * len(pixels)).from_buffer(pixels)
    bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGR, memory, 3 * width)
    pdfium.FPDF_RenderPageBitmap(bitmap, page, -area.columns[0], -area.rows[0], *_SIZE, 0)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return pixels


def _differ(one: bytearray, other: bytearray) -> bool:
    return one != other and any(abs(a - b) >= FAINTEST for a, b in zip(one, other, strict=True))
