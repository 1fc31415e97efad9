"""The newest act wins, whatever happens to the model; and a call can be taken back."""

import os
import resource
import shutil
import stat
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import spamnb
from spamnb.frozen.identity import identity
from spamnb.history.reading import entries
from spamnb.history.record import DAY, TAUGHT, History
from spamnb.model.model import Model
from spamnb.stores.mail import Mail
from spamnb.teaching import folder, learning, training, writer
from spamnb.teaching.queue import Queue
from spamnb.teaching.undoing import take_back
from tests.support import (
    A_HAM,
    A_SPAM,
    HAM,
    NEW,
    SPAM,
    arrays_of,
    folder_of,
    mail,
    process,
    read_all,
)

pytestmark = pytest.mark.filterwarnings("ignore:this model lacks")
NEW_HAM, NEW_SPAM, OLD_HAM = A_HAM.read_bytes(), A_SPAM.read_bytes(), read_all(HAM)[0]
POOL = [mail(f"note number{number}") for number in range(6)]


def label_of(raw, path=None):
    return Model.load(str(path or os.environ["SPAMNB_MODEL"])).labels_by_digest().get(identity(raw))


def calls(path):
    return [entry.time for entry in entries(str(path)) if entry.kind == TAUGHT]


def essence_of(path):
    """Every array that scoring reads, and every act."""
    arrays, model = arrays_of(path), Model.load(str(path))
    acts = model.acts(model.lessons.records["digest"].tolist())
    return acts, {name: arrays[name] for name in arrays if not name.startswith("lesson_")}


def kept(model):
    return sorted(Path(f"{model}.lessons").glob("[0-9]*"))


class Acts(RuleBasedStateMachine):
    """Against a plain list of the calls that stand. Messages 0 to 3 are also trained on."""

    @initialize()
    def begin(self):
        self.work = Path(tempfile.mkdtemp())
        self.path, self.calls = str(self.work / "model.npz"), {}
        self.stores = folder_of(self.work / "h", POOL[:2]), folder_of(self.work / "s", POOL[2:4])
        self.train()
        self.train()
        self.back_up()

    @rule()
    def train(self):
        spamnb.train(*self.stores, kind="multinomial").save(self.path)

    @rule()
    def restore(self):
        training.restore(self.path, None)

    @rule()
    def back_up(self):
        shutil.copy(self.path, self.work / "backup")

    @rule()
    def copy_back(self):
        shutil.copy(self.work / "backup", self.path)

    @rule(numbers=st.sets(st.integers(0, 5), min_size=1), way=st.sampled_from(["now", "killed"]),
          label=st.sampled_from(["ham", "spam", "bills", ""]))  # fmt: skip
    def correct(self, numbers, label, way):
        writer.catch_up(self.path)
        before, saved = calls(self.path), Path(self.path).read_bytes()
        learning.correct(self.path, [Mail("", POOL[number], label) for number in numbers])
        (when,) = set(calls(self.path)) - set(before)
        self.calls[when] = dict.fromkeys(numbers, label)
        if way == "killed":  # just before the save
            Path(self.path).write_bytes(saved)

    @rule(number=st.integers(0, 5), label=st.sampled_from(["ham", "spam"]))
    def hook(self, number, label):
        (queue := Queue(self.path)).add([Mail("-", POOL[number], label)])
        self.calls[queue.folder.newest_time()] = {number: label}

    @precondition(lambda self: self.calls)
    @rule(data=st.data())
    def undo(self, data):
        when = sorted(self.calls)[-data.draw(st.integers(1, len(self.calls)))]
        later = {number for other, call in self.calls.items() if other > when for number in call}
        standing = self.calls[when].keys() - later
        if standing:
            assert take_back(self.path, when) == (
                len(standing),
                len(self.calls[when].keys() & later),
            )
            del self.calls[when]
        else:
            with pytest.raises(spamnb.SpamnbError, match="later"):
                take_back(self.path, when)

    def newest_acts(self):
        return {n: label for when in sorted(self.calls) for n, label in self.calls[when].items()}

    @invariant()
    def a_copy_that_catches_up_has_the_newest_acts(self):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copy(self.path, scratch)
            if os.path.exists(lessons := f"{self.path}.lessons"):
                shutil.copytree(lessons, f"{copy}.lessons")
            writer.catch_up(copy)
            model = Model.load(copy)
        wanted = dict(enumerate(["ham", "ham", "spam", "spam"])) | self.newest_acts()
        wanted = {POOL[number]: label for number, label in wanted.items() if label}
        assert model.labels_by_digest() == {identity(raw): each for raw, each in wanted.items()}
        tokens = sum(len(spamnb.tokenize(raw)) for raw in wanted)
        assert model.kind.counts.sum() == tokens

    def teardown(self):
        shutil.rmtree(self.work)


TestActs = Acts.TestCase
TestActs.settings = settings(max_examples=15, stateful_step_count=16, phases=[Phase.generate])


