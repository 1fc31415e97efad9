"""Attachments are read by their content, within a bound, and never raise."""

import io
import random
import subprocess
import sys
from email.message import EmailMessage

import openpyxl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.documents import FONT, HOSTILE, WORD, archive, docx, pdf, stream
from spamnb import tokenize
from spamnb.mail.message import ParsedMessage
from spamnb.mail.mime import attached_messages
from tests import fuzz
from tests.mail.test_enclosures import attachment, multipart
from tests.support import body_words, mail

LINK = "https://real.example/"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR tEXt walrus " + random.Random(0).randbytes(900)
ANNOTATED = b"/Contents 4 0 R /Annots [<< /A 1 >> << /A << /URI (%s) >> >>]" % LINK.encode()
RELATIONS = f"""<Relationships><Relationship Type="http://schemas.example/" Target="inner.xml"/>
<Relationship TargetMode="External" Target="{LINK}"/></Relationships>"""
OPEN_DOCUMENT = f"""<office:document-content xmlns:text="http://schemas.example/">
<text:tracked-changes><text:p>unseen</text:p></text:tracked-changes>
<text:p>wal<text:a xlink:href="{LINK}">rus</text:a><text:s/>ivory</text:p>
</office:document-content>"""
RUNS = """<w:p><w:r><w:t>wal</w:t></w:r>
<w:r><w:rPr><w:vanish/></w:rPr><w:t>unseen</w:t></w:r><w:r><w:t>rus</w:t></w:r></w:p>
<mc:Fallback><w:t>unseen</w:t></mc:Fallback><w:p><w:r><w:t>ivory</w:t></w:r></w:p>"""
FIELD = '<w:instrText>HYPERLINK "https://re</w:instrText><w:instrText>al.example/"</w:instrText>'


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["walrus", "ivory"])
    book.active["A1"].hyperlink = LINK
    book.save(saved)
    return saved.getvalue()


def saved_page():
    page = EmailMessage()
    page.set_content(f"<p>wal<b>rus</b> <a href='{LINK}'>ivory</a>", "html", cte="base64")
    page.add_related("p {unseen: 1}", "css", disposition="inline")
    return page.as_bytes().replace(b"\n", b"\r\n")


def invitation(lines):
    return f"BEGIN:VCALENDAR\r\n{lines}\r\nEND:VCALENDAR".encode()


DOCUMENTS = {
    "PDF": pdf(page=ANNOTATED),
    "PDF, after junk": b"junk\n" + pdf(page=ANNOTATED),
    "PDF, long": pdf(page=ANNOTATED, pages=5_000),
    "Word": archive({"word/document.xml": WORD.format(RUNS), "word/_rels/a.rels": RELATIONS}),
    "Word, a field": docx(RUNS + FIELD),
    "Excel": workbook(),
    "PowerPoint": archive(
        {
            "ppt/slides/slide1.xml": "<a:p><a:t>wal</a:t><a:t>rus</a:t><a:br/><a:t>x</a:t></a:p>",
            "ppt/slides/_rels/slide1.xml.rels": RELATIONS,
            "ppt/slideLayouts/slideLayout1.xml": "<a:t>unseen</a:t>",
        }
    ),
    "OpenDocument": archive({"content.xml": OPEN_DOCUMENT}),
    "text": f"walrus {LINK}".encode(),
    "text, UTF-16": f"walrus\r\n{LINK}".encode("utf-16"),
    "HTML": f"<div>wal<i>rus</i><a href='{LINK}' title=unseen>".encode(),
    "saved page": saved_page(),
    "invitation": invitation(
        f'X-ALT-DESC;FMTTYPE=text/html:wal<b>rus</b><a href="{LINK}" style="top:0\\;\r\n'
        ' display:none">unseen'
    ),
    "invitation, a file": invitation(
        f"SUMMARY:walrus\r\nATTACH;FMTTYPE=a/b:{LINK}\r\nATTACH;VALUE=BINARY:unseen"
    ),
}


def with_attached(data, content_type="application/octet-stream"):
    return multipart(b"\nsee", attachment(content_type, data))


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("label", ["application/octet-stream", "image/png; name=a.pdf"])
def test_a_document_is_read_whatever_it_is_called(name, label):
    tokens = set(tokenize(with_attached(DOCUMENTS[name], label)))
    assert {"see", "walrus", "link:real.example"} <= tokens
    assert not tokens & {"unseen", "rus", "link:schemas.example", "document:broken", "href"}


@pytest.mark.parametrize("label", ["message/rfc822", "multipart/related; name=a.mht", "text/plain"])
@pytest.mark.parametrize("name", ["PDF", "Word", "saved page"])
def test_labels_that_promise_mail_or_text_mislead_nobody(name, label):
    assert "walrus" in tokenize(with_attached(DOCUMENTS[name], label))


@pytest.mark.parametrize("label", ["message/rfc822", "message/x", "text/plain", "a/b; name=a.eml"])
@pytest.mark.parametrize("disposition", [b"attachment", b"inline"])
def test_a_picture_is_neither_text_nor_a_message(label, disposition):
    raw = with_attached(PNG, label).replace(b"attachment", disposition)
    assert (body_words(raw), attached_messages(raw)) == (["see"], [])


