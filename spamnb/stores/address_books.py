"""Find the addresses in a vCard file, in a table of contacts or in a plain list."""

import csv
import re
from binascii import a2b_qp
from io import StringIO

from spamnb.errors import SpamnbError
from spamnb.stores import streams
from spamnb.stores.reader import unreadable

_EMAIL_LINE = r'(?im)^(?:[\w-]+\.)?email((?:;(?>(?:"[^"\n]*"|[^":\n])*))?):(.*(?:(?<==)\n.*)*)'
_HEADING = r"(?i)(?!.*(?:name|@|\.\w)).*?(?:mail|messagerie|courriel|correo|(domain|sender))"
"""That of a column of addresses, unlike Outlook's "E-mail Display Name". Some hold domains too."""


def read_address_book(path: str) -> tuple[list[str], bool]:
    """Give a file's entries as written, and whether it is a plain list, with nothing else in it."""
    is_csv = path.lower().endswith((".csv", ".tsv"))
    try:
        with open(path, "rb") as file:
            text = "".join(streams.lines(streams.read_text(file, "utf-8")))
        if re.search(r"(?im)^begin:vcard", text):
            return _in_cards(text), False
        if re.search(r"(?m)^From: ", text.partition("\n\n")[0]) and not is_csv:
            raise SpamnbError("it is mail; give the sender's address instead")
        if (cells := _in_table(text, is_csv)) is not None:
            return cells, False
    except (SpamnbError, OSError, csv.Error) as error:
        raise unreadable(path, error) from None
    lines = [re.sub(r"(?:^|\s)#(?!.*>).*", "", line).strip() for line in text.split("\n")]
    return [line for line in lines if line], True


def _in_cards(text: str) -> list[str]:
    """Version 2.1 may be quoted-printable. A card's address is never a whole domain."""
    values = [
        a2b_qp(value.encode(errors=streams.KEEP)).decode(errors=streams.KEEP)
        if "quoted-printable" in options.lower()
        else value
        for options, value in re.findall(_EMAIL_LINE, re.sub(r"\n[ \t]", "", text))
    ]
    return [value.replace("\\", "").strip() for value in values if _has_address(value)]


def _in_table(text: str, is_csv: bool) -> list[str] | None:
    """Give the cells of the columns of addresses. None if the text is no table."""
    text = re.sub(r'(?m)^#(?![,;\t])[^"\n]*$', "", text)  # a plain list's comment is no heading
    separator = max(",;\t|", key=text[: text.find("@") + 2_000].count)
    rows = list(csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True))
    first = next((at for at, row in enumerate(rows) if _has_address("".join(row))), len(rows))
    above = [row for row in rows[:first] if any(re.match(_HEADING, cell) for cell in row)]
    if not above:  # any column may hold them
        has_columns = is_csv and any(len(row) > 1 for row in rows)
        cells = [cell.strip() for row in rows for cell in row] if has_columns else []
        return [cell for cell in cells if re.fullmatch(r"\S+@\S+|.*<.*@.*>", cell)] or None
    headings = max(above, key=lambda row: sum(map(bool, row)))  # a title has fewer cells
    columns = [re.match(_HEADING, heading) for heading in headings]
    return [
        each.strip()
        for row in rows[rows.index(headings) + 1 :]
        for column, cell in zip(columns, row, strict=False)
        for each in cell.split(":::")  # Google's way to give several
        if column and each.strip() and (column[1] or len(columns) == 1 or _has_address(each))
    ]


def _has_address(text: str) -> bool:
    return "@" in text.strip()[1:]
