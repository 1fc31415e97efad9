"""Every kind on plain arrays, against scikit-learn and worked examples."""

from math import log

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

from spamnb.corpus.vocabulary import mutual_information
from spamnb.kinds import (
    GDA,
    KINDS,
    Bernoulli,
    Calibrated,
    Categorical,
    Features,
    Gaussian,
    Logistic,
    Mixed,
    Multinomial,
)
from spamnb.score.total import BLOCKS
from spamnb.sections import FIELDS, LINKS, OPENING, ROUTE, TEXT


@pytest.fixture(params=[2, 4], ids=["two classes", "four classes"])
def data(request):
    random = np.random.default_rng(request.param)
    y = random.integers(request.param, size=300)
    counts = random.poisson(random.gamma(0.7, size=(request.param, 40))[y])
    counts[:, 0] = 0
    continuous = random.normal(size=(300, 5)) @ random.normal(size=(5, 5)) + y[:, None] * 0.5
    return counts, continuous, (random.integers(3, size=(300, 4)) + (y[:, None] > 0)), y


def assert_agree(ours, theirs, x, y, tolerance=1e-9, their_x=None):
    their_x = x if their_x is None else their_x
    found = ours.fit(x, y).predict_log_proba(x)
    np.testing.assert_allclose(
        found, theirs.fit(their_x, y).predict_log_proba(their_x), atol=tolerance, rtol=0
    )


@pytest.mark.parametrize("alpha", [0.01, 1, 7.5])
def test_counting_kinds(data, alpha):
    counts, _, levels, y = data
    assert_agree(Bernoulli(alpha), BernoulliNB(alpha=alpha), counts, y)
    assert_agree(Multinomial(alpha), MultinomialNB(alpha=alpha), counts, y)
    assert_agree(Categorical(alpha), CategoricalNB(alpha=alpha), levels, y)


def test_gaussian_kinds(data):
    _, continuous, _, y = data
    assert_agree(Gaussian(), GaussianNB(var_smoothing=0), continuous, y)
    assert_agree(GDA(), LinearDiscriminantAnalysis(solver="lsqr"), continuous, y)


@pytest.mark.parametrize("alpha", [0.1, 3])
def test_logistic(data, alpha):
    counts, continuous, _, y = data
    theirs = LogisticRegression(C=1 / alpha, solver="newton-cholesky", tol=1e-12)
    assert_agree(Logistic(alpha), theirs, continuous, y, 1e-5)
    assert_agree(Logistic(alpha), theirs, csr_matrix(counts), y, 1e-5, counts > 0)


def test_categorical_cuts_continuous_traits_at_quantiles(data):
    _, continuous, _, y = data
    bins = continuous.argsort(axis=0).argsort(axis=0)[:296].argsort(axis=0).argsort(axis=0) // 37
    features = Features.of(continuous=continuous[:296])
    assert_agree(Categorical(), CategoricalNB(), features, y[:296], their_x=bins)


def test_mixed_is_the_sum_of_its_blocks_with_one_prior(data):
    counts, continuous, levels, y = data
    blocks = [
        (MultinomialNB(), counts),
        (GaussianNB(var_smoothing=0), continuous),
        (CategoricalNB(), levels),
    ]
    joint = sum(model.fit(x, y).predict_joint_log_proba(x) for model, x in blocks)
    expected = log_softmax(joint - 2 * np.log(np.bincount(y) / len(y)), axis=1)
    features = Features.of(counts, continuous, levels)
    np.testing.assert_allclose(
        Mixed().fit(features, y).predict_log_proba(features), expected, atol=1e-9
    )


def test_gdas_posterior_is_logistic(data):
    _, continuous, _, y = data
    model = GDA().fit(continuous, y)
    weights, bias = model.logistic_form()
    scores = model.predict_log_proba(continuous)
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], continuous @ weights + bias, atol=1e-9)


def test_worked_example():
    # Manning, Raghavan and Schütze, Introduction to Information Retrieval, examples 13.1 and 13.2.
    x = [[2, 1, 0, 0, 0, 0], [2, 0, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 1]]
    odds = {
        Multinomial: (3 / 4 * (3 / 7) ** 3 / 14**2) / (1 / 4 * (2 / 9) ** 5),
        Bernoulli: (3 / 4 * 4 / 5 / 5**2 * (3 / 5) ** 3) / (1 / 4 * (2 / 3) ** 6),
    }
    for kind, expected in odds.items():
        ((ham, spam),) = kind().fit(x, [1, 1, 1, 0]).predict_log_proba([[3, 0, 0, 0, 1, 1]])
        assert spam - ham == pytest.approx(log(expected), abs=1e-12)


def test_calibrated_worked_example():
    # A body token in all 10 spam, a header token in 4 ham, a body token in everything, and one
    # in a single spam.
    x = np.array([[0, 1, 1, 0]] * 4 + [[0, 0, 1, 0]] * 6 + [[1, 0, 1, 0]] * 9 + [[1, 0, 1, 1]])
    in_header = [0, 1, 0, 0]
    model = Calibrated().fit(Features.of(x, header_columns=in_header), [0] * 10 + [1] * 10)

    def average(*ratios):
        weights = np.abs(ratios) - 1.5
        return weights @ ratios / (weights.sum() + 15)

    body, header = average(log(10.03 / 0.03), log(1.03 / 0.03)), average(log(0.03 / 4.03))
    expected = 0.4 * body + 0.4 * header + 4 * (2 - 1) / (4 + 20)
    found = model.raw_score(Features.of([[5, 1, 1, 1]], header_columns=in_header), 0)
    assert found == pytest.approx(expected)


