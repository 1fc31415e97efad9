"""A saved model in memory, loaded again only when another writer has replaced its file."""

import os
from contextlib import ExitStack, suppress

from spamnb.model import corrections
from spamnb.model.location import file_version
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.teaching import earlier_models


class Snapshot:
    """The model as its file last was. With no file yet, the model is blank."""

    def __init__(self, path: str) -> None:
        self._path, self._open = path, ExitStack()
        self._load()

    def refresh(self) -> None:
        """Load the file again if it has changed."""
        if file_version(self._path) != self._version:
            self._load()

    def save(self) -> None:
        """Write the model to its file. Call with the writers' lock held."""
        self.model.write(self._path)
        self._note_version()
        self.labels = self.model.labels_by_digest()

    def close(self) -> None:
        self._open.close()

    def _load(self) -> None:
        self._note_version()
        self.model = corrections.blank(Settings())
        if os.path.exists(self._path):
            self.model = Model.load(self._path)
        corrections.counting(self.model)
        self.needs = self.model.settings.needs
        self.labels = self.model.labels_by_digest()

    def _note_version(self) -> None:
        self.close()
        self._version: tuple[int, ...] = ()
        # While the file is open no successor can get its inode, so no change can go unseen,
        # even where the file system's clock is coarse.
        with suppress(OSError):
            file = self._open.enter_context(open(self._path, "rb"))  # noqa: SIM115
            self._version = file_version(file.fileno())
        self.generation = earlier_models.generation(self._path)
