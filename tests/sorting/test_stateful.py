"""Any history of arrivals, moves, mishaps and runs, against what should happen."""

import random

import pytest

import spamnb
from spamnb.frozen.identity import identity
from spamnb.sorting.rules import brake
from tests.sorting.conftest import labels
from tests.sorting.users import ANSWERED, SEEN, a_ham, a_spam

FOLDERS = "INBOX", "Junk", "Archive", "Trash"


class Life:
    """A user who acts at random, and a plain account of what `sort` should make of it."""

    def __init__(self, user, sort, cli, days_pass, seed):
        self.user, self.sort, self.cli, self.days_pass = user, sort, cli, days_pass
        self.dice, self.taught = random.Random(seed), labels()
        self.where, self.last_seen, self.waited = {}, {}, {}
        self.read, self.new, self.left_alone = set(), set(), set()

    def _deliver(self, *flags, **options):
        sender = f"sender{len(self.where)}@example.net"  # so that no rule about senders applies
        raw = self.user.deliver(self.dice.choice([a_ham, a_spam])(sender=sender), *flags, **options)
        self.where[raw] = "INBOX"
        return raw

    def arrive(self):
        self.new.add(self._deliver())

    def import_old_mail(self):
        self.read.add(self._deliver(SEEN, days_old=900))

    def open_one(self):
        if unread := [raw for raw in self.where if raw not in self.read]:
            self._open(self.dice.choice(unread))

    def _open(self, raw):
        if raw not in self.read:
            self.user.mark(self.where[raw], raw, SEEN)
            self.read.add(raw)
            if self.last_seen.get(raw) == "INBOX":
                self.waited[raw] = None

    def move(self):
        if seen := list(self.last_seen):
            self._open(raw := self.dice.choice(seen))
            target = self.dice.choice([folder for folder in FOLDERS if folder != self.where[raw]])
            self.user.move(raw, self.where[raw], target)
            self.where[raw] = target

    def answer_junk(self):
        self.run()
        if junk := [raw for raw, folder in self.where.items() if folder == "Junk"]:
            self.user.mark("Junk", self.dice.choice(junk), ANSWERED)
            self.run()

    def renumber(self):
        self.run()
        self.user.renumber(self.dice.choice(FOLDERS))
        self.run()

    def slip(self):
        """Drag the learned mail of the inbox and the archive to Junk, and back after a run."""
        self.run()
        moved = [raw for raw in self.where if self.taught.get(identity(raw)) == "ham"]
        moved = [raw for raw in moved if self.where[raw] in ("INBOX", "Archive")]
        if len(moved) > 1:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(brake, "MOST_REVERSALS", 1)
                for raw in moved:
                    self.user.move(raw, self.where[raw], "Junk")
                self.sort()
                assert labels() == self.taught
                for raw in moved:
                    self.user.move(raw, "Junk", self.where[raw])
            self.run()

    def undo_a_filing(self):
        self.arrive()
        self.run()
        filed = [
            each for each in self.cli("log", "--json").json_lines() if each["event"] == "filed"
        ]
        if self.where[raw := list(self.where)[-1]] == "Junk":
            login = self.user.arguments[1:]
            assert self.cli("undo", filed[-1]["id"], *login).status == 0
            self.where[raw] = self.last_seen[raw] = "INBOX"
            self.left_alone.add(raw)
            self.run()

    def wait(self):
        self.run(days=self.dice.choice([0, 4, 4, 400]))

    def run(self, days=0):
        before = spamnb.load()
        self.days_pass(days)
        self.sort()
        after = spamnb.load()
        counted = 3.5 if days > 7 else days  # a jump of the clock
        for raw, folder in self.where.items():
            if folder != "Trash":
                self._expect(raw, folder, counted, before, after)
            elif self.last_seen.get(raw) == "INBOX":
                self.last_seen[raw] = folder
            elif self.waited.get(raw) is not None:
                self.waited[raw] += counted
        everything = sorted((raw, at) for at, raw, *_ in self.user.everything())
        assert everything == sorted(self.where.items())
        assert labels() == self.taught

    def _expect(self, raw, folder, days, before, after):
        was, waited = self.last_seen.get(raw), self.waited.get(raw)
        self.waited[raw] = 0 if waited is None or folder != was else waited + days
        label = "spam" if folder == "Junk" else "ham"
        if was and folder != was:
            self.left_alone.discard(raw)
            if folder != "INBOX" or was == "Junk":
                self.taught[identity(raw)] = label
        if not was and raw in self.new - self.read and after.classify(raw).verdict == "spam":
            self.where[raw] = "Junk"
        may_settle = (folder == "Junk" or raw in self.read) and raw not in self.left_alone
        if may_settle and self.waited[raw] >= 7 and identity(raw) not in self.taught:
            self.left_alone.add(raw)
            if before.classify(raw).verdict in (label, "unsure"):
                self.taught[identity(raw)] = label
        self.last_seen[raw] = self.where[raw]


ACTS = {
    Life.arrive: 6,
    Life.import_old_mail: 1,
    Life.open_one: 3,
    Life.move: 6,
    Life.answer_junk: 0.5,
    Life.renumber: 0.5,
    Life.slip: 0.5,
    Life.undo_a_filing: 0.7,
    Life.wait: 4,
}


@pytest.mark.parametrize(
    ("user", "seed"),
    [*(("maildir", seed) for seed in range(4)), ("imap", 4), ("plain", 5)],
    indirect=["user"],
)
def test_any_history_keeps_the_mail_and_teaches_the_users_word(
    user, sort, cli, model, days_pass, enough_ham, seed
):
    for folder in FOLDERS[1:]:
        user.create(folder)
    sort()
    life = Life(user, sort, cli, days_pass, seed)
    for act in life.dice.choices(list(ACTS), list(ACTS.values()), k=80):
        act(life)
    life.run()
