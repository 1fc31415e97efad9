import gzip

import pytest

from tests.stores.test_tables import CLEAN, ROWS
from tests.support import HAM, NEW, SPAM, arrays_of

HAMS, SPAMS = sorted(HAM.iterdir()), sorted(SPAM.iterdir())


def counts(tmp_path):
    arrays = arrays_of(tmp_path / "model.npz")
    return [arrays[name] for name in ("keys", "counts", "messages")]


def save_lines(tmp_path, encode=str.encode, end="\n"):
    for name in ("ham", "spam"):
        texts = "".join(text + end for label, text in ROWS if label == name)
        (tmp_path / f"{name}.txt").write_bytes(encode(texts))
    return tmp_path / "ham.txt", tmp_path / "spam.txt"


@pytest.mark.parametrize(
    ("encode", "end", "options"),
    [
        (str.encode, "\n", []),
        (lambda text: text.rstrip().encode("utf-8-sig"), " \r\n\r\n", []),
        (lambda text: text.encode("utf-16"), "\r", []),
        (lambda text: gzip.compress(text.encode()), "\n", []),
        (lambda text: text.encode("cp1252"), "\n", ["--encoding", "cp1252"]),
    ],
)
def test_lines_give_the_model_of_their_table(encode, end, options, tmp_path, cli):
    cli("train", "--table", "-", stdin=CLEAN.encode())
    expected = counts(tmp_path)
    ran = cli("train", "--lines", *save_lines(tmp_path, encode, end), *options)
    assert (ran.status, counts(tmp_path)) == (0, expected)
    assert "--lines" not in ran.err


def test_every_command_takes_lines(tmp_path, cli, model):
    files = save_lines(tmp_path)
    assert cli("evaluate", "--lines", *files, "--json").json()["messages"] == {"ham": 3, "spam": 3}
    assert "Wrote 6 messages" in cli("tokenize", "--lines", *files, "-o", tmp_path / "out").out
    rows = cli("classify", "--lines", "--json", stdin=b"Subject: lunch\n\nwinner\n").json_lines()
    assert [row["source"] for row in rows] == ["-:1", "-:3"]
    alone = cli("classify", "--json", "--text", "Subject: lunch").json()
    assert rows[0]["log_odds"] == pytest.approx(alone["log_odds"])
    one = cli("classify", "--lines", "--json", f"{files[0]}:2").json()
    assert one["source"] == f"{files[0]}:2"


def test_without_lines_there_is_a_hint(tmp_path, cli):
    assert cli("train", *save_lines(tmp_path)).err.count("add --lines") == 2
    assert "--lines" not in cli("train", HAMS[0], SPAMS[0]).err
    assert "--lines" not in cli("train", HAM, SPAM).err


def test_bad_lines_are_named(cli, model):
    assert "--encoding" in cli("classify", "--lines", stdin=b"caf\xe9\n").err
    cli("classify", "--lines", stdin="hi\n".encode("utf-16-le")).assert_refused("utf-16-le")
    cli("classify", "--lines", stdin=b"x" * 2_000_000).assert_refused("line 1 is over")
    cli("classify", "--lines", stdin=b"\n \n").assert_refused("standard input")
    cli("classify", "--lines", "--text", "a").assert_refused("--text")


@pytest.mark.parametrize(
    ("arguments", "learned"),
    [
        (["--ham", *HAMS[:5], "--spam", *SPAMS[:3]], "5 ham, 3 spam"),
        (["--spam", *SPAMS[:2], "-j", "1", "--ham", *HAMS[:2]], "2 ham, 2 spam"),
        (["--ham", *HAMS[:2], "--spam", SPAMS[0]], "2 ham, 1 spam"),
        ([HAMS[9], SPAMS[9], "--spam", *SPAMS[:3]], "1 ham, 4 spam"),
        ([HAM, SPAM, "--ham", NEW], "34 ham, 30 spam"),
        ([f"--ham={HAMS[0]}", *HAMS[1:3], "--spam", SPAMS[0]], "3 ham, 1 spam"),
    ],
)
def test_ham_and_spam_take_what_a_pattern_expands_to(arguments, learned, cli):
    assert f"Learned {learned}" in cli("train", *arguments).out


def test_the_right_files_get_each_label(tmp_path, cli):
    cli("train", HAM, SPAM)
    expected = counts(tmp_path)
    assert cli("train", "--spam", *SPAMS, "--ham", *HAMS).status == 0
    assert counts(tmp_path) == expected
    figures = cli("evaluate", "--json", "--ham", *HAMS[:9], "--spam", *SPAMS[:7]).json()
    assert figures["messages"] == {"ham": 9, "spam": 7}


def test_two_paths_to_spare_are_not_taken_for_ham_and_spam(cli):
    assert "Learned 3 ham, 1 spam" in cli("train", "--ham", *HAMS[:3], "--spam", SPAMS[0]).out
    assert "Learned 1 ham, 3 spam" in cli("train", f"--ham={HAMS[0]}", "--spam", *SPAMS[:3]).out
    cli("train", "--ham", *HAMS[:4]).assert_refused("no spam")
    for unclear in (["--ham", NEW, HAM, SPAM], ["--spam", *SPAMS[:3]], [SPAM, "--ham", *HAMS[:2]]):
        cli("train", *unclear).assert_refused("Put HAM and SPAM first")
    cli("train", *HAMS, *SPAMS).assert_refused("--ham PATH... --spam PATH...")
