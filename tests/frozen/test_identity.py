"""Different messages have different identities, and older releases' lessons are still found."""

import hashlib
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spamnb
from spamnb.frozen.identity import identities, identity
from spamnb.stores.mail import Mail
from spamnb.teaching.new_lessons import correct
from tests.support import DATA, arrays_of, folder_of

LEARNED = b"Subject: figures\nthe order is late\nnote : ask\nthanks\n"
TWIN = LEARNED.replace(b"late", b"early")


@pytest.mark.parametrize(
    "form",
    [
        b"Subject: a\n%s\nnote : b\nthanks",
        b"Subject: a\n%s\nnote : b\n\nthanks",
        b"Subject: a\nnote: %s\nthanks",
        b"Subject: a\nnote: %s\n\nthanks",
        b"Subject: a\nyour order\nStatus: %s",
        b"Subject: a\nyour order\nis here\nStatus: %s\n\nthanks",
        b"From: a\nSubject: a\nhttp://%s.example",
        b"From: a\nnote : %s",
        b"From: a\nnote: b\nnote that %s",
        b"Note: %s",
        b"%s\nSubject: a\n\nthanks",
        pytest.param(b"Subject: a\n" + b"a long text\n" * 30_000 + b"%s", id="past the limit"),
    ],
)
def test_text_that_no_blank_line_parts_from_the_header_counts(form):
    assert identity(form % b"one") != identity(form % b"two")
    delivered = b"Received: by mx;\n date\nX-Spamnb: ham\n" + (form % b"one") + b"\n\n"
    assert identity(delivered.replace(b"\n", b"\r\n")) == identity(form % b"one")


LINES = st.lists(st.sampled_from([b"a", b"b", b"a : b", b"a: a", b"b: a", b"a b", b"http://a"]))


@given(LINES, LINES)
def test_only_equal_texts_are_duplicates(one, other):
    if one != other:
        one, other = (b"\n".join([b"Subject: a", *lines]) for lines in (one, other))
        assert identity(one) != identity(other)


@pytest.mark.parametrize(
    "raw",
    [
        b"From: a\nAutocrypt: b;\n c\nKeywords: d\n\nbody",
        b"From: a\nFace: b\nSubject: no body\n\n",
        b"Subject: a\nX-Odd : b\n\nbody",
        b"Subject: a\nno blank line",
        b"Received: a\n>From b@example.org  Tue Mar  4 09:15:00 2025\nFrom: a\n\nbody",
        b"\nnote: only a body",
    ],
)
def test_other_messages_have_one_identity(raw):
    assert len(identities(raw)) == 1


def test_a_header_with_a_broken_line_survives_delivery():
    form = b"To: a,\nb\nSubject: %sc\nDate: d\n%s\nbody"
    assert identity(form % (b"", b"")) == identity(form % (b"[SPAM] ", b"Status: RO\nX-UID: 7\n"))


def test_the_identity_is_frozen():
    older = bytes.fromhex("8daa453b7998634f9e4df02bf3b3a5af")
    text = hashlib.sha256(b"\nthe order is late\nnote : ask").digest()
    assert identities(LEARNED) == (older[:8] + text[8:16], older)


@pytest.fixture
def released(tmp_path):
    return shutil.copy(DATA / "older-identity" / "model.npz", tmp_path / "model.npz")


def test_learning_an_older_lesson_again_changes_nothing(released):
    before = arrays_of(released)
    assert spamnb.learn(LEARNED, "ham").was == "ham"
    for name in ("messages", "keys", "counts"):
        assert arrays_of(released)[name] == before[name]


def test_an_older_lesson_is_relabelled_and_then_forgotten(released):
    assert spamnb.learn(LEARNED, "spam").was == "ham"
    assert spamnb.load().messages == {"ham": 0, "spam": 2}
    assert spamnb.forget(TWIN).was is None
    assert spamnb.forget(LEARNED).was == "spam"
    assert spamnb.load().messages == {"ham": 0, "spam": 1}


def test_an_older_lesson_is_forgotten(released):
    assert spamnb.forget(LEARNED).was == "ham"
    assert spamnb.load().messages == {"ham": 0, "spam": 1}


def test_an_older_lesson_stands_for_one_message_only(released):
    for expected in (["twin"], []):
        mails = [Mail("learned", LEARNED, "ham"), Mail("twin", TWIN, "ham")]
        assert [change.source for change in correct(str(released), mails).changes] == expected
    assert spamnb.load().messages == {"ham": 2, "spam": 1}


def test_a_new_lesson_is_never_matched_by_an_older_identity():
    plain = b"Subject: figures\n\nthanks"
    assert identity(plain) == identities(LEARNED)[1]
    spamnb.learn(plain, "ham")
    assert spamnb.learn(LEARNED, "ham").was is None


@pytest.mark.parametrize(("ham", "lacks"), [([LEARNED, TWIN], 0), ([b"Subject: new"], 1)])
def test_training_again_knows_whether_it_has_an_older_lesson(ham, lacks, released, cli, tmp_path):
    spam = folder_of(tmp_path / "spam", [b"Subject: offer\n\ncheap pills\n"])
    ran = cli("train", folder_of(tmp_path / "ham", ham), spam)
    assert spamnb.load().messages == {"ham": len(ham), "spam": 1}
    assert ("lacks 1" in ran.out) == bool(lacks)
