"""Read the rows of an Excel workbook."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from spamnb.errors import SpamnbError

UNSAVED = "=\ufffc"
"""Stands for a formula whose value no program has worked out."""
_SMALL_PART, _MOST_PACKING = 4_000_000, 100  # bytes; and how far a larger part may be compressed
_MOST_STYLE_TAGS = 150_000  # Excel itself allows 65,490 formats


def is_workbook(file: IO[bytes]) -> bool:
    with suppress(BadZipFile):
        return "xl/workbook.xml" in ZipFile(file).namelist()
    return False


def rows(file: IO[bytes], title: str | None, warn: Callable[[str], None]) -> Iterator[list[object]]:
    """The rows of the sheet with this title, or else of the first visible sheet that has any."""
    if not find_spec("openpyxl"):
        cure = "install the [xlsx] extra, or run `pipx inject spamnb openpyxl`"
        raise SpamnbError(f"a workbook needs openpyxl; {cure}")
    from openpyxl.utils.escape import unescape

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it cannot keep
    try:
        settings = _checked_settings(ZipFile(file))
        # Some libraries save 0 for each formula, and ask for it to be worked out on opening.
        placeholders = [None, 0] if re.search(rb'fullCalcOnLoad="[1t]', settings) else [None]
        written = _chosen(_sheets(file, data_only=False), title, warn)
        saved = _sheets(file, data_only=True)[written.title]
        for formulas, cells in zip(written.rows, saved.rows, strict=True):
            row = [unescape(c.value) if isinstance(c.value, str) else c.value for c in cells]
            for at, (formula, cell) in enumerate(zip(formulas, cells, strict=True)):
                if (formula.data_type, cell.data_type) == ("f", "n") and cell.value in placeholders:
                    row[at] = UNSAVED
            yield row
    except (SpamnbError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged file makes it raise
        raise SpamnbError(f"the workbook is damaged ({error}); save it again") from None


def _checked_settings(archive: ZipFile) -> bytes:
    """The workbook's main part. First refuses what openpyxl would misread, or take minutes over."""
    cure = "open it and save the sheet as CSV"
    for part in archive.infolist():
        is_xml = part.filename.endswith((".xml", ".rels"))
        if is_xml and part.file_size > max(_SMALL_PART, _MOST_PACKING * part.compress_size):
            limit = f"the limit of {_MOST_PACKING} times its size"
            raise SpamnbError(f"its part {part.filename!r} unpacks to over {limit}; {cure}")
        if part.filename == "xl/styles.xml" and archive.read(part).count(b"<") > _MOST_STYLE_TAGS:
            raise SpamnbError(f"its styles are over the limit of {_MOST_STYLE_TAGS:,} tags; {cure}")
    settings = archive.read("xl/workbook.xml")
    if b"purl.oclc.org/ooxml/spreadsheetml" in settings:
        raise SpamnbError("it is in Strict Open XML; save it as an ordinary Excel workbook, or CSV")
    return settings


def _sheets(file: IO[bytes], data_only: bool) -> dict[str, Any]:
    from openpyxl import load_workbook

    book: Any = load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
    return {sheet.title: sheet for sheet in book.worksheets}


def _chosen(sheets: dict[str, Any], title: str | None, warn: Callable[[str], None]) -> Any:
    filled = [name for name, sheet in sheets.items() if any(map(any, sheet.values))]
    visible = [name for name in filled if sheets[name].sheet_state == "visible"]
    cure = f"give --sheet one of {', '.join(map(repr, filled))}"
    if not filled:
        raise SpamnbError("it has no rows of data; check that it is the right file")
    if title and title not in filled:
        raise SpamnbError(f"no sheet with rows is called {title!r}; {cure}")
    if not (title or visible):
        raise SpamnbError(f"only hidden sheets have rows; {cure}")
    if not title and len(filled) > 1:
        warn(f"only the sheet {visible[0]!r} is read; to choose, {cure}")
    return sheets[title or visible[0]]
