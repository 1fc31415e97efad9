"""Long runs of correct lessons leave the model sound. benchmarks/upsets.py does it on real mail."""

import random
from copy import deepcopy
from itertools import accumulate

import numpy as np
import pytest

import spamnb
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.forecast import Rate
from spamnb.model.lessons import FORGET
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail
from tests.support import process

WORDS = ["".join(random.Random(n).choices("abcdefghijklmnop", k=6)) for n in range(4000)]
CUMULATIVE = list(accumulate(1 / (rank + 5) for rank in range(len(WORDS))))


def ordinary(label, count, seed, header=""):
    """Both classes share most of their words, by Zipf's law; each has a topic of its own too."""
    chance = random.Random(f"{label}{seed}")
    for _ in range(count):
        topical = chance.uniform(0.1, 0.3)
        words = [
            label + word if chance.random() < topical else word
            for word in chance.choices(WORDS, cum_weights=CUMULATIVE, k=80)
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


@pytest.mark.parametrize("name", ["notices", "notices in parts", "one spam from many senders"])
def test_repetition_is_recorded_but_hardly_counted(name, sound):
    model = deepcopy(sound)
    for part in UPSETS[name]:
        corrections.apply(model, corpus_of(part))
    assert sum(model.messages.values()) == 300 + 1500
    assert 1 <= sum(model.counted.values()) - sum(sound.counted.values()) <= 5


def test_a_flood_before_any_spam_is_not_counted_either():
    model = corrections.blank(Settings())
    for mails in (START[:150] + notices(1500), START[150:]):
        corrections.apply(model, corpus_of(mails))
    assert model.counted["ham"] <= 150 + 50
    assert mistakes(model)[0] <= 2


@pytest.mark.parametrize("servers", [8, 80])
def test_a_route_that_has_brought_only_spam_leaves_most_good_mail_alone(servers, sound):
    """This ham has nothing else in its header to speak for it, which is the worst case."""
    hops = " ".join(f"relay{n}.alias.example" for n in range(servers))
    route, model = f"Received: from {hops}\nX-Forwarded-For: me@alias.example\n", deepcopy(sound)
    corrections.apply(model, corpus_of(ordinary("spam", 20, 4, route)))
    results = model.classify_all(ordinary("ham", 200, 1, route), Cutoffs())
    assert sum(result.verdict == "spam" for _, result in results) <= 25


def test_forgetting_an_upset_restores_the_counts_and_the_curve(sound):
    model, upset = deepcopy(sound), UPSETS["both"][0]
    corrections.apply(model, corpus_of(upset))
    corrections.apply(model, corpus_of(mail._replace(label=FORGET) for mail in upset))
    for name, array in sound.kind.arrays().items():
        assert np.array_equal(model.kind.arrays()[name], array), name


def test_filter_gives_the_same_header_after_an_upset(tmp_path):
    fit(corpus_of(START + UPSETS["both"][0]), Settings()).write(str(tmp_path / "model.npz"))
    for raw in (START[0].raw, START[-1].raw, notices(1)[0].raw):
        assert process("filter", stdin=raw).stdout == spamnb.load().filter(raw)


@pytest.mark.parametrize(
    ("rate", "words"),
    [(Rate(0, 50), "under 6%"), (Rate(1, 100), "0.18 to 5.4%"), (Rate(30, 1000), "about 3%")],
)
def test_few_cases_give_a_range(rate, words):
    assert str(rate) == words
