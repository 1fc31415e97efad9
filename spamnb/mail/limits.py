"""How much of one message is read. Every limit lies far above ordinary mail."""

TEXT_BYTES = 2_000_000
HEADER_BYTES = 256_000
HEADER_FIELDS = 2_000
MIME_DEPTH = 30
MIME_PARTS = 1_000
HTML_DEPTH = 500
HTML_TAGS = 10_000

NOTES = {
    "text": f"text limit: only {TEXT_BYTES:,} bytes of the text were read",
    "header": f"header limit: past {HEADER_BYTES:,} bytes or {HEADER_FIELDS:,} fields, "
    "only the main fields were read",
    "depth": f"MIME depth limit: below {MIME_DEPTH} levels, only the longest parts were read",
    "parts": f"MIME part limit: past {MIME_PARTS:,} parts, only the longest were read",
    "nesting": f"HTML nesting limit: below {HTML_DEPTH} levels, styles were ignored",
    "tags": f"HTML tag limit: past {HTML_TAGS:,} different tags, attributes were ignored",
}
_LETTERS = b"abcdefghijklmnopqrstuvwxyz"


def clip(data: bytes, size: int) -> bytes:
    """Cut oversized data down so that padding hides as little as it can.

    Both ends are kept, and between them the stretches with the most different letters:
    padding is usually one short thing over and over.
    """
    if len(data) <= size:
        return data
    step = size // 80 * 4  # a multiple of four keeps unbroken base64 in step
    starts = range(0, len(data), step)

    def worth(start: int) -> tuple[bool, int, int]:
        block, from_an_end = data[start : start + step], min(start, starts[-1] - start)
        return from_an_end < 3 * step, sum(letter in block for letter in _LETTERS), -from_an_end

    stretches: list[list[int]] = []
    for start in sorted(sorted(starts, key=worth)[-(size // step) :]):
        if stretches and stretches[-1][1] == start:
            stretches[-1][1] += step
        else:
            stretches.append([start, start + step])
    return b"\n".join(data[_line_start(data, a) : _line_start(data, b)] for a, b in stretches)


def _line_start(data: bytes, at: int) -> int:
    """Where the line that holds this place starts, if that is near."""
    return at if at >= len(data) else data.rfind(b"\n", max(at - 100, 0), at) + 1 or at
