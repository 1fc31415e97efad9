"""Messages built to make a parser slow or large. The tests check what is read from them."""

import base64
import random
import resource
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import documents
from benchmarks.common import SPAMNB, print_table, train_model
from benchmarks.timing import compile_package, run

SUBJECT = b"Subject: hello\n"
HTML = SUBJECT + b"Content-Type: text/html\n\n"
MULTIPART = SUBJECT + b"Content-Type: multipart/mixed; boundary=b\n\n"
LAST_PART = (
    b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"the payload is here") + b"\n"
)


def _nested(depth: int) -> bytes:
    opening = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    closing = b"".join(b"--b%d--\n" % level for level in reversed(range(depth)))
    return (
        SUBJECT + b"".join(opening % (level, level) for level in range(depth)) + LAST_PART + closing
    )


def _attachment() -> bytes:
    header = b"--b\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n"
    return MULTIPART + header + (b"QUJD" * 19 + b"\n") * 650_000 + b"--b\n" + LAST_PART + b"--b--\n"


def _drawn(alphabet: bytes, size: int = 1_990_000) -> bytes:
    return bytes(random.Random(0).choices(alphabet, k=size))


def _html(piece: bytes, before: bytes = b"") -> bytes:
    """2 MB of one piece, with a rising number wherever it has %d."""
    pieces = (piece.replace(b"%d", b"%d" % n) for n in range(1_900_000 // (len(piece) + 3)))
    return HTML + b"payload " + before + b"".join(pieces)


def _parts(part: bytes, count: int) -> bytes:
    return MULTIPART + b"--b\n" + LAST_PART + (b"--b\n" + part) * count


def _encoded(encoding: bytes, piece: bytes, content_type: bytes = b"text/plain") -> bytes:
    header = b"Content-Type: %s\nContent-Transfer-Encoding: %s\n\n" % (content_type, encoding)
    return _parts(header + piece * (1_990_000 // len(piece)), 1)


_WORDS = b"".join(b"=?%d?q?\xe0\xe1?=" % n for n in range(270))
_PARAMETERS = b"".join(b";%x*=\xe0\xe1" % n for n in range(430))
_RULES = b"<style>%s</style>" % b"".join(b".c%d{%s}" % (n % 20, b"top:1;" * 330) for n in range(90))
_CLASSES = b" ".join(b"c%d" % n for n in range(20))
_FORWARD = b"Content-Type: message/rfc822\n"
_NESTED_RULES = b"<style>%s</style>" % b"".join(b"* * * .c%d{opacity:0}" % n for n in range(200))
_HAN = "".join(map(chr, range(0x4E00, 0x9E00))).encode()
_SIGNED = bytes.fromhex("308006092a864886f70d01070206092a864886f70d010701a0802480")
_KOI8 = b"Content-Type: text/plain; charset=koi8-r\n\npayload "
_LOOK_ALIKES = b"abcdefgh\xc1\xc5\xcf\xd3\xd2   "


def _field(name: bytes, piece: bytes) -> bytes:
    return name + b": " + piece * (250_000 // len(piece)) + b"\n\npayload"


def _wrapped(report: bytes) -> bytes:
    enclosed = b"--b\nContent-Type: message/rfc822; x-spam-type=original\n\n" + LAST_PART
    return MULTIPART + b"--b\n\n" + report * (19_000 // len(report)) + b"\n" + enclosed


# Each hides the word "payload" behind its padding.
MESSAGES: dict[str, Callable[[], bytes]] = {
    "50 MB attachment": _attachment,
    "20 MB line": lambda: SUBJECT + b"\n" + b"x" * 20_000_000 + b" payload",
    "20 MB of distinct words": lambda: (
        SUBJECT + b"\n" + b" ".join(b"w%x" % n for n in range(2_500_000)) + b" payload"
    ),
    "10 MB of blanks each side": lambda: SUBJECT + b"\n" + b"payload".center(20_000_000) + b".",
    "20 MB header line": lambda: b"Subject: " + b"ab " * 7_000_000 + b"\n\npayload",
    "3,000 nested parts": lambda: _nested(3000),
    "3,000 nested messages": lambda: b"Content-Type: message/rfc822\n\n" * 3000 + b"\npayload",
    "200,000 parts": lambda: (
        MULTIPART + b"--b\n\npad\n" * 200_000 + b"--b\n" + LAST_PART + b"--b--\n"
    ),
    "200,000 nested tags": lambda: HTML + b"<div>" * 200_000 + b"payload" + b"</div>" * 200_000,
    "200,000 unclosed tags": lambda: HTML + b"<b><i>" * 100_000 + b"payload",
    "200,000 stray end tags": lambda: HTML + b"<b>" * 499 + b"</i>" * 200_000 + b"payload",
    "200,000 distinct styles": lambda: (
        HTML + b"".join(b"<p style=top:%d>" % n for n in range(200_000)) + b"payload"
    ),
    "200,000 headers": lambda: b"".join(b"X-%d: pad\n" % n for n in range(200_000)) + LAST_PART,
    "100,000 encoded words": lambda: b"Subject:" + b" =?utf-8?Q?pad?=\n" * 100_000 + b"\npayload",
    "1,000,000 combining marks": lambda: (
        SUBJECT + ("\na" + "\u0301\u0316" * 500_000 + " payload").encode()
    ),
    "forwards in every part": lambda: _parts((_FORWARD + b"From: \x80\x80\n\n") * 29, 950),
    "encoded words in forwards": lambda: _parts((_FORWARD + b"Subject:%s\n\n" % _WORDS) * 25, 20),
    "parameters in every part": lambda: _parts(b"Content-Type:a/b%s\n\nx\n" % _PARAMETERS, 900),
    "false boundaries": lambda: _parts(b"\n" + b"--bb\n" * 4_000_000, 1),
    "base64 in short lines": lambda: _encoded(b"base64", b"a.\n"),
    "base64 full of padding": lambda: _encoded(b"base64", b"QQ="),
    "encoded forwards": lambda: _encoded(b"quoted-printable", b"a=\n", b"message/rfc822"),
    "flowed lines": lambda: _encoded(b"7bit", b" \n", b"text/plain; format=flowed; delsp=yes"),
    "calendar lines": lambda: _encoded(b"7bit", b'URL;"";"\n', b"text/calendar"),
    "uuencoded files": lambda: _encoded(b"7bit", b"begin 644 a\n\n"),
    "rules for every element": lambda: _html(b'<p class="%s" id=%%d>x' % _CLASSES, _RULES),
    "rules without end": lambda: _html(b"a b%d,c{color:red}", b"<style>"),
    "attributes": lambda: _html(b"<p %d" + b" a b c d e f g h i j" * 15 + b">"),
    "attributes in one tag": lambda: _html(b"a=b ", b"<p "),
    "inline styles": lambda: _html(b"<p style=top:%d;" + b"top:1;" * 300 + b">"),
    "entities": lambda: _html(b"&a&#1"),
    "links": lambda: _html(b"http://%d.b/c.d?u=http://e.f "),
    "links within links": lambda: _html(b"http://A%d/" + b"?u=http://B%d/" * 40 + b" "),
    "links to Chinese hosts": lambda: _html(b"<a href=//%d" + _HAN[:1470] + b">"),
    "one link to a Chinese host": lambda: _html(_HAN, b"<a href=http://"),
    "descendant rules": lambda: _html(b"<b class=d%d><i>x</i></b>", _NESTED_RULES + b"<u>" * 9),
    "media queries": lambda: _html(b"@media (1<width<%d),a and b{a{}}", b"<style>"),
    "unclosed titles": lambda: _html(b"<title><xmp><iframe><noembed><noframes><textarea>"),
    "reversed text": lambda: _html(b"<bdo dir=rtl>a%d</bdo> "),
    "drawings": lambda: _encoded(b"7bit", b"<a/><tspan <bbbbbbbb", b"image/svg+xml"),
    "signed in tiny chunks": lambda: _parts(
        b"Content-Type: application/pkcs7-mime\n\n" + _SIGNED + b"\4\1a" * 600_000, 1
    ),
    "a forged report": lambda: _wrapped(b"spam 1 (1 -\n\n--- "),
    "senders without end": lambda: _field(b"From", b'"\\"(a@b<,=?'),
    "results without end": lambda: _field(b"Authentication-Results", b"spf=pass header.d=a (;"),
    "broken header lines": lambda: SUBJECT + b"a\nb : c\n" * 2_400 + b"\npayload",
    "punctuation": lambda: SUBJECT + b"\npayload " + _drawn(b"!#$%&()*+,-.:;<=>?@"),
    "short words": lambda: SUBJECT + b"\npayload " + _drawn(b"abcdefghijkLMNOPQRSTUV      "),
    "Thai": lambda: (
        SUBJECT
        + b"Content-Type: text/plain; charset=windows-874\n\npayload "
        + _drawn(bytes(range(0xA1, 0xCF)))
    ),
    "mixed scripts": lambda: SUBJECT + _KOI8 + _drawn(_LOOK_ALIKES),
    "mixed scripts in the header": lambda: (
        b"Subject: %s\n" % _drawn(_LOOK_ALIKES, 250_000) + _KOI8 + _drawn(_LOOK_ALIKES)
    ),
    "marks on every letter": lambda: (
        SUBJECT + b"\npayload " + "".join(f"{n:x}a\u0332 " for n in range(200_000)).encode()
    ),
    "Chinese in the header": lambda: (
        b"Subject: "
        + _drawn(bytes(range(0xB0, 0xD7)), 250_000)
        + b"\nContent-Type: text/plain; charset=gbk\n\npayload "
        + _drawn(bytes(range(0xB0, 0xD7)))
    ),
}


def _attached(make: Callable[[], bytes], copies: int = 1) -> Callable[[], bytes]:
    header = b"Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\n"
    return lambda: _parts(header + base64.encodebytes(make()), copies)


MESSAGES |= {name: _attached(make) for name, make in documents.HOSTILE.items()}
MESSAGES["900 PDFs"] = _attached(lambda: documents.pdf(b"BT /F 9 Tf (a) Tj ET " * 500), 900)
MESSAGES["90 costly PDFs"] = _attached(documents.HOSTILE["PDF: one stream many times"], 90)
MESSAGES["calendar escapes"] = lambda: _parts(
    b"Content-Type: text/calendar\n\nX-ALT-DESC:" + b"\\,<b>" * 390_000, 1
)
MESSAGES["shifting Japanese"] = lambda: _encoded(
    b"7bit", b"\x1b$B0!\x0e1\x0f", b"text/plain; charset=iso-2022-jp"
)


def _all_at_once() -> bytes:
    """The costliest kinds of work, each with its share of the budget."""
    names = ["descendant rules", "200,000 distinct styles", "links to Chinese hosts"]
    names += ["mixed scripts", "signed in tiny chunks", "links within links"]
    parts = b"".join(b"--all\n%s\n" % MESSAGES[name]()[:400_000] for name in names)
    parts += b"--all\n" + MESSAGES["90 costly PDFs"]()
    subject = _drawn(bytes(range(0xB0, 0xD7)), 240_000)
    header = b"Subject: %s\nContent-Type: multipart/mixed; charset=gbk; boundary=all\n\n" % subject
    return header + parts


MESSAGES["all at once"] = _all_at_once
ADDRESS_SPACE = 256 << 20


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


def main() -> None:
    """Filter each message within Dovecot's address space. A failure stops the benchmark."""
    compile_package()
    with TemporaryDirectory() as folder:
        model, message = train_model(Path(folder, "model.npz")), Path(folder, "message")

        def row(name: str) -> list[str]:
            message.write_bytes(MESSAGES[name]())
            cost = run([SPAMNB, "filter", "-m", model], message, preexec_fn=limit_memory)
            return [name, f"{cost.processor:.2f}", f"{cost.megabytes:.0f}"]

        heading = ["Message", "Processor seconds", "Peak MB"]
        print_table("`filter` on hostile mail", heading, map(row, MESSAGES))


if __name__ == "__main__":
    main()
