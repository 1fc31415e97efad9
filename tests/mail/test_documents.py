"""Attachments are read by their content, within a bound, and never raise."""

import io
import random
from email import message_from_bytes
from email.message import EmailMessage

import openpyxl
import pypdf
import pypdf.annotations
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.documents import FONT, HOSTILE, WORD, archive, docx, enclosing, pdf, stream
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
    "PDF, a link in hexadecimal": pdf(
        page=b"/Contents 4 0 R /Annots [<< /Subtype /Link /A << /S /URI /URI <%s> >> >>]"
        % LINK.encode().hex().encode()
    ),
    "PDF, after junk": b"junk\n" + pdf(page=ANNOTATED),
    "PDF, long": pdf(page=ANNOTATED, pages=5_000),
    "Word": archive({"word/document.xml": WORD.format(RUNS), "word/_rels/a.rels": RELATIONS}),
    "Word, a field": docx(RUNS + FIELD),
    "Word, an enclosed page": enclosing(f"wal<b>rus</b> <a href='{LINK}'>".encode()),
    "Word, an enclosed saved page": enclosing(saved_page(), "page.mht"),
    "Word, an enclosed document": enclosing(docx(RUNS + FIELD), "inner.docx"),
    "Word, after much markup": docx("<w:p/>" * 3_000 + RUNS + FIELD),
    "OpenDocument, with a macro": archive(
        {"content.xml": OPEN_DOCUMENT, "Basic/a.xml": '<!DOCTYPE a PUBLIC "a" "a.dtd"><a/>'}
    ),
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


def encrypted_pdf(password, algorithm="RC4-128"):
    writer, saved = pypdf.PdfWriter(clone_from=io.BytesIO(pdf())), io.BytesIO()
    writer.encrypt(password, "owner", algorithm=algorithm)
    writer.write(saved)
    return saved.getvalue()


