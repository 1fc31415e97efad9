"""The mail that is timed. Each set is made when a row first needs it."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from benchmarks import modern
from benchmarks.common import DATA, load
from benchmarks.synthetic import Author

FEW, USUAL, MANY = "600 old messages", "6,046 old messages", "60,000 generated messages"
FEW_MODERN, MODERN = "100 modern messages", "1,000 modern messages"
_PART = 2_000
"""So many generated messages are the work of one process."""


def corpus(name: str, folder: Path) -> Path:
    """Give a folder with `ham` and `spam` in it, which have a file for each message."""
    if name == USUAL:
        load("spamassassin")
        return DATA / "spamassassin"
    if not (made := folder / name).exists():
        shutil.rmtree(draft := folder / "draft", ignore_errors=True)
        for label in ("ham", "spam"):
            (draft / label).mkdir(parents=True)
        if name == FEW:
            for one in load("spamassassin")[::10][:600]:
                shutil.copy(one.mail.source, draft / one.mail.label)
        else:
            numbers = range(int(name.split()[0].replace(",", "")))
            with ProcessPoolExecutor() as pool:
                parts = (numbers[start : start + _PART] for start in numbers[::_PART])
                for each in [pool.submit(_write, draft, part, name != MANY) for part in parts]:
                    each.result()
        draft.rename(made)
    return made


@cache
def files(folder: Path) -> list[Path]:
    """List a corpus's messages, in the order of their names."""
    return sorted(folder.glob("*am/*"), key=lambda path: path.name)


def _write(folder: Path, numbers: range, is_modern: bool) -> None:
    """Write two ham to each spam."""
    authors = {"ham": Author(0), "spam": Author(1)}
    for label, author in authors.items():
        author.random.seed(f"{label} {numbers.start}")
    for number in numbers:
        author = authors[label := "ham" if number % 3 else "spam"]
        raw = modern.message(author, number) if is_modern else author.plain(number).encode()
        (folder / label / f"{number:07d}.eml").write_bytes(raw)
