"""Decide which columns hold the subject, the text and the label."""

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import zip_longest
from statistics import median_low

from spamnb.errors import SpamnbError
from spamnb.stores.tables import usual_names
from spamnb.stores.tables.rows import Row
from spamnb.stores.tables.usual_names import HAM_OR_SPAM, LONGEST, fold

_MOST_COLUMNS = 1_000
_MOST_CLASSES = 50
_FEWEST_COUNTS = 5
_COUNTS = (
    "it holds numbers, such as counts of words, where texts are needed; to fit a model on them in "
    'Python, see "A table of counts" in docs/tutorial.md'
)
_NUMBER = re.compile(r"[-+]?\d[-+.,\d]*")
_LABELLED = re.compile(r"(?i)(?:ham|spam)[,;:|\s]")
_PROSE = re.compile(r"[^\W\d]\S*\s.*[^\W\d]|[^\0-\u0dff]{4}", re.DOTALL)  # or a spaceless script


class Column:
    """A column, with its cells in the first rows."""

    def __init__(self, at: int, name: str, cells: list[str]) -> None:
        self.at, self.name, self.cells = at, name, cells
        self.labels = [word for word in map(fold, cells) if word not in usual_names.MISSING]

    def __str__(self) -> str:
        return f"{self.at + 1} ({self.name[:LONGEST]})" if self.name else str(self.at + 1)

    def is_named(self, names: Container[str]) -> bool:
        return fold(self.name).rstrip("?:") in names

    def mostly(self, values: frozenset[str]) -> bool:
        return sum(word in values for word in self.labels) >= len(self.labels) / 2 > 0

    def has_few_values(self) -> bool:
        short = sum(len(word) <= LONGEST for word in self.labels) > 0.8 * len(self.labels)
        return short and len(set(self.labels)) <= min(_MOST_CLASSES, 0.75 * len(self.labels))

    def has_ham_or_spam(self) -> bool:
        among_others = self.has_few_values() and not HAM_OR_SPAM.isdisjoint(self.labels)
        return among_others or self.mostly(HAM_OR_SPAM)

    def has_labels(self) -> bool:
        counts_up = len(set(self.labels)) == len(self.labels) > 2
        return self.has_ham_or_spam() or (self.mostly(usual_names.YES_OR_NO) and not counts_up)

    def has_numbers(self) -> bool:
        """Whether most cells are numbers, or the same word with a number, as in `Email 12`."""
        rests = Counter(_NUMBER.sub("", word) for word in self.labels if _NUMBER.search(word))
        return max(rests.values(), default=0) > len(self.labels) / 2 and not self.has_prose()

    def has_letters(self) -> bool:
        return any(map(str.isalpha, "".join(self.cells)))

    def has_prose(self) -> bool:
        filled = [cell.strip()[:200] for cell in self.cells if cell.strip()]
        return sum(bool(_PROSE.search(cell)) for cell in filled) >= len(filled) / 4 > 0

    def is_subject(self) -> bool:
        return self.is_named(usual_names.SUBJECT_NAMES) and (self.has_letters() or not self.labels)


