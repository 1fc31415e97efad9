"""The words that a mail client shows are the words that are read."""

import base64
import binascii
import csv
import quopri
from email.header import Header
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb import tokenize
from tests.support import A_SPAM, DATA, body_words, mail

FORMS = DATA / "mail-forms"
with open(FORMS / "cases.tsv", encoding="utf-8") as table:
    CASES = list(csv.DictReader(table, delimiter="\t"))
RUSSIAN = "Мы купили новый самовар для дачи и ждём вас в гости"
BASE64 = "Content-Transfer-Encoding: base64\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["form"])
def test_mail_forms(case):
    tokens = tokenize((FORMS / case["file"]).read_bytes())
    words = {token.removeprefix("subject:") for token in tokens}
    assert set(case["must_contain"].split()) <= words
    assert not set((case["must_not_contain"] or "").split()) & words


@pytest.mark.parametrize(
    ("text", "codec", "label", "word"),
    [
        (RUSSIAN, "utf-8", "", "самовар"),
        (RUSSIAN, "utf-8", "no-such-charset", "самовар"),
        (RUSSIAN, "cp1251", "Windows-1251", "самовар"),
        (RUSSIAN, "cp866", "ibm866", "самовар"),
        (RUSSIAN, "utf-8-sig", "iso-8859-1", "мы"),
        (RUSSIAN, "utf-16", "", "самовар"),
        (RUSSIAN, "utf-16-be", "utf-16be", "самовар"),
        ("plain words", "ascii", "rot13", "plain"),
        ("plain words", "ascii", "hz-gb-2312", "plain"),
        ("buy pills\x1b.J\x1bNA", "ascii", "iso-2022-jp-2", "pills"),
        ("un café crème au lait", "cp1252", "", "lait"),
        ("zażółć gęślą", "iso8859-2", "ISO8859-2", "gęślą"),
        ("똠방각하 안녕", "cp949", "ks_c_5601-1987", "똠방"),
        ("髙橋さんの会議", "cp932", "shift_jis", "髙橋"),
        ("明日の会議はありません", "iso2022_jp", "iso-2022-jp", "会議"),
    ],
)
def test_charsets(text, codec, label, word):
    content_type = f"text/plain; charset={label}" if label else "text/plain"
    assert word in body_words(mail(base64.encodebytes(text.encode(codec)), content_type, BASE64))


def test_one_bad_byte_does_not_spoil_utf8():
    assert "самовар" in body_words(mail(RUSSIAN.encode() + b" \xff"))


@pytest.mark.parametrize(
    ("subject", "word"),
    [
        (b"=?utf-8?B?Y2Fmw6k?=", "café"),
        (b"=?utf-8?Q?two words caf=C3=A9?=", "café"),
        (b"re=?iso-8859-1?q?=E7u?=", "reçu"),
        (b'"=?UTF-8*fr?Q?caf=c3=a9?="', "café"),
        (b"=?nonsense?Q?=C4=C1?=", "да"),
        (b"=?utf-8?Q?really?_caf=C3=A9?=", "café"),
        (b"=?iso-8859-1?Q?caf=E9?= =?utf-8?Q?t=C3=A9ria?=", "cafétéria"),
        (b"=?utf-8?B?Y2Fm\n w6k=?=", "café"),
        (b"=?utf-8?B?Y2Fmw6k=", "café"),
        (b"=?UTF8?Q?caf=C3?= =?utf-8?B?qQ==?=", "café"),
        (b"=?utf-8?B?Y2Fmw6?=\n =?utf-8?B?l0w6lyaWE=?=", "cafétéria"),
        ("самовар".encode("koi8-r"), "самовар"),
    ],
)
def test_encoded_words_as_they_are_written(subject, word):
    raw = mail("x", "text/plain; charset=koi8-r", b"Subject: " + subject + b"\n")
    assert f"subject:{word}" in tokenize(raw)


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("BASE64", b"YSBncmVlbiB3YWxydXM"),
        ('"base64";', b"YSBncmVl\n\nbiB3YWxydXM=\n"),
        ("base64", b" YSBncmVlbiB3\n YWxydXM=\n"),
        ("base64", b"YSBncmVlbiB3YW!xydXM=\n"),
        ("base64", b"YSBn cmVl biB3 YWxy dXM=\n"),
        ("base64", b"a green walrus\n"),
        ("base64", b"a green\nd2FscnVzICAgICAgICAg\n"),
        ("base64", b"YSBncmVlbiB3YWxy!\ndXM=!\n"),
        ("base64", b"YSA_Pz8-IGdyZWVuIHdhbHJ1cw=="),
        ("quoted-printable", b"a green wal= \nrus"),
        ("Quoted_Printable", b"a green wa=6crus ="),
        ("x-uuencode", b"begin 644 x\n" + binascii.b2a_uu(b"a green walrus") + b"`\nend\n"),
        ("8-bit", b"a green walrus"),
    ],
)
def test_sloppy_transfer_encodings(encoding, body):
    raw = mail(body, headers=f"Content-Transfer-Encoding: {encoding}\n")
    assert body_words(raw) == ["a", "green", "walrus"]


