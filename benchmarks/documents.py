"""Write small PDF and office documents, among them some that are built to be costly."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import reduce

FONT = b"/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
TEXT = b"BT /F 9 Tf (walrus) Tj ET "
WORD = '<w:document xmlns:w="w" xmlns:mc="mc"><w:body>{}</w:body></w:document>'


def stream(data: bytes, entries: bytes = b"", copies: int = 1) -> bytes:
    packer = zlib.compressobj()
    packed = b"".join([*(packer.compress(data) for _ in range(copies)), packer.flush()])
    heading = b"<< /Filter /FlateDecode /Length %d %s >>" % (len(packed), entries)
    return b"%s\nstream\n%s\nendstream" % (heading, packed)


def pdf(
    content: bytes = TEXT,
    resources: bytes = FONT,
    others: Iterable[bytes] = (),
    page: bytes = b"/Contents 4 0 R",
    pages: int = 1,
    catalog: bytes = b"",
) -> bytes:
    """Object 4 is the content, and the others are numbered from 5."""
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R %s>>" % catalog,
        b"<< /Type /Pages /Count %d /Kids [%s] >>" % (pages, b"3 0 R " * pages),
        b"<< /Type /Page /Parent 2 0 R /Resources << %s >> %s >>" % (resources, page),
        stream(content),
        *others,
    ]
    file, index = bytearray(b"%PDF-1.4\n"), [b"0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        index.append(b"%010d 00000 n \n" % len(file))
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n" % (len(index), len(file))
    return bytes(file) + b"xref\n0 %d\n%s%s%%%%EOF\n" % (len(index), b"".join(index), trailer)


def archive(members: Mapping[str, str | bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as file:
        for name, text in members.items():
            file.writestr(zipfile.ZipInfo(name), text, method)
    return saved.getvalue()


def docx(body: str, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    return archive({"word/document.xml": WORD.format(body)}, method)


def enclosing(page: bytes, name: object = "page.html") -> bytes:
    """A Word file that shows another file as part of itself, five times."""
    relation = f'<Relationship Type="http://schemas.example/aFChunk" Target="{name}"/>'
    return archive(
        {
            "word/document.xml": WORD.format("<w:altChunk/>"),
            "word/_rels/document.xml.rels": f"<Relationships>{relation * 5}</Relationships>",
            f"word/{name}": page,
        }
    )


def _numbered(piece: bytes, count: int) -> bytes:
    """The piece for each of the objects from 5 on."""
    return b"".join(piece.replace(b"%d", b"%d" % number) for number in range(5, 5 + count))


def _forms(forms: list[bytes]) -> bytes:
    named = _numbered(b"/X%d %d 0 R ", len(forms))
    return pdf(_numbered(b"/X%d Do ", len(forms)) * 5, FONT + b"/XObject << %s >>" % named, forms)


def _with_map(character_map: bytes, content: bytes, names: int) -> bytes:
    font = b"<< /Type /Font /Subtype /Type1 /BaseFont /A /ToUnicode 5 0 R >>"
    fonts = b"/Font << %s >>" % _numbered(b"/F%d " + font, names)
    return pdf(b"BT /F5 9 Tf %s ET" % content, fonts, [stream(character_map)])


def _overlapping() -> bytes:
    """Each picture claims the rest of the file as its data."""
    heading, tail = b"<< /Subtype /Image /Length %07d >>\nstream\n", b"x" * 6_000_000
    file = _forms([heading % 0] * 999 + [heading % len(tail) + tail + b"\nendstream"])
    end = file.rindex(b"\nendstream")
    for _ in range(999):
        start = file.index(heading % 0) + len(heading % 0)
        file = file.replace(heading % 0, heading % (end - start), 1)
    return file


_FORM = b"/Subtype /Form /Resources << %s /XObject << /X5 5 0 R >> >>" % FONT
_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
_LINE = b"beginbfchar\n<41> <%s>\nendbfchar" % (b"006100620020" * 83)
HOSTILE: dict[str, Callable[[], bytes]] = {
    "PDF: 400 MB of text": lambda: pdf(
        others=[stream(TEXT * 40_000, copies=400)], page=b"/Contents 5 0 R"
    ),
    "PDF: 500 streams of 2 MB": lambda: _forms([stream(b"%" + b"x" * 1_900_000, _FORM)] * 500),
    "PDF: 500 streams too long": lambda: _forms([stream(b" " * 3_000_000, _FORM)] * 500),
    "PDF: one stream many times": lambda: pdf(
        b" " * 1_900_000, page=b"/Contents [%s]" % (b"4 0 R " * 5_000)
    ),
    "PDF: drawing without end": lambda: pdf(b"1 1 m " * 300_000),
    "PDF: one long string": lambda: pdf(b"BT /F 9 Tf <%s> Tj ET" % (b"41" * 900_000)),
    "PDF: one costly font, many names": lambda: _with_map(
        b"beginbfrange\n<0000> <FFFF> <0000>\nendbfrange", b"(a) Tj", 500
    ),
    "PDF: letters that stand for pages": lambda: _with_map(
        b"beginbfchar\n<41> <%s>\nendbfchar" % (b"0041" * 250), b"<%s> Tj" % (b"41" * 400_000), 1
    ),
    "PDF: 90,000 pages": lambda: pdf(pages=90_000),
    "PDF: a page within itself": lambda: pdf(page=b"/Kids [3 0 R 3 0 R]"),
    "PDF: deep arrays": lambda: _forms([stream(b"[" * 5_000, _FORM), stream(b"q " * 900_000)]),
    "PDF: missing objects": lambda: pdf(
        others=[b"(%s)" % (b"x" * 6_000_000)], page=b"/Annots [%s]" % _numbered(b"9%d 0 R ", 5_000)
    ),
    "PDF: overlapping streams": _overlapping,
    "PDF: no index": lambda: b"%PDF-1.4\n" + b"1 0 obj 1 " * 600_000 + b"\nstartxref\n9\n%%EOF",
    "PDF: letters that stand for lines": lambda: _with_map(
        _LINE, b"(%s) Tj " % (b"A" * 30) * 2_000, 1
    ),
    "PDF: one string of such letters": lambda: _with_map(_LINE, b"(%s) Tj" % (b"A" * 60_000), 1),
    "PDF: text on a thousand boxes": lambda: pdf(b"0 0 600 700 re f " * 2_500 + TEXT * 2_500),
    "Word: one field code repeated": lambda: docx(
        f"<w:instrText>{'HYPERLINK' * 110_000}</w:instrText>"
    ),
    "Word: long names": lambda: archive(
        {f"word/{'styles' * 10_000}{n}.xml": "" for n in range(10)}
    ),
    "Word: pages within pages": lambda: reduce(enclosing, range(40), docx("")),
    "Word: 200 MB of text": lambda: docx("<w:p><w:t>%s</w:t></w:p>" % ("walrus " * 30_000_000)),
    "Word: empty elements": lambda: archive(
        {f"word/{number}.xml": WORD.format("<p/>" * 240_000) for number in range(20)}
    ),
    "Word: deep elements": lambda: docx("<p>" * 1_000_000),
    "Word: bzip2": lambda: docx(" " * 50_000_000, zipfile.ZIP_BZIP2),
    "Word: entities": lambda: archive(
        {"word/document.xml": f'<!DOCTYPE t [<!ENTITY e0 "walrus">{_ENTITIES}]><t>&e9;</t>'}
    ),
    "Word: 50,000 files": lambda: archive({f"word/{number}.xml": "" for number in range(50_000)}),
}
