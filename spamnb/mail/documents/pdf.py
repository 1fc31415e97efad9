"""The text and links of a PDF's first pages, by PDFium. Only the child process imports this."""

import re
from collections.abc import Iterator
from ctypes import byref, c_int, c_ushort, create_string_buffer
from typing import Any

import pypdfium2_raw as pdfium  # its wrappers in `pypdfium2` take twice as long to load

from spamnb.mail.documents.document import BROKEN, ENCRYPTED, ENOUGH_TEXT, Document
from spamnb.mail.documents.drawing import Drawing
from spamnb.mail.documents.painting import left_out

_PAGES = 5
_MOST_ITEMS = 5_000  # of all pages; checking more would bring a map or a plan near the time limit
_LONGEST_PAGE = 20_000  # characters
_LONGEST_STAMP = 100  # letters that a scanned page may have beside its picture
_WRITTEN_ACTION = rb"/URI\s*+\((https?://[!-'*-\[\]-~]++)\)"

pdfium.FPDF_InitLibrary()


def read(data: bytes) -> Iterator[Document]:
    data = data[max(data.find(b"%PDF-"), 0) :]
    file = pdfium.FPDF_LoadMemDocument(data, len(data), None)
    if not file:
        locked = pdfium.FPDF_GetLastError() in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
        yield Document(fault=ENCRYPTED if locked else BROKEN)
        return
    if pdfium.FPDF_GetSecurityHandlerRevision(file) >= 0:  # but it opens without a password
        yield Document(fault=ENCRYPTED)
    length, items, links, scans = 0, 0, list[str](), list[Document]()
    for number in range(min(pdfium.FPDF_GetPageCount(file), _PAGES)):
        if not (page := pdfium.FPDF_LoadPage(file, number)):
            yield Document(fault=BROKEN)
            continue
        links += _links(file, page)
        yield Document(links=links)
        if length < ENOUGH_TEXT:
            drawing = Drawing(page, _MOST_ITEMS - items)
            items += len(drawing.items)
            piece, is_scan = _read_page(page, drawing)
            if is_scan:  # its words cannot be checked, so they must not crowd out later pages
                scans.append(piece)
            else:
                yield piece
                length += len(piece.text)
        pdfium.FPDF_ClosePage(page)
    pdfium.FPDF_CloseDocument(file)
    yield from scans
    if not links:  # PDFium does not tell where a button leads
        yield Document(links=[address.decode() for address in re.findall(_WRITTEN_ACTION, data)])


def _links(file: Any, page: Any) -> Iterator[str]:
    place, link = c_int(), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page, byref(place), byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        if size := pdfium.FPDFAction_GetURIPath(file, action, None, 0):
            address = create_string_buffer(size)
            pdfium.FPDFAction_GetURIPath(file, action, address, size)
            yield address.value.decode(errors="replace")


def _read_page(page: Any, drawing: Drawing) -> tuple[Document, bool]:
    """Its text, and whether it is a scan."""
    hidden, recognised = drawing.unseen_text()
    shown = _text(page, without=hidden + recognised)
    # A scanner lays the words that it has recognised, unseen, on its picture of the page.
    if is_scan := bool(recognised) and _letters(shown) <= _LONGEST_STAMP:
        shown = _text(page, without=hidden)
    hides_text = bool(hidden or recognised) and _letters(shown) < _letters(_text(page, without=[]))
    return Document(shown[:_LONGEST_PAGE] + "\n", hides_text=hides_text), is_scan


def _text(page: Any, without: list[Any]) -> str:
    with left_out(without):
        characters = pdfium.FPDFText_LoadPage(page)
    count = max(pdfium.FPDFText_CountChars(characters), 0)
    units = (c_ushort * (count + 1))()
    written = pdfium.FPDFText_GetText(characters, 0, count, units)
    pdfium.FPDFText_ClosePage(characters)
    text = bytes(units)[: 2 * max(written - 1, 0)].decode("utf-16", "replace")
    return " ".join(text.replace("\ufffe", "").split())  # that marks a word's break at a line's end


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))
