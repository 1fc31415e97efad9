"""Mail on which the first verdict is not the last: the second look, and the unsure folder."""

import math
import shutil

import pytest

import spamnb
from spamnb.classifying.deliveries import stamped
from spamnb.decision.gtube import GTUBE
from spamnb.sorting.steps import review
from tests.sorting.conftest import kinds, label_of, lessons, only
from tests.sorting.users import DELETED, FLAGGED, SEEN, a_ham, a_spam, letter, variant
from tests.support import UNSURE

pytestmark = pytest.mark.usefixtures("settled_in")


@pytest.fixture
def campaign(user, cli):
    """Delivers so many copies of a message, with cut-offs that leave the model unsure of them."""

    def deliver(count):
        copies = [user.deliver(variant(UNSURE)) for _ in range(count)]
        odds = [math.exp(spamnb.load().classify(raw).log_odds) for raw in copies]
        ham, spam = (each / (1 + each) for each in (min(odds) / 1.1, max(odds) * 1.1))
        cli("tune", "--ham-cutoff", ham, "--spam-cutoff", spam)
        return copies

    return deliver


@only("maildir", "imap")
def test_one_correction_files_the_untouched_copies(user, sort, campaign):
    junked, unread, opened, brought_back = copies = campaign(4)
    ham = user.deliver(a_ham())
    assert "filed" not in kinds(sort("--unsure", "off"))
    user.mark("INBOX", opened, SEEN)
    user.move(brought_back, "INBOX", "Trash")
    sort()
    user.move(brought_back, "Trash", "INBOX")
    user.move(junked, "INBOX", "Junk")
    assert kinds(sort()) == ["learned", "filed"]
    assert [user.where(raw) for raw in (*copies, ham)] == ([["Junk"]] * 2 + [["INBOX"]] * 3)
    assert (sort(), label_of(unread)) == ([], None)


@only("maildir")
def test_a_second_look_follows_learn_and_is_bounded(user, sort, cli, campaign, monkeypatch):
    monkeypatch.setattr(review, "MOST_LOOKED_AT_AGAIN", 2)
    first, *_ = campaign(4)
    sort("--unsure", "off")
    user.expunge("INBOX", first)
    cli("learn", "--spam", stdin=first)
    assert (kinds(sort()), sort()) == (["filed"] * 2, [])


@only("maildir")
def test_flagged_and_undone_mail_stays(user, sort, cli):
    undone, flagged = user.deliver(a_spam()), user.deliver(a_spam(), FLAGGED)
    sort()
    cli("undo", *[e["id"] for e in cli("log", "--json").json_lines() if e["event"] == "filed"])
    cli("learn", "--spam", stdin=a_spam())
    assert (sort(), user.where(undone), user.where(flagged)) == ([], ["INBOX"], ["INBOX"])


@only("maildir")
def test_a_second_look_reaches_the_unsure_folder(user, sort, campaign):
    junked, other = campaign(2)
    assert kinds(sort("--unsure", "Maybe")) == ["folder", "folder", "filed", "filed"]
    user.move(junked, "Maybe", "Junk")
    assert (kinds(sort()), user.where(other)) == (["learned", "filed"], ["Junk"])


@pytest.mark.parametrize(("target", "label"), [("INBOX", "ham"), ("Junk", "spam"), ("Trash", None)])
@only("maildir", "imap")
def test_unsure_mail_teaches_only_by_leaving_its_folder(user, sort, an_unsure, target, label):
    unsure, ham = user.deliver(an_unsure()), user.deliver(a_ham())
    sort("--unsure", "Maybe")
    assert (user.where(unsure), user.where(ham)) == (["Maybe"], ["INBOX"])
    user.mark("Maybe", unsure, SEEN)
    user.add("Maybe", a_ham(), SEEN)
    assert lessons(sort() + sort("--settle", 0)) == []
    user.move(unsure, "Maybe", target)
    sort()
    assert (label_of(unsure), sort(), user.where(unsure)) == (label, [], [target])


@only("maildir")
def test_the_unsure_folder_is_remembered_undone_and_turned_off(user, sort, cli, an_unsure):
    sort("--unsure", "Maybe")
    first = user.deliver(an_unsure())
    sort()
    assert cli("undo", cli("log", "--json").json_lines()[-1]["id"]).status == 0
    left = user.deliver(an_unsure())
    sort()
    last = user.deliver(an_unsure())
    sort("--unsure", "off")
    assert [user.where(raw) for raw in (first, left, last)] == [["INBOX"], ["Maybe"], ["INBOX"]]
    assert lessons(sort("--settle", 0)) == []


