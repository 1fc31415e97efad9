"""How much of one message is read. Every limit lies far above ordinary mail."""

TEXT_BYTES = 2_000_000
HEADER_BYTES = 256_000
HEADER_FIELDS = 2_000
MIME_DEPTH = 30
MIME_PARTS = 1_000
HTML_DEPTH = 500

NOTES = {
    "text": f"text limit: only the start and end of over {TEXT_BYTES:,} bytes were read",
    "header": f"header limit: past {HEADER_BYTES:,} bytes or {HEADER_FIELDS:,} fields, "
    "only the main fields were read",
    "depth": f"MIME depth limit: below {MIME_DEPTH} levels, only the longest parts were read",
    "parts": f"MIME part limit: past {MIME_PARTS:,} parts, only the longest were read",
    "nesting": f"HTML nesting limit: below {HTML_DEPTH} levels, styles were ignored",
}


def clip(data: bytes, size: int) -> bytes:
    """Keep both ends of oversized data, so that padding on one side hides nothing."""
    if len(data) <= size:
        return data
    half = size // 8 * 4  # cutting at multiples of four keeps unbroken base64 in step
    head, tail = data[:half], data[(len(data) - half + 3) // 4 * 4 :]
    next_line = tail.find(b"\n", 0, min(len(tail) // 2, 1000)) + 1
    return (
        head[: head.rfind(b"\n", max(half // 2, half - 1000)) + 1 or half]
        + b"\n"
        + tail[next_line:]
    )
