"""The text and outside links of Office Open XML and OpenDocument files: zip archives of XML."""

import posixpath
import re
from base64 import encodebytes
from collections.abc import Iterator
from io import BytesIO
from urllib.parse import unquote
from xml.parsers import expat
from zipfile import ZipFile

from spamnb.mail.documents.document import BROKEN, ENCRYPTED, ENOUGH_TEXT, Document

_BLOCK = 16_000  # bytes
# Parts other than the main ones may hold megabytes of numbers and no word, as worksheets do.
_MINOR_BYTES, _MINOR_BYTES_EACH = 400_000, 100_000
_ENCLOSED_BYTES = 1_000_000
# A document's parts may have any names, so all are read but these.
_UNSHOWN = (
    r"(?i)content_types|docProps/|customXml/|glossary/|meta-inf/|theme|layout|master|notesSlide"
    r"|(?:styles\w{0,20}|settings|meta|fontTable|numbering|calcChain)\.xml"
)
_MAIN = r"(?:document\d*|sharedStrings|slide\d+|content)\.xml\Z"
_BREAKS = frozenset("p h si c br cr tab s line-break".split())
# Deleted text, pronunciation, pictures, and the second copy of a text box.
_SKIPPED = frozenset("del moveFrom tracked-changes rPh binary-data Fallback".split())
_HYPERLINK = r'(?i)HYPERLINK[\s(]*+"?([a-z]{1,30}+:[^"\s]++)'


def read(data: bytes) -> Iterator[Document]:
    """Nothing, for an archive that is no document."""
    archive = ZipFile(BytesIO(data))
    names, manifest = archive.namelist(), "META-INF/manifest.xml"
    if any(member.flag_bits & 1 for member in archive.infolist()) or (
        manifest in names and b"encryption-data" in archive.open(manifest).read(_MINOR_BYTES)
    ):
        yield Document(fault=ENCRYPTED)
    elif "content.xml" in names or any(re.match(r"_rels/|word/|xl/|ppt/", one) for one in names):
        length = 0
        for piece in _read_parts(archive):
            yield piece
            if (length := length + len(piece.text.strip())) >= ENOUGH_TEXT:
                return


def _read_parts(archive: ZipFile) -> Iterator[Document]:
    """First the relationships, which hold links and name enclosed pages; then the main parts."""
    names = [name for name in archive.namelist() if name.endswith((".rels", ".xml"))]
    names = [name for name in names if not re.search(_UNSHOWN, name)]
    names.sort(
        key=lambda name: (name.endswith(".xml"), not re.search(_MAIN, name), len(name), name)
    )
    minor_bytes, enclosed_bytes = _MINOR_BYTES, _ENCLOSED_BYTES
    for name in names:
        size = whole = archive.getinfo(name).file_size
        if name.endswith(".xml") and not re.search(_MAIN, name):
            size = min(size, minor_bytes, _MINOR_BYTES_EACH)
            minor_bytes -= size
        reader, file = _XmlReader(), archive.open(name)
        for start in range(0, size, _BLOCK):
            yield (piece := reader.read(file.read(_BLOCK), is_last=start + _BLOCK >= whole))
            if piece.fault:
                break
        for target in reader.enclosed:  # relative to the folder that holds `_rels`
            path = posixpath.normpath(posixpath.join("/", name, "../..", unquote(target)))[1:]
            if path in archive.NameToInfo and (page := archive.open(path).read(enclosed_bytes)):
                enclosed_bytes -= len(page)
                yield Document(enclosed=[_as_attachment(path, page)])


def _as_attachment(path: str, data: bytes) -> str:
    ending = re.sub(r"\W", "", path[-10:].rpartition(".")[2])
    header = f"Content-Type: application/octet-stream; name=enclosed.{ending}\n"
    return f"{header}Content-Transfer-Encoding: base64\n\n{encodebytes(data).decode()}"


class _XmlReader:
    """Reads one XML file by blocks. Runs are joined, and only paragraphs and gaps part words."""

    def __init__(self) -> None:
        self.enclosed: list[str] = []
        self._open: list[tuple[str, str]] = [("", "")]  # each element's name, and what its text is
        self._code: list[str] = []  # of fields and formulas
        self._shown: list[str] = []
        self._links: list[str] = []
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._text, _refuse_entities

    def read(self, block: bytes, is_last: bool) -> Document:
        self._shown, self._links, fault = [], [], ""
        try:
            self._parser.Parse(block, is_last)
        except (expat.ExpatError, ValueError):
            fault = BROKEN
        text = re.sub(r"\s++", " ", "".join(self._shown))
        return Document(text, self._links, fault)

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
            self._links.append(own.get("Target") or own.get("href", ""))
        elif own.get("Type", "").lower().endswith("/afchunk"):  # Word's altChunk
            self.enclosed.append(own.get("Target", ""))
        if code := own.get("instr") or own.get("formula"):
            self._code.append(f" {code} ")

    def _end(self, tag: str) -> None:
        name, role = self._open.pop()
        if name in _BREAKS and role != "skipped":
            self._shown.append("\n")
        if self._code and (name in ("p", "f", "fldChar") or len(self._open) == 1):
            self._links += re.findall(_HYPERLINK, "".join(self._code))
            self._code.clear()

    def _text(self, text: str) -> None:
        if self._open[-1][1] == "shown":
            self._shown.append(text)
        elif self._open[-1][1] == "code":
            self._code.append(text)


def _refuse_entities(*_: object) -> None:
    raise ValueError("no document declares entities, which could multiply its size")
