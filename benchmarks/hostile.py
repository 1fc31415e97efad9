"""Messages built to make a parser slow or large. The tests check what is read from them."""

import base64
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import DATA, SPAMNB, load, print_table
from benchmarks.speed import train_afresh
from benchmarks.timing import alternate, compile_package, peak_megabytes, run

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
}


def main() -> None:
    compile_package()
    load("spamassassin")
    with TemporaryDirectory() as folder:
        model, message = Path(folder, "model.npz"), Path(folder, "message")
        train_afresh(DATA / "spamassassin", model)
        command, rows = [SPAMNB, "filter", "-m", str(model)], []
        for name, make in MESSAGES.items():
            message.write_bytes(make())
            (seconds,) = alternate([lambda _: run(command, message)], 3)
            rows.append([name, f"{seconds:.2f}", f"{peak_megabytes(command, message):.0f}"])
        print_table("`filter` on hostile mail", ["Message", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
