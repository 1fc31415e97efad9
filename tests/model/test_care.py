"""The default spam cut-off is higher for a kind of mail that has few wanted lessons."""

import json
import math

import numpy as np
import pytest

import spamnb
from spamnb.classifying import filtering
from spamnb.mail.message import ParsedMessage
from spamnb.model import care
from spamnb.model.forecast import Forecast, HeldOut
from spamnb.model.model import Model
from spamnb.score import facts
from spamnb.score.total import POLICY
from spamnb.score.verdict import Caution, Cutoffs, Tuning, VerdictRule, logit
from spamnb.server.answers import points
from spamnb.tokens.mail_kinds import MAIL_KINDS, mail_kind
from tests.support import DATA, HAM, NEW, SPAM, arrays_of, folder_of, mail, read_all

LIST, BULK = "List-Id: <a.example.org>\n", "List-Unsubscribe: <mailto:a@example.org>\n"
POSTS = LIST + "List-Post: <mailto:a@example.org>\n"
GREEK = mail("Σας περιμένουμε στον σταθμό το Σάββατο")


@pytest.mark.parametrize(
    ("raw", "form", "script"),
    [
        (mail("<p>Hello, Zoë", "text/html; charset=utf-8"), "letters", "Latin"),
        (mail("<img src=cid:a>Sale", "text/html", LIST), "mail with images", "Latin"),
        (mail("Re: a patch", headers=LIST + BULK), "mail from lists", "Latin"),
        (mail("News", headers=BULK), "bulk mail without images", "Latin"),
        (GREEK, "letters", "Greek"),
        (mail("ご注文ありがとうございます Example Books"), "letters", "Chinese or Japanese"),
        (mail("주문해 주셔서 감사합니다"), "letters", "Korean"),
        (mail("आपका धन्यवाद"), "letters", "another"),
        (mail("𝐕𝐞𝐫𝐢𝐟𝐲 yоur аccоunt"), "letters", "Latin"),
        (mail("The word for thank you is спасибо, as you know"), "letters", "Latin"),
    ],
)
def test_a_kind_is_a_form_and_a_script(raw, form, script):
    assert MAIL_KINDS[mail_kind(ParsedMessage(raw))] == (form, script)
    assert len(MAIL_KINDS) == facts.MAIL_KINDS


@pytest.mark.parametrize(
    ("own", "points_of_score"),
    [((0, 0), 2.2), ((5, 5), 1.7), ((50, 50), 1.2), ((5000, 10), 1.2), ((150, 150), 1.2 / 8)],
)
def test_worked_margins(own, points_of_score):
    whole = 10**6 + own[0], 10**6 + own[1]
    raised = care.caution(0, [own, (10**6, 10**6)], whole, slope=20).log_odds
    assert raised == pytest.approx(20 * points_of_score)


def test_a_model_of_one_kind_or_of_unknown_kinds_needs_no_more_than_its_curve_has():
    assert care.caution(0, [(30, 30), (0, 0)], (30, 30), 2.5).log_odds == 0
    assert care.caution(0, [(0, 0), (0, 0)], (30, 30), 2.5).log_odds == 0


@pytest.mark.parametrize(
    ("tuning", "cutoffs", "verdict"),
    [
        (Tuning(), Cutoffs(), "unsure"),
        (Tuning(), Cutoffs(ham=0.1), "unsure"),
        (Tuning(0.98, lose=0.2), Cutoffs(), "unsure"),
        (Tuning(0.98), Cutoffs(), "spam"),
        (Tuning(), Cutoffs(0.98), "spam"),
    ],
)
def test_only_a_cutoff_that_nobody_fixed_is_raised(tuning, cutoffs, verdict):
    policy = tuning.applied(POLICY)
    rule = VerdictRule(policy, ["ham", "spam"], [99, 99], cutoffs)
    result = rule.result(5.0, 1, 0, (), Caution(2.0, "why"))
    assert (result.verdict, result.too_young) == (verdict, False)
    assert result.probability == pytest.approx(1 / (1 + math.exp(-5)))
    assert bool(result.caution) == (verdict == "unsure")
    assert points(result) == (6.1 if verdict == "spam" else 4.1)
    if cutoffs == Cutoffs():
        side = HeldOut(np.array([5.0]), np.array([2.0]))
        assert Forecast.at(side, side, policy).ham_lost.cases == (verdict == "spam")