def test_footer_after_base64_is_text():
    raw = mail(b"YSB3YWxydXM=\n\nThanks\nthe list", headers=BASE64)
    assert body_words(raw) == ["a", "walrus", "thanks", "the", "list"]


PART = b"Content-Type: text/plain\n" + BASE64.encode() + b"\nd2FscnVz\n"


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("multipart/mixed", b"--b\n" + PART + b"--b--"),
        ("multipart/mixed; boundary=wrong", b"--b\n" + PART + b"--b--"),
        ("multipart/mixed; boundary=b", b"walrus"),
        ("multipart/mixed; boundary=b", b"preamble\n--b  \n" + PART + b"--b--\nepilogue"),
        ("multipart/mixed boundary = =_a/b", b"--=_a/b\n" + PART),
        ('multipart/mixed; boundary*0="a"; boundary*1="b"', b"--ab\n" + PART),
        ("multipart/mixed; boundary=b", b"--b\nwalrus\n--b--"),
        ("multipart/mixed; boundary=b", b"--b\nContent-Type: text/plain\nwalrus\n--b--"),
        (
            "multipart/mixed; boundary=b",
            b"--b\nContent-Type: multipart/mixed; boundary=b2\n\n--b2\n" + PART,
        ),
        (
            "multipart/mixed; boundary=b",
            b"--b\nContent-Type: multipart/mixed; boundary=b\n\n--b\n" + PART,
        ),
        ("multipart/digest; boundary=b", b"--b\n\n" + PART + b"--b--"),
        ("message/rfc822", PART),
        ("message/rfc822\n" + BASE64.strip(), base64.encodebytes(PART.replace(b"\n", b"\r\n"))),
        ("text", b"walrus"),
        ("multipart/mixed; boundary=b", PART + b"--b--"),
        ("multipart/mixed;\nboundary=b", b"--b\n\n--b--\n--b\n" + PART + b"--b--"),
        ("text/plain", b"<html><p>wal<b>rus"),
        ("text/calendar", b'BEGIN:VEVENT\nUID:x\nSUMMARY;ALTREP="a:b":wal\n\trus\\n\nEND:VEVENT'),
        ("text/plain; format=flowed; delsp=yes", b"> wal \n> rus"),
    ],
)
def test_structure(content_type, body):
    assert body_words(mail(body, content_type)) == ["walrus"]


def test_flowed_text_keeps_its_spaces_without_delsp():
    assert body_words(mail("sea \nlion", "text/plain; format=flowed")) == ["sea", "lion"]


@pytest.mark.parametrize("media_type", ["application/pdf", "text/plain", "application/ms-tnef"])
def test_other_attachments_give_type_and_name_only(media_type):
    disposition = "Content-Disposition: attachment; filename*=utf-8''Re%C3%A7u.pdf\n"
    tokens = tokenize(mail("\1\2 secret \0\3", media_type, disposition))
    assert {f"part:{media_type}", "file:reçu", "file:pdf"} <= set(tokens)
    assert not any("secret" in token for token in tokens)


def test_uuencoded_file_in_text_is_an_attachment():
    raw = mail(b"see\nbegin 644 a.exe\n" + binascii.b2a_uu(bytes(range(45))) + b"`\nend\nbye")
    assert body_words(raw) == ["see", "bye"]
    assert "file:exe" in tokenize(raw)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("STRASSE Straße", ["strasse", "strasse"]),
        ("ΟΔΟΣ οδος", ["οδοσ", "οδοσ"]),
        ("🅵🆁🅴🅴 f̶r̶e̶e̶", ["free", "free"]),
        ("https://x.test/a，领取", ["领取"]),
        ("İstanbul", ["istanbul"]),
        ("ｆｒｅｅ ⓕⓡⓔⓔ ﬁne Acme™", ["free", "free", "fine", "acme"]),
        ("vi\u00adag\u2060r\ufe0fa \u202dspa\0m", ["viagra", "spam"]),
        ("cafe\u200b\u0301", ["café"]),
        ("नमस्ते தமிழ் שָׁלוֹם", ["नमस्ते", "தமிழ்", "שָׁלוֹם"]),
        ("東京タワーiphone", ["東京", "京タ", "タワ", "ワー", "iphone"]),
        ("ｶﾞｽ 猫", ["ガス", "猫"]),
        ("one\u00a0two—three🎉four", ["one", "two", "three", "four"]),
        ("windows11 9f8e7d6c5b 123456789012 " + "Zx" * 40, ["windows11"]),
    ],
)
def test_unicode_and_opaque_strings(text, words):
    assert body_words(mail(text)) == words


