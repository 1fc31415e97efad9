"""Lessons that meet a bulk `learn`, a `train`, or each other."""

import os
import pickle
import subprocess
from contextlib import contextmanager

import pytest

import spamnb
from spamnb.frozen.identity import identity
from spamnb.history.record import History
from spamnb.ledger.file import read_ledger
from spamnb.model.model import Model
from spamnb.stores.reader import Mail, Reader
from spamnb.teaching import new_lessons, queue, unseen, writer
from spamnb.teaching.writer import writing
from tests.support import A_HAM, A_SPAM, COMMAND, HAM, SPAM, arrays_of, mail, process, read_all

NEW_HAM, NEW_SPAM, OLD_SPAM = A_HAM.read_bytes(), A_SPAM.read_bytes(), read_all(SPAM)[0]
BULK = [Mail(str(number), mail(f"bulk number{number}"), "ham") for number in range(20)]


def label_of(raw):
    return Model.load(os.environ["SPAMNB_MODEL"]).labels_by_digest().get(identity(raw))


def has_tokens(model, raw):
    with read_ledger(str(model)) as ledger:
        return bool(ledger.recent.tokens_of(identity(raw), words_only=False))


def interrupted(mails, interruption):
    yield from mails
    interruption()


def test_a_correction_does_not_wait_for_a_bulk_that_is_being_read_and_outranks_it(model):
    def correct():
        assert process("learn", "--spam", stdin=BULK[0].raw).returncode == 0

    outcome = new_lessons.correct(str(model), interrupted(BULK, correct))
    assert (len(outcome.changes), outcome.unchanged) == (19, 1)
    assert spamnb.load().messages == {"ham": 49, "spam": 31}


def test_a_correction_between_two_chunks_of_a_bulk_is_kept(model, monkeypatch):
    holds = []

    @contextmanager
    def overtaken(path):
        with writing(path) as ledger:
            yield ledger
        holds.append(spamnb.load().messages["ham"])
        if len(holds) == 1:  # one that is learned, one that is yet to be, and one of its own
            for raw in (BULK[0].raw, BULK[-1].raw, NEW_SPAM):
                assert process("learn", "--spam", stdin=raw).returncode == 0

    monkeypatch.setattr(unseen, "CHUNK", 8)
    monkeypatch.setattr(writer, "writing", overtaken)
    outcome = new_lessons.correct(str(model), BULK)
    assert holds == [38, 45, 48]
    assert [change.source for change in outcome.changes] == [each.source for each in BULK[:-1]]
    assert spamnb.load().messages == {"ham": 48, "spam": 33}


def test_a_train_between_two_chunks_loses_none_of_the_bulk(model, monkeypatch):
    trained = []

    @contextmanager
    def overtaken(path):
        with writing(path) as ledger:
            yield ledger
        if not trained:
            trained.append(process("train", HAM, SPAM).returncode)

    monkeypatch.setattr(unseen, "CHUNK", 8)
    monkeypatch.setattr(writer, "writing", overtaken)
    new_lessons.correct(str(model), BULK)
    assert (trained, spamnb.load().messages) == ([0], {"ham": 50, "spam": 30})


@pytest.mark.filterwarnings("ignore:this model lacks")
@pytest.mark.parametrize("options", [{}, {"kind": "multinomial"}])
def test_a_bulk_that_outlasts_a_train_is_learned_by_the_new_model(options, model, tmp_path):
    bulk, expected = [*BULK, Mail("", NEW_SPAM, "ham")], tmp_path / "expected.npz"

    def train(path=model):
        spamnb.train(HAM, [SPAM, A_SPAM], **options).save(path)

    new_lessons.correct(str(model), interrupted(bulk, train))
    train(expected)
    new_lessons.correct(str(expected), bulk)
    assert label_of(NEW_SPAM) == "ham"
    assert arrays_of(model)["counts"] == arrays_of(expected)["counts"]


def test_tokens_that_were_read_for_other_options_are_never_counted(model, cli):
    spamnb.learn(NEW_HAM, "ham")
    with pytest.raises(spamnb.SpamnbError, match="run this again"):
        new_lessons.correct(
            str(model), interrupted(BULK * 6, lambda: cli("train", HAM, SPAM, "--words-only"))
        )
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


@pytest.fixture
def slow_train(tmp_path):
    """A `train` that has begun, and goes on only when it is given its last message."""
    os.mkfifo(last := tmp_path / "last.eml")
    started = []

    def start(*options):
        command, pipe = [*COMMAND, "train", HAM, SPAM, "--spam", last, *options], subprocess.PIPE
        started.append(train := subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        fifo = open(last, "wb")  # noqa: SIM115

        def finish():
            with fifo:
                fifo.write(mail("the last"))
            return "".join(train.communicate(timeout=120))

        return train, finish

    yield start
    for train in started:
        train.kill()
        train.communicate()


@pytest.mark.parametrize("keeps_text", [True, False])
def test_lessons_acknowledged_during_a_train_are_in_the_new_model(keeps_text, model, slow_train):
    History(str(model)).keep_text(keeps_text)
    known = mail("another")
    _, finish = slow_train()
    for raw, label in [(NEW_HAM, "spam"), (NEW_HAM, "ham"), (NEW_SPAM, "bills"), (known, "spam")]:
        spamnb.learn(raw, label)
    spamnb.forget(OLD_SPAM)
    assert "Kept 4 of your corrections" in finish()
    assert has_tokens(model, NEW_HAM) == keeps_text
    assert list(map(label_of, [NEW_HAM, NEW_SPAM, known, OLD_SPAM])) == [
        "ham",
        "bills",
        "spam",
        None,
    ]


def test_the_first_train_keeps_lessons_too(slow_train):
    _, finish = slow_train()
    spamnb.learn(NEW_HAM, "ham")
    finish()
    assert spamnb.load().messages == {"ham": 31, "spam": 31}


def test_a_kind_that_cannot_learn_says_so(model, slow_train):
    _, finish = slow_train("--kind", "gda")
    spamnb.learn(NEW_HAM, "ham")
    assert "cannot take the corrections" in finish()


def test_a_killed_train_keeps_no_tokens_for_long(model, slow_train, tmp_path):
    History(str(model)).keep_text(False)
    train, _ = slow_train()
    spamnb.learn(NEW_HAM, "ham")
    train.kill()
    train.wait()
    spamnb.learn(NEW_SPAM, "spam")
    assert not has_tokens(model, NEW_HAM)
    assert spamnb.load().messages == {"ham": 31, "spam": 31}


def test_the_api_carries_lessons_from_train_to_save(model, tmp_path):
    other = tmp_path / "other.npz"
    usual, named = spamnb.train(HAM, SPAM), spamnb.train(HAM, SPAM, path=other)
    spamnb.learn(NEW_HAM, "ham")
    spamnb.learn(NEW_SPAM, "spam", other)
    assert pickle.loads(pickle.dumps(usual)).messages == {"ham": 30, "spam": 30}
    usual.save()
    named.save(other)
    assert spamnb.load().messages == {"ham": 31, "spam": 30}
    assert spamnb.load(other).messages == {"ham": 30, "spam": 31}


def test_lessons_that_wait_beside_a_model_are_not_read_as_mail(model, tmp_path):
    spamnb.learn(NEW_SPAM, "spam")
    queue.enqueue(str(model), [Mail("-", NEW_SPAM, "spam")])
    assert list(Reader().read([str(tmp_path)], "ham")) == []
