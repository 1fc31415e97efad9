"""What the ledger's senders make of a score."""

import email
import email.policy
import os
import pickle
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.decision.correspondents import note_own_address, note_sent
from spamnb.decision.decide import decide, decide_one, reason_for
from spamnb.decision.digests import is_digest, remember_digest
from spamnb.decision.gtube import GTUBE, is_test_string
from spamnb.decision.people import sender_key
from spamnb.decision.reasons import WORDS, Reason
from spamnb.frozen.identity import digest
from spamnb.ledger.file import copy_of_ledger, senders_of
from spamnb.ledger.lessons import Row
from spamnb.ledger.senders import ListEntry, contact_key, key_of
from spamnb.mail.headers import header_of
from spamnb.score.verdict import Result

ANN, NOWHERE = "ann@friend.example", "/nowhere/model.npz"
HOP = "Received: from out.bulk.example (out.bulk.example [192.0.2.1]) by mx.example.org; today\n"
PROVEN, UNPROVEN, FORGED = (
    f"Authentication-Results: mx.example.org; dmarc={result}\n{HOP}"
    for result in ("pass", "none", "fail")
)
SPAM, HAM = Result("spam", 0.99, 4.6), Result("ham", 0.1, -2.2)
NEAR_SPAM, NEAR_HAM = Result("unsure", 0.85, 1.7), Result("unsure", 0.6, 0.4, spam_cutoff=0.98)


def letter(sender=ANN, above="", text="Hello"):
    return f"{above}From: {sender}\nSubject: Hi\n\n{text}\n".encode()


class User:
    def __init__(self, ledger):
        self.ledger, self.senders, self.time = ledger, ledger.senders, 0

    def writes_to(self, address):
        self.time += 1
        sent = letter("me@example.org", f"To: {address}\nMessage-ID: <1@example.org>\n")
        note_sent(self.senders, header_of(sent), self.time)

    def teaches(self, raw, *reasons):
        for reason in reasons:
            self.time += 1
            label, key = "spam" if "junked" in reason else "ham", sender_key(header_of(raw))
            self.ledger.lessons.add([Row(os.urandom(16), label, self.time, True, "", reason, key)])

    def reason(self, raw):
        return reason_for(raw, [self.senders])


@pytest.fixture
def user():
    with copy_of_ledger(NOWHERE) as ledger:
        yield User(ledger)


@pytest.mark.parametrize("is_allowed", [False, True])
@pytest.mark.parametrize(
    ("checks", "verdicts", "ending"),
    [
        ("", "ham ham ham ham", ""),
        (PROVEN, "ham ham ham ham", ""),
        (UNPROVEN, "doubtful ham ham ham", "_but_unproven"),
        (FORGED, "spam doubtful unsure ham", "_but_forged"),
    ],
)
def test_a_protection_is_as_strong_as_the_proof(checks, verdicts, ending, is_allowed, user):
    user.writes_to(ANN)
    user.senders.put_on_list([ListEntry("allow", ANN)] * is_allowed)
    raw = letter(above=checks)
    decisions = [decide(each, raw, [user.senders]) for each in (SPAM, NEAR_SPAM, NEAR_HAM, HAM)]
    assert ["doubtful" if d.doubtful else d.verdict for d in decisions] == verdicts.split()
    rule = "allowed" if is_allowed else "known" if ending else "written_to"
    assert {(d.reason, d.overruled) for d in decisions} == {(rule + ending, not ending)}


def test_the_header(user):
    user.senders.put_on_list([ListEntry("allow", ANN)])

    def header(scored, raw):
        return pickle.loads(pickle.dumps(decide(scored, raw, [user.senders]))).header

    assert header(SPAM, letter()) == "ham; probability=0.9900; reason=allowed; list=allow"
    assert header(SPAM, letter(above=UNPROVEN)) == (
        "unsure; probability=0.9900; doubtful=yes; reason=allowed_but_unproven"
    )
    stranger = letter("bob@x.example")
    assert header(NEAR_SPAM, stranger) == "unsure; probability=0.8500; doubtful=yes"
    assert header(NEAR_SPAM._replace(too_young=True), stranger) == "unsure; probability=0.8500"
    assert set(WORDS) == set(Reason)


