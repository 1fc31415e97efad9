"""Read a table's rows as messages."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.stores import streams
from spamnb.stores.named_files import named_files
from spamnb.stores.reader import STDIN, Mail, unreadable
from spamnb.stores.tables import columns, header, labels
from spamnb.stores.tables.rows import DELIMITERS, Row
from spamnb.stores.tables.sheet import Sheet, open_sheet
from spamnb.stores.tables.usual_names import fold, is_number, is_surely_a_label, one_is_spam_under
from spamnb.stores.tables.workbooks import UNSAVED
from spamnb.stores.texts import as_message

_LISTED = 10
_MOST_LABELS = 1_000
_LONE_LABEL = "a label that no other row has, taken as a class"


class Choices(NamedTuple):
    """What the user said about a table. The rest is worked out."""

    text_column: Sequence[str] = ()
    label_column: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    spam_label: Sequence[str] = ()
    ham_label: Sequence[str] = ()


def read_table(
    path: str,
    choices: Choices,
    warn: Callable[[str], None],
    skipped: Counter[str],
    check_class: Callable[[str], str] | None = None,
) -> Iterator[Mail]:
    """Yield every row; or, given `check_class`, which refuses bad names, the labelled rows."""
    name = "standard input" if path == STDIN else path

    def report(text: str) -> None:
        warn(f"{name}: {text}")

    try:
        with open_sheet(path, choices.encoding or "utf-8", choices.sheet, report) as sheet:
            table = _Table(path, sheet, choices, check_class)
            report(table.describe())
            yield from table.messages()
    except (SpamnbError, OSError) as error:
        raise unreadable(name, error) from None
    skipped += table.skipped
    for remark in table.remarks():
        report(remark)


class _Table:
    def __init__(
        self, path: str, sheet: Sheet, choices: Choices, check_class: Callable[[str], str] | None
    ) -> None:
        self.skipped: Counter[str] = Counter()
        self._path, self._sheet, self._check_class = path, sheet, check_class
        self._notes: dict[str, list[int]] = defaultdict(list)
        self._header, rows = sheet.header, (sample := sheet.sample())
        if sample and not sheet.header:
            self._header, rows = header.split(sample, [*choices.text_column, choices.label_column])
        if not rows:
            raise SpamnbError("it has no rows of data; check that it is the right file")
        self._first = rows[0].number
        for row in sample:
            if row.number < self._first and row != self._header:
                self._notes["passed over, as a title"].append(row.number)
        found = columns.columns_of(self._header, rows)
        self._width = len(found)
        self._subject, self._texts, self._label = columns.choose(
            found, choices.text_column, choices.label_column, labelled=bool(check_class)
        )
        first, *others = self._texts
        self._files = None if others else named_files(path, first.name, first.cells)
        self._seen: Counter[str] = Counter()
        self._classes = self._find_classes(self._label, choices) if self._label else {}

    def _find_classes(self, column: columns.Column, choices: Choices) -> dict[str, str]:
        for row in self._data():
            self._seen[fold(self._aligned(row)[0][column.at])] += 1
            if len(self._seen) > _MOST_LABELS:
                raise SpamnbError(
                    f"column {column} has over {_MOST_LABELS:,} different labels; choose "
                    "another with --label-column"
                )
        self.skipped.clear()
        # Lists of files follow no custom: in CSDMC2010's, 0 is spam.
        one_is_spam = one_is_spam_under(column.name) and bool(self._header or not self._files)
        given = {"spam": choices.spam_label, "ham": choices.ham_label}
        return labels.classes_of(self._seen, column, given, one_is_spam)

    def describe(self) -> str:
        """How the table is being read, for the user to check."""
        taken = f"subject from column {self._subject}, " if self._subject else ""
        taken += f"{'file names' if self._files else 'text'} from column "
        taken += " and ".join(map(str, self._texts))
        if self._label:
            taken += f", labels from column {self._label}"
        if told := [
            f"{one} is {name}" for one, name in sorted(self._classes.items()) if one != name
        ]:
            taken += "; " + ", ".join(told[:_LISTED])
        return f"{taken}; rows from {self._first} on" + ("" if self._header else ", with no header")

    def messages(self) -> Iterator[Mail]:
        lacking = {"ham", "spam"} if self._label else set()
        for row in self._data():
            subject, text, label = self._read(row)
            name = self._classes.get(label, "")
            lone = self._seen[label] == 1 and name not in ("ham", "spam")
            source = f"{self._path}:{row.number}"
            raw = as_message(text.encode(errors=streams.KEEP), subject.encode(errors=streams.KEEP))
            if self._files:
                source, raw = self._files.path(text), self._files.read(text)
            if not raw:
                self._skip("no readable file", row)
            elif not self._label:
                if not (subject or text):
                    self._notes["no text, so scored on nothing"].append(row.number)
                yield Mail(source, raw)
            elif not name:
                self._skip("no label", row)
            elif not (subject or text) or (lone and is_number(fold(text))):
                self._skip("no text", row)  # a number under a lone label is as in "Total,12"
            elif not self._can_name_a_class(name):
                self._skip("a label that cannot name a class", row)
            else:
                if lone:
                    self._notes[_LONE_LABEL].append(row.number)
                lacking.discard(name)
                yield Mail(source, raw, name)
        if lacking:
            raise SpamnbError(f"no {min(lacking)} row has a text; check --text-column")

    def remarks(self) -> Iterator[str]:
        """What was unusual in the rows that have been read."""
        for what, rows in self._notes.items():
            more = f" and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else ""
            yield f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_LISTED]))}{more}: {what}"

    def _data(self) -> Iterator[Row]:
        """The rows below the header, without repeats of it."""
        names = list(map(fold, self._header.filled)) if self._header else []
        for row in self._sheet.rows():
            if row.number < self._first:
                continue
            # In a single column, "text" may be a text.
            own = list(map(fold, row.filled)) if len(row.filled) == len(names) > 1 else [""]
            if own == names:
                self.skipped["repeated header"] += 1
            elif sorted(own) == sorted(names) and not is_number(own[0]):
                raise SpamnbError(f"row {row.number} reorders the columns; split the file there")
            else:
                yield row

    def _read(self, row: Row) -> tuple[str, str, str]:
        """The row's subject, text and label. Anything doubtful about it is noted."""
        cells, runs_over = self._aligned(row)
        text = "\n\n".join(cells[column.at].strip() for column in self._texts).strip()
        if streams.BAD_BYTE.search("".join(row.cells)):
            self._notes[streams.UNDECODED].append(row.number)
        dialect = self._sheet.dialect
        row_inside = r"(?i)\n(?:ham|spam){0}|{0}(?:ham|spam)\n".format(re.escape(dialect.delimiter))
        if row.broken:
            self._notes["quotes that don't pair up, kept as text; check them"].append(row.number)
        elif runs_over:
            marks = DELIMITERS.get(dialect.delimiter, "delimiters")
            self._notes[f"extra cells, taken as text with unquoted {marks}"].append(row.number)
        elif dialect.guessed and "\n" in text and (self._width == 1 or re.search(row_inside, text)):
            self._notes["a quoted text may hold other rows; check its quotes"].append(row.number)
        subject = cells[self._subject.at].strip() if self._subject else ""
        return subject, text, fold(cells[self._label.at]) if self._label else ""

    def _aligned(self, row: Row) -> tuple[list[str], bool]:
        """A cell for each column, and whether extra cells were joined to the text for that."""
        cells, at, dialect = columns.trimmed(row.cells), self._texts[-1].at, self._sheet.dialect
        extra = max(len(cells) - self._width, 0)
        cells += [""] * (self._width - len(cells))
        if extra and self._label and self._label.at > at:
            in_place, shifted = cells[self._label.at], cells[self._label.at + extra]
            if is_surely_a_label(in_place) and not is_surely_a_label(shifted):
                extra = 0  # a remark beside the table
        if UNSAVED in [cells[one.at] for one in (*self._texts, self._subject, self._label) if one]:
            raise SpamnbError(
                f"row {row.number} has a formula with no saved value; open the workbook in a "
                "spreadsheet program, recalculate it and save it"
            )
        joint = dialect.delimiter + " " * dialect.padded
        cells[at : at + extra + 1] = [joint.join(cells[at : at + extra + 1])]
        return cells, extra > 0

    def _can_name_a_class(self, name: str) -> bool:
        with suppress(SpamnbError):
            return bool(self._check_class and self._check_class(name))
        return False

    def _skip(self, why: str, row: Row) -> None:
        self.skipped[f"with {why}"] += 1
        self._notes[f"skipped, for {why}"].append(row.number)