def columns_of(header: Row | None, rows: list[Row]) -> list[Column]:
    """The table's columns, less nameless and mostly empty ones at the end."""
    lengths = sorted(len(row.cells) for row in rows if len(row.filled) > 1) or [len(rows[0].cells)]
    nameless = [""] * lengths[len(lengths) // 10]
    names = [cell.strip() for cell in header.cells] if header else nameless
    numbered = len({row.cells[0] for row in rows if row.cells[0].isdigit()}) == len(rows) > 2
    if header and numbered and lengths[0] == lengths[-1] == len(names) + 1:
        names.insert(0, "")  # R leaves its column of row numbers out of the header
    usual_length = median_low(len(trimmed(row.cells)) for row in rows)
    names = names[: max(len(trimmed(names)), usual_length)]
    check_width(len(names))
    if len(names) == 1 < len(rows) and all(_LABELLED.match(row.cells[0]) for row in rows[1:]):
        raise SpamnbError(
            "labels and texts share one column; put a comma, a semicolon or a tab between them, "
            "outside any quotes"
        )
    regular = [row for row in rows if len(trimmed(row.cells)) <= len(names)] or rows
    cells = zip_longest(*(row.cells[: len(names)] for row in regular), fillvalue="")
    named = zip_longest(names, map(list, cells))
    return [Column(at, name, own or []) for at, (name, own) in enumerate(named)]


def check_width(count: int) -> None:
    if count > _MOST_COLUMNS:
        raise SpamnbError(f"it has over {_MOST_COLUMNS:,} columns, so it seems that {_COUNTS}")


def trimmed(cells: list[str]) -> list[str]:
    """The cells, without the empty ones at the end."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)]


def choose(
    columns: list[Column], text_names: Sequence[str], label_name: str | None, labelled: bool
) -> tuple[Column | None, list[Column], Column | None]:
    """The columns of the subject, the text and the label: those named, else the likely ones."""
    texts = [_asked_for(columns, name, "--text-column") for name in text_names]
    label = None if label_name is None else _asked_for(columns, label_name, "--label-column")
    if label in texts:
        raise SpamnbError(f"column {label} cannot be both the text and the label; choose two")
    if _is_matrix(columns, texts):
        raise SpamnbError(_COUNTS)
    free = texts or [one for one in columns if one != label]
    texts = [one for one in columns if one in texts] or [_text_column(free)]
    if labelled and not any(map(Column.has_letters, texts)) and any(one.labels for one in texts):
        raise SpamnbError(f"column {texts[0]} is no text: {_COUNTS}")
    if labelled and not label:
        label = _label_column([one for one in columns if one not in texts])
    # A subject that is the only text is read as a body.
    subjects = [one for one in free if one.is_subject() and one != label and [one] != texts]
    subject = subjects[0] if subjects else None
    return subject, [one for one in texts if one != subject], label if labelled else None


def _is_matrix(columns: list[Column], named_texts: list[Column]) -> bool:
    """Whether the table has many columns of numbers, and no text beside them."""
    if sum(map(Column.has_numbers, columns)) < _FEWEST_COUNTS:
        return False
    if named_texts:
        return all(map(Column.has_numbers, named_texts))
    prose = filter(Column.has_prose, columns)
    return all(one.has_labels() or one.is_named(usual_names.LABEL_NAMES) for one in prose)


def _asked_for(columns: list[Column], asked: str, option: str) -> Column:
    """The column with this number, counting from 1; else the one with this name."""
    found = [one for one in columns if str(one.at + 1) == asked.strip()]
    found = found or [one for one in columns if one.name == asked]
    found = found or [one for one in columns if fold(one.name) == fold(asked) != ""]
    if len(found) != 1:
        problem = "several columns are" if found else "no column is"
        raise SpamnbError(f"{problem} called {asked!r}; give {option} one of {_listed(columns)}")
    return found[0]


def _text_column(columns: list[Column]) -> Column:
    found = [
        one
        for one in columns
        if one.is_named(usual_names.TEXT_NAMES) or (one.has_letters() and not one.has_labels())
    ]
    if not found:
        numbers = any(map(Column.has_numbers, columns))
        raise SpamnbError(f"no column holds text; {_COUNTS if numbers else 'check the file'}")
    found = _preferring(
        found, lambda one: not one.is_named(usual_names.OTHER_NAMES | usual_names.LABEL_NAMES)
    )
    found = _preferring(
        found,
        lambda one: (
            one.is_named(usual_names.TEXT_NAMES) or (one.has_prose() and not one.has_few_values())
        ),
        Column.has_prose,
        lambda one: not one.has_few_values(),
    )
    return _only(_preferring(found, lambda one: not one.is_subject()), "text")


def _label_column(columns: list[Column]) -> Column:
    filled = [one for one in columns if one.labels]
    if not filled:
        raise SpamnbError(
            "it has no column of labels; put a comma, a semicolon or a tab between each text and "
            "its label"
        )
    found = _preferring(
        filled,
        lambda one: one.has_ham_or_spam() or one.is_named(usual_names.LABEL_NAMES),
        Column.has_labels,
        Column.has_few_values,
    )
    # Columns that say the same, such as ham/spam beside 0/1, leave no doubt.
    found.sort(key=lambda one: not one.has_ham_or_spam())
    if found[0].mostly(HAM_OR_SPAM):
        found[1:] = [one for one in found[1:] if _classes(one) != _classes(found[0])]
    return _only([one for one in filled if one in found], "label")


def _classes(column: Column) -> list[str | None]:
    class_of = usual_names.CLASS_OF_NAME | usual_names.CLASS_OF_ANSWER
    return [class_of.get(fold(cell)) for cell in column.cells]


def _preferring(columns: list[Column], *tests: Callable[[Column], bool]) -> list[Column]:
    """The columns that pass the first test that any of them passes; else all of them."""
    return next(filter(None, (list(filter(test, columns)) for test in tests)), columns)


def _only(found: list[Column], role: str) -> Column:
    if len(found) > 1:
        cure = "once or several times" if role == "text" else "by name or number"
        raise SpamnbError(
            f"the {role} could be in column {_listed(found)}; give --{role}-column, {cure}"
        )
    return found[0]


def _listed(columns: list[Column]) -> str:
    return " or ".join(map(str, columns[:10])) + (" or another" if len(columns) > 10 else "")
