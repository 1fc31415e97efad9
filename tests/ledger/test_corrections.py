"""The newest lesson wins, whatever happens to the model; and a lesson can be taken back."""

import os
import resource
import shutil
import sqlite3
import stat
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import spamnb
from spamnb.frozen.identity import identity
from spamnb.history.reading import entries
from spamnb.history.record import DAY, History
from spamnb.ledger.file import read_ledger
from spamnb.model.model import Model
from spamnb.stores.mail import Mail
from spamnb.teaching import new_lessons, queue, training, unseen, writer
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


def set_clock(monkeypatch, now):
    ticks = iter(range(10**9))
    monkeypatch.setattr("time.time", lambda: now + next(ticks) / 1e4)


def calls(path):
    return sorted(entry.number for entry in entries(str(path)) if entry.number)


def essence_of(path):
    """Every array that scoring reads, and every record."""
    arrays, model = arrays_of(path), Model.load(str(path))
    records = model.records_of(model.lessons.records["digest"].tolist())
    return records, {
        name: arrays[name] for name in arrays if not name.startswith(("lesson_", "meta"))
    }


def stored(model):
    """The messages of the pool whose tokens are in the ledger."""
    with read_ledger(str(model)) as ledger:
        return [n for n, raw in enumerate(POOL) if ledger.recent.tokens_of(identity(raw), False)]


class Lessons(RuleBasedStateMachine):
    """Against a plain list of the events that stand. Messages 0 to 3 are also trained on."""

    @initialize()
    def begin(self):
        self.work = Path(tempfile.mkdtemp())
        self.path, self.calls = str(self.work / "model.npz"), {}
        self.stores = folder_of(self.work / "h", POOL[:2]), folder_of(self.work / "s", POOL[2:4])
        self.clock = pytest.MonkeyPatch()
        self.train()
        self.train()
        self.back_up()

    @rule()
    def train(self):
        spamnb.train(*self.stores, kind="multinomial").save(self.path)

    @rule()
    def restore(self):
        training.restore(self.path, None)

    @rule(days=st.sampled_from([-20, 0, 9]))
    def set_the_clock(self, days):
        self.clock.undo()
        set_clock(self.clock, time.time() + days * DAY)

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
        new_lessons.correct(self.path, [Mail("", POOL[number], label) for number in numbers])
        (when,) = set(calls(self.path)) - set(before)
        self.calls[when] = dict.fromkeys(numbers, label)
        if way == "killed":  # just before the save
            Path(self.path).write_bytes(saved)

    @rule(number=st.integers(0, 5), label=st.sampled_from(["ham", "spam"]))
    def hook(self, number, label):
        queue.enqueue(self.path, [Mail("-", POOL[number], label)])
        self.calls[calls(self.path)[-1]] = {number: label}

    @precondition(lambda self: self.calls)
    @rule(data=st.data())
    def undo(self, data):
        when = sorted(self.calls)[-data.draw(st.integers(1, len(self.calls)))]
        later = {number for other, call in self.calls.items() if other > when for number in call}
        standing = self.calls[when].keys() - later
        (undone,) = take_back(self.path, [when])
        if standing:
            assert undone[:2] == (len(standing), len(self.calls.pop(when).keys() & later))
        else:
            assert "has since been" in undone.refusal

    def newest_lessons(self):
        return {n: label for when in sorted(self.calls) for n, label in self.calls[when].items()}

    @invariant()
    def a_copy_that_catches_up_has_the_newest_lessons(self):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copy(self.path, scratch)
            for path in self.work.glob("*.ledger*"):
                shutil.copy(path, scratch)
            writer.catch_up(copy)
            model = Model.load(copy)
        wanted = dict(enumerate(["ham", "ham", "spam", "spam"])) | self.newest_lessons()
        wanted = {POOL[number]: label for number, label in wanted.items() if label}
        assert model.labels_by_digest() == {identity(raw): each for raw, each in wanted.items()}
        tokens = sum(len(spamnb.tokenize(raw)) for raw in wanted)
        assert model.kind.counts.sum() == tokens

    def teardown(self):
        self.clock.undo()
        shutil.rmtree(self.work)


TestLessons = Lessons.TestCase
TestLessons.settings = settings(max_examples=20, stateful_step_count=16, phases=[Phase.generate])


