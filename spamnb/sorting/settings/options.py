"""What the user asks of a run."""

from collections.abc import Mapping
from typing import NamedTuple

from spamnb.sorting.accounts.access import Access

SETTLE_DAYS = 7.0
OFF, USUAL_UNSURE = "off", "Unsure"
DIGEST_DAYS = {"daily": 1, "weekly": 7, OFF: 0}


class Choices(NamedTuple):
    """What the user has said about an account. It lasts, and holds for any model.

    A saved account has it in accounts.toml, and any other in its own file.
    """

    junk: str | None = None
    roles: Mapping[str, str] = {}
    """By folders' names."""
    file: tuple[str, ...] = ()
    """The folders that wanted mail is filed in."""
    unsure: str | None = None
    """The folder for doubtful mail, or OFF."""
    digest: str | None = None
    """One of DIGEST_DAYS."""

    def plus(self, newer: "Choices") -> "Choices":
        return Choices(
            newer.junk or self.junk,
            {**self.roles, **newer.roles},
            tuple(dict.fromkeys(self.file + newer.file)),
            newer.unsure or self.unsure,
            newer.digest or self.digest,
        )


class Options(NamedTuple):
    """An account with its options. `saved.py` says which of them `--save` keeps."""

    access: Access
    model: str | None = None
    settle_days: float = SETTLE_DAYS
    encoder: str | None = None
    name: str | None = None
    """The name under which the account is saved, if it comes from the saved accounts."""
    choices: Choices = Choices()
    """Those in accounts.toml."""
    logs_text: bool | None = None
    """As release 1.2 saved it there. The next run tells the history."""


class Requests(NamedTuple):
    """What the command line asks of one run."""

    dry_run: bool = False
    accept: bool = False
    file_misplaced: bool = False
    learn_all: bool = False
    file: tuple[str, ...] = ()
    unfile: tuple[str, ...] = ()
    """Folders to add to those that wanted mail is filed in, and to take off."""
    unsure: str | None = None
    digest: str | None = None
    only_undo: bool = False
    """Carry out `undo`, and leave new mail and settling to the next run."""
    always_advise: bool = False
    """Say what the model lacks, even if nothing has changed."""

    @property
    def unsure_folder(self) -> str | None:
        return None if self.unsure == OFF else self.unsure
