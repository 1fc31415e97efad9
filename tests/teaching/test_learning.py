import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import spamnb
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.stores.reader import Mail
from tests.support import A_HAM, A_SPAM, HAM, NEW, SPAM, arrays_of, folder_of, mail, read_all

POOL = read_all(HAM)[:4] + read_all(SPAM)[:4]
DELIVERIES = [
    lambda raw: raw,
    lambda raw: (
        b"Received: from far.example\nX-Spamnb: ham\nStatus: RO\nX-Novel: 1\n" + raw + b"\n"
    ),
    lambda raw: b"From x Tue Mar  4 09:15:00 2025\nDelivered-To: y\n" + raw.replace(b"\n", b"\r\n"),
    lambda raw: raw.partition(b"\n")[2],  # without its Return-Path
]


def counts_of(path):
    return [arrays_of(path)[name] for name in ("keys", "counts", "messages")]


def counts_by_class(model):
    table = model.kind.counts
    return {
        name: (
            model.messages[name],
            {k: n for k, n in zip(model.keys.tolist(), counts, strict=True) if n},
        )
        for name, counts in zip(model.classes, table.T.tolist(), strict=True)
    }


class Corrections(RuleBasedStateMachine):
    """Whatever was done, the model has the labels, and the counts, of what it should now know."""

    @initialize(kind=st.sampled_from(["calibrated", "bernoulli", "multinomial"]))
    def train(self, kind):
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.kind = str(Path(self.folder.name, "model.npz")), kind
        self.known = {-1: Mail("", mail("always"), "ham"), 4: Mail("", POOL[4], "spam")}
        self.from_scratch().write(self.path)

    def from_scratch(self):
        classes = dict.fromkeys(["ham", "spam", *(one.label for one in self.known.values())])
        return fit(Corpus.read(self.known.values(), classes, Needs()), Settings(self.kind))

    @rule(number=st.integers(0, 7), deliver=st.sampled_from(DELIVERIES),
          label=st.sampled_from(["ham", "spam", "bills", "lists", None]))  # fmt: skip
    def correct(self, number, deliver, label):
        raw, was = deliver(POOL[number]), self.known.get(number, Mail("", b"", None)).label
        change = spamnb.learn(raw, label, self.path) if label else spamnb.forget(raw, self.path)
        assert (change.was, change.now) == (was, label)
        if label is None:
            self.known.pop(number, None)
        elif label != was:
            self.known[number] = Mail("", raw, label)

    @invariant()
    def equals_training_at_once(self):
        stepwise, at_once = Model.load(self.path), self.from_scratch()
        assert stepwise.labels_by_digest() == at_once.labels_by_digest()
        if self.kind != "calibrated":  # that one does not count what it knows well
            assert stepwise.keys.tolist() == at_once.keys.tolist()
            assert counts_by_class(stepwise) == counts_by_class(at_once)
        gone = [one._replace(label="") for one in self.known.values()]
        corrections.apply(stepwise, Corpus.read(gone, [], Needs()))
        assert (len(stepwise.keys), stepwise.messages) == (0, {"ham": 0, "spam": 0})

    def teardown(self):
        self.folder.cleanup()


TestCorrections = Corrections.TestCase
TestCorrections.settings = settings(
    max_examples=12, stateful_step_count=12, phases=[Phase.generate]
)


@pytest.mark.parametrize(
    "options", [[], ["--kind=multinomial", "--min-count=2"], ["--max-features=50"]]
)
def test_learning_then_forgetting_restores_the_counts(options, cli, tmp_path):
    cli("train", HAM, SPAM, *options)
    before = counts_of(tmp_path / "model.npz")
    assert "Learned 4 as bills" in cli("learn", "--class", "bills", NEW).out
    assert "Forgot 4" in cli("forget", NEW).out
    assert counts_of(tmp_path / "model.npz") == before


