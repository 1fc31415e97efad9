import enum
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from spamnb.kinds import KINDS, Calibrated, Mixed, Multinomial

WORDS = "lunch choir boiler library call today prize winner cash urgent".split()
RANDOM = np.random.default_rng(0)
Y = np.arange(90) % 3 == 2
TEXTS = [" ".join(RANDOM.choice(WORDS[3:] if spam else WORDS[:7], 5)) for spam in Y]
X = CountVectorizer().fit_transform(TEXTS).toarray()
NAMES = np.where(Y, "spam", "ham")
every_kind = pytest.mark.parametrize("kind", KINDS.values())
Colour = enum.Enum("Colour", "RED GREEN")


@every_kind
def test_a_kind_works_in_a_pipeline_under_a_grid_search(kind):
    assert is_classifier(kind())
    pipeline = make_pipeline(CountVectorizer(), kind())
    alpha = f"{kind.__name__.lower()}__alpha"
    for labels, scoring in ((NAMES, None), (NAMES, "roc_auc"), (Y.astype(int), "f1")):
        search = GridSearchCV(
            pipeline, {alpha: [0.1, 1]}, scoring=scoring, cv=3, error_score="raise"
        ).fit(TEXTS, labels)
        assert search.best_score_ > 0.85
        assert search.predict(["prize winner cash urgent"]).tolist() == [labels[2]]


@pytest.mark.parametrize("labels", [NAMES, Y, Y + 1, 2 * Y - 1, np.where(Y, "bad", "good")])
@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "roc_auc", "neg_log_loss"])
def test_multinomial_cross_validates_as_scikit_learns_does(labels, scoring):
    ours, theirs = (
        cross_val_score(kind(alpha=0.5), X, labels, scoring=scoring, error_score="raise")
        for kind in (Multinomial, MultinomialNB)
    )
    np.testing.assert_allclose(ours, theirs)


def test_columns_follow_the_sorted_classes():
    labels = np.where(np.arange(90) % 3 == 1, "news", NAMES)
    for method in ("predict_proba", "predict_log_proba"):
        ours, theirs = (
            cross_val_predict(kind(), X, labels, method=method)
            for kind in (Multinomial, MultinomialNB)
        )
        np.testing.assert_allclose(ours, theirs)


@every_kind
@pytest.mark.parametrize(
    "names", [("ham", "spam"), (False, True), (-1, 1), (0.0, 1.0), (10**9, 10**12), tuple(Colour)]
)
def test_the_names_of_the_labels_change_nothing(kind, names):
    labels = [names[int(spam)] for spam in Y]
    model, numbered = kind().fit(X, labels), kind().fit(X, Y.astype(int))
    assert model.classes_.tolist() == list(names)
    np.testing.assert_allclose(model.predict_proba(X), numbered.predict_proba(X))
    assert model.score(X, labels) == numbered.score(X, Y) > 0.85


def test_calibrated_finds_spam_by_its_name():
    numbers = np.where(np.arange(90) % 3 == 1, 2, Y)
    named = Calibrated().fit(X, np.array(["ham", "spam", "news"])[numbers])
    expected = Calibrated().fit(X, numbers).predict_proba(X)[:, [0, 2, 1]]
    np.testing.assert_allclose(named.predict_proba(X), expected)


@pytest.mark.parametrize("labels", [2 * Y, Y + 1, np.arange(90) % 3 * 5, np.ones(90, int)])
def test_whole_numbers_have_scikit_learns_columns(labels):
    ours, theirs = (kind().fit(X, labels) for kind in (Multinomial, MultinomialNB))
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X))
    np.testing.assert_allclose(ours.feature_log_prob_, theirs.feature_log_prob_)


def test_calibrated_takes_1_for_spam_wherever_it_sorts():
    first = Calibrated().fit(X, np.where(Y, 1, 2)).predict_proba(X)
    np.testing.assert_allclose(first[:, ::-1], Calibrated().fit(X, Y).predict_proba(X))


@every_kind
def test_parameters_reach_the_fit_and_copies_are_faithful(kind):
    model = kind().fit(X, Y).set_params(alpha=7)
    with pytest.raises(ValueError, match="fit the model first"):
        model.predict(X)
    expected = kind(alpha=7).fit(X, Y).predict_proba(X)
    for copy in (clone(model).fit(X, Y), pickle.loads(pickle.dumps(model.fit(X, Y)))):
        np.testing.assert_array_equal(copy.predict_proba(X), expected)


@pytest.mark.parametrize("parameters", [{"beta": 1}, {"alpha": -1}])
def test_bad_parameters_are_refused(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        Mixed().set_params(**parameters)


@pytest.mark.parametrize("labels", [["ham", None], [0, np.nan], ["ham"], [[0, 1], [1, 0]]])
def test_missing_labels_are_refused(labels):
    with pytest.raises(ValueError, match="must"):
        Multinomial().fit([[1], [2]], labels)


def test_scikit_learn_is_not_needed():
    program = (
        "import sys; sys.modules['sklearn'] = None; from spamnb.kinds import Bernoulli;"
        "assert Bernoulli().fit([[1], [0]], ['a', 'b']).score([[1], [0]], ['a', 'b']) == 1"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_labels_may_be_a_column():
    column, expected = NAMES.reshape(-1, 1), MultinomialNB().fit(X, NAMES).score(X, NAMES)
    assert Multinomial().fit(X, column).score(X, column) == expected