def test_tracking_codes_do_not_swell_the_vocabulary():
    random, tokens = Random(0), set()
    for _ in range(100):
        short, long = (base64.b64encode(random.randbytes(size)).decode() for size in (6, 39))
        headers = f"Thread-Index: {long}\nAuthentication-Results: mx; dkim=pass header.b={short}\n"
        code = base64.urlsafe_b64encode(random.randbytes(36)).decode()
        link = f"https://example.org/Winter-Sale/{code}"
        tokens.update(tokenize(mail(link, headers=headers)))
    assert {token for token in tokens if "path:" in token} == {"path:winter", "path:sale"}
    assert sum("thread-index" in token or "results" in token for token in tokens) < 20


def test_alternating_capitals_are_still_a_word():
    raw = b"Subject: cOnGrAtUlAtIoNsAlL\n\nx"
    assert "subject:congratulationsall" in tokenize(raw)


@pytest.mark.parametrize(
    "header",
    [
        "Status: RO", "X-Keywords: Junk", "X-UID: 7", "Content-Length: 9", "X-Mozilla-Status: 0001",
        "X-Gmail-Labels: Spam", "X-Spam-Status: Yes,\n\tscore=9", "x-bogosity : Spam", "Lines: 3",
        "X-Rspamd-Queue-Id: 1", "X-Microsoft-Antispam: BCL:9", "Precedence: junk",
        "X-DSPAM-Result: x",
        "X-Acme-MailScanner: clean", "X-Virus-Scanned: yes", "X-Spamnb: ham; probability=0.0000",
    ],
)  # fmt: skip
def test_headers_that_leak_the_label_give_no_tokens(header):
    assert tokenize(mail("hi", headers=header + "\n")) == tokenize(mail("hi"))


@pytest.mark.parametrize(
    "tagged",
    [
        "[SPAM] hi",
        "***SPAM*** hi",
        "{Spam?} hi",
        "hi [SPAM score=5.0]",
        "*****SPAM(7.1)***** hi",
        "=?utf-8?Q?=5BSPAM=5D_hi?=",
    ],
)
def test_subject_tags_give_no_tokens(tagged):
    plain = tokenize(mail("x", headers="Subject: hi\n"))
    assert tokenize(mail("x", headers=f"Subject: {tagged}\n")) == plain


@pytest.mark.parametrize(
    "save",
    [
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: b"From a@example.org Tue Mar  4 09:15:00 2025\n" + raw + b"\n\n",
        lambda raw: raw.rstrip(),
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: b"\n\n" + raw,
        lambda raw: raw.decode().encode("utf-16"),
    ],
)
def test_ways_of_saving_change_no_token(save):
    assert tokenize(save(A_SPAM.read_bytes())) == tokenize(A_SPAM.read_bytes())


ALPHABETS = {
    "cp1252": "abcéèœñ", "iso-8859-2": "abłąčž", "koi8-r": "абвгдеж", "windows-1253": "αβγδεζ",
    "gb18030": "我们去动物园", "shift_jis": "あいう会議", "euc-kr": "안녕하세요",
}  # fmt: skip


@given(st.data(), st.sampled_from(sorted(ALPHABETS)), st.sampled_from([b"\n", b"\r\n"]))
def test_re_encoding_keeps_the_words(data, charset, newline):
    words = data.draw(st.lists(st.text(ALPHABETS[charset], min_size=2, max_size=9), min_size=5))
    text = " ".join(words)
    codec = data.draw(st.sampled_from([charset, "utf-8", "utf-16"]))
    encoders = {
        "base64": base64.encodebytes,
        "quoted-printable": quopri.encodestring,
        "8bit": bytes,
    }
    encoding = "base64" if codec == "utf-16" else data.draw(st.sampled_from(sorted(encoders)))
    subject = Header(text, "utf-8").encode()
    headers = f"Subject: {subject}\nContent-Transfer-Encoding: {encoding}\n"
    raw = mail(encoders[encoding](text.encode(codec)), f"text/plain; charset={codec}", headers)
    expected = tokenize(mail(text, headers=f"Subject: {text}\n"), words_only=True)
    assert len(expected) >= 2 * len(words)
    assert tokenize(raw.replace(b"\n", newline), words_only=True) == expected


@pytest.mark.parametrize("body", [b"YSB3YWxydXM= bye now", b"YSB3\nYWxydXMu\tbye now\n"])
def test_words_on_the_last_line_of_base64_are_text(body):
    assert body_words(mail(body, headers=BASE64)) == ["a", "walrus", "bye", "now"]


@pytest.mark.parametrize("word", ["bye", "John", "END", "trailing"])
@pytest.mark.parametrize("code", ["YSAgd2FscnVz ", "YSAgd2FscnVz\n", "YSAgIHdhbHJ1cw "])
def test_a_stray_word_after_base64_costs_nothing(code, word):
    assert body_words(mail(code + word, headers=BASE64)) == ["a", "walrus", word.lower()]
