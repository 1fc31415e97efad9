"""The curve and the density, on scores and vectors whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from spamnb.meaning.density import Densities
from spamnb.score import meaning
from spamnb.score.calibration import NO_SCORE, Sample, Side
from spamnb.score.constants import USUAL_LOSS
from spamnb.score.verdict import probability

TRUE_HAM = stats.expon(-2.5, 0.55)


def all_counted(scores):
    return Side(len(scores), np.asarray(scores, float), np.ones(len(scores), bool))


def sample(size, seed=0):
    return Sample(all_counted(TRUE_HAM.rvs(size, seed)), all_counted(np.full(size, 4.0)))


@pytest.mark.parametrize(("size", "loss"), [(5000, 0.002), (5000, 0.01), (600, 0.0005)])
def test_the_threshold_loses_about_what_was_asked_even_below_one_in_the_sample(size, loss):
    lost = [TRUE_HAM.sf(sample(size, seed).threshold(loss)) for seed in range(30)]
    assert loss / 2 < np.median(lost) < loss * 2  # it takes only most of the tail's excess


def test_the_default_cutoff_lies_at_the_usual_loss():
    scores = sample(1000)
    assert probability(scores.curve().log_odds(scores.threshold(USUAL_LOSS))) == pytest.approx(0.98)


@pytest.mark.parametrize(
    ("ham", "spam", "expected"),
    [(50, 50, 0.45 + 1.2), (150, 150, 0.45 + 1.2 / 8), (50, 1000, 1.65 + 0.85 * np.log(20))],
)
def test_worked_thresholds_where_all_ham_scores_low(ham, spam, expected):
    found = Sample(all_counted(np.full(ham, -5.0)), all_counted(np.full(spam, 5.0)))
    assert found.threshold(USUAL_LOSS) == pytest.approx(expected)


def test_a_worked_tail():
    # The newer half has 1,000 scores, of which the top 20 lie 1 above the rest.
    ham = all_counted(np.tile([0.5] * 20 + [-0.5] * 980, 2))
    estimate = -0.5 + np.log(20 / 1000 / 0.002) * (20 * 1 + 10 * 0.5) / (20 + 10)
    floor = 0.45 + 1.2 * (100 / 2050) ** 3
    assert Sample(ham, ham).threshold(0.002) == pytest.approx(floor + 0.7 * (estimate - floor))


def test_without_scores_the_threshold_is_a_usual_one():
    unscored = all_counted(np.full(1000, NO_SCORE))
    assert Sample(unscored, unscored).threshold(USUAL_LOSS) == pytest.approx(
        0.45 + 0.7 * (1.3 - 0.45), abs=1e-3
    )


def test_a_few_messages_that_look_like_the_other_class_move_nothing():
    clean = sample(1000)
    ham = np.r_[[-2.0] * 3, clean.ham.scores, [4, 5, 6.0]]
    odd = Sample(all_counted(ham), all_counted(np.r_[clean.spam.scores, np.full(6, -3.0)]))
    assert odd.curve() == pytest.approx(clean.curve(), abs=1e-3)


def test_a_flood_of_lessons_that_were_known_well_lowers_the_threshold_only_a_little():
    clean = sample(1000)
    flooded = Side(3000, np.r_[clean.ham.scores, np.full(20_000, -9.0)], np.arange(21_000) < 1000)
    drop = clean.threshold(USUAL_LOSS) - clean._replace(ham=flooded).threshold(USUAL_LOSS)
    assert 0 <= drop < 0.55 * np.log(3)  # as if there were three times the ham, not 21


scores = st.lists(st.floats(-15, 15), max_size=60).map(all_counted)


@given(scores, scores, st.floats(1e-6, 0.2), st.floats(1e-6, 0.2))
def test_any_scores_give_a_sound_curve(ham, spam, one, other):
    found, (less, more) = Sample(ham, spam), sorted([one, other])
    assert found.threshold(less) >= found.threshold(more) - 1e-9
    assert found.curve().slope > 0
    assert probability(found.curve().log_odds(0)) < 0.98  # no evidence is never spam


def test_meaning_is_the_bounded_log_ratio_of_two_kernel_densities():
    ham, spam, new = (
        np.random.default_rng(seed).integers(-127, 128, (size, 64)).astype(np.int8)
        for seed, size in enumerate((20, 30, 5))
    )

    def log_density(known):
        a, b = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (new, known))
        return logsumexp(a @ b.T / 0.06, axis=1) - np.log(len(known))

    expected = 2 * np.tanh(12 * 0.06 * (log_density(spam) - log_density(ham)) / 2)
    found = meaning.weigh(Densities.of(ham, spam).nearness(new), np)
    assert found == pytest.approx(expected)
