"""Results as a person reads them."""

import sys

import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

from spamnb.evaluation.conclusion import conclude
from spamnb.model.settings import Settings
from spamnb.tokens.origins import ORIGINS
from spamnb.tokens.phrases import in_words
from tests.support import A_SPAM, HAM, SPAM, folder_of

RUDE = b"From: =?utf-8?q?Zo=C3=AB?= <z@example.org>\nSubject: Hi \x1b[2J there\n"


def test_explain_begins_with_the_parts(cli, model):
    lines = cli("explain", A_SPAM).out.splitlines()
    names = ["text", "links", "subject", "sender", "route", "structure", "facts", "score"]
    assert [line.split()[1] for line in lines[3:11]] == names
    assert not any("shape:" in line or "pair:" in line for line in lines)


@pytest.mark.parametrize("origin", ORIGINS)
def test_every_origin_has_its_own_words(origin):
    assert f"its {origin.decode().title()} field" not in in_words(f"{origin.decode()}:x")


@pytest.mark.parametrize("command", [["classify"], ["learn", "--spam"]])
def test_only_a_terminal_gets_senders_and_subjects(command, cli, model, monkeypatch):
    assert cli(*command, stdin=RUDE + b"\none").out.count("\n") == 1
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli(*command, stdin=RUDE + b"\ntwo").out.splitlines()[1]
    assert shown.startswith("    Zoë <z@example.org>: Hi ")
    assert "\x1b" not in shown


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_mistakes_are_listed_by_sender_and_subject(command, cli, tmp_path):
    misfiled = folder_of(tmp_path / "more", [RUDE + A_SPAM.read_bytes()])
    out = cli(command, HAM, SPAM, "--ham", misfiled).out
    assert "Zoë <z@example.org>: Hi " in out
    assert "\x1b" not in out


def test_evaluate_gives_a_courses_scores_and_ends_in_a_conclusion(cli, tmp_path):
    options = HAM, SPAM, "--kind=gda", "--protocol=folds"
    found = cli("evaluate", *options, "--json").json()
    (result,) = found["results"]
    pairs = [
        (label == "spam", verdict == "spam")
        for label, row in result["confusion"].items()
        for verdict, count in row.items()
        for _ in range(count)
    ]
    for measure in (accuracy_score, precision_score, recall_score, f1_score):
        name = measure.__name__.removesuffix("_score")
        assert result[name] == pytest.approx(100 * measure(*zip(*pairs, strict=True)))
    out = cli("evaluate", *options, "--report", tmp_path / "report.html").out
    assert out.splitlines()[-2:] == list(found["conclusion"].values())
    assert "`spamnb learn" in out.splitlines()[-1]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.index(found["conclusion"]["expect"]) < page.index("<table")


@pytest.mark.parametrize(
    ("options", "rates", "command"),
    [
        ([], (0.1, 2), "train HAM SPAM`"),
        ([], (0.9, 2), "tune --lose"),
        ([], (0.1, 30), "tune --lose 0.5"),
        (["--kind=gda"], (30, 30), "evaluate HAM SPAM`"),
        (["--kind=logistic", "--alpha=2"], (0, 1), "train HAM SPAM --kind=logistic --alpha=2"),
    ],
)
def test_the_advice_fits_the_figures(options, rates, command):
    result = {"protocol": "later", "tested": 200, "confusion": {"spam": {"spam": 100}}}
    result |= {"options": options, "meaning": False, "ham_lost": rates[0], "spam_missed": rates[1]}
    assert command in conclude({"ham": 200, "spam": 200}, [result])["advice"]


def test_settings_name_the_options_that_give_them():
    assert Settings().explicit().options == []
    settings = Settings("bernoulli", 0.5, max_features=9, words_only=True)
    assert settings.options == [
        "--kind=bernoulli",
        "--alpha=0.5",
        "--max-features=9",
        "--words-only",
    ]
