"""The text and outside links of Office Open XML and OpenDocument files: zip archives of XML."""

import re
import zlib
from io import BytesIO
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from spamnb.mail.budget import Budget
from spamnb.mail.documents.document import BROKEN, ENCRYPTED, ENOUGH_TEXT, Document

_STEPS_PER_MEMBER = 200
_LARGEST_MEMBER = 1_000_000  # bytes that are read of it
# A document's parts may have any names, so all are read but these.
_UNSHOWN = (
    r"(?i)content_types|docProps/|customXml/|glossary/|meta-inf/|theme|layout|master|notesSlide"
    r"|(?:styles\w*|settings|meta|fontTable|numbering|calcChain)\.xml"
)
_MAIN = r"(?:document\d*|sharedStrings|slide\d+|content)\.xml\Z"
_BREAKS = frozenset("p h si c br cr tab s line-break".split())
# Deleted text, pronunciation, pictures, and the second copy of a text box.
_SKIPPED = frozenset("del moveFrom tracked-changes rPh binary-data Fallback".split())
_HYPERLINK = r'(?i)HYPERLINK[\s(]*+"?([a-z]++:[^"\s]++)'
_DAMAGE = (BadZipFile, expat.ExpatError, zlib.error, EOFError, ValueError, LookupError, OSError)


def read(data: bytes, budget: Budget) -> Document:
    """Nothing, for an archive that is no document."""
    document = Document()
    if budget.covers("documents", _STEPS_PER_MEMBER * data.count(b"PK\1\2")):
        try:
            _read_archive(ZipFile(BytesIO(data)), document, budget)
        except (*_DAMAGE, NotImplementedError, OverflowError):
            document.fault = BROKEN
    return document


def _read_archive(archive: ZipFile, document: Document, budget: Budget) -> None:
    def start_of(name: str) -> bytes:
        member = archive.getinfo(name)
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others are unpacked whole
            raise BadZipFile("no office program packs files in this way")
        with archive.open(member) as file:
            return file.read(budget.take("documents", min(member.file_size, _LARGEST_MEMBER)))

    names = archive.namelist()
    if any(member.flag_bits & 1 for member in archive.infolist()) or (
        "META-INF/manifest.xml" in names and b"encryption-data" in start_of("META-INF/manifest.xml")
    ):
        document.fault = ENCRYPTED
    elif "content.xml" in names or any(re.match(r"_rels/|word/|xl/|ppt/", one) for one in names):
        shown = [name for name in names if not re.search(_UNSHOWN, name)]
        shown.sort(key=lambda name: (not re.search(_MAIN, name), len(name), name))
        for ending in (".rels", ".xml"):  # the first hold only links
            for name in shown:
                if name.endswith(ending) and document.length < ENOUGH_TEXT:
                    xml = start_of(name)
                    _XmlReader(document).read(xml, len(xml) == archive.getinfo(name).file_size)


class _XmlReader:
    """Adds one XML file to a document. Runs are joined, and only paragraphs and gaps part words."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._open: list[tuple[str, str]] = [("", "")]  # each element's name, and what its text is
        self._code: list[str] = []  # of fields and formulas

    def read(self, xml: bytes, is_whole: bool) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = self._text, _refuse_entities
        try:
            parser.Parse(xml, is_whole and bool(xml))
        except _DAMAGE:
            self._document.fault = BROKEN
        self._document.links += re.findall(_HYPERLINK, "".join(self._code))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name, role = tag.rpartition(":")[2], self._open[-1][1]
        own = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        if name == "vanish" and own.get("val") not in ("0", "false", "off"):
            if len(self._open) > 2 and self._open[-2][0] == "r":  # it hides the run around it
                self._open[-2] = "r", "skipped"
        elif role == "skipped" or name in _SKIPPED:
            role = "skipped"
        elif name == "t" or tag in ("text:p", "text:h") or own.get("t") == "str":
            role = "shown"
        elif name in ("instrText", "f"):
            role = "code"
        self._open.append((name, role))
        if own.get("TargetMode") == "External" or ":" in own.get("href", ""):
            self._document.links.append(own.get("Target") or own.get("href", ""))
        if code := own.get("instr") or own.get("formula"):
            self._code.append(f" {code} ")

    def _end(self, tag: str) -> None:
        name, role = self._open.pop()
        if name in _BREAKS and role != "skipped":
            self._document.add("\n")
        if name in ("p", "f", "fldChar"):
            self._code.append(" ")

    def _text(self, text: str) -> None:
        if self._open[-1][1] == "shown":
            self._document.add(text)
        elif self._open[-1][1] == "code":
            self._code.append(text)


def _refuse_entities(*_: object) -> None:
    raise ValueError("no document has a doctype, whose entities could multiply its size")
