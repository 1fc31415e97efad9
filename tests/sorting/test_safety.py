"""Ordinary events that must do no harm, and the brake."""

import os
import shutil

import pytest

import spamnb
from spamnb.sorting.rules import sample
from tests.sorting.conftest import kinds, label_of, labels, lessons, only
from tests.sorting.users import ANSWERED, HAMS, SEEN, SPAMS, a_ham, a_spam, letter
from tests.support import folder_of

pytestmark = pytest.mark.usefixtures("settled_in")


def status(cli):
    (account,) = cli("status", "--json").json()["accounts"]
    return account


def test_only_new_unread_mail_is_filed(user, sort):
    imported = [user.deliver(a_spam(), SEEN, days_old=900), user.deliver(a_spam(), days_old=20)]
    read, new = user.deliver(a_spam(), SEEN), user.deliver(a_spam(), days_old=2)
    assert sorted(kinds(sort())) == ["filed", "misplaced"]
    assert [user.where(raw) for raw in (*imported, read, new)] == [["INBOX"]] * 3 + [["Junk"]]


@only("maildir")
def test_mail_that_came_during_a_long_break_is_new(user, sort, days_pass):
    spam = user.deliver(a_spam())
    days_pass(60)
    sort()
    assert user.where(spam) == ["Junk"]


@pytest.fixture
def dragged(user, sort):
    """Forty learned ham, and an unread one, have been dragged into Junk."""
    inbox = [user.deliver(a_ham(), SEEN, ANSWERED) for _ in range(40)] + [user.deliver(a_ham())]
    sort()
    before = labels()
    for raw in inbox:
        user.move(raw, "INBOX", "Junk")
    (held,) = sort()
    assert (held["event"], held["label"], held["lessons"], labels()) == ("held", "spam", 41, before)
    return inbox


@only("maildir")
def test_sorting_goes_on_while_lessons_are_held(user, sort, cli, dragged):
    assert status(cli)["state"] == "held"
    assert "--accept" in status(cli)["attention"][0]
    spam, missed = user.deliver(a_spam()), user.deliver(a_ham())
    assert kinds(sort("--settle", 0)) == ["filed"]
    user.move(missed, "INBOX", "Junk")
    assert lessons(sort()) == [("spam", "moved to Junk")]
    assert (user.where(spam), label_of(dragged[0])) == (["Junk"], "ham")


@only("maildir")
def test_moving_the_mail_back_cancels_held_lessons(user, sort, cli, dragged):
    before = labels()
    for raw in dragged:
        user.move(raw, "Junk", "INBOX")
    assert (sort(), sort("--accept"), labels()) == ([], [], before)
    assert (status(cli)["state"], status(cli)["missed"]) == ("sorting", 0)


@only("maildir")
def test_what_was_not_moved_back_waits_to_be_accepted(user, sort, cli, dragged):
    for raw in dragged[1:]:
        user.move(raw, "Junk", "INBOX")
    assert sort() == []
    assert "held for 1 message," in status(cli)["attention"][0]
    assert lessons(sort("--accept")) == [("spam", "moved to Junk")]


@only("maildir")
def test_held_lessons_can_be_accepted(user, sort, cli, dragged):
    assert lessons(sort("--accept")) == [("spam", "moved to Junk")] * 41
    assert ({label_of(raw) for raw in dragged}, status(cli)["state"]) == ({"spam"}, "sorting")


@only("maildir")
def test_held_lessons_can_be_dropped(user, sort, cli, dragged):
    before = labels()
    assert cli("undo", cli("log", "--json").json_lines()[-1]["id"]).status == 0
    assert (sort("--accept", "--settle", 0), labels()) == ([], before)
    for raw in dragged:
        user.move(raw, "Junk", "INBOX")
    assert (sort(), labels()) == ([], before)


@only("maildir")
def test_junk_dragged_into_the_inbox_is_held_too(user, sort):
    filed = [user.deliver(a_spam()) for _ in range(10)]
    sort()
    for raw in SPAMS + filed:
        user.move(raw, "Junk", "INBOX")
    assert (kinds(sort()), sort("--settle", 0)) == (["held"], [])
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


@only("maildir")
def test_a_slip_with_mail_that_sort_had_never_read_is_held(user, sort):
    before, slipped = labels(), [a_ham() for _ in range(40)]
    for raw in slipped:
        user.add("Junk", raw, SEEN, days_old=900)
    assert (kinds(sort()), labels()) == (["held"], before)
    for raw in slipped:
        user.move(raw, "Junk", "INBOX")
    assert (sort(), sort("--accept"), labels()) == ([], [], before)
    for _ in range(40):
        user.add("Junk", a_spam(), SEEN)
    assert kinds(sort()) == ["learned"] * 40