def test_an_answer_is_ham_whatever_the_checks_unless_blocked_or_junked(user):
    user.writes_to("list@lists.example")
    answers = [
        letter(above=f"{checks}In-Reply-To: <1@example.org>\n") for checks in ("", UNPROVEN, FORGED)
    ]
    assert set(map(user.reason, answers)) == {"reply"}
    user.teaches(letter(), "junked")
    assert set(map(user.reason, answers)) == {None}
    user.senders.put_on_list([ListEntry("block", ANN)])
    assert set(map(user.reason, answers)) == {"blocked"}


def test_the_users_own_mail(user):
    user.writes_to("me@example.org, login@example.org")
    note_own_address(user.senders, "Login@example.org")
    assert user.reason(letter("me@example.org")) is user.reason(letter("login@example.org")) is None
    assert user.reason(letter("me+a@example.org", "Message-ID: <1@example.org>\n")) == "own_message"
    assert user.reason(letter("<>", FORGED, "Message-Id: <1@example.org>")) == "bounce"


@pytest.mark.parametrize(
    ("is_written_to", "lessons", "expected"),
    [
        (False, "junked", None),
        (False, "junked junked_unread", "sender_junked"),
        (False, "found_junked junked", None),
        (False, "archived junked junked", None),
        (False, "archived junked junked junked", "sender_junked"),
        (False, "junked junked archived", None),
        (False, "junked junked rescued", "sender_rescued"),
        (False, "rescued" + " settled" * 60, "sender_rescued"),
        (False, "moved_from_unsure junked_unread", None),
        (True, "junked_unread junked_unread junked_unread", "written_to"),
        (True, "found_junked", None),
        (True, "junked rescued junked_unread", "written_to"),
        (True, "junked junked", "sender_junked"),
    ],
)
def test_the_latest_lessons_count(is_written_to, lessons, expected, user):
    user.writes_to(ANN if is_written_to else "bob@x.example")
    user.teaches(letter(), *lessons.split())
    assert user.reason(letter()) == expected


def test_junking_an_impostor_does_not_count_against_the_real_sender(user):
    user.writes_to(ANN)
    for checks in (FORGED, UNPROVEN):
        user.teaches(letter(above=checks), "junked", "junked")
    assert user.reason(letter(above=PROVEN)) == "written_to"
    assert user.reason(letter(above=UNPROVEN)) == "sender_junked"


@pytest.mark.parametrize(
    "form",
    [
        "form@bakery.example\nReply-To: {}@freemail.example",
        "owner@freemail.example\nReply-To: {}@freemail.example",
        "{} via Growers <growers@lists.example>\nReply-To: growers@lists.example",
        "{} <growers@lists.example>\nList-Post: <mailto:growers@lists.example>",
        "{} <notifications@forge.example>\nReply-To: reply+0a1b2c3d4e5f6a7b@reply.forge.example",
    ],
)
def test_people_behind_one_address_are_told_apart(form, user):
    mallory, nora, other = (letter(form.format(name)) for name in ("Mallory", "Nora", "Bo"))
    user.teaches(mallory, "junked", "junked")
    assert (user.reason(mallory), user.reason(other)) == ("sender_junked", None)
    user.teaches(nora, "rescued")
    assert (user.reason(nora), user.reason(other)) == ("sender_rescued", None)


@pytest.mark.parametrize(
    "sender",
    [
        "Any Name <news@shop.example>\nReply-To: news@shop.example",
        "news@shop.example\nReply-To: support@shop.example",
        "news@shop.example\nReply-To: reply-fe8712-31_HTML-5521@mail.shop.example",
    ],
)
def test_a_plain_sender_has_the_key_of_release_2(sender):
    assert sender_key(header_of(letter(sender))) == key_of("news@shop.example")


def test_the_contacts_of_release_2_still_count(user):
    raw = letter("a@sign.example\nReply-To: nora@work.example")
    user.senders.note_contacts([(contact_key("rescued sender", "a@sign.example work.example"), 1)])
    assert user.reason(raw) == "sender_rescued"
    user.senders.note_contacts([(contact_key("junked", "a@sign.example work.example"), 2)])
    assert user.reason(raw) is None


