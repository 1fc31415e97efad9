"""A message that breaks the reader stops no run, and does not get past the filter."""

import pytest

import spamnb
from spamnb.classifying.filtering import classify_once
from spamnb.mail import content, message
from spamnb.mail.budget import FAILURE_NOTE
from spamnb.score.verdict import Cutoffs
from spamnb.tokens import traits
from tests.support import A_SPAM, HAM, SPAM, body_words, folder_of, read_all

SPAM_HEADER = A_SPAM.read_bytes().partition(b"\nContent-")[0]
POISONED = SPAM_HEADER + b"\n\npoison " + " ".join(body_words(A_SPAM.read_bytes())).encode()
STAGES = [
    (message, "read_header"),
    (message, "find_parts"),
    (content.transfer, "decode"),
    (content.charsets, "decode"),
    (message, "split_links"),
]


def poison(monkeypatch, module, name):
    sound = getattr(module, name)

    def broken(first, *others):
        if "poison" in str(first):
            raise RuntimeError("injected")
        return sound(first, *others)

    monkeypatch.setattr(module, name, broken)


@pytest.mark.parametrize(("module", "name"), STAGES)
def test_the_rest_is_still_scored(module, name, model, monkeypatch):
    poison(monkeypatch, module, name)
    for result in classify_once(POISONED, str(model), Cutoffs()), spamnb.load().classify(POISONED):
        assert result.notes == (FAILURE_NOTE,)
        assert result.probability > 0.9


@pytest.mark.parametrize(
    "command",
    [["train", HAM], ["evaluate", HAM], ["classify"], ["learn", "-q", "--spam"]],
    ids=lambda command: command[0],
)
def test_bulk_commands_name_it_count_it_and_go_on(command, cli, model, monkeypatch, tmp_path):
    poison(monkeypatch, message, "find_parts")
    folder = folder_of(tmp_path / "spam", [POISONED, *read_all(SPAM)])
    status, _, err = cli(*command, folder)
    assert status == 0
    assert f"{folder}/000.eml: {FAILURE_NOTE}" in err
    assert "1 could be read only in part" in err


def test_traits_survive_too(monkeypatch):
    classifier = spamnb.train(HAM, SPAM, kind="gda")
    poison(monkeypatch, traits, "split_links")
    assert classifier.classify(POISONED).notes == (FAILURE_NOTE,)