def test_a_spammy_subject_sender_and_route_hold_the_score_up_against_filler():
    x, y = np.kron(np.eye(2), np.ones((10, 100))), [0] * 10 + [1] * 10
    model, message = Calibrated().fit(x, y), Features.of(np.ones((1, 200)))
    sections = np.r_[np.tile([TEXT, OPENING, FIELDS, LINKS], 25), np.full(100, ROUTE)]
    message = message._replace(tokens=message.tokens._replace(section=sections))
    ratio = log(10.03 / 0.03)
    weight = 100 * (ratio - 1.5)
    weight *= 30 / (30 + weight)  # a route is one fact
    held_at = ratio * weight / (weight + 15) - 3.2
    assert model.raw_score(message, 0) == pytest.approx(held_at)
    assert model.contributions(message, 0)[0][0].weights.sum() == pytest.approx(held_at)


def test_a_new_block_of_evidence_reaches_the_score_and_its_explanation(data, monkeypatch):
    counts, _, _, y = data
    model, one = Calibrated().fit(counts, y), Features.of(counts[:1])
    before, baseline = model.raw_score(one, 0), model.contributions(one, 0)[1]
    monkeypatch.setitem(BLOCKS, "length", lambda message: 0.01 * sum(message.tokens.known))
    added = 0.01 * np.count_nonzero(model.counts[one.tokens.column].sum(axis=1))
    assert model.raw_score(one, 0) == pytest.approx(before + added)
    assert model.contributions(one, 0)[1] == pytest.approx(baseline + added)


@pytest.mark.parametrize(
    ("kind", "rival"),
    [(Multinomial, MultinomialNB), (Mixed, MultinomialNB), (Bernoulli, BernoulliNB)],
)
def test_the_fitted_probabilities_are_scikit_learns(kind, rival, data):
    counts, _, _, y = data
    names = np.array(["spam", "wanted", "bills", "lists"])[y]
    ours, theirs = kind(alpha=0.5).fit(counts, names), rival(alpha=0.5).fit(counts, names)
    assert ours.feature_log_prob_ == pytest.approx(theirs.feature_log_prob_)
    assert ours.class_log_prior_ == pytest.approx(theirs.class_log_prior_)


def test_the_fitted_probabilities_of_levels_are_scikit_learns(data):
    _, _, levels, y = data
    ours, theirs = Categorical().fit(levels, y), CategoricalNB().fit(levels, y)
    for own, expected in zip(ours.feature_log_prob_, theirs.feature_log_prob_, strict=True):
        assert own == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [(5000, 10), (10, 5000)])
def test_lopsided_training_invents_no_evidence(sizes):
    y = np.repeat([0, 1], sizes)
    counts = np.column_stack([y == 0, y == 1, np.zeros((len(y), 3))])
    counts[0, 2] = counts[-1, 3] = 1  # one ham alone has the third token, one spam the fourth
    model = Calibrated().fit(counts, y)
    only_ham, only_spam, unknown = model.predict_log_proba(np.eye(5)[2:])[:, 1]
    assert only_ham <= unknown <= only_spam
    assert np.exp(unknown) < 0.98


@pytest.mark.parametrize("kind", KINDS.values())
def test_contributions_add_up_to_the_score(kind, data):
    *blocks, y = data
    model = kind().fit(Features.of(*blocks), y)
    one = Features.of(*(block[:1] for block in blocks))
    parts, baseline = model.contributions(one, 0)
    assert baseline + sum(part.weights.sum() for part in parts) == pytest.approx(
        model.raw_score(one, 0)
    )


@pytest.mark.parametrize("kind", KINDS.values())
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 1, 2, 2]])
def test_degenerate_data_gives_finite_probabilities(kind, y):
    rising = np.arange(len(y))
    constant_and_collinear = np.column_stack([np.full(len(y), 0.1), rising, 2 * rising])
    model = kind().fit(Features.of(np.eye(len(y), 5), constant_and_collinear, rising[:, None]), y)
    scores = model.predict_log_proba(
        Features.of([[0] * 5, [9] * 5], [[5, -9, 9], [0, 0, 0]], [[99], [0]])
    )
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(np.exp(scores).sum(axis=1), 1)


def test_an_array_of_the_wrong_width_is_refused():
    with pytest.raises(ValueError, match="columns"):
        Multinomial().fit([[1, 0], [0, 1]], [0, 1]).predict_log_proba([[1]])


@pytest.mark.parametrize(
    ("kind", "x", "y"),
    [
        (Categorical, [[0.1], [0.9]], [0, 1]),
        (Gaussian, [[np.nan], [1]], [0, 1]),
        (Gaussian, [0, 1], [0, 1]),
        (Multinomial, [[-1], [1]], [0, 1]),
        (Multinomial, [[1], [1]], [0, 0.9]),
    ],
)
def test_senseless_arrays_are_refused(kind, x, y):
    with pytest.raises(ValueError, match="must"):
        kind().fit(x, y)


def test_mutual_information(data):
    counts, _, _, y = data
    present = np.stack([(counts[y == label] > 0).sum(axis=0) for label in np.unique(y)], axis=1)
    expected = mutual_info_classif(counts > 0, y, discrete_features=True)
    np.testing.assert_allclose(mutual_information(present, np.bincount(y)), expected, atol=1e-12)