def test_acts_decide_what_train_reads_long_after_their_calls_have_gone(cli, model):
    cli("learn", "--spam", stdin=OLD_HAM)
    cli("forget", stdin=(second := read_all(HAM)[1]))
    shutil.rmtree(f"{model}.lessons")
    assert "Kept 2 of your corrections" in cli("train", HAM, SPAM).out
    cli("train", HAM, A_SPAM)
    assert (label_of(OLD_HAM), label_of(second)) == ("spam", None)
    cli("train", A_HAM, SPAM)
    cli("train", HAM, SPAM)
    assert label_of(second) is None


@pytest.mark.parametrize("call", [["learn", "--spam"], ["learn", "--class", "bills"], ["forget"]])
def test_one_undo_gives_the_same_model_after_the_mail_is_gone(call, cli, tmp_path, monkeypatch):
    many = [mail(f"weekly report number{number}") for number in range(150)]
    cli("train", "--ham", HAM, folder_of(tmp_path / "reports", many), "--spam", SPAM)
    before = essence_of(model := tmp_path / "model.npz")
    monkeypatch.setattr(writer, "CHUNK", 60)
    cli(*call, tmp_path / "reports", NEW)
    shutil.rmtree(tmp_path / "reports")
    assert take_back(str(model), *calls(model)) == (154, 0)
    assert essence_of(model) == before


def test_undone_mail_is_read_by_the_next_train(cli, model):
    cli("learn", "--spam", A_HAM)
    take_back(str(model), *calls(model))
    cli("train", "--ham", HAM, A_HAM, "--spam", SPAM)
    assert label_of(NEW_HAM) == "ham"


def test_undo_after_a_train_goes_back_to_the_label_of_that_train(cli, model):
    cli("learn", "--spam", A_HAM)
    cli("train", "--ham", HAM, A_HAM, "--spam", SPAM)
    assert label_of(NEW_HAM) == "spam"
    take_back(str(model), *calls(model))
    assert label_of(NEW_HAM) == "ham"


def test_an_mbox_on_standard_input_is_many_messages(cli, model):
    box = b"".join(b"From x Tue Mar  4 09:15:00 2025\n%s\n" % raw for raw in POOL)
    assert "Learned 6 as spam" in cli("learn", "--spam", stdin=box).out
    assert "Forgot 6" in cli("forget", stdin=box).out


def test_a_lesson_that_cannot_be_saved_waits_and_is_in_the_log(cli, model):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = process("learn", "--ham", stdin=POOL[0], preexec_fn=little_room)
    assert (done.returncode, done.stderr.count(b"\n"), len(calls(model))) == (3, 1, 1)
    assert b"lessons wait" in done.stderr
    assert cli("info", "--json").json()["queued"] == 1
    cli("learn", "--flush")
    assert (label_of(POOL[0]), len(calls(model))) == ("ham", 1)


def test_a_kept_call_is_private_and_has_no_text(model):
    spamnb.learn(mail("swordfish", headers="Subject: halibut\n"), "ham")
    (file,) = kept(model)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not any(word in file.read_bytes() for word in (b"swordfish", b"halibut"))


def test_calls_expire_by_age_and_by_size(model, monkeypatch):
    spamnb.learn(POOL[0], "ham")
    os.utime(*kept(model), (time.time() - 31 * DAY,) * 2)
    spamnb.learn(POOL[1], "ham")
    with pytest.raises(spamnb.SpamnbError, match="not kept"):
        take_back(str(model), calls(model)[0])
    monkeypatch.setattr(folder, "MOST_KEPT_BYTES", 2.5 * kept(model)[0].stat().st_size)
    for raw in POOL[2:]:
        spamnb.learn(raw, "ham")
    assert len(kept(model)) == 2


def test_one_run_with_a_wrong_clock_expires_nothing_and_outranks_nothing(model, monkeypatch):
    spamnb.learn(POOL[0], "ham")
    with monkeypatch.context() as clock:
        clock.setattr("time.time", lambda now=time.time(): now + 400 * DAY)  # noqa: B008
        spamnb.learn(POOL[1], "ham")
    spamnb.learn(POOL[1], "spam")
    assert (len(kept(model)), label_of(POOL[1])) == (3, "spam")


@pytest.mark.parametrize("why", [History.mark_shared, lambda history: history.keep_text(False)])
def test_no_tokens_stay_where_no_text_may(why, model):
    why(History(str(model)))
    Queue(str(model)).add([Mail("-", POOL[0], "ham")])
    spamnb.learn(POOL[1], "ham")
    assert (spamnb.load().messages["ham"], kept(model)) == (32, [])


def test_slips_are_refused_before_anything_changes(cli, model, tmp_path):
    letter = Path(shutil.copy(A_HAM, tmp_path / "letter.eml"))
    cli("train", HAM, SPAM, "-m", letter).assert_refused("is mail, not a model")
    cli("restore", model, "-m", letter).assert_refused("is mail, not a model")
    cli("restore", model).assert_refused("in use")
    cli("restore", shutil.copy(model, tmp_path / "other.npz.previous")).assert_refused("--model")
    assert letter.read_bytes() == NEW_HAM
    assert not list(tmp_path.glob("model.npz.*"))
