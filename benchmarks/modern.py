"""Made-up mail as it is today: 60 kB of HTML beside its plain text, often with a document.

For timing only, never for accuracy.
"""

import base64
import quopri
import re

from benchmarks import documents
from benchmarks.synthetic import Author

# Of twenty messages, three have a PDF, one a Word file and one a workbook.
_ATTACHED = {2: "pdf", 6: "docx", 9: "pdf", 13: "xlsx", 16: "pdf"}


def invoice(author: Author) -> bytes:
    """One to three pages of a PDF, with a dark heading, a ruled table, some prose and a link."""

    def line(x: int, y: int, text: str) -> str:
        return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n"

    drawn = ".1 .2 .4 rg 40 730 532 30 re f 1 g\n" + line(50, 740, author.sentence()) + "0 g\n"
    for y in range(700, 500, -20):
        drawn += f"40 {y - 5} m 572 {y - 5} l S\n" + line(50, y, f"{author.word()} {author.word()}")
        drawn += line(480, y, f"{author.random.uniform(1, 900):.2f}")
    drawn += "".join(line(50, y, author.sentence()) for y in range(460, 240, -14))
    action = f"/A << /S /URI /URI (https://pay.{author.word()}.example/{author.code(9)}) >>"
    page = f"/Contents 4 0 R /Annots [<< /Subtype /Link /Rect [50 50 99 60] {action} >>]"
    logo = documents.stream(author.random.randbytes(30_000))  # as large as a logo and a font
    pages = author.random.randint(1, 3)
    return documents.pdf(drawn.encode(), others=[logo], page=page.encode(), pages=pages)


def letter(author: Author) -> bytes:
    run = '<w:r><w:rPr><w:rFonts w:ascii="Calibri"/><w:sz w:val="22"/></w:rPr><w:t>{} </w:t></w:r>'
    paragraphs = ["".join(run.format(author.sentence()) for _ in range(4)) for _ in range(30)]
    return documents.docx("".join(f"<w:p>{runs}</w:p>" for runs in paragraphs))


def workbook(author: Author) -> bytes:
    cell = '<c r="A{}" s="1"><v>{:.2f}</v></c>'
    rows = "".join(
        f"<row>{cell.format(row, author.random.uniform(1, 900)) * 6}</row>" for row in range(100)
    )
    strings = "".join(f"<si><t>{author.word()} {author.word()}</t></si>" for _ in range(100))
    return documents.archive(
        {
            "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def message(author: Author, number: int) -> bytes:
    page = author.commercial(number).partition("\n\n")[2]
    text = "\n\n".join(re.findall(r">([A-Z][^<&]+)", page))
    raw = author.header(number, "multipart/mixed; boundary=outer").encode()
    raw += b"--outer\nContent-Type: multipart/alternative; boundary=inner\n\n"
    for form, body in (b"plain", text), (b"html", page):
        raw += b"--inner\nContent-Type: text/%s; charset=utf-8\n" % form
        raw += b"Content-Transfer-Encoding: quoted-printable\n\n"
        raw += quopri.encodestring(body.encode()) + b"\n"
    raw += b"--inner--\n"
    if ending := _ATTACHED.get(number % 20):
        data = {"pdf": invoice, "docx": letter, "xlsx": workbook}[ending](author)
        raw += b"--outer\nContent-Type: application/octet-stream; name=a.%s\n" % ending.encode()
        raw += b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(data)
    return raw + b"--outer--\n"
