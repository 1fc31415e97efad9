"""Split lines into rows of cells, in whichever dialect of CSV they are written."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.stores.streams import LONGEST_LINE as LONGEST_ROW
from spamnb.stores.tables.usual_names import count_usual_names, is_surely_a_label

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
"""The rarest in prose first."""

_NO_DELIMITER = "\uffff"
_MOST_READ_AGAIN = 5 * LONGEST_ROW  # so that stray quotes cannot cost quadratic time
_INDEX_LINE = re.compile(r"(?i)(?:ham|spam|[01]) +[\w.-]*[./][\w./-]+\s*|\s*")  # label, then path
_STRAY_QUOTE = re.compile(r'[^\t]"[^\t\n]')


class Row(NamedTuple):
    number: int
    """As a spreadsheet counts: from 1, empty rows included."""
    cells: list[str]
    broken: bool = False
    """Its quotes don't pair up, so it is one line, with the quotes left in."""

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Dialect(NamedTuple):
    delimiter: str
    padded: bool = False
    """Whether a space follows each delimiter."""
    quote: str | None = '"'
    escape: str | None = None
    guessed: bool = True


def parse(lines: Iterator[str], dialect: Dialect) -> Iterator[Row]:
    """Yield the rows that are not empty. After a stray quote, start again at the next line."""
    again: deque[str] = deque()
    taken: list[str] = []
    size = read_again = 0

    def feed() -> Iterator[str]:
        nonlocal size
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            if (size := size + len(line)) > LONGEST_ROW:
                raise SpamnbError(
                    f"row {number} is over the limit of {LONGEST_ROW:,} characters; shorten it, "
                    "or close its quote"
                )
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    new_reader = partial(
        csv.reader,
        delimiter=dialect.delimiter,
        skipinitialspace=dialect.padded,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        strict=True,
    )
    padding = re.compile(rf'" +(?={re.escape(dialect.delimiter)}|$)')
    reader = new_reader(feed())
    for number in count(1):
        taken.clear()
        size = 0
        try:
            row = Row(number, next(reader))
        except StopIteration:
            return
        except csv.Error:
            try:  # spaces after a closing quote are only padding
                row = Row(number, next(new_reader([padding.sub('"', taken[0])])))
            except csv.Error:
                row = Row(number, taken[0].rstrip("\n").split(dialect.delimiter), broken=True)
            again.extendleft(reversed(taken[1:]))
            reader = new_reader(feed())
            if (read_again := read_again + size - len(taken[0])) > _MOST_READ_AGAIN:
                raise SpamnbError(
                    f"too many quotes don't pair up, as in row {number}; write each quote inside "
                    "a cell twice"
                ) from None
        if row.filled:
            yield row


def find_dialect(sample: list[str], every_line: Iterable[str]) -> Dialect:
    if all(map(_INDEX_LINE.fullmatch, sample)):
        return Dialect(" ", padded=True)
    stated = re.fullmatch(r'(?i)"?sep=([^"\'\\ \n])"?[,;\t]*\n', sample[0])
    delimiter = stated[1] if stated else _find_delimiter(sample)
    followers = [line.partition(delimiter)[2][:1] for line in sample if delimiter in line]
    usual = Dialect(delimiter, padded=followers.count(" ") > 0.7 * len(followers))
    if not _fits(usual, sample):
        text = "".join(sample)
        starts = text.replace(delimiter, "\n")
        single, double = (f"\n{starts}".count(f"\n{quote}") for quote in "'\"")
        for other, has_its_marks in (
            (usual._replace(escape="\\"), '\\"' in text or "\\" + delimiter in text),
            (usual._replace(quote="'"), delimiter in ",;" and single > double),
        ):
            if has_its_marks and _fits(other, sample):
                return other
    if delimiter == "\t" and _quotes_nothing(sample, every_line):
        return usual._replace(quote=None)
    return usual


def _fits(dialect: Dialect, sample: list[str]) -> bool:
    """Whether no row is broken, and none runs over."""
    rows = list(parse(iter(sample), dialect))
    widths = {len(row.cells) for row in rows} - {1}
    return len(widths) < 2 and not any(row.broken for row in rows)


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that sets labels apart; else column names; else the one in most rows."""
    parsed = {
        delimiter: list(parse(iter(lines), Dialect(delimiter, padded=True)))
        for delimiter in DELIMITERS
    }

    def labelled(delimiter: str) -> float:
        rows = [row.cells for row in parsed[delimiter]]
        found = sum(len(row) > 1 and any(map(is_surely_a_label, row)) for row in rows)
        return found / max(len(rows), 1)

    if labelled(best := max(DELIMITERS, key=labelled)) >= 0.3:
        return best
    for delimiter, rows in parsed.items():
        parted = [row.cells for row in rows if len(row.cells) > 1]
        if len(parted) > len(rows) / 2 and any(map(count_usual_names, parted[:5])):
            return delimiter
    if any(len(row.cells) == 1 and count_usual_names(row.cells) for row in parsed[","][:1]):
        return _NO_DELIMITER
    for delimiter, rows in parsed.items():
        below_titles = rows[min(len(rows) // 3, 10) :]
        with_it = sum(len(row.cells) > 1 for row in below_titles)
        in_prose = sum(line.partition(delimiter)[2].startswith(" ") for line in lines)
        if with_it > 0.9 * len(below_titles) and in_prose < len(rows) / 2:
            return delimiter
    return _NO_DELIMITER


def _quotes_nothing(sample: list[str], every_line: Iterable[str]) -> bool:
    """Whether quotes are ordinary characters, as they are in many tab-separated files."""
    tabs = max(line.count("\t") for line in sample)
    with_quotes = strays = 0
    for line in every_line:
        if '"' in line:
            if line.count("\t") < tabs:  # a quoted cell goes on in the next line
                return False
            with_quotes += 1
            strays += bool(_STRAY_QUOTE.search(line.replace('""', "")))
    return strays > with_quotes / 4
