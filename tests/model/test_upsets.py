"""Long runs of correct lessons leave the model sound. benchmarks/upsets.py does it on real mail."""

import json
import random
from copy import deepcopy

import numpy as np
import pytest

import spamnb
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.forecast import Rate, forecast
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail
from tests.support import process

WORDS = ["".join(random.Random(n).choices("abcdefghijklmnop", k=6)) for n in range(4000)]
FREQUENCIES = [1 / (rank + 5) for rank in range(len(WORDS))]


def ordinary(label, count, seed, header=""):
    """Both classes share most of their words, by Zipf's law; each has a topic of its own too."""
    chance = random.Random(f"{label}{seed}")
    for _ in range(count):
        topical = chance.uniform(0.1, 0.3)
        words = [
            label + word if chance.random() < topical else word
            for word in chance.choices(WORDS, FREQUENCIES, k=80)
        ]
        sender = f"From: someone@{chance.choice(WORDS)}.example\n"
        yield Mail("", f"{header}{sender}\n{' '.join(words)}\n".encode(), label)


def notices(count):
    text = "From: cron@host.example\nSubject: backup\n\nthe backup has ended with {} files\n"
    return [Mail("", text.format(number).encode(), "ham") for number in range(count)]


def campaign(count):
    body = next(ordinary("spam", 1, "campaign")).raw.partition(b"\n")[2]
    return [Mail("", b"From: a@shop%d.example\n%s" % (n, body), "spam") for n in range(count)]


def corpus_of(mails):
    return Corpus.read(mails, ("ham", "spam"), Needs())


START = [*ordinary("ham", 150, 0), *ordinary("spam", 150, 0)]
UPSETS = {
    "notices": [notices(1500)],
    "notices in parts": [notices(1500)[part::10] for part in range(10)],
    "one spam from many senders": [campaign(1500)],
    "both": [notices(1500) + campaign(1500)],
    "a mailing list": [list(ordinary("ham", 1000, 2, "List-Id: <talk.example>\n"))],
    "a year of ham": [list(ordinary("ham", 1000, 3))],
}


@pytest.fixture(scope="module")
def sound():
    return fit(corpus_of(START), Settings())


def mistakes(model):
    """Ham lost and spam missed, of 200 each."""
    ham, spam = (
        [result.verdict for _, result in model.classify_all(ordinary(label, 200, 1), Cutoffs())]
        for label in ("ham", "spam")
    )
    return ham.count("spam"), 200 - spam.count("spam")


@pytest.mark.parametrize("name", UPSETS)
def test_correct_lessons_do_not_upset_the_model_or_its_forecast(name, sound):
    model = deepcopy(sound)
    for part in UPSETS[name]:
        corrections.apply(model, corpus_of(part))
    lost, missed = mistakes(model)
    assert lost <= 2
    assert missed <= mistakes(sound)[1] + 16
    assert forecast(model).spam_missed.percent == pytest.approx(missed / 2, abs=8)


@pytest.mark.parametrize(
    ("name", "most"), [("notices", 10), ("one spam from many senders", 10), ("a mailing list", 50)]
)
def test_no_source_fills_the_sample(name, most):
    sample = calibration.sample(fit(corpus_of(START + UPSETS[name][0]), Settings()), False)
    assert sorted([len(sample.ham), len(sample.spam)]) == pytest.approx([150, 150 + most], abs=1)


def test_texts_without_senders_are_all_in_the_sample():
    texts = [mail._replace(raw=mail.raw.partition(b"\n")[2]) for mail in START]
    assert len(calibration.sample(fit(corpus_of(texts), Settings()), False).ham) == 150


def test_forgetting_an_upset_restores_the_counts_and_the_curve(sound):
    model, upset = deepcopy(sound), corpus_of(UPSETS["both"][0])
    corrections.apply(model, upset)
    corrections.apply(model, upset.relabelled([corrections.FORGET] * len(upset)))
    for name in ("counts", "variety", "copies", "fact_counts"):
        assert np.array_equal(getattr(model.kind, name), getattr(sound.kind, name)), name
    assert model.kind.curve == pytest.approx(sound.kind.curve)


def test_filter_gives_the_same_header_after_an_upset(tmp_path):
    fit(corpus_of(START + UPSETS["both"][0]), Settings()).write(str(tmp_path / "model.npz"))
    for raw in (START[0].raw, START[-1].raw, notices(1)[0].raw):
        assert process("filter", stdin=raw).stdout == spamnb.load().filter(raw)


def save_as_format_2(model, path):
    """Leave out what format 3 added. The curve is one that a flood of notices would leave."""
    model.write(str(path))
    with np.load(path) as archive:
        new = "variety", "copies", "fact_", "scored_", "class_", "lesson_f", "lesson_h", "lesson_so"
        arrays = {name: archive[name] for name in archive if not name.startswith(new)}
    meta = json.dumps(json.loads(arrays["meta"].tobytes()) | {"version": 2}).encode()
    arrays |= {"meta": np.frombuffer(meta, np.uint8), "constants": arrays["constants"][:6]}
    np.savez(path, **arrays | {"curve": np.array([2.5, -1.3])})


def test_an_upset_older_model_is_corrected_and_info_warns(cli, tmp_path):
    path = tmp_path / "model.npz"
    save_as_format_2(fit(corpus_of(START + notices(3000)), Settings()), path)
    model = Model.load(str(path))
    assert model.kind.spam_vs_rest().size_ratio < 3  # of 21, by messages
    assert mistakes(model)[0] == 0
    assert process("filter", stdin=START[0].raw).stdout == spamnb.load().filter(START[0].raw)
    assert "repetitive" in cli("info").err


def test_a_sound_older_model_keeps_its_sizes_and_its_curve(cli, tmp_path):
    path = tmp_path / "model.npz"
    save_as_format_2(fit(corpus_of(START[:250]), Settings()), path)
    kind = Model.load(str(path)).kind
    assert (kind.spam_vs_rest().size_ratio, *kind.curve) == pytest.approx((1.5, 2.5, -1.3))
    assert process("filter", stdin=START[0].raw).stdout == spamnb.load().filter(START[0].raw)
    warnings = cli("info").err
    assert "repetitive" not in warnings
    assert "sender's name, domain and links" in warnings


@pytest.mark.parametrize(
    ("rate", "words"),
    [(Rate(0, 50), "under 6%"), (Rate(1, 100), "0.18 to 5.4%"), (Rate(30, 1000), "about 3%")],
)
def test_few_cases_give_a_range(rate, words):
    assert str(rate) == words


@pytest.mark.parametrize("settings", [Settings(words_only=True), Settings(max_features=50)])
def test_a_small_vocabulary_does_not_make_copies_of_ordinary_mail(settings):
    model = fit(Corpus.read(START[:250], ("ham", "spam"), settings.needs), settings)
    assert model.kind.copies.tolist() == [0, 0]
    assert len(calibration.sample(model, with_meaning=False).ham) == 150