def test_a_correction_shows_its_effect_and_a_repeat_has_none(cli, model):
    first = cli("learn", "--ham", stdin=A_SPAM.read_bytes()).out
    assert "learned as ham; verdict before spam" in first
    assert "after ham" in first
    before = counts_of(model)
    assert "already learned as ham" in cli("learn", "--ham", A_SPAM).out
    assert "never learned" in cli("forget", A_HAM).out
    assert counts_of(model) == before
    assert "moved from ham to spam" in cli("learn", "--spam", A_SPAM).out


def test_learn_starts_from_nothing(cli, trained, tmp_path):
    assert "10 more spam" in cli("learn", "--ham", HAM).err
    assert cli("learn", "--spam", "--quiet", SPAM) == (0, "", "")
    assert counts_of(tmp_path / "model.npz") == counts_of(trained)  # the first 50 all count


def test_a_nightly_learn_of_known_mail_writes_nothing(cli, model, tmp_path):
    folder = folder_of(tmp_path / "archive", [mail(f"note {number}") for number in range(120)])
    cli("learn", "--ham", folder)
    before = model.read_bytes()
    assert "Learned 0 as ham; 120 needed no change" in cli("learn", "--ham", folder).out
    assert model.read_bytes() == before


def test_a_tiny_new_class_takes_no_ordinary_ham(cli, model):
    assert "new class" in cli("learn", "--class", "lunch", A_HAM).err
    verdicts = [row["verdict"] for row in cli("classify", "--json", NEW).json_lines()]
    assert verdicts == ["ham", "lunch", "spam", "spam"]


def test_saving_over_other_lessons_keeps_the_corrections_and_warns_of_the_rest(model):
    stale = spamnb.load()
    spamnb.train([HAM, A_HAM], SPAM).save()
    spamnb.learn(A_SPAM.read_bytes(), "spam")
    with pytest.warns(UserWarning, match="lacks 1 "):
        stale.save()
    assert spamnb.load().messages == {"ham": 30, "spam": 31}


def test_a_reused_message_id_is_not_the_same_message(model):
    for subject, body in [("a", "one"), ("a", "two"), ("b", "two")]:
        raw = mail(body, headers=f"Message-ID: <same@example.org>\nSubject: {subject}\n")
        assert spamnb.learn(raw, "spam").was is None


def test_an_empty_folder_is_an_ordinary_day_but_an_empty_pipe_is_not(cli, model, tmp_path):
    (tmp_path / "junk").mkdir()
    assert cli("learn", "--spam", "-q", tmp_path / "junk") == (0, "", "")
    cli("learn", "--spam").assert_refused("standard input")
    cli("learn", "--spam", "--ham", A_HAM).assert_refused("one of")


@pytest.mark.parametrize("kind", ["categorical", "gaussian", "mixed", "gda", "logistic"])
def test_kinds_that_cannot_learn_point_to_train(kind, cli):
    cli("train", HAM, SPAM, "--kind", kind)
    for command in (["learn", "--spam", A_SPAM], ["forget", A_SPAM], ["prune"]):
        cli(*command).assert_refused(kind, "spamnb train")


def test_pruning_bounds_the_model_and_counts_never_go_negative(cli, model):
    counts = np.array(arrays_of(model)["counts"]).sum(axis=1)
    assert f"Kept {(counts >= 2).sum():,} of {len(counts):,}" in cli("prune").out
    cli("prune", "--max-tokens", 300)
    assert cli("info", "--json").json()["vocabulary"] == 300
    assert "Learned 0" in cli("learn", "--ham", HAM).out
    cli("learn", "--ham", NEW)
    cli("forget", HAM, SPAM)
    assert cli("info", "--json").json()["messages"] == {"ham": 4, "spam": 0}
    assert np.min(arrays_of(model)["counts"]) == 0


def test_info_warns_of_lopsided_training(cli, tmp_path):
    for number in range(10):
        spamnb.learn(mail(f"spam {number}"), "spam")
    box = b"".join(
        b"From x Tue Mar  4 09:15:00 2025\n" + mail(f"ham {n}") + b"\n" for n in range(100)
    )
    (tmp_path / "box").write_bytes(box)
    cli("learn", "--ham", tmp_path / "box")
    _, out, err = cli("info")
    assert "100 ham, 10 spam" in out
    assert "only 10 spam" in err
    assert "lopsided" in err