FAULTS = {
    "PDF with a password": (encrypted_pdf("secret"), "encrypted", []),
    "PDF that opens without one": (encrypted_pdf(""), "encrypted", ["walrus"]),
    "PDF that does so by AES-128": (encrypted_pdf("", "AES-128"), "encrypted", ["walrus"]),
    "PDF that does so by AES-256": (encrypted_pdf("", "AES-256"), "encrypted", ["walrus"]),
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


def line(word, settings=b"", place=b"50 500"):
    return b"q BT /F 12 Tf %s %s Td (%s) Tj ET Q " % (settings, place, word)


def page_of(content, page=b""):
    """With pictures, forms, layers, a gradient, a mask and two degrees of opacity at hand."""
    picture = b"/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8"
    gradient = b"""<< /PatternType 2 /Shading << /ShadingType 2 /ColorSpace /DeviceRGB
        /Coords [0 0 612 0] /Function << /FunctionType 2 /Domain [0 1] /N 1
        /C0 [0 0 .5] /C1 [0 0 0] >> >> >>"""
    resources = b"""/XObject << /Scan 5 0 R /Dot 6 0 R /Form 7 0 R /OffForm 10 0 R
        /Stamp 11 0 R /Photo 12 0 R >> /Pattern << /Blue %s >>
        /Properties << /On 8 0 R /Off 9 0 R >>
        /ExtGState << /Clear << /ca 0 >> /Half << /ca .5 >> /Darken << /BM /Multiply >>
        /Lighten << /BM /Lighten >> /Masked << /SMask << /S /Luminosity /G 7 0 R >> >> >>"""
    others = [
        stream(b"\x80" * 90_000, picture % (300, 300)),
        stream(b"\xff", picture % (1, 1)),
        stream(WORDS, b"/Subtype /Form /BBox [0 0 612 792]"),
        b"<< /Type /OCG /Name (on) >>",
        b"<< /Type /OCG /Name (off) >>",
        stream(WORDS, b"/Subtype /Form /BBox [0 0 612 792] /OC 9 0 R"),
        stream(b"\x80" * 90_000, picture % (300, 300) + b" /Mask [128 128]"),
        stream(b"\x80" * 2_000_000, picture % (2_000, 1_000)),
    ]
    layers = b"/OCProperties << /OCGs [8 0 R 9 0 R] /D << /OFF [9 0 R] >> >>"
    page += b" /Contents 4 0 R"
    return with_attached(pdf(content, FONT + resources % gradient, others, page, catalog=layers))


WORDS, WHITE = line(b"ivory"), line(b"ivory", b"1 g")
BOX, SCAN = b"0 400 600 200 re f ", b"q 612 0 0 792 0 0 cm /Scan Do Q "
OFF = b"/OC /Off BDC " + WORDS + b"EMC "
HIDDEN = {
    "in a layer that is off": OFF,
    "in a form that is off": b"/OffForm Do ",
    "off, where another layer has text": OFF + b"/OC /On BDC " + line(b"tusk") + b"EMC ",
    "white, where there is black text": WHITE + line(b"tusk"),
    "under a box with text on it": WORDS + b"q 1 g " + BOX + b"Q " + line(b"tusk"),
    "under two boxes": WORDS + b"q 1 g 0 400 60 200 re f 60 400 99 200 re f Q ",
    "under a round shape": WORDS + b"q 1 g 0 400 m 0 700 300 700 300 400 c f Q ",
    "under a stretched dot": WORDS + SCAN.replace(b"Scan", b"Dot"),
    "under a picture, beside much text": WORDS + SCAN + line(b"tusk " * 30, place=b"9 9"),
    "clipped by a frame": b"q 0 400 600 200 re 9 409 582 182 re W* n " + WORDS + b"Q ",
    "masked": b"q /Masked gs " + line(b"ivory", place=b"50 300") + b"Q ",
    "blended away": b"q 1 g " + BOX + b"Q " + line(b"ivory", b"/Lighten gs"),
    "in a transparent form": b"q /Clear gs /Form Do Q ",
    "white, in a thousand pieces": b"q 1 g " + BOX + b"Q " + WHITE * 1_000,
    "not drawn": line(b"ivory " * 900, b"3 Tr"),
    "only clipping": line(b"ivory", b"7 Tr"),
    "white": WHITE,
    "nearly white": line(b"ivory", b".99 1 .99 rg"),
    "white in print colours": line(b"ivory", b"0 0 0 0 k"),
    "white outlines": line(b"ivory", b"1 Tr 1 G"),
    "white on a white box": b"q 1 g " + BOX + b"Q " + WHITE,
    "white in a black frame": b"0 400 600 200 re 9 409 582 182 re f* " + WHITE,
    "white on a stretched dot": SCAN.replace(b"Scan", b"Dot") + WHITE,
    "black on black": BOX + WORDS,
    "under a box": WORDS + b"q 1 g " + BOX + b"Q ",
    "transparent": line(b"ivory", b"/Clear gs"),
    "tiny": line(b"ivory", b"/F 1 Tf"),
    "scaled down": line(b"ivory", b".1 0 0 .1 0 0 Tm"),
    "squeezed": line(b"ivory", b"1 Tz"),
    "left of the page": line(b"ivory", place=b"-900 500"),
    "above the page": line(b"ivory", place=b"50 900"),
    "clipped away": b"q 0 0 9 9 re W n " + WORDS + b"Q ",
    "in a form off the page": b"q 1 0 0 1 900 0 cm /Form Do Q ",
    "in a shrunken form": b"q .1 0 0 .1 0 0 cm /Form Do Q ",
    "on a picture, beside much text": SCAN
    + line(b"ivory", b"3 Tr")
    + line(b"tusk " * 30, place=b"9 9"),
}
SHOWN = {
    "in a layer that is on": OFF.replace(b"Off", b"On"),
    "filled with a gradient": line(b"ivory", b"/Pattern cs /Blue scn"),
    "cut out of a gradient": line(b"ivory", b"7 Tr")[:-2] + b"/Pattern cs /Blue scn " + BOX + b"Q ",
    "white on a large picture": SCAN.replace(b"Scan", b"Photo") + WHITE,
    "under a clear picture": WORDS + SCAN.replace(b"Scan", b"Stamp") + line(b"tusk " * 30),
    "under a marker pen": WORDS + b"q /Darken gs 1 1 0 rg " + BOX + b"Q ",
    "under a box that is off": WORDS + b"/OC /Off BDC " + BOX + b"EMC ",
    "struck out": WORDS + b"0 503 600 2 re f ",
    "with a false spelling": b"/Span << /ActualText (%s) >> BDC %s EMC " % (b"tusk " * 30, WORDS),
    "white on a dark box": BOX + WHITE,
    "white on a gradient": b"q /Pattern cs /Blue scn " + BOX + b"Q " + WHITE,
    "white on a picture": SCAN + WHITE,
    "white with a black outline": line(b"ivory", b"1 g 2 Tr"),
    "black in a black frame": b"0 400 600 200 re 9 409 582 182 re f* " + WORDS,
    "a scan's recognised words": SCAN + line(b"ivory", b"3 Tr"),
    "those words under the scan": WORDS + SCAN,
    "highlighted": WORDS + b"q /Half gs 1 1 0 rg " + BOX + b"Q ",
    "framed afterwards": WORDS + BOX.replace(b" f ", b" S "),
    "small print": line(b"ivory", b"/F 4 Tf"),
    "scaled up": line(b"ivory", b"/F 1 Tf 9 0 0 9 0 0 Tm", b"9 9"),
    "upright": line(b"ivory", b"0 1 -1 0 600 0 Tm"),
    "in a form": b"/Form Do ",
    "beside a white space": WORDS + line(b" ", b"1 g"),
}


@pytest.mark.parametrize("name", [*HIDDEN, *SHOWN])
def test_a_pdf_gives_only_the_text_that_it_shows(name):
    tokens = tokenize(page_of((HIDDEN | SHOWN)[name] + line(b"walrus", place=b"50 700")))
    assert "walrus" in tokens
    assert ("ivory" in tokens, "hidden:text" in tokens) == (name in SHOWN, name in HIDDEN)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_and_cropped_page_gives_only_the_text_that_it_shows(degrees):
    content = OFF + BOX.replace(b"400", b"200") + line(b"walrus", b"1 g", b"50 300")
    page = b"/Rotate %d /CropBox [30 250 300 600]" % degrees
    raw = page_of(content + line(b"tusk", place=b"50 700"), page)
    assert body_words(raw) == ["see", "walrus"]


def test_small_marks_on_a_dark_box_are_read():
    marks = [line(b".", b"1 g /F 6 Tf", b"%d %.1f" % (9 * at, 450 + 1.1 * at)) for at in range(40)]
    assert ParsedMessage(page_of(BOX + b"".join(marks))).prose_and_links[0].count(".") == 40


def test_a_scan_does_not_crowd_out_a_later_page():
    writer, saved = pypdf.PdfWriter(), io.BytesIO()
    scan = message_from_bytes(page_of(SCAN + line(b"ivory " * 900, b"3 Tr"))).get_payload(1)
    writer.append(io.BytesIO(scan.get_payload(decode=True)))
    writer.append(io.BytesIO(pdf()))
    writer.write(saved)
    assert body_words(with_attached(saved.getvalue()))[:3] == ["see", "walrus", "ivory"]


def test_links_count_even_after_there_is_enough_text():
    writer, saved = pypdf.PdfWriter(), io.BytesIO()
    writer.append(io.BytesIO(pdf(line(b"word " * 900))))
    writer.add_page(pypdf.PdfReader(io.BytesIO(pdf())).pages[0])
    writer.add_annotation(1, pypdf.annotations.Link(rect=(0, 0, 9, 9), url=LINK))
    writer.write(saved)
    assert "link:real.example" in tokenize(with_attached(saved.getvalue()))


@pytest.mark.parametrize("seed", range(4))
def test_random_drawing_gives_sound_tokens(seed):
    draw = random.Random(seed)
    words = b" ".join(one for one in (HIDDEN | SHOWN).values() if len(one) < 500).split()
    for _ in range(8):
        mixed = [
            draw.choice([b"0", b"-1", b"9" * 38 + b".0", *words[:40]])
            if draw.random() < 0.1
            else one
            for one in words
        ]
        fuzz.check(raw := page_of(b" ".join(mixed)))
        assert "document:broken" not in tokenize(raw)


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
