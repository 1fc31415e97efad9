"""What is filed and what teaches, on both kinds of store."""

import pytest

import spamnb
from tests.sorting.conftest import kinds, label_of, labels, lessons, only, without_our_keyword
from tests.sorting.users import (
    ANSWERED,
    DELETED,
    FLAGGED,
    SEEN,
    SPAMS,
    a_ham,
    a_spam,
    letter,
    variant,
)
from tests.support import UNSURE

pytestmark = pytest.mark.usefixtures("settled_in")


@only("maildir", "imap", "plain")
def test_spam_is_moved_whole_and_nothing_else_is_touched(user, sort):
    spam, marked = user.deliver(a_spam(), days_old=3), user.deliver(a_spam(), DELETED)
    user.deliver(a_spam(), SEEN)
    user.deliver(a_ham())
    before, learned = user.everything(), labels()
    assert kinds(sort()) == ["misplaced", "filed"]
    moved = [("Junk", *rest) if rest[0] == spam else (at, *rest) for at, *rest in before]
    assert without_our_keyword(user.everything()) == sorted(moved)
    assert user.where(marked) == ["INBOX"]
    assert sort() == []
    assert labels() == learned


def test_unsure_mail_stays_with_a_keyword_that_teaches_nothing(user, sort, an_unsure):
    unsure = user.deliver(an_unsure())
    assert kinds(sort("--unsure", "off")) == ["folder", "unsure"]
    assert (user.where(unsure), user.flags(unsure)) == (["INBOX"], ["$Unsure"])
    assert (sort(), label_of(unsure)) == ([], None)


def test_moves_teach_and_rescued_mail_is_never_filed_again(user, sort):
    missed, lost = user.deliver(a_ham()), user.deliver(a_spam())
    sort()
    user.move(missed, "INBOX", "Junk")
    user.move(lost, "Junk", "INBOX")
    assert lessons(sort()) == [("ham", "moved out of Junk"), ("spam", "moved to Junk")]
    assert (label_of(missed), label_of(lost)) == ("spam", "ham")
    assert (sort(), user.where(lost)) == ([], ["INBOX"])
    user.move(missed, "Junk", "Archive")
    sort()
    assert spamnb.load().messages == {"ham": 32, "spam": 30}


def test_a_move_by_append_and_expunge_teaches_once(user, sort):
    lost = user.deliver(a_spam())
    sort()
    user.deliver(appended := b"Received: from phone by example.org\n" + lost)
    assert sort() == []
    user.mark("Junk", lost, DELETED)
    assert lessons(sort()) == [("ham", "moved out of Junk")]
    user.expunge("Junk", lost)
    assert (sort(), user.where(appended)) == ([], ["INBOX"])


def test_junk_to_trash_is_not_ham_but_back_from_there_is(user, sort):
    spam = user.deliver(a_spam())
    sort()
    user.move(spam, "Junk", "Trash")
    assert (sort("--settle", 0), label_of(spam)) == ([], None)
    user.move(spam, "Trash", "INBOX")
    assert lessons(sort()) == [("ham", "moved out of Junk")]


def test_the_same_spam_sent_again_is_no_rescue(user, sort):
    spam = a_spam()
    first = user.deliver(b"Received: from a by example.org id 1\n" + spam)
    sort()
    user.expunge("Junk", first)
    second = user.deliver(b"Received: from a by example.org id 2\n" + spam)
    assert kinds(sort()) == ["filed"]
    assert (user.where(second), label_of(spam)) == (["Junk"], None)


def test_a_twin_that_outlasts_the_copy_in_junk_is_no_rescue(user, sort, days_pass):
    spam = user.deliver(a_spam())
    sort()
    user.deliver(spam)
    sort()
    days_pass(2)
    sort()
    user.expunge("Junk", spam)
    assert (sort(), label_of(spam)) == ([], None)


@pytest.mark.parametrize("seen_before", [True, False])
def test_flags_and_archiving_teach_at_once(user, sort, seen_before):
    deeds = [
        [ANSWERED],
        [FLAGGED],
        [SEEN, "$NotJunk"],
        [SEEN, "$Junk"],
        [SEEN, "$Junk", "$NotJunk"],
        [SEEN],
    ]
    mails, archived = [user.deliver(a_ham()) for _ in deeds], user.deliver(a_ham())
    if seen_before:
        sort()
    for raw, flags in zip(mails, deeds, strict=True):
        user.mark("INBOX", raw, *flags)
    user.move(archived, "INBOX", "Archive")
    sort()
    assert list(map(label_of, [*mails, archived])) == [
        "ham",
        "ham",
        "ham",
        "spam",
        None,
        None,
        "ham",
    ]


def test_a_verdict_is_learned_only_once_it_has_settled(user, sort, days_pass, enough_ham):
    spam, read = user.deliver(a_spam()), user.deliver(a_ham(), SEEN, days_old=30)
    unread, deleted = user.deliver(a_ham()), user.deliver(a_ham(), SEEN)
    sort()
    user.mark("INBOX", deleted, DELETED)
    days_pass(6.9)
    assert sort() == []
    days_pass(0.2)
    assert lessons(sort()) == [("ham", "settled"), ("spam", "settled")]
    assert list(map(label_of, (spam, read, unread, deleted))) == ["spam", "ham", None, None]
    user.mark("INBOX", unread, SEEN)  # whoever has just opened it may yet object
    assert sort() == []
    user.expunge("Junk", spam)
    assert (sort(), label_of(spam)) == ([], "spam")


