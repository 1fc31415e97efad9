"""The curve and the density, on scores and vectors whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from spamnb.score import meaning
from spamnb.score.curve import USUAL_LOSS, Sample
from spamnb.score.verdict import probability

TRUE_HAM = stats.expon(-2.5, 0.55)


def sample(size, seed=0):
    return Sample(TRUE_HAM.rvs(size, seed), stats.norm(4, 1).rvs(size, seed))


@pytest.mark.parametrize(("size", "loss"), [(5000, 0.002), (5000, 0.01), (300, 0.0005)])
def test_the_threshold_loses_what_was_asked_even_below_one_in_the_sample(size, loss):
    lost = [TRUE_HAM.sf(sample(size, seed).threshold(loss)) for seed in range(30)]
    assert loss / 2 < np.median(lost) < loss * 1.5


def test_the_default_cutoff_lies_at_the_usual_loss():
    scores = sample(1000)
    assert probability(scores.curve().log_odds(scores.threshold(USUAL_LOSS))) == pytest.approx(0.98)


def test_a_few_messages_that_look_like_the_other_class_move_nothing():
    clean = sample(1000)
    odd = Sample(np.append(clean.ham, [4, 5, 6.0]), np.append(clean.spam, np.full(30, -3.0)))
    assert odd.curve() == clean.curve()


def test_much_ham_that_scores_high_raises_the_threshold_past_its_usual_bound():
    high = Sample(stats.norm(0, 1).rvs(3000, 0), stats.norm(7, 1).rvs(3000, 0))
    assert high.threshold(0.002) == pytest.approx(stats.norm.isf(0.002), abs=0.3)


scores = st.lists(st.floats(-15, 15), max_size=60).map(np.array)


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
    found = meaning.evidence(meaning.Density(ham), meaning.Density(spam), new)
    assert found == pytest.approx(expected)
