"""What Sent, the user's moves and the lists say of a sender."""

import pytest

import spamnb
from tests.sorting.conftest import kinds, label_of, labels, only
from tests.sorting.users import SEEN, a_ham, a_spam, letter

pytestmark = pytest.mark.usefixtures("settled_in")
ANN = "ann@example.net"
PASSES = "Authentication-Results: mx.example.org; dmarc=pass\n"


@pytest.fixture
def arrives(user, sort):
    """Delivers a message, and gives the folder that it ends in."""

    def deliver(raw, folder="INBOX"):
        user.add(folder, raw)
        sort()
        (place,) = user.where(raw)
        return place

    return deliver


@pytest.fixture
def junk(user, sort):
    def move(raw, *flags):
        user.deliver(raw, *flags)
        sort()
        user.move(raw, "INBOX", "Junk")
        sort()

    return move


def sent_by(make, sender, reply_to=None):
    raw = make(sender=sender).replace(b"\nReply-To:", b"\nX-Was:")
    return f"{PASSES}Reply-To: {reply_to or sender}\n".encode() + raw


@only("maildir", "imap")
def test_what_a_program_sent_protects_nobody(user, sort):
    places = {
        "Auto-Submitted: auto-replied": "Junk",
        "Content-Type: multipart/report; report-type=disposition-notification": "Junk",
        "Precedence: auto_reply": "Junk",
        "X-Autoreply: yes": "Junk",
        "Subject: Unsubscribe": "Junk",
        "Subject: =?utf-8?q?unsubscribe_4711?=": "Junk",
        "Subject: Automatic reply: Offer": "Junk",
        "Auto-Submitted: no": "INBOX",
        "Subject: Stop by on Friday": "INBOX",
        "Subject: Ready: the report": "INBOX",
    }
    mail = {}
    for number, field in enumerate(places):
        address = f"person{number}@example.net"
        user.add("Sent", f"{field}\n".encode() + letter(address, f"<{number}@example.org>"), SEEN)
        mail[field] = user.deliver(sent_by(a_spam, address))
    sort()
    assert {field: user.where(raw)[0] for field, raw in mail.items()} == places


@only("maildir", "imap")
def test_one_address_for_everyone_is_told_apart_by_reply_to(user, arrives, junk):
    service = "notify@sign.example"
    for _ in range(2):
        junk(sent_by(a_ham, service, "desk@freemail.example"), SEEN)
    assert arrives(sent_by(a_ham, service, "desk@freemail.example")) == "Junk"
    assert arrives(sent_by(a_ham, service, "friend@freemail.example")) == "INBOX"
    request = sent_by(a_spam, service, "nora@work.example")
    assert arrives(request) == "Junk"
    user.move(request, "Junk", "INBOX")
    assert arrives(sent_by(a_spam, service, "nora@work.example")) == "INBOX"
    assert arrives(sent_by(a_spam, service, "desk@prizes.example")) == "Junk"


@only("maildir")
def test_only_read_mail_counts_against_someone_whom_the_user_writes_to(user, arrives, junk):
    user.add("Sent", letter(ANN), SEEN)
    for _ in range(3):
        junk(sent_by(a_ham, ANN))
    assert arrives(sent_by(a_spam, ANN, "list@lists.example")) == "INBOX"
    assert arrives(sent_by(a_spam, ANN)) == "INBOX"
    junk(sent_by(a_ham, ANN), SEEN)
    assert arrives(sent_by(a_spam, ANN)) == "Junk"


@only("maildir")
def test_the_latest_acts_count(user, sort, junk):
    def next_reason():
        user.deliver(raw := sent_by(a_ham, "news@club.example"))
        events = sort("--dry-run")
        user.expunge("INBOX", raw)
        return [event["reason"] for event in events if event["event"] == "filed"]

    user.add("Archive", sent_by(a_ham, "news@club.example"), SEEN)
    for _ in range(3):
        assert next_reason() == []
        junk(sent_by(a_ham, "news@club.example"), SEEN)
    assert next_reason() == ["you have junked this sender twice"]
    user.add("Archive", sent_by(a_ham, "news@club.example"), SEEN)
    assert next_reason() == []


@only("maildir")
def test_held_rescues_protect_their_sender(user, sort, arrives):
    filed = [user.deliver(sent_by(a_spam, "offers@shop.example")) for _ in range(40)]
    sort()
    for raw in filed:
        user.move(raw, "Junk", "INBOX")
    assert kinds(sort()) == ["held"]
    assert (arrives(sent_by(a_spam, "offers@shop.example")), arrives(a_spam())) == ("INBOX", "Junk")


@only("maildir", "imap")
def test_the_lists_decide_and_teach_nothing(user, sort, cli, arrives):
    cli("allow", ANN)
    cli("block", "club.example")
    before, forged = labels(), b"Authentication-Results: mx.example.org; dmarc=fail\n"
    kept = sent_by(a_spam, ANN)
    assert arrives(kept) == "INBOX"
    assert arrives(sent_by(a_spam, ANN), "Junk") == "INBOX"
    for make in (a_ham, a_spam):
        assert arrives(sent_by(make, "news@club.example")) == "Junk"
    user.add("Junk", spamnb.load().filter(sent_by(a_spam, "news@club.example")))
    cli("block", "--remove", "club.example")
    user.mark("INBOX", kept, SEEN)
    assert (sort(), sort("--settle", 0), labels()) == ([], [], before)
    assert arrives(forged + a_spam(sender=ANN), "Junk") == "Junk"


@only("maildir")
def test_an_allowed_senders_old_or_junked_mail_stays_in_junk(user, sort, cli, junk):
    cli("allow", ANN)
    old, read, junked = (sent_by(a_ham, ANN) for _ in range(3))
    user.add("Junk", old, days_old=20)
    user.add("Junk", read, SEEN)
    junk(junked)
    sort()
    assert [user.where(raw) for raw in (old, read, junked)] == [["Junk"]] * 3
    assert label_of(junked) == "spam"