@only("maildir")
def test_mail_read_during_a_long_break_waits_its_full_time(user, sort, days_pass, enough_ham):
    missed = user.deliver(a_ham())
    sort()
    days_pass(30)
    user.mark("INBOX", missed, SEEN)
    assert sort() == []
    days_pass(6.9)
    assert sort() == []
    days_pass(0.2)
    assert lessons(sort()) == [("ham", "settled")]


@only("maildir")
def test_with_no_time_to_settle_new_mail_is_still_judged_first(user, sort):
    ham = user.deliver(a_ham())
    sort()
    user.mark("INBOX", ham, SEEN)
    spam = user.deliver(a_spam(), SEEN)
    assert kinds(sort("--settle", 0)) == ["learned", "misplaced"]
    assert (label_of(ham), label_of(spam)) == ("ham", None)


@only("maildir")
def test_what_the_user_unfiled_classes_stands(user, sort, cli):
    filed, receipt, wanted = user.deliver(a_spam()), user.deliver(a_ham()), a_spam()
    sort()
    cli("learn", "--ham", stdin=filed)
    cli("learn", "--class", "receipts", stdin=receipt)
    user.move(receipt, "INBOX", "Archive")
    assert sort("--settle", 0) == []
    assert (label_of(filed), label_of(receipt)) == ("ham", "receipts")
    cli("learn", "--ham", stdin=user.deliver(wanted))
    assert "filed" not in kinds(sort())


def test_what_a_filter_did_at_delivery_is_not_the_users_word(user, sort, days_pass, an_unsure):
    unsure, classifier = an_unsure(), spamnb.load()
    filed, rescued, unsure = map(classifier.filter, (a_spam(), a_spam(), unsure))
    by_host, missed = a_spam(headers="X-Spam-Flag: YES\n"), classifier.filter(a_ham())
    for raw in (filed, by_host, missed):
        user.add("Junk", raw, SEEN)
    user.deliver(rescued)
    user.deliver(unsure, FLAGGED)
    assert lessons(sort()) == [("spam", "moved to Junk")]
    assert (label_of(missed), user.where(rescued)) == ("spam", ["INBOX"])
    for _ in range(2):
        days_pass(4)
        sort()
    assert list(map(label_of, (filed, by_host, rescued, unsure))) == ["spam", "spam", None, None]


@only("maildir")
def test_a_stamp_that_the_sender_wrote_earns_nothing(user, sort):
    for verdict in ("ham", "spam"):
        user.deliver(a_spam(headers=f"Received: from a by example.org\nX-Spamnb: {verdict}\n"))
    assert kinds(sort()) == ["filed", "filed"]


@only("maildir")
def test_a_young_model_learns_read_mail_the_next_day(user, sort, days_pass):
    read, filed = user.deliver(a_ham(), SEEN), user.deliver(a_spam())
    sort()
    days_pass(0.6)
    assert (sort("--settle", 3), lessons(sort())) == ([], [("ham", "settled")])
    assert (label_of(read), label_of(filed)) == ("ham", None)


@only("maildir")
def test_a_filing_that_was_doubted_is_learned_once_the_model_agrees(user, sort, cli, days_pass):
    user.add("Junk", doubted := variant(UNSURE))
    cli("tune", "--ham-cutoff", 0.999, "--spam-cutoff", 0.999)
    for days in (0, 4, 4):
        days_pass(days)
        sort()
    assert (label_of(doubted), "may be good mail" in cli("status").out) == (None, True)
    cli("tune", "--ham-cutoff", 0.001)
    for days in (2, 0):
        days_pass(days)
        sort()
    assert (label_of(doubted), "may be good mail" in cli("status").out) == ("spam", False)


def test_correspondents_are_safe(user, sort):
    user.add("Sent", letter("Ann <Ann@example.net>, me@example.org, me+notes@example.org"), SEEN)

    def spam_from(sender, dmarc="pass", headers=""):
        checked = f"Authentication-Results: mx.example.org; dmarc={dmarc}\n"
        return variant(SPAMS[2], sender=sender, headers=checked + headers)

    reply = spam_from("bob@example.com", headers="In-Reply-To: <mine@example.org>\n")
    kept = [spam_from("ann@example.net"), reply]
    filed = [
        spam_from("ann@example.net", dmarc="fail"),
        spam_from('"ann@example.net" <eve@example.com>'),
        spam_from("me@example.org"),
        spam_from("me+notes@example.org"),
    ]
    for raw in kept + filed:
        user.deliver(raw)
    events = sort("--settle", 1)
    assert [event["reason"] for event in events if event["event"] == "kept"] == [
        "you have written to this sender",
        "it answers your own message",
    ]
    assert [user.where(raw) for raw in kept + filed] == [["INBOX"]] * 2 + [["Junk"]] * 4
    assert spamnb.load().messages == {"ham": 30, "spam": 30}

    def next_from_ann():
        user.deliver(spam_from("ann@example.net"))
        return kinds(sort("--settle", 0))[-1]

    assert next_from_ann() == "kept"  # our own filing of the forgery has settled
    user.add("Junk", spam_from("ann@example.net", dmarc="fail"))
    assert next_from_ann() == "kept"  # nor was this one Ann's
    user.mark("INBOX", kept[0], SEEN)
    user.move(kept[0], "INBOX", "Junk")
    assert next_from_ann() == "filed"
    user.add("Sent", letter("ann@example.net"), SEEN)
    assert next_from_ann() == "kept"
