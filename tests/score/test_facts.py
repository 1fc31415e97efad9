"""The block of evidence about the sender."""

import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB

import spamnb
from spamnb.score import facts
from spamnb.tokens.sender_facts import FACTS
from tests.support import DATA, HAM, SPAM, arrays_of, process

FORGED = (
    b"From: Northern Bank <alerts@unrelated.example>\nSubject: Your statement\n\nIt is ready.\n"
)
HONEST = FORGED.replace(b"unrelated", b"northernbank")


def test_the_saved_table_has_room_for_every_level():
    assert (len(FACTS), max(map(len, FACTS.values()))) == (facts.FACTS, facts.LEVELS)


def test_a_log_ratio_is_categorical_naive_bayes():
    counts = [[20, 2], [5, 9], [1, 14], [0, 0]]
    cases = [(level, side) for level in range(3) for side in (0, 1)]
    levels, sides = np.repeat(cases, np.ravel(counts[:3]), axis=0).T
    wanted, spam = CategoricalNB(alpha=2).fit(levels[:, None], sides).feature_log_prob_[0]
    expected = 0.25 * (spam - wanted)
    weights = facts.weights(counts)
    assert [facts.weigh(weights, level) for level in range(3)] == pytest.approx(expected)
    assert facts.weigh(weights, np.array([2, -1, 0])) == pytest.approx(
        [expected[2], 0, expected[0]]
    )


def test_what_cannot_be_told_or_was_never_seen_in_spam_is_no_evidence_of_spam():
    weights = facts.weights([[4990, 10], [10, 0], [0, 0], [0, 0]])
    assert [facts.weigh(weights, level) for level in (facts.UNKNOWN, 1, 2)] == [0, 0, 0]


def test_a_name_that_is_not_in_the_domain_counts_against_a_message(cli, model):
    forged, honest = (cli("explain", "--json", stdin=raw).json() for raw in (FORGED, HONEST))
    assert forged["parts"]["facts"] > honest["parts"]["facts"]
    assert sum(fact["weight"] for fact in forged["facts"]) == pytest.approx(
        forged["parts"]["facts"]
    )
    assert "facts: the sender's name is not in its domain" in cli("explain", stdin=FORGED).out
    assert process("filter", stdin=FORGED).stdout == spamnb.load().filter(FORGED)
    assert "facts" not in cli("explain", "--json", "--text", "hello").json()["parts"]


def test_a_lesson_is_forgotten_exactly_from_a_copy_with_other_facts(model):
    before = arrays_of(model)["fact_counts"]
    signed = b"Authentication-Results: mx; dkim=pass header.d=unrelated.example\n" + FORGED
    spamnb.learn(signed, "spam")
    assert np.sum(arrays_of(model)["fact_counts"]) == np.sum(before) + facts.FACTS - 1  # no relay
    spamnb.forget(FORGED)
    assert arrays_of(model)["fact_counts"] == before


def test_training_from_matrices_counts_the_same_facts(cli, trained, tmp_path):
    cli("tokenize", HAM, SPAM, "-o", tmp_path / "matrices")
    cli("train", "--from", tmp_path / "matrices")
    found, expected = arrays_of(tmp_path / "model.npz"), arrays_of(trained)
    for name in ("fact_counts", "counts", "curves"):
        assert found[name] == expected[name]


def test_an_older_model_goes_on_without_them(cli):
    path = DATA / "format-2" / "calibrated.npz"
    assert cli("explain", "--json", "-m", path, stdin=FORGED).json()["parts"]["facts"] == 0