@only("maildir")
@pytest.mark.parametrize(
    ("make", "days_old", "target"), [(a_ham, 900, "Junk"), (a_spam, 0, "Archive")]
)
def test_a_slip_with_mail_that_was_never_learned_is_held(user, sort, make, days_old, target):
    before, mails = labels(), [user.deliver(make(), SEEN, days_old=days_old) for _ in range(40)]
    sort()
    for raw in mails:
        user.move(raw, "INBOX", target)
    assert (kinds(sort()), labels()) == (["held"], before)


@only("maildir")
def test_lessons_stay_held_while_their_mail_stays_on_that_side(user, sort):
    mails = SPAMS + [user.deliver(a_spam()) for _ in range(10)]
    for source, target in (("Junk", "INBOX"), ("INBOX", "Archive")):
        sort()
        for raw in mails:
            user.move(raw, source, target)
    assert (sort(), label_of(SPAMS[0])) == ([], "spam")
    assert lessons(sort("--accept")) == [("ham", "moved out of Junk")] * 40


@only("maildir")
def test_mail_that_was_copied_out_of_junk_does_not_settle(user, sort):
    filed = user.deliver(a_spam())
    sort()
    user.deliver(filed, SEEN)
    assert (sort(), sort("--settle", 0)) == ([], [])


@only("maildir")
def test_received_mail_that_passes_through_sent_is_not_the_users_own(user, sort):
    ann = {"sender": "ann@example.net", "headers": "Authentication-Results: mx; dmarc=pass\n"}
    user.add("Sent", letter("ann@example.net"), SEEN)
    received = user.deliver(a_ham(**ann), SEEN)
    for source, target in (("INBOX", "Sent"), ("Sent", "INBOX")):
        sort()
        user.move(received, source, target)
    user.deliver(a_spam(**ann))
    assert kinds(sort()) == ["kept"]


@only("maildir")
def test_the_brake_stops_neither_a_flood_nor_thirty_corrections(user, sort):
    flood = [user.deliver(a_spam()) for _ in range(90)]
    assert kinds(sort()) == ["filed"] * len(flood)
    for raw in HAMS:
        user.move(raw, "Archive", "Junk")
    assert lessons(sort()) == [("spam", "moved to Junk")] * 30


@only("maildir")
@pytest.mark.parametrize("in_place", [True, False])
def test_a_restored_backup_teaches_nothing(user, sort, tmp_path, in_place):
    spam, missed = user.deliver(a_spam()), user.deliver(a_ham())
    user.add("Junk", rescued := a_ham())
    backup = shutil.copytree(user.root, tmp_path / "backup")
    sort()
    user.move(missed, "INBOX", "Junk")
    user.move(rescued, "Junk", "INBOX")
    sort()
    before = labels()
    if in_place:  # as `rsync --delete` does, which keeps the directories
        for folder in ("INBOX", "Junk"):
            for path in user.files(folder):
                path.unlink()
        shutil.copytree(backup, user.root, dirs_exist_ok=True)
    else:
        user.root.rename(tmp_path / "lost")
        backup.rename(user.root)
    assert (lessons(sort()), lessons(sort("--settle", 0)), labels()) == ([], [], before)
    assert label_of(spam) is None


@only("maildir")
def test_a_backup_copied_over_the_account_teaches_nothing(user, sort, tmp_path):
    spam, backup = user.deliver(a_spam()), shutil.copytree(user.root, tmp_path / "backup")
    sort()
    shutil.copytree(backup, user.root, dirs_exist_ok=True)
    sort()
    user.expunge("Junk", spam)
    assert (sort(), label_of(spam)) == ([], None)


@only("maildir")
def test_a_role_says_nothing_of_senders(user, sort):
    shop = {"sender": "offers@shop.example", "headers": "Authentication-Results: mx; dmarc=pass\n"}
    user.add("Archive", a_ham(**shop), SEEN)
    for role in ("ham", "junk", "ham"):
        sort("--role", f"Archive={role}")
    user.deliver(a_spam(**shop))
    assert kinds(sort()) == ["filed"]


def test_nothing_settles_against_the_verdict(user, sort, cli):
    opened = user.deliver(a_spam(), SEEN)
    user.add("Junk", by_host := a_ham())
    assert kinds(sort()) == ["misplaced", "misplaced"]
    assert (sort("--settle", 0), label_of(opened), label_of(by_host)) == ([], None, None)
    attention = " ".join(status(cli)["attention"])
    assert "Junk holds 1 message " in attention
    assert "inbox holds" not in attention  # the user has opened it
    assert len(cli("log", "--misplaced", "--json").json_lines()) == 2
    user.move(opened, "INBOX", "Junk")
    user.expunge("Junk", by_host)
    sort()
    assert status(cli)["attention"] == []


@only("maildir")
@pytest.mark.parametrize("jump", [400, -400])
def test_one_jump_of_the_clock_neither_settles_nor_stops_settling(user, sort, days_pass, jump):
    first = user.deliver(a_spam())
    sort()
    days_pass(jump)
    second = user.deliver(a_spam())
    assert kinds(sort()) == ["filed"]
    for _ in range(2):
        days_pass(4)
        sort()
    assert (label_of(first), label_of(second)) == ("spam", "spam")