def test_only_the_users_server_says_where_mail_was_delivered(user):
    entries = [("allow", "example.org", "to"), ("block", "shop@example.org", "to")]
    user.senders.put_on_list([*entries, ListEntry("allow", ANN)])
    alias, mailbox = "X-Original-To: Shop@example.org\n", "Delivered-To: me@example.org\n"
    assert user.reason(letter("x@y.example", mailbox + alias + HOP)) == "blocked_to"
    assert user.reason(letter("x@y.example", mailbox + FORGED + alias)) == "allowed_to"
    assert user.reason(letter("shop@example.org", f"{HOP}{mailbox}To: me@example.org\n")) is None
    assert user.reason(letter(ANN, alias + PROVEN)) == "allowed"
    assert user.reason(letter(ANN, alias + UNPROVEN)) == "blocked_to"


@given(st.binary(max_size=60) | st.text('@.<>()",:; \\aü', max_size=30).map(str.encode))
def test_no_field_is_an_error(value):
    names = [b"Received-SPF", b"Delivered-To", b"From", b"Reply-To", b"References", b"Subject"]
    raw = b"".join(b"%s: %s\n" % (name, value) for name in names) + b"\nspamnb"
    with copy_of_ledger(NOWHERE) as ledger:
        ledger.senders.put_on_list([ListEntry("allow", ANN)])
        assert reason_for(raw, [ledger.senders]) is None


def composed(text, encoding, subject="Hi"):
    message = EmailMessage()
    message["From"], message["Subject"] = "spamnb <digest@spamnb.invalid>", subject
    message.set_content(text, cte=encoding)
    return message


@pytest.mark.parametrize("encoding", ["8bit", "quoted-printable", "base64"])
def test_the_test_string_counts_wherever_the_lines_break(encoding):
    for padding in range(80):
        assert is_test_string(composed("é" + "." * padding + GTUBE, encoding).as_bytes())


def test_only_the_whole_test_string_in_the_shown_text_counts(user):
    user.senders.put_on_list([ListEntry("allow", ANN)])
    assert decide(HAM, letter(text=GTUBE), [user.senders]).verdict == "spam"
    attached = composed("See the file", "8bit")
    attached.add_attachment(GTUBE, filename="gtube.txt")
    for raw in (letter(text=GTUBE[:-5]), letter(above=f"X-Note: {GTUBE}\n"), attached.as_bytes()):
        assert not is_test_string(raw)


def test_a_rebuilt_digest_is_known_but_none_with_anything_added(tmp_path):
    text, page = "3 kept out: café\n", "<p>3 kept out: café</p>\n"
    own = composed(text, "quoted-printable")
    own.add_alternative(page, subtype="html", cte="quoted-printable")
    remember_digest(model := str(tmp_path / "m.npz"), own.as_bytes())
    rebuilt = composed(text, "base64")
    assert decide_one(SPAM, rebuilt.as_bytes(), [model]).reason == "digest"
    rebuilt.add_alternative(page, subtype="html", cte="8bit")
    rebuilt.make_mixed()
    with_link, with_file = composed(text, "8bit"), composed(text, "8bit")
    with_link.add_alternative(f'<a href="https://x.example">{page}</a>', subtype="html")
    with_file.add_attachment(b"MZ\0", "application", "octet-stream", filename="a.exe")
    with senders_of(model) as senders:
        assert is_digest(senders, rebuilt.as_bytes(policy=email.policy.SMTP))
        for forgery in (with_link, with_file, composed(text, "8bit", "Buy now")):
            assert not is_digest(senders, forgery.as_bytes())


def test_a_digest_of_release_2_is_known(tmp_path):
    (tmp_path / "m.npz.digests").write_text(digest(b"Filed by spamnb").hex())
    raw = letter(text="Filed by spamnb")
    assert decide_one(SPAM, raw, [str(tmp_path / "m.npz")]).reason == "digest"


@pytest.mark.parametrize(
    ("text", "is_doubtful"),
    [
        ("Your verification code is 482913.", False),
        ("739 204 is your Examplecal passcode", False),
        ("Ihr Bestätigungscode lautet: 5512", False),
        ("認証コードは558210です", False),
        ("Use promo code 2027 for 70% off", True),
        ("The code of success: earn $12000 a week", True),
        ("Your code is 482913. " + "Buy pills now. " * 200, True),
    ],
)
def test_a_sign_in_code_stays_in_the_inbox(text, is_doubtful):
    raw = f"Content-Type: text/plain; charset=utf-8\n\n{text}\n".encode()
    assert decide(NEAR_SPAM, raw, []).doubtful == is_doubtful
