"""Models in memory, for the processes that run for long: `serve` and `sort`."""

import os
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from spamnb.model.location import file_version
from spamnb.model.model import Model

_BYTES_BESIDE_ARRAYS = 100_000


class _Loaded(NamedTuple):
    version: tuple[int, ...]
    model: Model
    size: int


class LoadedModels:
    """Keeps the most recently used models within so many megabytes, and always the last one."""

    def __init__(self, megabytes: int = 1) -> None:
        room, self._lock = megabytes * 10**6, Lock()
        self._loaded = LRUCache[str, _Loaded](room, lambda loaded: min(loaded.size, room))

    def __contains__(self, path: str) -> bool:
        return path in self._loaded

    def get(self, path: str) -> Model:
        """The model as its file is now. Others may be using it, so it must not be changed."""
        with self._lock:
            version = file_version(path)
            if path not in self._loaded or self._loaded[path].version != version:
                self._loaded.pop(path, None)  # not two in memory
                model = Model.load(path)
                size = os.path.getsize(path) + _BYTES_BESIDE_ARRAYS
                size += 4 * model.lessons.vectors.size  # they are searched as four-byte numbers
                self._loaded[path] = _Loaded(version, model, size)
            return self._loaded[path].model
