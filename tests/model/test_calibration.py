"""Honest scores, and the curve that follows them."""

import random
import shutil
from copy import deepcopy

import pytest

import spamnb
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.forecast import forecast
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail
from tests.support import A_HAM, A_SPAM, DATA, arrays_of, folder_of, mail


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


def corpus_of(mails):
    return Corpus.read(mails, ("ham", "spam"), Needs())


@pytest.fixture(scope="module")
def grown():
    return fit(corpus_of([*invented("ham", 400, 0), *invented("spam", 400, 0)]), Settings())


def test_a_lesson_keeps_the_score_that_it_had_just_before(model):
    before = Model.load(str(model))
    log_odds = spamnb.learn(A_SPAM.read_bytes(), "ham").before.log_odds
    kept = Model.load(str(model)).lessons.records["score"][-1]
    assert before.kind.curve.log_odds(kept) == pytest.approx(log_odds)


def test_the_curve_follows_lessons_and_returns_when_they_are_forgotten(model):
    before = arrays_of(model)
    doubtful = [b"\nclaim your " + word for word in (b"free", b"now", b"click", b"offer")]
    for raw in doubtful:
        spamnb.learn(raw, "ham")
    assert arrays_of(model)["curves"][0][1] > before["curves"][0][1] + 0.1
    for raw in doubtful:
        spamnb.forget(raw)
    for name in ("keys", "counts", "fact_counts", "side_sizes", "curves", "lesson_columns"):
        assert arrays_of(model)[name] == before[name], name


@pytest.mark.parametrize("order", [("ham", "spam"), ("spam", "ham")])
def test_a_bulk_of_each_class_does_as_well_as_training(order, grown):
    stepwise = corrections.blank(Settings())
    for label in order:
        corrections.apply(stepwise, corpus_of(invented(label, 400, 0)))
    for label in order:
        new = list(invented(label, 200, 1))
        found = [
            sum(r.verdict == "spam" for _, r in one.classify_all(new, Cutoffs()))
            for one in (stepwise, grown)
        ]
        assert found[0] == pytest.approx(found[1], abs=4 if label == "ham" else 40)


def test_a_forecast_is_true(grown):
    verdicts = [r.verdict for _, r in grown.classify_all(invented("spam", 500, 1), Cutoffs())]
    low, high = forecast(grown).spam_missed.interval
    assert low / 2 <= 100 - verdicts.count("spam") / 5 <= high


def test_there_is_no_forecast_for_a_user_who_teaches_only_mistakes(grown, cli, tmp_path):
    taught, new = deepcopy(grown), list(invented("spam", 200, 1, blur=0.35))
    results = [result for _, result in taught.classify_all(new, Cutoffs())]
    missed = [one for one, result in zip(new, results, strict=True) if result.verdict != "spam"]
    corrections.apply(taught, corpus_of(missed))
    taught.write(str(tmp_path / "model.npz"))
    assert cli("info", "--json").json()["forecast"] is None
    assert "mostly corrections" in cli("tune").err


def test_a_model_of_release_1_can_be_tuned_once_it_has_scores(cli, tmp_path):
    shutil.copy(DATA / "format-1" / "sample.npz", tmp_path / "model.npz")
    cli("learn", "--ham", A_HAM)
    cli("learn", "--spam", A_SPAM)
    assert cli("tune", "--json", "--lose", 1).json()["scored"] == {"ham": 1, "spam": 1}


def test_a_forecast_is_printed_once_it_rests_on_enough_ham(cli, tmp_path):
    for label in ("ham", "spam"):
        folder_of(tmp_path / label, [one.raw for one in invented(label, 200, 0)])
    assert "of ham lost" in cli("train", tmp_path / "ham", tmp_path / "spam").out
    assert "of ham lost" in cli("info").out
