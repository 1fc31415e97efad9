"""The newest lesson on a message wins, whatever happens to the model in between."""

import os
import random
import shutil
import time
from resource import RLIMIT_FSIZE, setrlimit

import pytest

import spamnb
from spamnb.errors import CannotSave, SpamnbError
from spamnb.frozen.identity import identity
from spamnb.model.model import Model
from spamnb.sorting.state.file import read_state
from tests.sorting.conftest import label_of, labels, lessons, only
from tests.sorting.test_answers import logged, status
from tests.sorting.test_mishaps import killed_at
from tests.sorting.users import HAMS, SEEN, SPAMS, a_ham, a_spam, letter
from tests.support import HAM, SPAM, process

pytestmark = only("maildir")
FOLDERS = "INBOX", "Junk", "Archive"


class Lessons:
    """A user who teaches in every way at random, and a dictionary of the newest labels."""

    def __init__(self, user, sort, cli, seed, monkeypatch):
        self.ahead, real_time = 0, time.time
        monkeypatch.setattr("time.time", lambda: real_time() + self.ahead)
        self.user, self.sort, self.cli, self.dice = user, sort, cli, random.Random(seed)
        self.model = os.environ["SPAMNB_MODEL"]
        user.furnish()
        self.where = {a_ham(sender=f"s{n}@example.net"): FOLDERS[n % 2 + 1] for n in range(4)}
        for raw, folder in self.where.items():
            user.add(folder, raw, SEEN, days_old=40)
        self.newest = {raw: "spam" if at == "Junk" else "ham" for raw, at in self.where.items()}
        self.seen, self.called, self.is_replaced = dict(self.where), set(), False
        self.undoable = {}  # by id: the message, its label before, and whether it is overtaken
        self.run()
        shutil.copy(self.model, self.model + ".backup")

    def _teach(self, raw, label, event):
        for each in self.undoable.values():
            each[2] |= each[0] == raw
        if event and not self.is_replaced:
            self.undoable[event["id"]] = [raw, self.newest[raw], False]
        self.newest[raw] = label

    def _log(self):
        return self.cli("log", "--json").json_lines()

    def move(self):
        raw = self.dice.choice(list(self.where))
        target = self.dice.choice([each for each in FOLDERS if each != self.where[raw]])
        self.user.move(raw, self.where[raw], target)
        self.where[raw] = target

    def call(self):
        raw, label = self.dice.choice(list(self.where)), self.dice.choice(["ham", "spam", None])
        command = ["learn", f"--{label}"] if label else ["forget"]
        known = self._log()
        assert self.cli(*command, stdin=raw).status == 0
        assert label_of(raw) == label
        self._teach(raw, label, next(each for each in self._log() if each not in known))
        self.called.add(raw)

    def undo(self):
        self.run()
        if self.undoable:
            event = self.dice.choice(list(self.undoable))
            raw, before, is_overtaken = self.undoable.pop(event)
            ran = self.cli("undo", event)
            if is_overtaken:
                ran.assert_refused("was not undone")
            else:
                assert ran.status == 0, ran.err
                self.undoable = {k: each for k, each in self.undoable.items() if each[0] != raw}
                self.newest[raw] = before
            self.run()

    def train(self):
        self.is_replaced = self.cli("train", HAM, SPAM).status == 0
        assert self.is_replaced

    def restore(self):
        self.is_replaced |= self.cli("restore").status == 0

    def copy_back(self):
        shutil.copy(self.model + ".backup", self.model)
        self.is_replaced = True

    def set_the_clock(self):
        self.ahead = self.dice.choice([-9, 0, 9]) * 86_400

    def kill(self):
        known = self._log()
        killed_at(self.dice.randrange(8), self.user)
        self.run(known)

    def run(self, known=None):
        known = {each["id"] for each in (self._log() if known is None else known)}
        self.sort()
        events = [e for e in self._log() if e["event"] == "learned" and e["id"] not in known]
        for number, (raw, folder) in enumerate(self.where.items()):
            was, label = self.seen[raw], "spam" if folder == "Junk" else "ham"
            is_lesson = folder != was and (was, folder) != ("Archive", "INBOX")
            # Beside a `learn` or `forget`, a move counts only if it agrees, or rescues good mail.
            wins = self.newest[raw] in ("spam", label) or was == "Junk"
            if is_lesson and (raw not in self.called or wins):
                own = [each for each in events if each["sender"] == f"s{number}@example.net"]
                assert self.is_replaced or len(own) == (label != self.newest[raw])
                self._teach(raw, label, own and own[0])
        self.seen, self.called, self.is_replaced = dict(self.where), set(), False
        taught = labels()
        assert {raw: taught.get(identity(raw)) for raw in self.where} == self.newest


