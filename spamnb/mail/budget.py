"""How much work one message may cause.

Work is counted in input, so that results do not depend on the clock. Only documents are timed.
Every allowance is for the whole message, enclosed messages included, and far above ordinary mail.
"""

# For each kind of work: its allowance, and what the note says once that is spent.
ALLOWANCES = {
    "size": (32_000_000, "size limit: past {:,} bytes, only both ends were read"),
    "header": (256_000, "header limit: past {:,} bytes, only the main fields were read"),
    "fields": (5_000, "header limit: past {:,} fields, only the main ones were read"),
    "parts": (1_000, "MIME part limit: past {:,} parts, only the longest were read"),
    "boundaries": (100_000, "MIME boundary limit: past {:,}, only the longest parts were read"),
    "search": (200_000_000, "MIME search limit: past {:,} bytes, only the longest parts were read"),
    "enclosed": (2_000_000, "enclosure limit: only {:,} bytes of encoded messages were read"),
    "text": (2_000_000, "text limit: only {:,} bytes of the text were read"),
    "attachments": (10_000_000, "document limit: those past {:,} encoded bytes were not read"),
    "files": (100, "document limit: only {:,} documents were read"),
    "documents": (1_000, "document limit: reading took too much time or memory"),  # milliseconds
    "lines": (100_000, "line limit: past {:,} lines, sloppy encodings were not repaired"),
    "elements": (200_000, "HTML element limit: past {:,} tags, all text counted as visible"),
    "tags": (10_000, "HTML tag limit: past {:,} different tags, attributes were ignored"),
    "attributes": (100_000, "HTML attribute limit: past {:,}, attributes were ignored"),
    "style": (1_000_000, "style limit: past {:,} characters of rules, style sheets were ignored"),
    "unicode": (300_000, "Unicode limit: only {:,} bytes of text beyond ASCII were read"),
    "terms": (150_000, "word limit: past {:,} words and marks, only some were read"),
}
MIME_DEPTH = 30
HTML_DEPTH = 500
FAILED, NO_PROCESS = "error", "process"
_NOTES = {work: note.format(allowance) for work, (allowance, note) in ALLOWANCES.items()} | {
    "depth": f"MIME depth limit: below {MIME_DEPTH} levels, only the longest parts were read",
    "nesting": f"HTML nesting limit: below {HTML_DEPTH} levels, styles were ignored",
    NO_PROCESS: "documents were not read: the process that reads them could not start",
    FAILED: "read only in part, because of an internal error; please report it",
}
_AMOUNTS = {work: allowance for work, (allowance, _) in ALLOWANCES.items()}
FAILURE_NOTE = _NOTES[FAILED]
_LETTERS = b"abcdefghijklmnopqrstuvwxyz"


class Budget:
    def __init__(self) -> None:
        self._left = _AMOUNTS.copy()
        self.exceeded: set[str] = set()

    def take(self, work: str, amount: int) -> int:
        """Spend as much of the amount as is left, and say how much that was."""
        if amount > self._left[work]:
            amount = self._left[work]
            self.exceeded.add(work)
        self._left[work] -= amount
        return amount

    def left(self, work: str) -> int:
        return self._left[work]

    def covers(self, work: str, amount: int = 1) -> bool:
        return self.take(work, amount) == amount

    def surviving_failure(self) -> "Budget":
        """For `with`: note a failure and go on. Mail that breaks the reader must not get past."""
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, Exception):
            self.exceeded.add(FAILED)
        return isinstance(error, Exception)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(_NOTES[work] for work in sorted(self.exceeded))


def clip(data: bytes, size: int) -> bytes:
    """Cut oversized data down so that padding hides as little as it can.

    Both ends are kept, and between them the stretches with the most different letters:
    padding is usually one short thing over and over.
    """
    if len(data) <= size:
        return data
    step = size // 80 * 4  # a multiple of four keeps unbroken base64 in step
    if not step:
        return data[:size]
    if len(data) > 400 * size:  # weighing every stretch would cost more than reading it
        data = data[: 200 * size] + data[-200 * size :]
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
