"""Meeting an account: its folders, its old mail, and a model that may be there already."""

import os
import sqlite3
import stat
from contextlib import closing

import pytest

import spamnb
from spamnb.model.model import Model
from spamnb.sorting.steps import download
from tests.sorting.conftest import kinds, label_of, labels, lessons, only, roles
from tests.sorting.users import (
    DELETED,
    HAMS,
    SEEN,
    SPAMS,
    MaildirUser,
    a_ham,
    a_spam,
    letter,
    variant,
)
from tests.support import NEW, read_all


def beside_the_model(tmp_path):
    paths = [*tmp_path.glob("model.npz*"), *tmp_path.glob("model.npz*/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_it_trains_lists_and_moves_nothing(user, sort, tmp_path):
    user.furnish()
    user.create("Drafts")
    for folder in ("Trash", "Drafts"):
        user.add(folder, a_spam(), SEEN)
    user.add("Sent", letter("ann@example.net"), SEEN)
    user.add("Junk", a_ham())
    user.add("Archive", a_spam(), SEEN, DELETED)
    read, _ = user.deliver(a_ham(), SEEN), user.deliver(a_spam())
    before = user.everything()
    events = sort()
    expected = {
        name: name.lower() for name in ("INBOX", "Junk", "Sent", "Trash", "Drafts", "Unsure")
    }
    assert roles(events) == expected | {"Archive": "ham"}
    misplaced = {(each["folder"], each["verdict"]) for each in events if "verdict" in each}
    assert ("INBOX", "spam") in misplaced
    assert (spamnb.load().messages, label_of(read)) == ({"ham": 31, "spam": 31}, "ham")
    assert (sort(), user.everything()) == ([], before)

    (state,) = tmp_path.glob("*.sqlite")
    assert stat.S_IMODE(state.stat().st_mode) == 0o600
    for text in (b"echo secret", b"ann@example.net"):
        assert text not in state.read_bytes()


@only("maildir")
def test_learned_mail_that_looks_misplaced_is_listed(user, sort):
    user.furnish()
    for _ in range(20):
        user.add("Junk", variant(SPAMS[0]))
    user.add("Archive", variant(SPAMS[0]), SEEN)
    misplaced = [event for event in sort() if event["event"] == "misplaced"]
    assert (misplaced[0]["folder"], misplaced[0]["verdict"]) == ("Archive", "spam")


@only("maildir")
def test_what_a_first_run_lists_is_in_the_log(user, sort, cli):
    user.furnish()
    for _ in range(20):
        user.add("Junk", variant(SPAMS[0]))
    user.deliver(variant(SPAMS[0]), SEEN)
    sort()
    assert "left in INBOX" in cli("log", "--misplaced").out


def test_with_too_little_mail_it_says_so_and_goes_on_learning(user, sort):
    assert "more ham and" in sort()[-1]["text"]
    early = user.deliver(a_spam())
    for raw in HAMS:
        user.deliver(raw, SEEN)
    sort()
    assert "more spam" in sort()[-1]["text"]
    user.create("Spam")
    for raw in SPAMS:
        user.add("Spam", raw)
    sort()
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
    late = user.deliver(a_spam())
    sort()
    assert user.where(late) == user.where(early) == ["Spam"]


def test_a_model_that_is_there_is_used_and_nothing_counts_twice(user, sort, model):
    user.furnish()
    user.add("Archive", a_ham())
    new, old = user.deliver(a_spam()), user.deliver(a_spam(), days_old=30)
    user.move(HAMS[0], "Archive", "Junk")
    misplaced = [(each["folder"], each["verdict"]) for each in sort() if "verdict" in each]
    assert misplaced == [("Junk", "ham"), ("INBOX", "spam")]
    assert spamnb.load().messages == {"ham": 31, "spam": 30}
    assert (user.where(new), user.where(old)) == (["Junk"], ["INBOX"])


def test_a_missing_junk_folder_is_made_when_it_is_needed(user, sort, model):
    assert roles(sort()) == {"INBOX": "inbox", "Unsure": "unsure"}
    spam = user.deliver(a_spam())
    sort()
    assert (user.where(spam), lessons(sort())) == (["Junk"], [])


@only("maildir")
def test_accounts_share_a_model(user, sort, settled_in, cli, tmp_path):
    other = MaildirUser(tmp_path / "other")
    other.create("Junk")
    cli("sort", other.root)
    spam = other.deliver(user.deliver(a_spam()))
    assert kinds(sort()) == ["filed"]
    cli("sort", other.root)
    other.move(spam, "Junk", "INBOX")
    cli("sort", other.root)
    assert (sort("--settle", 0), label_of(spam)) == ([], "ham")


def test_a_dry_run_says_the_same_and_changes_nothing(user, sort, tmp_path):
    def rehearse():
        before = user.everything(), beside_the_model(tmp_path)
        dry = sort("--dry-run")
        assert (user.everything(), beside_the_model(tmp_path)) == before
        assert "INBOX" in roles(dry)
        said = [[e | {"dry_run": 0} for e in run if "role" not in e] for run in (dry, sort())]
        assert said[0] == said[1]
        return kinds(said[0])

    user.furnish()
    assert "trained" in rehearse()
    user.deliver(a_spam())
    user.move(HAMS[0], "Archive", "Junk")
    assert rehearse() == ["learned", "filed"]


def test_roles_can_be_corrected_and_are_remembered(user, sort, cli):
    user.furnish(junk="Nonsense")
    user.create("Rubbish")
    user.add("Rubbish", rubbish := a_spam())
    cli("sort", *user.arguments, "--junk", "Nonesense").assert_refused("Nonesense", "Nonsense")
    sort("--junk", "nonsense")
    assert label_of(rubbish) == "ham"
    assert lessons(sort("--role", "Rubbish=ignore")) == [(None, "its folder is left out")]
    user.create("Junk")
    spam = user.deliver(a_spam())
    sort()
    assert (spamnb.load().messages, user.where(spam)) == ({"ham": 30, "spam": 30}, ["Nonsense"])


def test_subfolders_follow_a_corrected_or_renamed_parent(user, sort, cli):
    user.furnish(junk="Nonsense")
    user.create("Nonsense/2023")
    user.add("Nonsense/2023", old := a_spam(), SEEN)
    figures = cli("evaluate", "--account", *user.arguments, "--junk", "Nonsense", "--json").json()
    assert figures["messages"] == {"ham": 30, "spam": 30}
    sort()
    assert roles(sort("--junk", "Nonsense")) == {"Nonsense": "junk", "Nonsense/2023": "view"}
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
    assert roles(sort("--role", "Nonsense=ham")) == {"Nonsense": "ham", "Nonsense/2023": "ham"}
    assert label_of(old) == "ham"

    user.add("Trash", a_spam())
    sort()
    user.rename("Trash", "Gone")
    user.create("Gone/Offers")
    user.add("Gone/Offers", a_spam(), SEEN)
    events = sort()
    assert (roles(events), lessons(events)) == ({"Gone": "trash", "Gone/Offers": "trash"}, [])


def test_the_first_model_is_the_one_that_train_makes(user, sort, settled_in, trained):
    for raw in read_all(NEW):
        ours, its = (spamnb.load(path).classify(raw).log_odds for path in (None, trained))
        assert ours == pytest.approx(its, rel=1e-3)


@only("maildir")
def test_rounds_add_up_to_the_same_lessons(user, sort, monkeypatch, trained):
    user.furnish()
    monkeypatch.setattr(download, "_ROUND_BYTES", 10_000)
    sort()
    assert labels() == Model.load(str(trained)).labels_by_digest()


@only("maildir")
def test_a_new_model_does_not_learn_the_old_ones_verdicts(user, sort, settled_in):
    filed = user.deliver(a_spam())
    sort()
    os.unlink(os.environ["SPAMNB_MODEL"])
    user.add("Junk", stamped := a_spam(headers="X-Spamnb: spam; probability=1.0000\n"))
    sort()
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
    sort("--settle", 0)
    assert (label_of(filed), label_of(stamped)) == ("spam", "spam")


def test_train_and_evaluate_read_an_account_as_sort_does(user, cli, tmp_path):
    user.furnish(junk="Nonsense")
    user.add("Trash", a_spam())
    user.deliver(a_spam())
    before, account = user.everything(), ["--account", *user.arguments]
    assert "--junk" in cli("train", *account).err
    figures = cli("evaluate", *account, "--junk", "Nonsense", "--json").json()
    assert figures["messages"] == {"ham": 30, "spam": 30}
    assert cli("train", *account, "--junk", "Nonsense").status == 0
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
    assert (user.everything(), list(tmp_path.glob("*.sqlite"))) == (before, [])


@only("maildir")
def test_state_that_cannot_be_used_is_explained(user, settled_in, cli, tmp_path):
    (state,) = tmp_path.glob("*.sqlite")
    with closing(sqlite3.connect(state)) as database:
        database.execute("PRAGMA user_version = 99")
    cli("sort", user.root).assert_refused("newer")
    state.write_bytes(b"damaged" * 100)
    cli("sort", user.root).assert_refused(state.name, "delete it")


@only("maildir")
def test_spam_that_lay_read_in_the_inbox_is_forgotten_once_the_model_knows_better(user, sort, cli):
    user.create("Junk")
    left = user.deliver(a_spam(), SEEN, days_old=30)
    for raw in HAMS:
        user.deliver(raw, SEEN, days_old=30)
    assert "--unsure off" in cli("sort", user.root).err
    assert label_of(left) == "ham"
    for raw in SPAMS:
        user.add("Junk", raw, SEEN)
    sort()
    assert (label_of(left), spamnb.load().messages) == (None, {"ham": 30, "spam": 30})
    assert len(cli("log", "--misplaced", "--json").json_lines()) == 1
