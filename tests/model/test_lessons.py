"""The record of lessons: the newest act wins, and what was counted can be taken back exactly."""

import random
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamnb.errors import SpamnbError
from spamnb.frozen.identity import identity
from spamnb.frozen.keys import key_of
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.lessons import FORGET
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs, Tuning
from spamnb.stores.reader import Mail
from tests.model.test_upsets import START, corpus_of, notices, ordinary

ROUTED = [*ordinary("ham", 3, 7, "Received: from one.example\n"), *notices(3)]


@pytest.fixture(scope="module")
def sound():
    return fit(corpus_of(START + notices(40)[10:]), Settings())


def teach(model, raw, label):
    return corrections.apply(model, corpus_of([Mail("", raw, label)]))


def assert_same_counts(one, other):
    assert np.array_equal(one.keys, other.keys)
    for name, array in one.kind.arrays().items():
        assert np.array_equal(other.kind.arrays()[name], array), name


lessons = st.tuples(st.integers(0, 5), st.sampled_from(["ham", "spam", "bills", FORGET]))


@settings(max_examples=40)
@given(st.lists(lessons, max_size=10))
def test_the_last_label_holds_and_forgetting_all_restores_the_counts(sound, lessons):
    model, newest = deepcopy(sound), dict(lessons)
    for which, label in lessons:
        teach(model, ROUTED[which].raw, label)
    found = model.records_of([identity(ROUTED[which].raw) for which in newest])
    assert [record.label for record in found] == list(newest.values())
    for mail in ROUTED:  # by a copy that came another way
        teach(model, mail.raw.replace(b"one.example", b"two.example"), FORGET)
    assert_same_counts(model, sound)


@pytest.mark.parametrize("label", ["spam", "bills", FORGET])
def test_reverting_gives_the_same_file(label, sound, tmp_path):
    model, mails = deepcopy(sound), START[::7] + ROUTED
    corpus = corpus_of(mail._replace(label=label) for mail in mails)
    former = model.records_of(corpus.digests)
    corrections.apply(model, corpus)
    corrections.revert(model, corpus, dict(zip(corpus.digests, former, strict=True)))
    assert_same_counts(model, sound)
    assert model.records_of(corpus.digests) == former


def test_a_correction_is_counted_whatever_its_score(sound):
    model, notice = deepcopy(sound), notices(1)[0].raw
    teach(model, notice, "ham")
    assert model.counted == sound.counted
    model.tuning = Tuning(ham_cutoff=0.0)  # so that it is unsure
    teach(model, notice, "ham")
    assert model.counted["ham"] == sound.counted["ham"] + 1
    teach(model, notice, "spam")
    assert model.counted == sound.counted | {"spam": sound.counted["spam"] + 1}


@pytest.mark.parametrize("kind", ["bernoulli", "multinomial"])
def test_the_textbook_kinds_count_every_message(kind):
    model = fit(corpus_of(START + notices(100)), Settings(kind))
    assert model.counted == model.messages == {"ham": 250, "spam": 150}
    assert model.kind.counts[model.keys.searchsorted(key_of(b"ended"))].tolist() == [100, 0]


@pytest.mark.parametrize("kind", ["calibrated", "multinomial"])
def test_training_gives_the_same_bytes_in_any_order(kind, tmp_path):
    twins = [mail._replace(raw=b"Received: by twin.example\n" + mail.raw) for mail in START[:9]]
    mails = START + twins + notices(60)
    for seed in (0, 1):
        random.Random(seed).shuffle(mails)
        fit(corpus_of(mails), Settings(kind)).write(str(tmp_path / f"{seed}.npz"))
    assert (tmp_path / "0.npz").read_bytes() == (tmp_path / "1.npz").read_bytes()


def test_extra_classes_change_no_spam_score():
    split = [mail._replace(label="bills") if n < 70 else mail for n, mail in enumerate(START)]
    plain, parted = (fit(corpus_of(mails), Settings()) for mails in (START, split))
    for mail in ROUTED:
        expected = plain.classify(mail.raw, Cutoffs()).log_odds
        assert parted.classify(mail.raw, Cutoffs()).log_odds == pytest.approx(expected)


def test_only_tokens_of_the_route_are_kept_with_a_lesson(sound):
    model = deepcopy(sound)
    teach(model, b"Received: from far.example\nSubject: secret\n\nyour code is quixotic", "spam")
    kept = set(model.keys[model.lessons.take(np.array([-1])).columns].tolist())
    assert key_of(b"received:far") in kept
    assert not kept & set(map(key_of, [b"quixotic", b"pair:is quixotic", b"subject:secret"]))


def test_a_starter_has_no_lessons_and_no_rare_tokens(sound):
    starter = corrections.starter(deepcopy(sound))
    assert [len(array) for array in starter.lessons] == [0, 0, 0]
    assert starter.kind.counts.sum(axis=1).min() == 5
    assert starter.classify(START[0].raw, Cutoffs()).verdict == "ham"
    with pytest.raises(SpamnbError, match="rare words"):
        corrections.starter(fit(corpus_of(START), Settings("multinomial")))
