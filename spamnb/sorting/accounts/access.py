"""How the user names an account, logs in to it, and corrects its folders' roles."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spamnb.sorting.accounts.account import Account
from spamnb.sorting.accounts.maildir import Maildirs
from spamnb.stores.folders import JUNK


class Access(NamedTuple):
    location: str
    password_command: str | None = None
    xoauth2: bool = False
    junk: str | None = None
    roles: Mapping[str, str] = {}
    """By folders' names."""
    authorities: str | None = None
    """A file of trusted certificates, in place of the system's."""
    on_login_failure: str | None = None
    """A shell command that tells the user."""

    @property
    def choices(self) -> dict[str, str]:
        """Every role that the user gave, by the folder's name."""
        return {**self.roles, **({self.junk: JUNK} if self.junk else {})}

    @property
    def is_address(self) -> bool:
        """Whether it names a server. Without a scheme it still does: it may hold a password."""
        is_path = self.location.startswith(("/", "~", ".")) or os.path.exists(self.location)
        return "://" in self.location or ("@" in self.location and not is_path)

    def tell_of_failed_login(self, error: Exception) -> None:
        """Run the user's command, if any, with the cause on its standard input."""
        if self.on_login_failure:
            said = f"spamnb cannot log in to {self.location}: {error}\n".encode(errors="replace")
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(self.on_login_failure, shell=True, input=said, stdout=2, timeout=60)

    def account(self) -> Account:
        """Make the account, not yet connected."""
        if not self.is_address:
            return Maildirs(self.location)
        from spamnb.sorting.accounts.imap import Imap
        from spamnb.sorting.accounts.login import Login

        return Imap(Login(self.location, self.password_command, self.xoauth2, self.authorities))


@contextmanager
def connected(account: Account, refused: str = "") -> Iterator[None]:
    account.connect(refused)
    try:
        yield
    finally:
        account.disconnect()
