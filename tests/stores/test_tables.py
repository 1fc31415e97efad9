import csv
import gzip
import io
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamnb.model.settings import check_class_name
from spamnb.stores.tables.table import Choices, read_table
from spamnb.stores.texts import as_message
from tests.support import HAM, SPAM, arrays_of

ROWS = [
    ("ham", "Lunch at noon, or later?"),
    ("spam", "URGENT: claim your free prize now"),
    ("ham", 'She said "fine" and left'),
    ("spam", "Win £1000 cash; text WIN to 80086"),
    ("ham", "Ok"),
    ("spam", "=1+1 free entry, reply YES, or STOP"),
]
HEADER = ("label", "text")


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def relabelled(ham, spam, header=HEADER, **dialect):
    rows = [(spam if label == "spam" else ham, text) for label, text in ROWS]
    return written([header, *rows], **dialect)


def joined(pattern):
    return "".join(pattern.format(*row, n=n) + "\n" for n, row in enumerate(ROWS, 1))


def numbered(header, start=0):
    return written([header, *((n, *row) for n, row in enumerate(ROWS, start))])


CLEAN, BARE = written([HEADER, *ROWS]), written(ROWS)
SWAPPED = written([row[::-1] for row in (HEADER, *ROWS)])
SAVED = {
    "clean": CLEAN,
    "no header": BARE,
    "no last line end": BARE.rstrip(),
    "swapped": SWAPPED,
    "swapped, no header": written(row[::-1] for row in ROWS),
    "semicolons": written([HEADER, *ROWS], delimiter=";"),
    "tabs": written([HEADER, *ROWS], delimiter="\t"),
    "bars": written(ROWS, delimiter="|"),
    "sep line": "sep=;\n" + written(ROWS, delimiter=";"),
    "sep line of a rare mark": "sep=^\r\n" + written([HEADER, *ROWS], delimiter="^"),
    "all quoted": written([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "backslashes": written(ROWS, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "escaped commas": written(ROWS, quoting=csv.QUOTE_NONE, escapechar="\\"),
    "single quotes": written([HEADER, *ROWS], quotechar="'"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "mark": BARE.encode("utf-8-sig"),
    "unicode text": written([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "dos end mark": CLEAN + "\x1a",
    "title": "Messages\n\n" + CLEAN,
    "title with commas": "SMS export, March 2024\nRows,6\n,\n" + SWAPPED,
    "title like a label": "Spam,\n" + BARE,
    "title like a row": "Spam, ham and more\n" + CLEAN,
    "title with a year": "Export,2024\n"
    + written([("text", "label"), *((t, int(label == "spam")) for label, t in ROWS)]),
    "space after quotes": SWAPPED.replace('",h', '" ,h'),
    "title, no header": "My messages,\n" + BARE,
    "comments": "# made by hand\n# label, then text\n" + CLEAN,
    "empty rows and columns": written([(), *(("", *row, "", "") for row in (HEADER, *ROWS)), " "]),
    "kaggle": written([("v1", "v2", "", ""), *((*row, "", "") for row in ROWS)]),
    "foreign header": written([("Kategorie", "Nachricht"), *ROWS]),
    "questions for a header": written([("Is it spam?", "What did the message say?"), *ROWS]),
    "a long name": written([("Kind", "Text of the message received"), *ROWS]),
    "a header like a row": written([("Spam", "Message"), *ROWS]),
    "a key in the name": relabelled(0, 1, ("label (0=ham, 1=spam)", "text")),
    "labels far to the right": written(
        [
            (*"abcde", "Art", "Wortlaut"),
            *((*(f"{c}{n}" for c in "abcde"), *r) for n, r in enumerate(ROWS)),
        ]
    ),
    "pandas' index": numbered(("", *HEADER)),
    "pandas' index twice": numbered(("Unnamed: 0", *HEADER)),
    "pandas' numbers for names": numbered(("", 0, 1)),
    "pandas' numbers over 0 and 1": relabelled(0, 1, (0, 1)),
    "R's row names": numbered(HEADER, 1),
    "ids, no header": numbered((), 100),
    "other columns": written(
        [
            ("sender", "date", "read", *HEADER, "label_num"),
            *(("Nora Vale", f"{n} Mar 2025", n // 3, *row, n % 2) for n, row in enumerate(ROWS)),
        ]
    ),
    "capitals": relabelled("HAM", "Spam", ("Category", "Message")),
    "padded labels": relabelled(" ham\xa0", "spam  "),
    "not spam": relabelled("Not Spam", "Spam"),
    "one other word": relabelled("legit", "spam"),
    "0 and 1": relabelled(0, 1),
    "0 and 1 under spam": relabelled(0, 1, ("spam", "text")),
    "floats": relabelled(0.0, 1.0),
    "decimal commas": relabelled("0,00", "1,00", delimiter=";"),
    "numpy's floats": relabelled(f"{0:.18e}", f"{1:.18e}"),
    "signs": relabelled(-1, "+1"),
    "true and false": relabelled("FALSE", "TRUE", ("is_spam", "body")),
    "yes and no": relabelled("no", "yes"),
    "a total": relabelled(0, 1) + "3,Total\n",
    "a count": CLEAN + "Total,6\n",
    "space after commas": written([HEADER, *ROWS]).replace("m,", "m, ").replace("l,", "l, "),
    "unquoted commas": joined("{0},{1}"),
    "unquoted commas, header": "label,text\n" + joined("{0},{1}"),
    "unquoted commas, text first": joined("{1},{0}"),
    "unquoted commas, text between": "id,text,label\n" + joined("{n},{1},{0}"),
    "unquoted tabs": joined("{0}\t{1}"),
    "joined files": (written([HEADER, *ROWS[:2]]) + "\ufeff" + written([HEADER, *ROWS[2:]])),
    "markdown": "| label | text |\n|---|---|\n" + joined("| {0} | {1} |"),
}


def read(content, path, labelled=True, **choices):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    warnings = []
    check = check_class_name if labelled else None
    mails = list(read_table(str(path), Choices(**choices), warnings.append, Counter(), check))
    return [(one.label, one.raw) for one in mails], "\n".join(warnings)


def messages(rows):
    return [(label, as_message(text.encode())) for label, text in rows]


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_messages(name, table):
    assert read(SAVED[name], table)[0] == messages(ROWS)
    if name not in ("a total", "a count", "markdown"):  # there, every row gets its result
        assert read(SAVED[name], table, labelled=False)[0] == messages(("", t) for _, t in ROWS)


PIECES = ["call", "me", "ham", "spam", "1", "é", ",", ", ", ";", "\t", "|", '"', " ", "\n", "\\"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda p: f"hi you{''.join(p)}".strip())


@settings(max_examples=100)
@given(
    st.lists(TEXT, min_size=2, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([("ham", "spam"), ("0", "1")]),
    st.sampled_from([[], [HEADER], [("A title",), ("a", "b")]]),
    st.sampled_from([1, -1]),
)
def test_any_texts_survive_the_csv_module(tmp_path_factory, texts, delimiter, names, top, order):
    texts = ["hello there", *texts]  # if every text ended in ";ham", nobody could tell
    rows = [(names[n % 2], text) for n, text in enumerate(texts)]
    content = written([row[::order] for row in top + rows], delimiter=delimiter)
    found, _ = read(content, tmp_path_factory.getbasetemp() / "any.csv")
    assert found == messages((("ham", "spam")[n % 2], text) for n, text in enumerate(texts))


def test_quotes_in_a_file_that_quotes_nothing_are_text(table):
    texts = ['"Never closed', "in between", 'closes here"', '"Whole"', '"Hi" she said', '5" nails']
    rows = [(ROWS[n][0], text) for n, text in enumerate(texts)]
    assert read("".join(f"{label}\t{text}\n" for label, text in rows), table)[0] == messages(rows)


@pytest.mark.parametrize(
    "texts",
    [
        ["Hello there"],
        ["Hi Bob, lunch today?"],
        ["Yes, I will", "No, thanks"],
        ["Ok", "Ok", "Lunch, or later?", "1", "Win; now"],
        ["Hello", "Good day", "See you", "Or else, email", "text"],
        ["Hello", "One, two, three", "Four, five"],
    ],
)
@pytest.mark.parametrize("top", ["", "text\n", "Exported on Monday\nMessage\n"])
def test_a_single_column_needs_no_label_and_no_quotes(texts, top, table):
    for content in ("\n".join(texts), written([text] for text in texts)):
        assert read(top + content, table, labelled=False)[0] == messages(("", t) for t in texts)


@pytest.mark.parametrize(
    ("row", "report", "kept"),
    [
        (",no label here", "row 4: skipped, for no label", None),
        ("NaN,no label here", "row 4: skipped, for no label", None),
        ("spam,", "row 4: skipped, for no text", None),
        ("unsure,what is this", "row 4: skipped, for a label that cannot name a class", None),
        ("spma,a slip", "row 4: a label that no other row has", ("spma", "a slip")),
        ('ham,"never closed', "row 4: quotes that don't pair up", ("ham", '"never closed')),
        ('ham,"Hi" she said', "row 4: quotes that don't pair up", ("ham", '"Hi" she said')),
        ("ham,one, two", "row 4: extra cells", ("ham", "one, two")),
        ('ham,"a\nspam,b"', "row 4: a quoted text may hold other rows", ("ham", "a\nspam,b")),
    ],
)
def test_an_odd_row_is_reported_by_its_number_and_spoils_no_other(row, report, kept, table):
    found, warnings = read(f"{written([HEADER, *ROWS[:2]])}{row}\n{written(ROWS[2:])}", table)
    assert found == messages([*ROWS[:2], *([kept] if kept else []), *ROWS[2:]])
    assert report in warnings


def test_a_first_row_with_a_rare_label_or_none_is_no_header(table):
    rare = ("promo", "Ten percent off today only")
    assert read(written([rare, *ROWS]), table)[0] == messages([rare, *ROWS])
    assert "row 1: skipped, for no label" in read(",a text\n" + BARE, table)[1]


def test_a_first_row_of_spam_is_no_header_for_one_word(table):
    assert read(written((*row, "sms") for row in ROWS[1:]), table)[0] == messages(ROWS[1:])


def test_rows_that_are_taken_for_titles_are_reported(table):
    unlabelled = "how are you,\nand you too,\n" + written(row[::-1] for row in ROWS)
    assert "rows 1, 2: passed over, as a title" in read(unlabelled, table)[1]
    assert "title" not in read(CLEAN, table)[1]


@pytest.mark.parametrize(
    "content",
    [
        written([[0], *([text] for _, text in ROWS)]),
        written([["Nachricht"], *([text] for _, text in ROWS)]),
        written([("Tag", "Wortlaut"), *((f"2025-03-0{n}", r[1]) for n, r in enumerate(ROWS, 1))]),
    ],
)
def test_a_header_over_no_labels_is_not_scored(content, table):
    assert read(content, table, labelled=False)[0] == messages(("", text) for _, text in ROWS)


@pytest.mark.parametrize(
    "name", ["Ham?", "is_not_spam", "isLegit", "is_ham (0/1)", "label (0=spam, 1=ham)", "valid"]
)
def test_one_is_not_taken_for_spam_under_a_name_that_says_ham(name, table, cli):
    assert read(relabelled(1, 0, (name, "text")), table, spam_label=["0"])[0] == messages(ROWS)
    cli("train", "--table", table).assert_refused("--spam-label")


def test_a_broken_row_does_not_change_the_quotes_of_the_others(table):
    found, warnings = read('ham;"I said ""don\'t"""\nspam;"win\n', table)
    assert found == messages([("ham", 'I said "don\'t"'), ("spam", '"win')])
    assert "row 2: quotes" in warnings


def test_a_remark_beside_the_table_is_no_label(table):
    assert read(SWAPPED.replace("Ok,ham", "Ok,ham,checked"), table)[0] == messages(ROWS)


def test_bad_bytes_are_reported_and_kept_so_that_old_lessons_are_known(table):
    content = CLEAN.encode("cp1252") + b"ham,caf\xe9\n"
    found, warnings = read(content, table)
    assert found[6:] == [("ham", b"\ncaf\xe9")]
    assert ", 8: bytes that did not decode" in warnings
    assert "--encoding" in warnings
    found, warnings = read(content, table, encoding="cp1252")
    assert found[:6] == messages(ROWS)
    assert "decode" not in warnings


TWO_TEXTS = written([("label", "title", "body"), *((*row, row[1] * 2) for row in ROWS)])
TWO_FLAGS = written(
    [("Spam?", "text", "type"), *((n % 2, r[1], n // 3) for n, r in enumerate(ROWS))]
)
TWO_LABELS = written([("guess", *HEADER), *(("ham", *row) for row in ROWS)])


@pytest.mark.parametrize(
    ("content", "causes", "choices"),
    [
        (TWO_TEXTS, ["2 (title) or 3 (body)", "--text-column"], {"text_column": ["Title"]}),
        (TWO_TEXTS, ["2 (title) or 3 (body)"], {"text_column": ["2"]}),
        (TWO_FLAGS, ["1 (Spam?) or 3 (type)"], {"label_column": "spam?"}),
        (TWO_LABELS, ["1 (guess) or 2 (label)", "--label-column"], {"label_column": "label"}),
        (relabelled("good", "junk"), ["'good', 'junk'", "--spam-label"], {"spam_label": ["Junk"]}),
        (relabelled("хор", "пл", ("a", "b")), ["--spam-label"], {"ham_label": ["хор"]}),
        (relabelled(1, 2), ["'1', '2'", "--spam-label"], {"spam_label": ["2"]}),
        (relabelled(1, 0, ("is_ham", "text")), ["--spam-label"], {"spam_label": ["0"]}),
        (CLEAN.encode("utf-16-le"), ["--encoding utf-16-le"], {"encoding": "utf-16-le"}),
    ],
)
def test_what_is_ambiguous_is_asked_and_the_answer_is_followed(
    content, causes, choices, table, cli
):
    assert read(content, table, **choices)[0] == messages(ROWS)
    cli("train", "--table", table).assert_refused(*causes)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"PK\3\4" + bytes(99), [], "zip archive"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), [], "(.xls); open it and save it as"),
        ('<?xml version="1.0"?>\n<Workbook>', [], "XML"),
        ("", [], "no rows"),
        ("label,text\n", [], "no rows"),
        ("text\nhello there\n", [], "no column of labels"),
        (joined("{0} {1}").replace(",", ""), [], "share one column"),
        (written([",".join(row)] for row in (HEADER, *ROWS)), [], "share one column"),
        (CLEAN + SWAPPED, [], "row 8 reorders the columns"),
        ("ham,hi there\nham,ho there\n", [], "--spam-label"),
        ("label,a,b\nham,1,2\nspam,3,4\n", [], "no column holds text"),
        pytest.param(CLEAN + "ham," + "x" * 2_000_000, [], "line 8 is over the limit", id="long"),
        pytest.param(CLEAN + 'a","b\n' * 50_000, [], "too many quotes", id="quotes"),
        (CLEAN, ["--text-column", "3"], "1 (label) or 2 (text)"),
        (CLEAN, ["--text-column", "2", "--label-column", "text"], "both"),
        (CLEAN, ["--spam-label", "junk"], "'ham', 'spam'"),
        (CLEAN, ["--encoding", "base64"], "no encoding"),
        (CLEAN, ["--encoding", "utf-16"], "--encoding"),
        (CLEAN, [HAM, SPAM], "not both"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, options, cause, table, cli):
    table.write_bytes(content.encode() if isinstance(content, str) else content)
    cli("train", "--table", table, *options).assert_refused(cause)


def test_a_table_that_is_given_as_mail_is_refused(table, cli, model):
    table.write_text(CLEAN)
    cli("classify", table).assert_refused("--table")
    table.with_suffix("").write_text(SAVED["unquoted tabs"], "utf-8")
    cli("classify", table.with_suffix("")).assert_refused("--table")
    cli("classify", HAM, "--encoding", "cp1252").assert_refused("goes with --table")


def test_other_labels_are_classes_and_repeated_rows_count_once(table, cli):
    others = [("Work Mail", "the agenda is attached"), ("work_mail", "see the minutes")]
    table.write_text(written([HEADER, *ROWS, *ROWS[:2], *others]), "utf-8")
    ran = cli("train", "--table", table)
    assert "Learned 3 ham, 3 spam, 2 work-mail" in ran.out
    assert "2 duplicate" in ran.out
    assert "text from column 2 (text), labels from column 1 (label)" in ran.err


def test_a_table_its_matrices_and_a_folder_of_its_texts_give_one_model(table, tmp_path, cli):
    table.write_text(CLEAN, "utf-8")
    for number, (label, text) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{number}.txt").write_text(text + "\r\n", "utf-8")
    cli("tokenize", "--table", table, "-o", tmp_path / "out")
    models = []
    for given_as in (
        ["--table", table],
        ["--table", "-"],
        ["--from", tmp_path / "out"],
        [tmp_path / "ham", tmp_path / "spam"],
    ):
        assert cli("train", *given_as, stdin=CLEAN.encode()).status == 0
        arrays = arrays_of(tmp_path / "model.npz")
        models.append([arrays[name] for name in ("keys", "counts", "messages")])
    assert all(one == models[0] for one in models)
    assert cli("evaluate", "--table", table, "--json").json()["messages"] == {"ham": 3, "spam": 3}


def test_a_row_a_file_and_a_string_score_the_same(table, tmp_path, cli, model):
    texts = ["URGENT: claim\n\nyour prize", "From the choir\nNote: dinner", "winner", "winner"]
    table.write_text(written([("id", "text"), *enumerate(texts), (), (9, "")]))
    rows = cli("classify", "--json", "--table", table).json_lines()
    assert [row["source"] for row in rows] == [f"{table}:{n}" for n in (2, 3, 4, 5, 7)]
    for text, row in zip(texts, rows, strict=False):
        (tmp_path / "a.txt").write_text(text + "\n")
        for command in ("classify", "explain"):
            for given_as in (["--text", text], [tmp_path / "a.txt"]):
                found = cli(command, "--json", *given_as).json()
                assert found["log_odds"] == pytest.approx(row["log_odds"])
    assert len({row["log_odds"] for row in rows[:3]}) == 3
    cli("classify", "--text", " ").assert_refused("empty")
    cli("explain", "--text", "a", table).assert_refused("only one")


def test_no_cell_that_is_written_is_a_formula(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=t.csv").write_text(CLEAN + "ham,=A1 +b -c @d =HYPERLINK(e)\n", "utf-8")
    assert cli("tokenize", "--table", "=t.csv", "-o", "out").status == 0
    for name in ("messages.tsv", "traits.tsv", "vocabulary.txt"):
        lines = (tmp_path / "out" / name).read_text("utf-8").splitlines()
        assert not [cell for line in lines for cell in line.split("\t") if cell[0] in '=+-@"']


def test_a_table_is_streamed(table):
    table.write_text(f"ham,{'word ' * 1000}\nspam,{'prize ' * 1000}\n" * 1500)
    tracemalloc.start()
    rows = sum(1 for _ in read_table(str(table), Choices(), print, Counter(), check_class_name))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 3000
    assert peak < table.stat().st_size / 3
