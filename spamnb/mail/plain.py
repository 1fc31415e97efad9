"""Text parts that are not HTML: flowed text, calendars, and files pasted into the text."""

import re
from urllib.parse import unquote

from spamnb.mail import charsets

_CALENDAR_TEXT = (
    r"(?im)^(SUMMARY|DESCRIPTION|X-ALT-DESC|LOCATION|COMMENT|URL|ATTACH|CONFERENCE)"
    r'(?:;(?>(?:[^:"\n]++|"[^"\n]*+"){0,50}))?:(.*)'
)
_THUNDERBIRDS_HTML = r'(?i);ALTREP="data:text/html,([^"\n]*+)'
_TAG = r"(?i)<(?:br\s*+/?>|/[a-z]++>)"
_UUENCODED = r"(?m)^begin [0-7]{3,4} (.++)\n[ -`\n]*\n(?:end$)?"


def unflow(data: bytes) -> bytes:
    """Join format=flowed lines whose trailing space is to be deleted (delsp=yes)."""
    lines, depth, joins = [], 0, False
    for line in data.split(b"\n"):
        text = line.lstrip(b">")
        quoted, text = len(line) - len(text), text.removeprefix(b" ")
        lines.append(text if joins and quoted == depth else b"\n" + line)
        depth, joins = quoted, text.endswith(b" ") and text != b"-- "
        lines[-1] = lines[-1].removesuffix(b" ")
    return b"".join(lines)


def read_calendar(data: bytes, charset: str) -> tuple[str, str]:
    """What a client shows of an invitation: its plain text, and its HTML."""
    # Folds may fall inside a character, so they go before the charset is decoded.
    calendar = charsets.decode(re.sub(rb"\n[ \t]", b"", data), charset)
    texts, pages = [], list(map(unquote, re.findall(_THUNDERBIRDS_HTML, calendar)))
    for name, escaped in re.findall(_CALENDAR_TEXT, calendar):
        value = re.sub(r"\\(.)", lambda mark: "\n" if mark[1] in "nN" else mark[1], escaped)
        if name.upper() == "X-ALT-DESC" or re.search(_TAG, value):
            pages.append(value)
        elif name.upper() != "ATTACH" or "://" in value:  # else it is the file itself
            texts.append(value)
    return "\n".join(texts), "<br>".join(pages)


def without_files(text: str) -> tuple[str, list[str]]:
    """The text without uuencoded attachments, and their names."""
    if "begin " not in text:
        return text, []
    pieces = re.split(_UUENCODED, text)
    return "".join(pieces[::2]), pieces[1::2]