WEIGHTS = {
    Lessons.move: 6,
    Lessons.call: 4,
    Lessons.undo: 2,
    Lessons.train: 1,
    Lessons.restore: 1,
    Lessons.copy_back: 0.5,
    Lessons.kill: 1,
    Lessons.set_the_clock: 1,
    Lessons.run: 4,
}


@pytest.mark.parametrize("seed", [3, 7, 11])
def test_any_order_of_lessons_leaves_the_newest(user, sort, cli, seed, monkeypatch):
    life = Lessons(user, sort, cli, seed, monkeypatch)
    for step in life.dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=40):
        step(life)
    life.run()


def test_a_forget_and_a_rescue_outlast_a_deleted_model(user, sort, cli, settled_in):
    user.move(SPAMS[0], "Junk", "INBOX")
    cli("forget", HAM)
    sort()
    before = labels()
    os.unlink(os.environ["SPAMNB_MODEL"])
    sort()
    assert (labels(), label_of(SPAMS[0]), label_of(HAMS[0])) == (before, "ham", None)


def test_a_move_that_a_hook_has_already_taught_still_counts(user, sort, cli, settled_in):
    missed = user.deliver(a_ham())
    sort()
    user.move(missed, "INBOX", "Junk")
    cli("learn", "--spam", stdin=missed)
    assert (lessons(sort()), status(cli)["missed"]) == ([], 1)


@pytest.mark.parametrize("rescued", [True, False])
def test_where_the_order_is_unknown_good_mail_wins_and_the_log_says_so(
    user, sort, cli, settled_in, rescued
):
    raw, *move = (SPAMS[0], "Junk", "INBOX") if rescued else (HAMS[0], "Archive", "Junk")
    cli("learn", "--spam" if rescued else "--ham", stdin=raw)
    user.move(raw, *move)
    sort()
    assert (label_of(raw), "good mail wins" in cli("log").out) == ("ham", True)


def test_a_rescue_wins_over_a_forget_beside_it(user, sort, cli, settled_in):
    cli("forget", stdin=SPAMS[0])
    user.move(SPAMS[0], "Junk", "INBOX")
    sort()
    assert (label_of(SPAMS[0]), "good mail wins" in cli("log").out) == ("ham", True)


def test_a_lesson_that_is_undone_after_a_kill_stays_undone(user, sort, cli, settled_in):
    def stop(*_):
        raise SpamnbError("stopped after the model was saved")

    user.move(HAMS[0], "Archive", "Junk")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spamnb.sorting.steps.teach._record", stop)
        cli("sort", user.root)
    assert cli("undo", logged(cli, "learned")[0]["id"]).status == 0
    sort()
    assert label_of(HAMS[0]) == "ham"


def test_a_new_ledger_gets_the_accounts_lessons_and_contacts_again(user, sort, cli, settled_in):
    model = os.environ["SPAMNB_MODEL"]
    user.add("Sent", letter("ann@example.net"), SEEN)
    cli("forget", stdin=HAMS[0])
    sort()
    before = labels()
    os.unlink(model + ".ledger")
    sort()
    os.unlink(model)  # so that only the new ledger has them
    sort()
    from_ann = spamnb.load().classify(a_ham(sender="ann@example.net"))
    assert (labels(), from_ann.reason) == (before, "known_but_unproven")


def test_a_letter_outlasts_junkings_from_a_clock_that_was_ahead(user, sort, settled_in, days_pass):
    hers = [user.deliver(a_ham(sender="ann@example.net"), SEEN) for _ in range(2)]
    sort()
    days_pass(365)
    for raw in hers:
        user.move(raw, "INBOX", "Junk")
    sort()
    days_pass(-365)
    user.add("Sent", letter("ann@example.net"), SEEN)
    reply = user.deliver(a_ham(sender="ann@example.net"))
    sort()
    assert user.where(reply) == ["INBOX"]


