"""Read the rows of JSON Lines, and of a JSON array."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from spamnb.errors import SpamnbError
from spamnb.stores.streams import LONGEST_LINE
from spamnb.stores.tables.columns import check_width

_CURE = "give an object on each line, or an array of objects"
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_HALF_A_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # the rest stand for bad bytes
_BETWEEN = re.compile(r"[\s,]*+")


def on_lines(lines: Iterable[str]) -> Iterator[object]:
    for number, line in enumerate(lines, 1):
        try:
            yield _DECODER.decode(line.strip() or "{}")
        except (ValueError, RecursionError):
            raise SpamnbError(f"line {number} is not valid JSON; {_CURE}") from None


def in_array(pieces: Iterable[str]) -> Iterator[object]:
    """The array's items, holding little more than one at a time, which `json.load` cannot."""
    rest, at, number = "", 0, 1
    for index, piece in enumerate(pieces):
        rest, at = rest[at:] + (piece if index else piece.partition("[")[2]), 0
        try:
            while gap := _BETWEEN.match(rest, at):
                item, at = _DECODER.raw_decode(rest, at := gap.end())
                number += 1
                yield item
        except (ValueError, RecursionError):  # the item may go on in the next piece
            if len(rest) - at > LONGEST_LINE:
                limit = f"over the limit of {LONGEST_LINE:,} characters"
                raise SpamnbError(f"row {number} is {limit}, or not valid JSON; mend it") from None
    if rest[at:].strip() != "]":
        raise SpamnbError(f"row {number} is not valid JSON; {_CURE}")


def rows(records: Iterable[object], names: dict[str, None]) -> Iterator[list[str]]:
    """Each record's cells. Its keys are added to `names`. Nested values are left empty."""
    for record in records:
        if not isinstance(record, dict) or (not names and _wraps_others(record)):
            raise SpamnbError(f"its JSON is not a list of rows; {_CURE}")
        names |= dict.fromkeys(record)
        check_width(len(names))
        yield [_cell(record.get(name)) for name in names]


def _cell(value: object) -> str:
    is_empty = value is None or isinstance(value, dict | list)
    return "" if is_empty else _HALF_A_CHARACTER.sub("\ufffd", str(value))


def _wraps_others(record: dict[str, Any]) -> bool:
    """Whether it holds objects or arrays and no text, as `{"data": [...]}` does."""
    kinds = set(map(type, record.values()))
    return str not in kinds and not kinds.isdisjoint({dict, list})
