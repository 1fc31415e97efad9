"""The failures that `sort` treats differently from the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.errors import SpamnbError


class TryLater(SpamnbError):
    """A failure that may well pass by itself, such as a lost connection."""


class ServerBusy(TryLater):
    """The server refused one command for now, and the connection still works."""


class AccountRefused(TryLater):
    """The server refuses the whole account for now, so no message or folder is to blame."""


class LoginFailed(SpamnbError):
    """Any failure to log in but the network's."""


class NotLoggedIn(AccountRefused, LoginFailed):
    """The password command failed, or the server does not honour a login that it took."""


class LoginRefused(LoginFailed):
    """A wrong name or password. Trying again often could get the account locked."""

    def __init__(self, text: str, mark: str = "") -> None:
        super().__init__(text)
        self.mark = mark
        """Enough of a hash to notice another password, and too little to guess this one."""


class LoginPutOff(LoginRefused):
    """The password was not even tried, since it has been refused several times."""


class TokenRefused(LoginRefused):
    """Microsoft refuses a good token now and then, and trying again locks nothing."""


@contextmanager
def unless_refused() -> Iterator[None]:
    """Go on if the server refuses for good something that sorting can do without."""
    try:
        yield
    except TryLater:
        raise
    except SpamnbError:
        pass
