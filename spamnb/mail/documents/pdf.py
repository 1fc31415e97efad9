"""The text and links of a PDF's first pages."""

import logging
from contextlib import suppress
from io import BytesIO
from typing import Any

import pypdf
import pypdf.filters
from pypdf.errors import DependencyError, LimitReachedError

from spamnb.mail.budget import Budget
from spamnb.mail.documents import steps
from spamnb.mail.documents.document import BROKEN, ENCRYPTED, ENOUGH_TEXT, Document

# pypdf would load its filters and this midway, and only the first PDF would pay those steps.
with suppress(ImportError):
    import fontTools.cffLib  # type: ignore[import-untyped]  # noqa: F401

_PAGES = 5
_LARGEST_STREAM = 2_000_000  # bytes, unpacked
_LIMITS = pypdf.Configuration(
    zlib_maximum_output_length=_LARGEST_STREAM,
    brotli_maximum_output_length=_LARGEST_STREAM,
    jbig2dec_binary=None,  # never start a program for a sender
)
logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file


class _File(BytesIO):
    """Its reads count as steps: a thousand streams may each claim the whole file."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size)


def read(data: bytes, budget: Budget) -> Document:
    document = Document()
    counting = steps.counted(("pypdf", "fontTools", __name__), LimitReachedError, budget)
    try:
        with pypdf.apply_configuration(_LIMITS), counting:
            _read_pages(pypdf.PdfReader(_File(data)), document)
    except DependencyError:  # AES, without the package `cryptography`
        document.fault = ENCRYPTED
    except Exception:  # pypdf passes on whatever a damaged file makes it raise
        document.fault = document.fault or BROKEN
    return document


def _read_pages(reader: pypdf.PdfReader, document: Document) -> None:
    if reader.is_encrypted:  # many such files open without a password
        document.fault = ENCRYPTED
    pages = _first_pages(reader)
    for page in pages:  # links cost little, and text may cost all that is left
        with suppress(TypeError, AttributeError):
            for annotation in page.annotations or ():
                document.links += _targets(annotation.get_object())
    for page in pages:
        if document.length < ENOUGH_TEXT:
            page.extract_text(visitor_text=lambda text, *_: document.add(text))
            document.add("\n")


def _first_pages(reader: pypdf.PdfReader) -> list[pypdf.PageObject]:
    """Unlike `reader.pages`, this does not load every page of a long document."""
    pages: list[pypdf.PageObject] = []
    waiting: list[Any] = [reader.root_object["/Pages"]]
    while waiting and len(pages) < _PAGES:
        node = waiting.pop().get_object()
        if "/Kids" in node:
            waiting += reversed(node["/Kids"][:_PAGES])
        else:
            pages.append(pypdf.PageObject(reader))
            pages[-1].update(node)
    return pages


def _targets(annotation: Any) -> list[str]:
    with suppress(KeyError, TypeError, AttributeError):  # most annotations are not links
        return [annotation["/A"]["/URI"].original_bytes.decode(errors="replace")]
    return []
