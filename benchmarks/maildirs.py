"""Make a Maildir account, and deliver to it."""

from itertools import count
from pathlib import Path

_names = (f"{number:07d}.bench" for number in count())


def make_account(root: Path) -> Path:
    for folder in ("", ".Archive", ".Junk"):
        for part in ("cur", "new", "tmp"):
            (root / folder / part).mkdir(parents=True)
    return root


def put(folder: Path, raw: bytes, read: bool) -> Path:
    draft = folder / "tmp" / next(_names)
    draft.write_bytes(raw)
    return draft.rename(folder / (f"cur/{draft.name}:2,S" if read else f"new/{draft.name}"))