@pytest.mark.parametrize("lost", ["*.recent", "*.ledger*"])
def test_corrections_decide_what_train_reads_for_good(lost, cli, model, tmp_path):
    cli("learn", "--spam", stdin=OLD_HAM)
    cli("forget", stdin=(second := read_all(HAM)[1]))
    for path in tmp_path.glob(lost):
        path.unlink()
    assert "Kept 2 of your corrections" in cli("train", HAM, SPAM).out
    cli("train", HAM, A_SPAM)
    assert (label_of(OLD_HAM), label_of(second)) == ("spam", None)
    assert "1 of your corrections are of mail that was not read" in cli("train", A_HAM, SPAM).err
    cli("train", HAM, SPAM)
    assert (label_of(OLD_HAM), label_of(second)) == ("spam", None)


@pytest.mark.parametrize("call", [["learn", "--spam"], ["learn", "--class", "bills"], ["forget"]])
def test_one_undo_gives_the_same_model_after_the_mail_is_gone(call, cli, tmp_path, monkeypatch):
    many = [mail(f"weekly report number{number}") for number in range(150)]
    cli("train", "--ham", HAM, folder_of(tmp_path / "reports", many), "--spam", SPAM)
    before = essence_of(model := tmp_path / "model.npz")
    monkeypatch.setattr(unseen, "CHUNK", 60)
    cli(*call, tmp_path / "reports", NEW)
    shutil.rmtree(tmp_path / "reports")
    assert take_back(str(model), calls(model))[0][:2] == (154, 0)
    assert essence_of(model) == before


def test_undone_mail_is_read_by_the_next_train(cli, model):
    cli("learn", "--spam", A_HAM)
    take_back(str(model), calls(model))
    cli("train", "--ham", HAM, A_HAM, "--spam", SPAM)
    assert label_of(NEW_HAM) == "ham"


def test_undo_after_a_train_goes_back_to_the_label_of_that_train(cli, model):
    cli("learn", "--spam", A_HAM)
    cli("train", "--ham", HAM, A_HAM, "--spam", SPAM)
    assert label_of(NEW_HAM) == "spam"
    take_back(str(model), calls(model))
    assert label_of(NEW_HAM) == "ham"


def test_an_mbox_on_standard_input_is_many_messages(cli, model):
    box = b"".join(b"From x Tue Mar  4 09:15:00 2025\n%s\n" % raw for raw in POOL)
    assert "Learned 6 as spam" in cli("learn", "--spam", stdin=box).out
    assert "Forgot 6" in cli("forget", stdin=box).out


def test_a_lesson_that_cannot_be_saved_waits_and_is_not_logged_as_learned(cli, model):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    def logged():
        return [each["event"] for each in cli("log", "--json").json_lines()]

    done = process("learn", "--ham", stdin=POOL[0], preexec_fn=little_room)
    assert (done.returncode, done.stderr.count(b"\n"), logged()) == (3, 1, ["queued", "failed"])
    assert b"lessons wait" in done.stderr
    assert (cli("info", "--json").json()["queued"], cli("status").status) == (1, 3)
    cli("learn", "--flush")
    assert (label_of(POOL[0]), logged(), cli("status").status) == ("ham", ["taught", "failed"], 0)


def test_the_words_of_a_lesson_are_stored_only_as_hashes(model, tmp_path):
    spamnb.learn(mail("swordfish"), "ham")
    assert not any(b"swordfish" in path.read_bytes() for path in tmp_path.glob("*.ledger*"))


def test_words_leave_the_disk_with_no_further_lesson(cli, model, monkeypatch):
    cli("learn", "--ham", folder_of(model.parent / "private", POOL))
    with read_ledger(str(model)) as ledger:
        keys, now = ledger.recent.tokens_of(identity(POOL[0]), False).keys, time.time()
    for day in (29, 40, 41, 42):
        assert keys in Path(f"{model}.ledger.recent").read_bytes()
        set_clock(monkeypatch, now + day * DAY + (day > 29) * 30 * DAY)
        cli("status")
    assert (stored(model), calls(model), label_of(POOL[0])) == ([], [], "ham")
    assert keys not in Path(f"{model}.ledger.recent").read_bytes()


