"""What the user asks of a run."""

from typing import NamedTuple

from spamnb.sorting.accounts.access import Access

SETTLE_DAYS = 7.0
OFF = "off"
DIGEST_DAYS = {"daily": 1, "weekly": 7, OFF: 0}


class Options(NamedTuple):
    """An account with its options. `saved.py` says which of them `--save` keeps."""

    access: Access
    model: str | None = None
    settle_days: float = SETTLE_DAYS
    encoder: str | None = None
    file: tuple[str, ...] = ()
    """Folders to file wanted mail in, if accounts.toml still lists any."""
    logs_text: bool | None = None
    """None leaves it as it was."""
    name: str | None = None
    """The name under which the account is saved, if it comes from the saved accounts."""


class Requests(NamedTuple):
    """What the user asks for this once. The account's file remembers what is meant to last."""

    dry_run: bool = False
    accept: bool = False
    file_misplaced: bool = False
    learn_all: bool = False
    file: tuple[str, ...] = ()
    unfile: tuple[str, ...] = ()
    """Folders to add to those that wanted mail is filed in, and to take off."""
    unsure: str | None = None
    """The folder for unsure mail from now on, or OFF."""
    digest: str | None = None
    """How often to put a digest in the inbox from now on; one of DIGEST_DAYS."""
    only_undo: bool = False
    """Carry out `undo`, and leave new mail and settling to the next run."""
    always_advise: bool = False
    """Say what the model lacks, even if nothing has changed."""

    @property
    def unsure_folder(self) -> str | None:
        return None if self.unsure == OFF else self.unsure