@pytest.mark.parametrize("start", ["GIF89a", "%PDF-1.4", "PK\3\4"])
def test_a_body_that_only_starts_like_a_file_is_still_read(start):
    assert "walrus" in tokenize(mail(start + " buy a walrus today" * 9))


def test_attached_text_that_starts_like_a_picture_is_read():
    assert body_words(with_attached(b"BMW walrus")) == ["see", "bmw", "walrus"]


def test_a_saved_page_is_no_attached_message():
    assert attached_messages(with_attached(saved_page())) == []


def test_text_in_a_form_on_a_later_page_is_read():
    form = stream(b"BT /F 9 Tf [(wal) 5 (rus)] TJ ET", b"/Subtype /Form /Resources <<%s>>" % FONT)
    writer, saved = pypdf.PdfWriter(), io.BytesIO()
    writer.add_blank_page(99, 99)
    writer.append(io.BytesIO(pdf(b"/X Do", b"/XObject << /X 5 0 R >>", [form])))
    writer.write(saved)
    assert body_words(with_attached(saved.getvalue())) == ["see", "walrus"]


def encrypted_pdf(password):
    writer, saved = pypdf.PdfWriter(clone_from=io.BytesIO(pdf())), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(saved)
    return saved.getvalue()


FAULTS = {
    "PDF with a password": (encrypted_pdf("secret"), "encrypted", []),
    "PDF that opens without one": (encrypted_pdf(""), "encrypted", ["walrus"]),
    "Word with one": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16"), "encrypted", []),
    "OpenDocument with one": (
        archive({"META-INF/manifest.xml": "<manifest:encryption-data/>", "content.xml": "?"}),
        "encrypted",
        [],
    ),
    "cut PDF": (pdf()[:200], "broken", []),
    "cut Word": (docx(RUNS)[:-30], "broken", []),
    "bad XML": (docx("<w:t>walrus</w:t><"), "broken", ["walrus"]),
    "entities": (HOSTILE["Word: entities"](), "broken", []),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_document_that_cannot_be_read_says_why(name, caplog):
    data, fault, words = FAULTS[name]
    raw = with_attached(data)
    assert [one for one in tokenize(raw) if one.startswith("document:")] == [f"document:{fault}"]
    assert (body_words(raw), ParsedMessage(raw).notes, caplog.text) == (["see", *words], (), "")


def test_a_long_document_drowns_neither_the_body_nor_another_document():
    long = " ".join(f"word https://s{number}.example/" for number in range(5_000)).encode()
    raw = multipart(b"\nsee", attachment("text/plain", long), attachment("a/b", DOCUMENTS["PDF"]))
    tokens = tokenize(raw)
    assert {"see", "walrus", "link:real.example"} <= set(tokens)
    assert 250 < tokens.count("word") <= 300
    assert sum(token.startswith("link:s") for token in tokens) == 29


def test_a_new_process_counts_the_same_steps_and_loads_only_what_it_needs():
    script = """import sys
from spamnb.mail.message import ParsedMessage
ParsedMessage(b"Content-Type: image/png\\n\\nGIF89a")
assert not {"pypdf", "spamnb.mail.documents.office"} & sys.modules.keys()
print(ParsedMessage(sys.stdin.buffer.read()).budget.left("documents"))
assert "numpy" not in sys.modules and not sys.gettrace()"""
    raw = with_attached(DOCUMENTS["PDF"])
    printed = subprocess.check_output([sys.executable, "-c", script], input=raw)
    assert {ParsedMessage(raw).budget.left("documents") for _ in range(2)} == {int(printed)}


@pytest.mark.parametrize("name", sorted(DOCUMENTS.keys() - {"PDF, long"} | {"stored"}))
def test_damaged_documents_give_sound_tokens(name):
    whole, draw = DOCUMENTS.get(name) or docx(RUNS + FIELD, method=0), random.Random(name)
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(data))
            data[at : at + draw.choice([1, 1, 1, 9])] = draw.randbytes(1)
        fuzz.check(with_attached(bytes(data)))


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [
        ("UTF-7", b"R+APw-ckfahrt 1 +- 1", "Rückfahrt 1 + 1"),
        ("unicode-1-1-utf-7", b"+BDwEOARA- +2AA-", "мир ?"),
        ("iso-2022-jp", b"\x1b(IR[]\x1b(B!", "ﾒﾛﾝ!"),
        ("iso-2022-jp", b"\x1b$BK\\\x0eR[]\x0fF|\x1b(B", "本ﾒﾛﾝ日"),
        ("csISO2022JP", b"\x1b(J\xd2\xdb\xdd", "ﾒﾛﾝ"),
        ("cp50221", b"\x1b$B-!-j|b\x1b(B", "①㈱髙"),
    ],
)
def test_charsets_that_only_mail_uses(label, data, text):
    assert ParsedMessage(mail(data, f"text/plain; charset={label}")).content.texts == [text]


@given(st.text(st.characters(codec="iso2022_jp", categories=["Lo", "Lu", "Ll", "Nd"]), min_size=1))
def test_standard_japanese_reads_as_python_writes_it(text):
    raw = mail(text.encode("iso2022_jp"), "text/plain; charset=iso-2022-jp")
    assert ParsedMessage(raw).content.texts == [text]
