"""Open a table's file, in any format, as rows that can be read several times."""

import csv
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import dropwhile
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TypeVar

from spamnb.errors import SpamnbError
from spamnb.stores import streams
from spamnb.stores.reader import STDIN
from spamnb.stores.tables import records, workbooks
from spamnb.stores.tables.rows import Dialect, Row, find_dialect, parse

_SAMPLE = 1_000  # lines or rows
_JSON = re.compile(r'\s*(?:\{\s*"|(?P<array>\[)\s*(?:\{\s*"|["\[]))')
_NOT_TABLES = {
    rb"PK\x03\x04": "a zip archive, an .ods or .numbers file, or a damaged .xlsx; unpack an "
    "archive, or open the sheet and save it as CSV",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted workbook (.xls); open it and save it as CSV",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)": "XML or HTML; open it and save it as CSV",
    rb"%PDF|\{\\rtf|PAR1|SQLite format": "in a program's own format; export the table as CSV",
    rb"(?ims).*^@relation\s.*^@attribute\s": "Weka's ARFF; save it as CSV",
}

Item = TypeVar("Item")


class Sheet(NamedTuple):
    """A CSV file. Other formats are copied to a temporary one."""

    file: Any
    encoding: str
    dialect: Dialect
    header: Row | None = None
    """The columns' names, if the format keeps them apart from the rows."""

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty."""
        rows = parse(_lines(self.file, self.encoding), self.dialect)
        return dropwhile(lambda row: row.number == 1 and row.filled[0].lower() == "sep=", rows)

    def sample(self) -> list[Row]:
        return _first(self.rows(), lambda row: sum(map(len, row.cells)) + len(row.cells))


@contextmanager
def open_sheet(
    path: str, encoding: str, title: str | None, warn: Callable[[str], None]
) -> Iterator[Sheet]:
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb"))
        if path == STDIN or not file.seekable():
            pipe, file = file, stack.enter_context(TemporaryFile())
            shutil.copyfileobj(pipe, file)
        names: dict[str, None] = {}
        rows: Iterable[Sequence[object]]
        if workbooks.is_workbook(file):
            rows = workbooks.rows(file, title, warn)
        elif title:
            raise SpamnbError("it is not an .xlsx workbook; leave out --sheet")
        elif start := _JSON.match(next(_text(file, encoding))):
            if start["array"]:
                rows = records.rows(records.in_array(_text(file, encoding)), names)
            else:
                rows = records.rows(records.on_lines(_lines(file, encoding)), names)
        else:
            sample = _first(_lines(file, encoding), len)
            yield Sheet(file, encoding, find_dialect(sample, _lines(file, encoding)))
            return
        copy = stack.enter_context(TemporaryFile("w+", encoding="utf-8", errors=streams.KEEP))
        csv.writer(copy, quoting=csv.QUOTE_ALL).writerows(rows)
        copy.flush()
        header = Row(0, list(names)) if names else None
        yield Sheet(copy.buffer, "utf-8", Dialect(",", guessed=False), header)


def _text(file: Any, encoding: str) -> Iterator[str]:
    file.seek(0)
    return streams.read_text(file, encoding, _NOT_TABLES)


def _lines(file: Any, encoding: str) -> Iterator[str]:
    return streams.lines(_text(file, encoding))


def _first(items: Iterable[Item], size: Callable[[Item], int]) -> list[Item]:
    """The first thousand items, or fewer if they are large."""
    first, total = [], 0
    for item in items:
        first.append(item)
        total += size(item)
        if len(first) == _SAMPLE or total > streams.LONGEST_LINE:
            break
    return first
