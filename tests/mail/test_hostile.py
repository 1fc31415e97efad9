"""Padding and garbage neither crash the filter nor hide a message's words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spamnb
from benchmarks.hostile import MESSAGES
from tests import fuzz
from tests.support import process

LIMITS = {
    "20 MB line": "text limit",
    "PDF: 500 streams of 2 MB": "document limit",
    "90 costly PDFs": "document limit",
    "900 PDFs": "only 100 documents",
    "Word: pages within pages": "only 100 documents",
    "Word: deep elements": "document limit",
    "3,000 nested parts": "depth limit",
    "200,000 parts": "part limit",
    "200,000 nested tags": "nesting limit",
    "200,000 distinct styles": "tag limit",
    "200,000 headers": "header limit",
    "100,000 encoded words": "header limit",
}
SLOW_TO_BUILD = (
    "PDF: 400 MB of text", "PDF: overlapping streams", "Word: 200 MB of text", "Word: bzip2",
    "Word: 50,000 files", "PDF: 500 streams too long", "PDF: text on a thousand boxes",
)  # fmt: skip
FRAGMENTS = [
    b"\n", b"\n\n", b"\r", b"\r\n", b" ", b"\0", b";", b'"', b"\xff\xfe", b"\xe2\x80\xa8",
    b"\xed\xa0\x80",
    b"From ", b"Subject:", b"Received: x;", b"Date: 1 Jan 99999 1:1", b"Link:",
    b"=?utf-7?q?+2AA-?=",
    b"=?utf-16?b?", b"?=", b"Content-Type: multipart/mixed; boundary=b\n", b"--b\n", b"--b--\n",
    b"Content-Type: text/html", b"Content-Type: message/rfc822\n", b";charset=", b"utf-32", b"hz",
    b";name*1*=%ff'", b"Content-Transfer-Encoding: base64\n", b"QUJD", b"=", b"<p ", b"</p>",
    b"<td>",
    b">", b"<style>", b"{", b"}", b"style=color:rgb(", b"href=http://", b"&#", b"99999999", b"<!--",
    b"X-Spamnb: x", b"\x1b$B", "猫".encode(), b"word",
    b"From:", b"@", b"(", b"\\", b"Authentication-Results: a; spf=pass", b"=?utf-8?q?[SPAM]=0D",
    b"https://", b"?u=http%3A", b"aHR0c", b"mailto:", b"<title>", b"</title>", b"<bdo dir=rtl>",
    b"<img alt=", b"@media ", b"p b{display:none}", b"; x-spam-type=original", b"; name=a.svg",
    b"%PDF-", b"PK\3\4", b"\x89PNG", b"; name=a.mht", b"BEGIN:VCALENDAR\nX-ALT-DESC:", b"utf-7",
    b"iso-2022-jp", b"\x0e", b"\x1b(I", b"+2AA-", b"a.translate.goog/?_x_tr_hp=", b"inset:",
    b"%", b"Content-Type: application/pkcs7-mime\n", *(each.encode() for each in "о\u0332ᴀ\u202e"),
]  # fmt: skip
garbage = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=40).map(b"".join)


@pytest.mark.parametrize("name", [name for name in MESSAGES if name not in SLOW_TO_BUILD])
def test_padding_hides_nothing_and_the_mail_is_delivered_whole(name, trained):
    raw = MESSAGES[name]()
    assert "payload" in spamnb.tokenize(raw)
    done = process("filter", "-m", trained, stdin=raw)
    assert done.returncode == 0
    intact = done.stdout.partition(b"\n")[2] == raw
    assert intact
    if name in LIMITS:
        assert LIMITS[name] in done.stderr.decode()


@settings(max_examples=600)
@given(garbage)
def test_any_bytes_give_sound_tokens(raw):
    fuzz.check(raw)
