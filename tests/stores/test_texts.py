import pytest
from hypothesis import given
from hypothesis import strategies as st

import spamnb
from spamnb.frozen.identity import identity
from spamnb.mail.message import ParsedMessage
from spamnb.stores.reader import Reader
from spamnb.stores.texts import as_message
from tests.support import body_words, mail

LINES = ["From: a@example.org", "Subject: hi", "From me", ">From me", ">>From me", "", " ", "x"]
TEXTS = st.lists(st.sampled_from([*LINES, "X-Spamnb: ham", "Received: by mx"])).map("\n".join)


@given(TEXTS)
def test_any_text_is_all_body(text):
    raw = as_message(text.encode())
    message = ParsedMessage(raw)
    assert not message.header.fields
    assert "".join(message.content.texts).split() == text.split()


@given(TEXTS, TEXTS)
def test_different_texts_have_different_identities(one, other):
    same = identity(as_message(one.encode())) == identity(as_message(other.encode()))
    assert not same or one.split() == other.split()


def test_a_text_keeps_the_identity_that_it_has_on_standard_input():
    assert identity(as_message(b" call me\r\nlater\r\n")) == identity(b" call me\nlater")


def read(folder):
    return [one.raw for one in Reader().read([str(folder)])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "URGENT: claim your free prize now",
        "URGENT: claim\r\n\r\nyour prize\r\n",
        "From the desk of Nora\nhello\n\nFrom Monday on\nNote: café",
        "To: all staff\nwe are closed",
        "Hello\nDate: Friday",
        "12\nNote: twelve",
    ],
)
def test_a_txt_file_without_a_header_is_all_body(text, encoding, tmp_path):
    (tmp_path / "a.TXT").write_bytes(text.encode(encoding))
    assert read(tmp_path) == read(tmp_path / "a.TXT") == [as_message(text.encode())]
    assert body_words(read(tmp_path)[0])[0] == text.split()[0].lower().strip(":")


@pytest.mark.parametrize(
    "raw",
    [
        mail("body", headers="Subject: hi\n"),
        b"Subject: hi\r\nbody\r\n",
        b"From a@example.org Tue Mar  4 09:15:00 2025\nSubject: hi\n\nbody\n",
        b"Saved by a client\nFrom: a@example.org\nTo: b@example.org\nSubject: hi\n\nbody\n",
    ],
)
def test_a_txt_file_with_a_header_is_mail(raw, tmp_path):
    (tmp_path / "a.txt").write_bytes(raw)
    assert read(tmp_path) == [raw]
    assert "body" in spamnb.tokenize(raw)


def test_state_files_and_other_files_are_still_skipped(tmp_path):
    for name in ("dovecot-uidlist", "subscriptions", "Inbox.msf", ".notes.txt", "README", "a.csv"):
        (tmp_path / name).write_text("some words\n")
    (tmp_path / "binary.txt").write_bytes(b"\0\1\2")
    (tmp_path / "empty.txt").write_bytes(b"\xef\xbb\xbf\r\n")
    assert read(tmp_path) == []
