"""Where a table's data starts, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import takewhile

from spamnb.stores.tables import usual_names
from spamnb.stores.tables.rows import Row
from spamnb.stores.tables.usual_names import YES_OR_NO, count_usual_names, fold

_MOST_TITLES = 20
_FIGURES = re.compile(r"[+-]?\d[-+\d.,:/etz]*")  # a number, a date or a time
_COLUMNS = (*range(20), -1)  # the last too, since unquoted commas shift it about


def split(sample: list[Row], asked: Collection[str | None]) -> tuple[Row | None, list[Row]]:
    """The header if there is one, and the rows of data. Titles stand above both.

    `asked` holds the names that the user gave for columns.
    """
    usual = _usual_values(sample)
    names = {fold(name) for name in asked if name and not name.isdigit()}

    def is_above_data(row: Row) -> bool:
        fits = len(row.filled) > 1 and any(_at(row, at) in usual[at] for at in usual)
        return _is_numbering(row) or not fits or (row is sample[0] and _is_spam_and_names(row))

    above = list(takewhile(is_above_data, sample[:_MOST_TITLES])) if usual else sample[:3]
    # A title such as "Export, 2024" looks like data, but a header soon follows it.
    for at, row in enumerate(sample[: len(above) + 3]):
        if count_usual_names(row.cells) > 1:
            above = sample[: max(at + 1, len(above))]
            break
    named = [
        row
        for row in above
        if count_usual_names(row.cells)
        or any(fold(cell) in names for cell in row.filled)
        or (row.number == 1 and row.cells == ["0"])  # pandas' name for a nameless Series
    ]
    wide = [row for row in above if usual and _could_be_names(row)]
    headers = [row for row in named if len(row.filled) > 1] or wide or named
    if headers:
        return headers[-1], [row for row in sample if row.number > headers[-1].number]
    titles = takewhile(lambda row: len(row.filled) == 1 and row.cells[0].strip(), above)
    has_columns = len(sample[-1].filled) > 1 or bool(usual.keys() - {0, -1})
    return None, sample[len(list(titles)) :] if usual and has_columns else sample


def _usual_values(sample: list[Row]) -> dict[int, set[str]]:
    """For each column of labels or figures, the values that no header would have."""
    # Headers get repeated, so each row counts once.
    distinct = {tuple(row.cells): row for row in sample if len(row.filled) > 1}.values()
    usual = {}
    for at in _COLUMNS:
        seen = Counter(_at(row, at) for row in distinct)
        del seen[""]
        labels = seen.keys() & usual_names.HAM_OR_SPAM
        numbers = {word for word in seen if _FIGURES.fullmatch(word) or word in YES_OR_NO}
        # "spam" may name a column of 0 and 1, and "0" a column of ham and spam.
        values = max(numbers, labels, key=lambda kind: sum(seen[word] for word in kind))
        values |= {word for word in seen if seen[word] > 1 and len(word) <= usual_names.LONGEST}
        if values and sum(seen[word] for word in values) >= seen.total() / 2:
            usual[at] = values
    return usual


def _at(row: Row, at: int) -> str:
    return fold(row.filled[at] if at < 0 else "".join(row.cells[at : at + 1]))


def _is_numbering(row: Row) -> bool:
    """Whether the row is 0, 1, 2 and so on, as pandas calls nameless columns."""
    return row.filled == [str(n) for n in range(len(row.filled))] and len(row.cells) > 1


def _is_spam_and_names(row: Row) -> bool:
    """Whether the row is a header such as "spam,text", which looks like data."""
    names = [cell for cell in row.filled if fold(cell) != "spam"]
    return 0 < count_usual_names(names) == len(names) < len(row.filled)


def _could_be_names(row: Row) -> bool:
    """Whether the row has several cells and no sentence, unless like "Text of the message"."""
    sentences = [cell.split() for cell in row.filled if len(cell.split()) > 3]
    is_text = sentences and not any(map(count_usual_names, sentences))
    return _is_numbering(row) or (len(row.filled) > 1 and not is_text)
