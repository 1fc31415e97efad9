"""The forms in which public data sets come."""

import gzip
import io
import json
import re
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spamnb
from benchmarks.documents import archive
from spamnb.mail.message import ParsedMessage
from spamnb.stores.texts import as_message
from tests.stores.test_tables import CLEAN, HEADER, ROWS, messages, read, relabelled, written
from tests.support import A_HAM, A_SPAM

RECORDS = [{"text": text, "label": int(label == "spam")} for label, text in ROWS]


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table"


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(saved)
    return saved.getvalue()


def rewritten(book, pattern, replacement):
    source, saved = zipfile.ZipFile(io.BytesIO(book)), io.BytesIO()
    with zipfile.ZipFile(saved, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(pattern, replacement, source.read(name)))
    return saved.getvalue()


BOOK = workbook(data=[HEADER, *ROWS])
FORMATS = {
    "lines": json_lines(RECORDS),
    "lines, the label twice": json_lines(
        record | {"label_text": row[0]} for record, row in zip(RECORDS, ROWS, strict=True)
    ),
    "lines, from Windows": json_lines(RECORDS).replace("\n", "\r\n\r\n").encode("utf-16"),
    "lines, compressed": gzip.compress(json_lines(RECORDS).encode()),
    "keys that vary": json_lines(
        [RECORDS[0], *({"id": 1, "tags": ["a b"], "label": 0} | r for r in RECORDS[1:])]
    ),
    "booleans": json_lines({"is_spam": bool(r["label"]), "body": r["text"]} for r in RECORDS),
    "array": json.dumps(RECORDS),
    "array, indented": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode("utf-8-sig"),
    "workbook": BOOK,
    "workbook, a title": workbook(
        a=[["Export"], [], ["text", "spam"], *map(list, map(dict.values, RECORDS))]
    ),
    "workbook, no header": workbook(a=ROWS),
    "workbook, a wrong size": rewritten(BOOK, rb'<dimension ref="[^"]*"', b'<dimension ref="A1"'),
    "workbook, escapes": rewritten(BOOK, b"Lunch at", b"Lunch_x0020_at"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_messages(name, table):
    assert read(FORMATS[name], table)[0] == messages(ROWS)
    assert read(FORMATS[name], table, labelled=False)[0] == messages(("", t) for _, t in ROWS)


@given(st.lists(st.text(), min_size=2, max_size=5))
def test_any_text_survives_json(tmp_path_factory, texts):
    rows = [
        (ROWS[n][0], f"a {text}z".replace("\ufeff", "").replace("\x1a", ""))
        for n, text in enumerate(texts)
    ]
    content = json_lines(dict(zip(HEADER, row, strict=True)) for row in rows)
    assert read(content, tmp_path_factory.getbasetemp() / "any.jsonl")[0] == messages(rows)


def test_odd_json_rows_are_reported_by_their_line(table):
    odd = '\n{"text": null, "label": 1}\n{"text": "cut \\ud83d", "label": 0}\n'
    found, warnings = read(json_lines(RECORDS) + odd, table)
    assert found == messages([*ROWS, ("ham", "cut \ufffd")])
    assert "row 8: skipped, for no text" in warnings


def test_sheets_that_are_not_read_are_named(table):
    book = workbook(train=[HEADER, *ROWS[:2]], test=[HEADER, *ROWS[2:]])
    found, warnings = read(book, table)
    assert found == messages(ROWS[:2])
    assert "--sheet one of 'train', 'test'" in warnings
    assert read(book, table, sheet="test")[0] == messages(ROWS[2:])


def test_a_hidden_sheet_is_read_only_by_name(table):
    book = workbook(old=[HEADER, *ROWS[:2]], new=[HEADER, *ROWS[2:]])
    book = rewritten(book, b'(name="old"[^>]*)visible', rb"\1veryHidden")
    assert read(book, table)[0] == messages(ROWS[2:])
    assert read(book, table, sheet="old")[0] == messages(ROWS[:2])


def with_formula(cell, saved):
    book = workbook(data=[(*HEADER, "length"), *((*row, 9) for row in ROWS)])
    return rewritten(book, rb'<c r="%s".*?</c>' % cell, rb'<c r="%s"%s</c>' % (cell, saved))


@pytest.mark.parametrize("saved", [b"><f>D1</f>", b"><f>D1</f><v/>", b"><f>D1</f><v>0</v>"])
def test_a_formula_with_no_saved_value_is_refused_where_it_matters(saved, table, cli):
    assert read(with_formula(b"C3", saved), table)[0] == messages(ROWS)
    for cell in (b"A3", b"B3"):
        table.write_bytes(with_formula(cell, saved))
        cli("train", "--table", table).assert_refused("row 3 has a formula with no saved value")


def test_a_formula_gives_its_saved_value(table):
    book = with_formula(b"A3", b' t="str"><f>D1</f><v>%s</v>' % ROWS[1][0].encode())
    assert read(book, table)[0] == messages(ROWS)


def test_an_array_is_read_across_the_pieces_in_which_it_comes(table):
    assert read(json.dumps(RECORDS * 1000, indent=1), table)[0] == messages(ROWS * 1000)


def test_a_workbook_without_the_extra_gets_the_cure(table, cli, monkeypatch):
    table.write_bytes(BOOK)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    cli("train", "--table", table).assert_refused("[xlsx]", "pipx inject")


def test_a_subject_is_read_as_a_subject(table):
    rows = [
        ("Lunch\ntoday", "From: me\n\nAt noon?", "ham"),
        ("Café prize", "", "spam"),
        ("", "Claim it now", "spam"),
    ]
    content = written([("Id", "Subject", "Message", "Spam/Ham"), *((7, *row) for row in rows)])
    expected = [
        ("ham", b"Subject: Lunch today\n" + as_message(b"From: me\n\nAt noon?")),
        ("spam", "Subject: Café prize\n".encode() + as_message(b"")),
        ("spam", b"\nClaim it now"),
    ]
    assert read(content, table)[0] == expected
    assert read(content, table, text_column=["Message", "subject", "3"])[0] == expected
    assert b"From: me" in "".join(ParsedMessage(expected[0][1]).content.texts).encode()
    assert "subject:café" in spamnb.tokenize(expected[1][1])
    assert read(content, table, text_column=["Message"])[0][0][1] == as_message(rows[0][1].encode())


def test_a_subject_with_few_values_is_read_too_and_one_alone_is_a_body(table):
    found, _ = read(written([("subject", *HEADER), *(("Hi", *row) for row in ROWS)]), table)
    assert found == [(label, b"Subject: Hi\n" + raw) for label, raw in messages(ROWS)]
    assert read(relabelled("ham", "spam", ("label", "subject")), table)[0] == messages(ROWS)


def test_a_column_of_numbers_is_no_subject(table):
    content = written([("subject", *HEADER), *((n, *row) for n, row in enumerate(ROWS))])
    assert read(content, table)[0] == messages(ROWS)


def test_several_text_columns_are_joined(table):
    content = written((text, label, "and more") for label, text in ROWS)
    found, _ = read(content, table, text_column=["1", "3"])
    assert found == messages((label, f"{text}\n\nand more") for label, text in ROWS)


def test_every_label_that_is_given_counts(table, cli):
    table.write_text(written([HEADER, *((n, text) for n, (_, text) in enumerate(ROWS))]), "utf-8")
    given = [f"--{'spam' if n > 3 else 'ham'}-label={n}" for n in range(6)]
    table.write_text(table.read_text("utf-8") * 2, "utf-8")
    assert "Learned 4 ham, 2 spam and" in cli("train", "--table", table, *given).out


@pytest.mark.parametrize(
    "name",
    """is_safe approved IsHuman inbox keep ok spam_free passed_spam_filter no_spam not_junk
    label_legit spam=0""".split(),
)
def test_one_is_not_spam_under_a_name_that_says_something_else(name, table, cli):
    for ham, spam in (("1", "0"), ("True", "False")):
        content = relabelled(ham, spam, (name, "text"))
        assert read(content, table, spam_label=[spam])[0] == messages(ROWS)
        cli("train", "--table", table).assert_refused("--spam-label")


@pytest.mark.parametrize(
    "name",
    [
        *"isSpam spam_or_not Spam/Ham phishing label_num Prediction CLASS y v1 Kategorie".split(),
        *("", "Is it spam?", "Unnamed: 1", "spam (1=yes, 0=no)", "verdict (1 = spam)"),
    ],
)
def test_one_is_spam_under_a_name_that_says_so_or_nothing(name, table):
    assert read(relabelled(0, 1, (name, "text")), table)[0] == messages(ROWS)


COUNTS = [(f"Email {n}", *((n * k) % 3 for k in range(1, 7)), n % 2) for n in range(1, 9)]
WORDS = ("Email No.", "the", "text", "free", "to", "call", "now", "Prediction")
REFUSED = {
    "counts": (written([WORDS, *COUNTS]), [], "A table of counts"),
    "counts, no word `text`": (written([("id", *"abcdef", "spam"), *COUNTS]), [], "counts"),
    "counts, ids as text": (written([WORDS, *COUNTS]), ["--text-column", "1"], "counts"),
    "counts, a few": (written(row[1:3] + row[-1:] for row in [WORDS, *COUNTS]), [], "counts"),
    "frequencies": (written((0.5, 1e-05, *row[1:]) for row in COUNTS), [], "counts"),
    "between spaces": (written((row[1:] for row in COUNTS), delimiter=" "), [], "counts"),
    "counts in JSON": (json_lines({f"w{n}": 1} for n in range(2000)), [], "counts"),
    "cut JSON": (json_lines(RECORDS)[:-9], [], "line 6 is not valid JSON"),
    "cut array": ('[\n{"text": "a"},\n{"text', [], "row 2 is not valid JSON"),
    "one long text": (gzip.compress(b'[{"text": "' + b"a" * 9_000_000), [], "over the limit"),
    "strict workbook": (
        rewritten(
            BOOK, rb"schemas.openxmlformats.org/(spreadsheetml)/2006", rb"purl.oclc.org/ooxml/\1"
        ),
        [],
        "Strict Open XML",
    ),
    "very many styles": (rewritten(BOOK, b"</cellXfs>", b"<xf/>" * 150_000), [], "styles are over"),
    "a workbook that unpacks far": (
        archive({"xl/workbook.xml": " " * 5_000_000}),
        [],
        "100 times its size",
    ),
    "only hidden sheets": (rewritten(BOOK, b'"visible"', b'"hidden"'), [], "only hidden sheets"),
    "deep JSON": ("[" * 100_000, [], "not valid JSON"),
    "wrapped JSON": (json.dumps({"data": RECORDS}), [], "not a list of rows"),
    "array of arrays": (json.dumps(ROWS), [], "not a list of rows"),
    "cut workbook": (BOOK[:-50], [], "damaged .xlsx"),
    "damaged workbook": (rewritten(BOOK, b"</sheetData>", b""), [], "damaged"),
    "empty workbook": (workbook(), [], "no rows"),
    "no such sheet": (BOOK, ["--sheet", "x"], "one of 'data'"),
    "a sheet of CSV": (CLEAN, ["--sheet", "x"], "leave out --sheet"),
    "two label columns": (CLEAN, ["--label-column=1", "--label-column=2"], "only once"),
    "a label of both": (CLEAN, ["--spam-label=ham", "--ham-label=ham"], "both"),
    "with lines": (CLEAN, ["--lines"], "not both"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_says_why(name, table, cli):
    content, options, cause = REFUSED[name]
    table.write_bytes(content.encode() if isinstance(content, str) else content)
    cli("train", "--table", table, *options).assert_refused(cause)


def test_texts_beside_many_numbers_are_read(table):
    content = written(
        [(*"abcdef", *HEADER), *((*n[1:7], *r) for n, r in zip(COUNTS, ROWS, strict=False))]
    )
    assert read(content, table)[0] == messages(ROWS)


def test_learn_takes_one_class(cli):
    cli("learn", "--class", "a", "--class", "b", A_HAM).assert_refused("--class only once")


@pytest.fixture
def index(tmp_path):
    """A table's place, with two messages below its folder and one outside."""
    (data := tmp_path / "corpus" / "data").mkdir(parents=True)
    (data / "inmail.1").write_bytes(A_HAM.read_bytes())
    (data / "inmail.2").write_bytes(A_SPAM.read_bytes())
    (tmp_path / "private.eml").write_bytes(A_HAM.read_bytes())
    (data / "link.eml").symlink_to(tmp_path / "private.eml")
    return data.parent / "index"


@pytest.mark.parametrize(
    ("content", "choices"),
    [
        ("file,label\ndata/inmail.1,ham\ndata/inmail.2,spam\n", {}),
        ("spam;Datei\n0;data\\inmail.1\n1;.\\data\\inmail.2\n", {}),
        ("ham data/inmail.1\r\nspam data/inmail.2\r\n", {}),
        ("1 data/inmail.1\n0 data/inmail.2\n", {"spam_label": ["0"]}),
        (json_lines({"path": f"data/inmail.{n + 1}", "label": n} for n in (0, 1)), {}),
    ],
)
def test_the_files_that_cells_name_are_read(content, choices, index):
    expected = [("ham", A_HAM.read_bytes()), ("spam", A_SPAM.read_bytes())]
    assert read(content, index, **choices)[0] == expected


def test_a_missing_file_is_reported_and_results_name_the_others(index, cli, model):
    index.write_text("ham data/inmail.1\nspam data/inmail.9\nspam data/inmail.2\n")
    ran = cli("classify", "--json", "--table", index)
    assert [row["source"] for row in ran.json_lines()] == [
        f"{index.parent}/data/inmail.{n}" for n in (1, 2)
    ]
    assert "row 2: skipped, for no readable file" in ran.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ham data/inmail.1\nspam ../private.eml\n", "delete `../`"),
        ("ham data/inmail.1\nspam data/link.eml\n", "outside its folder"),
        ("ham,data/inmail.1\nspam,{outside}\n", "outside its folder"),
        ("1 TRAIN_0.eml\n0 TRAIN_1.eml\n", "move the table"),
        ("filename,label\nfirst,ham\nsecond,spam\n", "move the table"),
        ("1 data/inmail.1\n0 data/inmail.2\n", "--spam-label"),
    ],
)
def test_names_of_files_are_never_learned_as_texts(content, cause, index, cli, tmp_path):
    content = content.format(outside=tmp_path / "private.eml")
    index.write_text(content)
    cli("train", "--table", index).assert_refused(cause)
    cli("train", "--table", "-", stdin=content.encode()).assert_refused("give its path")


def test_a_file_outside_is_refused_in_a_late_row_too(index):
    with pytest.raises(spamnb.SpamnbError, match="outside its folder"):
        read("ham data/inmail.1\n" * 1001 + "spam ../private.eml\n", index)
