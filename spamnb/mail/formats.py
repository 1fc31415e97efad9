"""What an attachment is. Its first bytes decide, since the sender chooses its type and name."""

import re

from spamnb.mail import charsets

TEXT, HTML, SVG, CALENDAR, MIME = "text", "html", "svg", "calendar", "mime"
PDF, ZIP, COMPOUND, SIGNED, OPAQUE = "pdf", "zip", "compound", "signed", "opaque"
PACKED = (PDF, ZIP, COMPOUND)
"""These can only be read whole. A compound file is Microsoft's older container."""

# By the end of a name or a type. These count only where the bytes leave a doubt.
_CLAIMS = {
    **dict.fromkeys("html htm shtml xhtml xht xhtml+xml".split(), HTML),
    **dict.fromkeys("svg svg+xml".split(), SVG),
    **dict.fromkeys("ics vcs calendar x-vcalendar".split(), CALENDAR),
    **dict.fromkeys("docx xlsx pptx odt ods odp".split(), ZIP),
    "pdf": PDF,
}
_SIGNATURES = {
    PDF: (b"%PDF-",),
    ZIP: (b"PK\3\4",),
    COMPOUND: (b"\xd0\xcf\x11\xe0",),
    OPAQUE: (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"II*\0", b"MM\0*", b"\0\0\0", b"BM"),
}
_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")  # S/MIME's mark, after a length
_OPENINGS = {
    MIME: r"(?:[\w-]++:.*+\n(?>(?:[ \t].*+\n)*))*?(?:mime-version|content-type):",
    CALENDAR: r"begin:vcalendar",
    SVG: r"(?>(?:<[?!][^>]*+>\s*+)*)<svg[\s>]",
    HTML: r"(?:<[?!][^>]*+>\s*+)*?<(?:!doctype html|!--|(?:html|head|body|meta|title|script|style"
    r"|iframe|form|table|center|div|span|font|img|h\d|br|[abp])[\s>])",
    OPAQUE: r"\{\\rtf|%!|-----begin ",  # RTF, PostScript, keys and signatures: nobody reads these
}
_CONTROLS = bytes([*range(9), *range(16, 26), *range(28, 32)])  # ISO-2022 uses some of the others


def by_signature(head: bytes) -> str:
    """The binary format that starts like this, if any."""
    for name, starts in _SIGNATURES.items():
        if head.startswith(starts):
            return name
    return SIGNED if _SIGNED_DATA in head[:30] else ""


def is_binary(data: bytes) -> bool:
    """Whether it has too many control characters for text. Packed data has one in twelve."""
    return len(data.translate(None, _CONTROLS)) < 0.97 * len(data)


def of_attachment(head: bytes, charset: str, endings: list[str]) -> str:
    """`endings` are those of its name and type, such as `pdf`."""
    claimed = next((_CLAIMS[ending] for ending in endings if ending in _CLAIMS), TEXT)
    marked = by_signature(head)
    if marked and (marked != OPAQUE or is_binary(head)):
        return marked
    text = charsets.decode(head, charset).lstrip()
    for name, opening in _OPENINGS.items():
        if re.match(opening, text, re.IGNORECASE):
            return name
    if b"%PDF-" in head and claimed in (TEXT, PDF):  # viewers allow junk before it
        return PDF
    if (marked and b"\0" in head) or is_binary(text.encode()):
        return OPAQUE if claimed == TEXT else claimed
    return TEXT if claimed in PACKED else claimed
