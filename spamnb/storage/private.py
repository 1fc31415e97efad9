"""Files that hold words from someone's mail are theirs alone to read."""

import os
from typing import BinaryIO

from spamnb.storage.location import PathLike


def create_private(path: PathLike, exclusive: bool = False) -> BinaryIO:
    return open(
        path, "xb" if exclusive else "wb", opener=lambda name, flags: os.open(name, flags, 0o600)
    )