def test_one_run_with_a_wrong_clock_expires_nothing_and_outranks_nothing(cli, model, monkeypatch):
    spamnb.learn(POOL[0], "ham")
    with monkeypatch.context() as clock:
        set_clock(clock, time.time() + 400 * DAY)
        spamnb.learn(POOL[1], "ham")
    spamnb.learn(POOL[1], "spam")
    assert (stored(model), label_of(POOL[1])) == ([0, 1], "spam")
    cli("undo", "--since", "1h")
    assert (label_of(POOL[0]), label_of(POOL[1])) == (None, "ham")


@pytest.mark.parametrize("sharing", [History.mark_shared, lambda h: os.chmod(h._model, 0o640)])
def test_corrections_last_whoever_shares_the_model(sharing, cli, model):
    sharing(History(str(model)))
    spamnb.learn(POOL[0], "ham")
    cli("train", HAM, SPAM, "--words-only")
    cli("train", HAM, SPAM)
    assert label_of(POOL[0]) == "ham"


def test_no_text_gives_the_words_up_and_says_what_that_costs(cli, model):
    spamnb.learn(POOL[0], "ham")
    assert "`undo` cannot take back" in cli("log", "--no-text").out
    queue.enqueue(str(model), [Mail("-", POOL[1], "ham")])
    spamnb.learn(POOL[2], "ham")
    assert (spamnb.load().messages["ham"], stored(model)) == (33, [])
    cli("undo", "t1").assert_refused("no longer stored")


@pytest.mark.parametrize(("mode", "private"), [(0o600, 0o600), (0o644, 0o600), (0o660, 0o660)])
def test_every_file_is_the_models_owners(mode, private, cli, model, tmp_path):
    model.chmod(mode)
    if os.geteuid() == 0:
        os.chown(model, 4321, 4321)
    spamnb.learn(POOL[0], "ham")
    cli("allow", "ann@friend.example")
    cli("train", HAM, SPAM)
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {model.stat().st_uid}
    modes = [stat.S_IMODE(os.stat(f"{model}.ledger{end}").st_mode) for end in ("", ".recent")]
    assert modes == [mode, private]


def test_a_delivery_does_not_wait_for_a_locked_ledger(cli, model):
    cli("block", "example.org")
    with closing(sqlite3.connect(f"{model}.ledger")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert b"; list=block" in process("filter", stdin=POOL[0]).stdout


@pytest.mark.parametrize("ending", [".ledger", ".ledger.recent"])
def test_a_damaged_file_is_named_and_deleting_it_loses_no_lesson(ending, cli, model):
    spamnb.learn(OLD_HAM, "spam")
    os.truncate(path := f"{model}{ending}", 10_000)
    cli("learn", "--ham", A_HAM).assert_refused(f"{path} is damaged", "delete it")
    assert (cli("status").status, f"{path} is damaged" in cli("status").out) == (3, True)
    assert process("filter", stdin=NEW_SPAM).returncode == 0
    os.unlink(path)
    cli("learn", "--ham", A_HAM)
    cli("train", HAM, SPAM)
    assert (label_of(OLD_HAM), label_of(NEW_HAM)) == ("spam", "ham")


def test_a_ledger_from_a_backup_takes_the_models_later_corrections(cli, model, tmp_path):
    spamnb.learn(OLD_HAM, "spam")
    backup = {path: path.read_bytes() for path in tmp_path.glob("*.ledger*")}
    spamnb.learn(OLD_HAM, "bills")
    for path, content in backup.items():
        path.write_bytes(content)
    spamnb.learn(POOL[0], "ham")
    cli("train", HAM, SPAM)
    assert (label_of(OLD_HAM), label_of(POOL[0])) == ("bills", "ham")


def test_slips_are_refused_before_anything_changes(cli, model, tmp_path):
    letter = Path(shutil.copy(A_HAM, tmp_path / "letter.eml"))
    cli("train", HAM, SPAM, "-m", letter).assert_refused("is mail, not a model")
    cli("restore", model, "-m", letter).assert_refused("is mail, not a model")
    cli("restore", model).assert_refused("in use")
    cli("restore", shutil.copy(model, tmp_path / "other.npz.previous")).assert_refused("--model")
    assert letter.read_bytes() == NEW_HAM
    assert not list(tmp_path.glob("model.npz.*"))
