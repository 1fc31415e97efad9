"""Which wanted class a message belongs to."""

import math

import numpy as np
import pytest

from spamnb.classifying.classes import Guess, explain_class, guess_classes
from spamnb.classifying.explanation import describe
from spamnb.classifying.filtering import classify_once
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail
from tests.support import HAM, NEW, SPAM, read_all

KINDS = ["calibrated", "bernoulli", "multinomial"]


def class_of(path):
    topic = path.name.partition("-")[0]
    return topic if topic in ("work", "newsletter", "list") else "ham"


WANTED = [Mail(path.name, path.read_bytes(), class_of(path)) for path in sorted(HAM.iterdir())]
JUNK = [Mail(path.name, path.read_bytes(), "spam") for path in sorted(SPAM.iterdir())]
A_LIST_MAIL = next(mail for mail in WANTED if mail.label == "list")


def fitted(mails, kind="calibrated", classes=("ham", "spam", "work", "newsletter", "list")):
    return fit(Corpus.read(mails, classes, Needs()), Settings(kind))


def test_a_lesson_left_out_is_guessed_as_by_a_model_without_it():
    guesses = guess_classes(fitted(WANTED + JUNK), [mail.raw for mail in WANTED], left_out=True)
    for mail, guess in zip(WANTED, guesses, strict=True):
        without = fitted([other for other in WANTED + JUNK if other is not mail])
        assert guess == pytest.approx(guess_classes(without, [mail.raw])[0])


@pytest.mark.parametrize("kind", KINDS)
def test_guesses_need_no_spam_and_pass_over_an_empty_class(kind):
    model = fitted(WANTED, kind, classes=("ham", "spam", "empty"))
    raws = [mail.raw for mail in WANTED]
    seen, unseen = (guess_classes(model, raws, left_out) for left_out in (False, True))
    assert sum(guess.name == mail.label for guess, mail in zip(seen, WANTED, strict=True)) >= 20
    assert seen != unseen
    assert all(0 <= lead < math.inf and 0.25 <= chance <= 1 for _, lead, chance in unseen)


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_other_class_the_guess_is_ham(kind):
    only_ham = fitted([mail._replace(label="ham") for mail in WANTED], kind)
    for model in (only_ham, corrections.blank(Settings(kind))):
        assert guess_classes(model, [A_LIST_MAIL.raw], left_out=True) == [Guess("ham", 0, 1)]
        assert explain_class(model, A_LIST_MAIL.raw, "ham")[0].clues == []


@pytest.mark.parametrize("kind", [*KINDS, "logistic"])
def test_the_explanation_adds_up_to_the_lead(kind):
    model = fitted(WANTED + JUNK, kind)
    (guess,) = guess_classes(model, [A_LIST_MAIL.raw])
    found, parts = explain_class(model, A_LIST_MAIL.raw, guess.name)
    assert found.result[:3] == (guess.name, guess.probability, guess.lead)
    assert sum(part.weight for part in parts) == pytest.approx(guess.lead)
    assert found.clues[0].spam > found.clues[0].ham
    assert f"+ is toward {guess.name}" in describe(found, parts, toward=guess.name)


def spam_log_odds(model):
    return [model.classify(raw, Cutoffs()).log_odds for raw in read_all(NEW)]


def test_spam_verdicts_do_not_depend_on_how_wanted_mail_is_divided():
    as_ham = [mail._replace(label="ham") for mail in WANTED]
    model = fitted(as_ham + JUNK, classes=("ham", "spam"))
    undivided = {name: array.copy() for name, array in model.kind.arrays().items()}
    expected = spam_log_odds(model)
    assert spam_log_odds(fitted(WANTED + JUNK)) == pytest.approx(expected)
    corrections.apply(model, Corpus.read(WANTED, [], Needs()))
    assert len(model.classes) == 5
    assert spam_log_odds(model) == pytest.approx(expected)
    corrections.apply(model, Corpus.read(as_ham, [], Needs()))
    assert model.classes == ("ham", "spam")
    assert all(np.array_equal(model.kind.arrays()[name], undivided[name]) for name in undivided)


def test_filter_names_the_same_class(tmp_path):
    model = fitted(WANTED + JUNK)
    model.write(path := str(tmp_path / "model.npz"))
    found = [classify_once(mail.raw, path, Cutoffs()).verdict for mail in WANTED]
    assert found == [mail.label for mail in WANTED]


def test_classify_and_explain_report_the_class(cli, tmp_path):
    model = fitted(WANTED + JUNK)
    model.write(str(tmp_path / "model.npz"))
    (guess,) = guess_classes(model, [raw := A_LIST_MAIL.raw])
    found = cli("classify", "--json", stdin=raw).json()
    assert found["class_probability"] == pytest.approx(guess.probability)
    assert cli("classify", "--json", stdin=JUNK[0].raw).json()["class_probability"] is None
    why = cli("explain", "--json", stdin=raw).json()["class"]
    assert (why["verdict"], sum(why["parts"].values())) == ("list", pytest.approx(guess.lead))
    assert "+ is toward list" in cli("explain", stdin=raw).out
    assert "class" not in cli("explain", "--json", stdin=JUNK[0].raw).json()
