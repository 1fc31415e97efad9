"""Honest scores, and the curve that follows them."""

import random
import shutil

import numpy as np
import pytest

import spamnb
from spamnb.model import kept_tokens
from spamnb.model.model import Model
from spamnb.stores.reader import Mail
from spamnb.teaching import learning
from tests.support import A_HAM, A_SPAM, DATA, HAM, NEW, SPAM, arrays_of, mail


def invented(label, count, seed, blur=0.25):
    """Each class has its own common words, and borrows a share of the other's."""
    chance = random.Random(f"{label}{seed}")
    for number in range(count):
        borrowed = chance.random() * 2 * blur
        words = [
            ("sp" if (label == "spam") != (chance.random() < borrowed) else "ha")
            + "".join(chance.choices("abcdefghijklmnopq", k=3))
            for _ in range(60)
        ]
        yield Mail(f"{label}{number}", mail(" ".join(words)), label)


def test_a_lesson_keeps_the_score_that_it_had_just_before(model):
    before = Model.load(str(model))
    log_odds = spamnb.learn(A_SPAM.read_bytes(), "ham").before.log_odds
    after = Model.load(str(model))
    of_facts = after.kind.fact_scores(after.lessons.facts[-1:], left_out=0).sum()
    kept = after.lessons.scores[-1, 0] + of_facts
    assert before.kind.curve.log_odds(kept) == pytest.approx(log_odds)


def test_the_curve_follows_lessons_and_returns_when_they_are_forgotten(model):
    before, midpoint = model.read_bytes(), arrays_of(model)["curve"][1]
    doubtful = [b"\nclaim your " + word for word in (b"free", b"now", b"click", b"offer")]
    for raw in doubtful:
        spamnb.learn(raw, "ham")
    assert arrays_of(model)["curve"][1] > midpoint + 0.1
    for raw in doubtful:
        spamnb.forget(raw)
    assert model.read_bytes() == before


@pytest.mark.parametrize("order", [("ham", "spam"), ("spam", "ham")])
def test_a_bulk_of_each_class_calibrates_as_training_does(order, tmp_path, monkeypatch):
    monkeypatch.setattr(kept_tokens, "HAM_TOKENS", 40_000)
    monkeypatch.setattr(kept_tokens, "SPAM_TOKENS", 40_000)
    mails = {label: list(invented(label, 500, 0)) for label in order}
    for label in order:
        stepwise = learning.teach(str(tmp_path / "stepwise.npz"), mails[label]).model
    at_once = learning.teach(str(tmp_path / "once.npz"), mails["ham"] + mails["spam"]).model
    assert 79_000 < len(stepwise.lessons.tokens) <= 80_000
    scored = ~np.isnan(stepwise.lessons.scores[:, 0])
    assert scored[500:].all()
    assert np.array_equal(scored[:500], stepwise.lessons.token_counts[:500] > 0)
    rows = [at_once.lessons.positions()[digest] for digest in stepwise.lessons.positions()]
    expected = at_once.lessons.scores[rows, 0]
    assert stepwise.lessons.scores[scored, 0] == pytest.approx(expected[scored])


def test_ham_taught_only_when_doubtful_is_no_sample_of_ham(model):
    for number in range(20):
        spamnb.learn(b"\nunheard%s of" % (b"x" * number), "ham")
    assert len(calibration.sample(Model.load(str(model)), with_meaning=False).ham) == 30 + 4


def test_a_model_of_release_1_keeps_its_arithmetic_and_says_what_training_would_gain(cli, tmp_path):
    path = shutil.copy(DATA / "format-1" / "calibrated.npz", tmp_path / "model.npz")
    curve, before = arrays_of(path)["curve"], cli("classify", "--json", NEW).out
    cli("learn", "--ham", A_HAM)
    assert arrays_of(path)["curve"] == curve
    cli("forget", A_HAM)
    assert cli("classify", "--json", NEW).out == before
    assert "`spamnb train` again would gain verdicts that follow" in cli("info").err
    cli("tune", "--lose", 1).assert_refused("train")
    assert cli("tune", "--spam-cutoff", 0.9).status == 0
    cli("train", HAM, SPAM)
    assert "again" not in cli("info").err


def test_a_bulk_of_unfamiliar_ham_is_scored_as_the_model_will_score_its_like(model):
    bulk = list(invented("ham", 25, 0, blur=0))
    scores = learning.teach(str(model), bulk).model.lessons.scores[-25:, 0]
    spamnb.forget(bulk[0].raw)
    assert learning.teach(str(model), bulk[:1]).model.lessons.scores[-1, 0] == scores[0]


def test_early_lessons_keep_their_scores_when_pruned_tokens_come_back(cli, tmp_path):
    cli("learn", "--ham", HAM)
    cli("learn", "--spam", SPAM)
    cli("prune")
    cli("learn", "--spam", NEW)
    assert cli("tune", "--json").json()["scored"] == {"ham": 30, "spam": 34}