def test_a_kinds_first_lesson_lowers_its_cutoff_and_forgetting_restores_it(cli, tmp_path):
    model = tmp_path / "model.npz"
    cli("train", HAM, SPAM)
    counts, unmet = arrays_of(model)["kind_counts"], spamnb.load(model).classify(GREEK)
    assert "no good mail of this kind (letters, in Greek script)" in unmet.caution
    spamnb.learn(GREEK, "spam", model)
    assert arrays_of(model)["kind_counts"] == counts
    assert 0.98 < spamnb.learn(GREEK, "ham", model).after.spam_cutoff < unmet.spam_cutoff
    spamnb.forget(GREEK, model)
    assert arrays_of(model)["kind_counts"] == counts
    assert spamnb.load(model).classify(GREEK) == unmet


def test_explain_says_when_and_why_the_cutoff_was_raised(cli, model):
    said = " ".join(cli("explain", "--ham-cutoff", 0, stdin=GREEK).out.split())
    assert "note: the spam cut-off is raised from log odds +3.89 to" in said
    assert "(letters, in Greek script)" in said
    fixed = cli("explain", "--ham-cutoff", 0, "--spam-cutoff", 0.98, stdin=GREEK).out
    assert fixed.startswith("unsure")
    assert "note:" not in fixed


@pytest.mark.parametrize("version", [4, 5])
def test_filter_takes_the_same_care_without_loading_the_model(version, monkeypatch):
    path = str(DATA / f"format-{version}" / "calibrated.npz")
    whole = Model.load(path)
    monkeypatch.delattr(filtering, "_by_whole_model")
    for raw in [GREEK, mail("Re: a patch", headers=LIST), *read_all(NEW)]:
        found = filtering.classify_once(raw, path, Cutoffs())
        expected = whole.classify(raw, Cutoffs())
        assert (found.verdict, found.caution) == (expected.verdict, expected.caution)
    assert logit(whole.classify(GREEK, Cutoffs()).spam_cutoff) > logit(whole.cutoffs[0]) + 1


def test_an_older_models_kinds_are_told_from_its_tokens(cli, tmp_path):
    def distinct(number):
        return " ".join(f"{letter}{chr(97 + number)}word" for letter in "abcdefghijklmnopqrst")

    ham = [mail(f"<img src=cid:a>{distinct(n)}", "text/html", BULK) for n in range(12)]
    ham += [mail(distinct(n), headers=BULK) for n in range(12, 15)]
    ham += [mail(distinct(n), headers=POSTS + BULK) for n in range(15, 18)]
    ham += [mail(distinct(n)) for n in range(18, 22)]
    cli("train", folder_of(tmp_path / "ham", ham), SPAM)
    model = Model.load(str(tmp_path / "model.npz"))
    wanted = dict(zip(model.keys.tolist(), model.kind.counts[:, 0].tolist(), strict=True))
    assert care.estimated_kinds(model.kind.wanted, wanted, None) == model.kind.kind_counts.tolist()


def test_the_words_that_tell_an_older_models_scripts_are_real_tokens():
    text = " ".join(care._COMMONEST_WORDS.values())
    tokens = spamnb.tokenize(mail(f"<img>{text}", "text/html; charset=utf-8", POSTS + BULK))
    assert {*text.split(), *care._FORM_TOKENS} <= set(tokens)


def test_matrices_keep_the_kinds_and_older_ones_still_load(cli, tmp_path):
    model, folder = tmp_path / "model.npz", tmp_path / "matrices"
    cli("train", HAM, SPAM)
    counts = arrays_of(model)["kind_counts"]
    cli("tokenize", HAM, SPAM, "-o", folder)
    assert cli("train", "--from", folder).status == 0
    assert arrays_of(model)["kind_counts"] == counts
    rows = (folder / "senders.tsv").read_text().splitlines()
    (folder / "senders.tsv").write_text("".join(row.rsplit("\t", 2)[0] + "\n" for row in rows))
    assert cli("train", "--from", folder).status == 0
    assert json.loads(cli("classify", "--json", "-", stdin=GREEK).out)["caution"] == ""