def test_answering_mail_in_junk_leaves_it_spam(user, sort):
    user.mark("Junk", SPAMS[0], ANSWERED)
    assert (sort(), label_of(SPAMS[0])) == ([], "spam")


def test_a_rescue_protects_the_sender_until_they_are_junked(user, sort):
    def next_one(dmarc="pass"):
        checked = f"Authentication-Results: mx.example.org; dmarc={dmarc}\n"
        raw = a_spam(sender="offers@shop.example", headers=checked)
        raw = user.deliver(raw.replace(b"Reply-To:", b"X-Was:"))
        sort()
        return raw, user.where(raw)

    user.move(next_one()[0], "Junk", "INBOX")
    second, place = next_one()
    assert place == ["INBOX"]
    assert next_one("fail")[1] == ["Junk"]
    user.move(second, "INBOX", "Junk")
    assert next_one()[1] == ["Junk"]


@only("maildir")
@pytest.mark.parametrize(
    ("forged", "kept", "place"), [(0, 0, "Junk"), (1, 0, "INBOX"), (0, 1, "INBOX")]
)
def test_a_sender_who_was_junked_twice_is_filed(user, sort, cli, forged, kept, place):
    sender, failed = "news@club.example", "Authentication-Results: mx.example.org; dmarc=fail\n"
    for _ in range(kept):
        user.add("Archive", a_ham(sender=sender), SEEN)
    for _ in range(2):
        raw = user.deliver(a_ham(sender=sender, headers=failed * forged))
        sort()
        assert user.where(raw) == ["INBOX"]
        user.move(raw, "INBOX", "Junk")
        sort()
    third = user.deliver(a_ham(sender=sender))
    sort()
    assert user.where(third) == [place]
    assert (sort("--settle", 0), status(cli)["attention"]) == ([], [])


@pytest.mark.parametrize("enclosure", ["message/rfc822", "text/rfc822-headers"])
def test_a_bounce_of_the_users_own_message_is_kept(user, sort, enclosure):
    def bounce(original):
        head = "From: MAILER-DAEMON@relay.example\nContent-Type: multipart/report; boundary=b\n\n"
        text = a_spam().partition(b"\n\n")[2]
        middle = f"\n--b\nContent-Type: {enclosure}\n\n"
        return f"{head}--b\n\n".encode() + text + middle.encode() + original + b"\n--b--\n"

    user.add("Sent", sent := letter("typo@example.net"), SEEN)
    for _ in range(8):
        user.add("Junk", bounce(letter("ann@example.net", "<forged@example.org>")), SEEN)
    own = user.deliver(bounce(sent))
    other = user.deliver(bounce(letter("ann@example.net", "<other@example.org>")))
    assert "it returns a message that you sent" in [event.get("reason") for event in sort()]
    assert (user.where(own), user.where(other)) == (["INBOX"], ["Junk"])


def test_after_train_the_accounts_lessons_come_back(user, sort, cli, tmp_path):
    rescued = user.deliver(a_spam())
    sort()
    user.move(rescued, "Junk", "INBOX")
    sort()
    before = labels()
    ham = folder_of(tmp_path / "ham", [a_ham() for _ in range(12)])
    spam = folder_of(tmp_path / "spam", [a_spam() for _ in range(12)])
    cli("train", ham, spam)
    (trained,) = sort()
    assert (trained["learned"], trained["messages"]) == (60, {"ham": 43, "spam": 42})
    assert before.items() <= labels().items()
    cli("forget", stdin=HAMS[0])
    assert (sort(), label_of(HAMS[0])) == ([], None)


@only("maildir")
def test_a_deleted_model_is_taught_by_every_account(user, sort, cli, tmp_path):
    before = labels()
    os.unlink(os.environ["SPAMNB_MODEL"])
    cli("learn", "--ham", stdin=a_ham())
    sort()
    assert before.items() < labels().items()


@only("maildir")
def test_new_mail_is_filed_before_a_backlog_is_read(user, sort, monkeypatch):
    monkeypatch.setattr("spamnb.sorting.steps.download._ROUND_BYTES", 10_000)
    monkeypatch.setattr(sample, "MOST_LESSONS", 25)
    for _ in range(40):
        user.add("Archive", a_ham(), SEEN)
    user.deliver(a_spam())
    events = sort()
    assert kinds(events).count("learned") == 25
    assert kinds(events).index("filed") < 20
    assert "15 older messages are left" in events[-1]["text"]
    sort("--learn-all")
    assert spamnb.load().messages == {"ham": 70, "spam": 30}


@only("maildir")
def test_a_clock_that_is_behind_makes_no_old_mail_new(user, sort, settled_in, days_pass):
    for days in (-3000, 3000):
        days_pass(days)
        old, new = user.deliver(a_spam(), days_old=900), user.deliver(a_spam())
        sort()
        assert (user.where(old), user.where(new)) == (["INBOX"], ["Junk"])