@only("maildir", "imap")
def test_doubtful_mail_leaves_a_new_accounts_inbox_and_is_spam_if_deleted_unread(
    user, sort, cli, campaign
):
    trashed, expunged, read = campaign(3)
    assert {event["to"] for event in sort()} == {"Unsure"}
    user.mark("Unsure", read, SEEN)
    sort()
    for raw in (trashed, read):
        user.move(raw, "Unsure", "Trash")
    user.expunge("Unsure", expunged)
    assert lessons(sort()) == [("spam", "deleted unread from the unsure folder")] * 2
    assert list(map(label_of, [trashed, expunged, read])) == ["spam", "spam", None]
    assert cli("status", "--json").json()["accounts"][0]["doubtful"] == 3


@only("maildir")
def test_only_mail_that_was_never_seen_read_is_spam_once_it_is_gone(user, sort, campaign):
    at_once, marked, trashed = copies = campaign(3)
    sort()
    user.expunge("Unsure", at_once)
    user.mark("Unsure", marked, SEEN, DELETED)
    user.mark("Unsure", trashed, SEEN)
    user.move(trashed, "Unsure", "Trash")
    sort()
    user.expunge("Unsure", marked)
    user.expunge("Trash", trashed)
    sort()
    assert list(map(label_of, copies)) == ["spam", None, None]


@only("maildir")
@pytest.mark.parametrize("name", ["Trash/Unsure", "Work/Unsure"])
def test_a_subfolder_is_not_taken_for_the_unsure_folder(user, sort, an_unsure, name):
    user.rename("Unsure", name)
    unsure = user.deliver(an_unsure())
    sort()
    assert user.where(unsure) == ["Unsure"]


@only("maildir")
def test_doubtful_mail_that_was_taken_out_before_sort_looked_stays(user, sort, an_unsure):
    left, taken_out = (stamped(an_unsure())[0] for _ in range(2))
    user.add("Unsure", left)
    user.deliver(taken_out)
    sort()
    assert user.where(taken_out) == ["INBOX"]
    assert "print it again" in str(sort("--unsure", "off"))


@only("maildir")
@pytest.mark.parametrize(("folder", "label"), [("Unsure", None), ("off", "ham")])
def test_doubtful_mail_that_was_read_in_time_settles_only_without_the_folder(
    user, sort, an_unsure, folder, label
):
    read = user.deliver(an_unsure(), SEEN)
    sort("--unsure", folder)
    sort("--settle", 0)
    assert (user.where(read), label_of(read)) == (["INBOX"], label)


@only("maildir")
def test_a_deleted_unsure_folder_is_made_again_when_it_is_needed(user, sort, an_unsure):
    shutil.rmtree(user.path("Unsure"))
    sort()
    unsure = user.deliver(an_unsure())
    sort()
    assert (user.where(unsure), lessons(sort()), label_of(unsure)) == (["Unsure"], [], None)


@only("maildir", "imap")
def test_after_block_the_senders_unread_mail_is_filed_and_not_learned(user, sort, cli):
    new, old, read, other = (
        user.deliver(a_ham(sender="news@club.example")),
        user.deliver(a_ham(sender="news@club.example"), days_old=90),
        user.deliver(a_ham(sender="news@club.example"), SEEN),
        user.deliver(a_ham(headers="X-Original-To: shop@example.org\n")),
    )
    sort()
    cli("block", "club.example")
    sort()
    assert [user.where(raw)[0] for raw in (new, old, read, other)] == ["Junk"] * 2 + ["INBOX"] * 2
    cli("block", "--to", "shop@example.org")
    sort()
    sort("--settle", 0)
    assert (user.where(other), label_of(new), label_of(other)) == (["Junk"], None, None)


@only("maildir")
def test_the_test_string_is_filed_but_never_learned_by_itself(user, sort):
    new, found = user.deliver(a_ham() + GTUBE.encode()), a_spam() + GTUBE.encode()
    user.add("Junk", found, SEEN)
    sort()
    sort("--settle", 0)
    assert (user.where(new), label_of(new), label_of(found)) == (["Junk"], None, None)


@only("maildir")
def test_a_recipes_filing_is_explained_and_put_back(user, sort, cli):
    user.add("Junk", filed := stamped(a_spam())[0])
    delivery = cli("log", "--json").json_lines()[-1]["id"]
    cli("undo", delivery).assert_refused("has not seen")
    sort()
    assert cli("log", delivery, "--json").json()["clues"]
    assert cli("status").out.count("arrived") == 1
    assert (cli("undo", delivery).status, user.where(filed)) == (0, ["INBOX"])
    assert (cli("log", delivery, "--json").json()["undone"], sort()) == (True, [])
    assert cli("status", "--json").json()["accounts"][0]["rescued"] == 1


@only("maildir")
def test_a_reply_that_the_recipe_junked_before_sort_saw_the_question_comes_back(user, sort):
    user.add("Sent", letter("ann@example.net"), SEEN)
    user.add("Junk", reply := stamped(a_spam(headers="References: <mine@example.org>\n"))[0])
    assert (kinds(sort()), user.where(reply)) == (["returned"], ["INBOX"])
