"""Keep sorting: wait for mail, and outlast every failure that does not need a person."""

import time
from collections import Counter
from collections.abc import Callable
from typing import NoReturn

from spamnb.errors import SpamnbError, reason
from spamnb.sorting import events
from spamnb.sorting.accounts.failures import LoginRefused, TokenRefused, TryLater
from spamnb.sorting.events import Topic
from spamnb.sorting.launcher import Launcher

_ROUND_SECONDS = 60
"""Only the inbox is watched, so the other folders are looked at this often. It also renews IDLE."""
_PAUSES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 300)
"""Seconds to wait after each failure in a row. The last one repeats."""
_PAUSES_AFTER_A_PASSWORD = (10, 600, 3600)
"""Trying a refused password more often could get the account locked."""


def watch(
    launcher: Launcher, on_connecting: Callable[[], None], after_run: Callable[[], None]
) -> NoReturn:
    """Sort whenever mail comes.

    This ends on a signal, on a refused login that has never worked, or on a fault in the options
    before the first whole run.
    """
    failures, has_worked, said = Counter[bool](), False, None
    while True:
        began = time.monotonic()
        try:
            with launcher.connected():
                on_connecting()
                while True:
                    launcher.run()
                    has_worked = True
                    after_run()
                    launcher.account.wait(_ROUND_SECONDS)
        except BrokenPipeError:
            raise
        except (SpamnbError, OSError) as error:
            launcher.raise_if_stopping()
            is_refusal = isinstance(error, LoginRefused)
            may_pass = isinstance(error, TryLater) or (is_refusal and launcher.has_worked_before())
            if not (has_worked or may_pass):
                raise
            if time.monotonic() - began > _PAUSES[-1]:
                failures, said = Counter(), None
            may_lock = is_refusal and not isinstance(error, TokenRefused)
            pauses = _PAUSES_AFTER_A_PASSWORD if may_lock else _PAUSES
            pause = pauses[min(failures[may_lock], len(pauses) - 1)]
            failures[may_lock] += 1
            if (note := events.note(Topic.RETRYING, cause=reason(error), seconds=pause)) != said:
                launcher.show(said := note)
        time.sleep(pause)
