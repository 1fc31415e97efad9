"""The models that a server scores with: the shared one, and one for each user who has taught it."""

import hashlib
import logging
import os
import unicodedata
from contextlib import suppress
from urllib.parse import quote

from spamnb.errors import SpamnbError, reason
from spamnb.model.location import STARTER
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from spamnb.teaching.loaded import LoadedModels
from spamnb.text import printable

log = logging.getLogger(__name__)
# File systems allow 255 bytes, and the files that are kept beside a model add to its name.
_LONGEST_NAME = 150


class SharedModel:
    """The model that is named by --model, loaded again whenever its file changes."""

    def __init__(self, path: str) -> None:
        self.path, self._loaded, self._fault = path, LoadedModels(), ""
        self._model = self._loaded.get(path)

    def current(self) -> Model:
        """Return the model that is on disk now, or else the last one that could be read."""
        try:
            self._model, self._fault = self._loaded.get(self.path), ""
        except SpamnbError as error:
            if str(error) != self._fault:
                log.error("keeping the old model: %s", printable(str(error)))
            self._fault = str(error)
        return self._model


def file_name(user: str) -> str:
    """Name a user's model. The result is never a path, an option or a hidden file.

    Case is ignored, as in mail addresses and in some file systems.
    """
    folded = unicodedata.normalize("NFC", user.lower())
    name = quote(folded, safe="@+", errors="surrogateescape")
    if name.startswith((".", "-", "~")):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    if len(name) > _LONGEST_NAME:  # `quote` leaves no "=", so this is nobody else's name
        name = f"{name[:60]}={hashlib.sha256(name.encode()).hexdigest()}"
    return name + ".npz"


class UserModels:
    """A folder with a model for each user, whose first lesson starts from the shared model."""

    def __init__(self, folder: str, megabytes: int, shared: str, most: int) -> None:
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
            os.listdir(folder)
        except OSError as error:
            cure = "give --user-models a folder that belongs to the server's user"
            raise SpamnbError(f"cannot use {folder}: {reason(error)}; {cure}") from None
        with suppress(OSError):  # in a folder that cannot be written, nobody starts a model
            if os.path.islink(link := os.path.join(folder, STARTER)):
                os.unlink(link)
            os.symlink(os.path.abspath(shared), link)
        self._folder, self._loaded, self._most = folder, LoadedModels(megabytes), most

    def path(self, user: str) -> str:
        return os.path.join(self._folder, file_name(user))

    def knows(self, user: str) -> bool:
        """Say whether the user has a model, or any of the files that go with one, such as lists."""
        return bool(user) and (os.path.exists(self.path(user)) or file_name(user) in self._names())

    def has_room_for(self, user: str) -> bool:
        return self.knows(user) or len(self._names()) < self._most

    def _names(self) -> set[str]:
        files = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return {name[: name.rindex(".npz") + 4].lstrip(".") for name in files if ".npz" in name}

    def current(self, user: str) -> Model | None:
        """Return the user's model as it is on disk now; None if they have none that can judge."""
        model = self._loaded.get(path) if os.path.exists(path := self.path(user)) else None
        return model if model and not model.verdict_rule(Cutoffs()).shortage else None