def test_a_move_outlasts_a_lesson_from_a_clock_that_was_ahead(user, sort, cli, settled_in):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("time.time", lambda: 4e9)
        cli("learn", "--ham", stdin=SPAMS[0])
    sort()
    user.move(SPAMS[0], "Junk", "Archive")
    sort()
    user.move(SPAMS[0], "Archive", "Junk")
    sort()
    assert label_of(SPAMS[0]) == "spam"


def test_one_undo_takes_back_a_wrong_folder_that_sort_has_seen(user, sort, cli, settled_in):
    before = labels()
    cli("learn", "--spam", HAM)
    sort()
    (call,) = logged(cli, "taught")
    assert (call["count"], cli("undo", call["id"]).status) == (30, 0)
    assert (sort(), labels(), logged(cli, "taught")[0]["undone"]) == ([], before, True)


def test_undo_says_what_has_overtaken_an_event(user, sort, cli, settled_in):
    user.move(HAMS[0], "Archive", "Junk")
    sort()
    cli("learn", "--ham", stdin=HAMS[0])
    cli("undo", logged(cli, "learned")[0]["id"]).assert_refused("since been learned as ham")


def test_undone_mail_stays_when_the_accounts_file_is_lost(user, sort, cli, settled_in, tmp_path):
    spam = user.deliver(a_spam())
    sort()
    cli("undo", logged(cli, "filed")[0]["id"])
    next(tmp_path.glob("*.sqlite")).unlink()
    other = user.deliver(a_spam())
    sort()
    assert (user.where(spam), user.where(other)) == (["INBOX"], ["Junk"])
    assert len({each["id"] for each in logged(cli, "filed")}) == 2


def test_no_kill_leaves_a_lesson_without_its_event(user, sort, cli, settled_in):
    for step, raw in enumerate(HAMS):
        user.move(raw, "Archive", "Junk")
        was_killed = killed_at(step, user)
        assert len(logged(cli, "learned")) == step + (label_of(raw) == "spam")
        sort()
        assert len(logged(cli, "learned")) == step + 1
        if not was_killed:
            break
    assert 3 < step < len(HAMS) - 1


def test_a_full_disk_stops_learning_but_not_filing(user, sort, cli, settled_in):
    def no_room(*_, **__):
        raise CannotSave("cannot save the model: No space left on device")

    user.move(HAMS[0], "Archive", "Junk")
    spam = user.deliver(a_spam())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Model, "write", no_room)
        ran = cli("sort", user.root)
    assert (ran.status, "No space" in ran.err, user.where(spam)) == (3, True, ["Junk"])
    assert (status(cli)["state"], logged(cli, "learned")) == ("failing", [])
    assert (sort(), label_of(HAMS[0]), len(logged(cli, "learned"))) == ([], "spam", 1)
    assert status(cli)["state"] == "sorting"


def test_with_no_room_at_all_spam_is_still_filed_once(user, sort, settled_in):
    def sort_with_no_room():
        return process("sort", user.root, preexec_fn=lambda: setrlimit(RLIMIT_FSIZE, (0, 0)))

    user.move(HAMS[0], "Archive", "Junk")
    spam, rescued = user.deliver(a_spam()), user.deliver(a_spam())
    ran = sort_with_no_room()
    assert (ran.returncode, b"disk" in ran.stderr, user.where(rescued)) == (3, True, ["Junk"])
    user.move(rescued, "Junk", "INBOX")
    sort_with_no_room()
    sort()
    assert (user.where(spam), user.where(rescued), label_of(HAMS[0])) == (
        ["Junk"],
        ["INBOX"],
        "spam",
    )


def test_rows_expire_once_their_mail_is_long_gone(user, sort, settled_in, days_pass, tmp_path):
    def rows():
        with read_state(str(next(tmp_path.glob("*.sqlite")))) as state:
            return sum(len(state.messages.with_identity(identity(raw))) for raw in HAMS + SPAMS)

    for raw in HAMS[:10]:
        user.expunge("Archive", raw)
    counts = []
    for days in (2, 2, 60, 2, 40, 2):
        days_pass(days)
        sort()
        counts.append(rows())
    assert (counts, len(labels())) == ([60] * 5 + [50], 60)
