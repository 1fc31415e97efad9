"""What the user's history with a sender says of that sender's mail, whatever its words."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from spamnb.sorting.life import JUNKINGS, Reason

NEVER = -math.inf
_JUNKINGS_TO_FILE, _IF_ONCE_KEPT = 2, 3


class SenderHistory(NamedTuple):
    """The user's history with one message's sender. Each time is the latest of its kind."""

    written_to: float = NEVER
    rescued: float = NEVER
    junked: float = NEVER
    junked_unread: float = NEVER
    answered: float = NEVER
    """When the user sent a message that this one answers."""
    acts: Sequence[Reason | None] = ()
    """Newest first: the reason for a junking or a held rescue, or None for mail that is kept."""
    replies_go_to_a_friend: bool = False
    """Whether the user has written to the address in Reply-To."""
    is_own_address: bool = False
    is_own_message: bool = False
    encloses_own_message: bool = False
    is_forged: bool = False
    """Whether it failed the receiving server's checks, or names no single sender."""


def protection(history: SenderHistory) -> Reason | None:
    """Say why a message must not be filed as spam. Junking its sender's mail ends that.

    A client's own filter also junks unread mail, so that counts only against a rescue.
    """
    if history.encloses_own_message:  # honest bounces often fail the checks
        return Reason.BOUNCE
    if history.is_forged:
        return None
    if history.is_own_message:
        return Reason.OWN_MESSAGE
    # People write to themselves, and spammers know that address best of all.
    if not history.is_own_address:
        if NEVER < history.written_to >= history.junked:
            return Reason.WRITTEN_TO
        is_rescued = NEVER < history.rescued >= max(history.junked, history.junked_unread)
        if is_rescued or Reason.RESCUED in history.acts[:1]:
            return Reason.SENDER_RESCUED
    return Reason.REPLY if NEVER < history.answered >= history.junked else None


def is_unwanted(history: SenderHistory) -> bool:
    """Say whether the user's latest acts show that all mail from this sender is junk."""
    running = list(takewhile(lambda act: act in JUNKINGS, history.acts))
    needed = _IF_ONCE_KEPT if None in history.acts else _JUNKINGS_TO_FILE
    if history.written_to > NEVER:
        running = [act for act in running if act != Reason.JUNKED_UNREAD]
    is_spoken_for = history.is_own_address or history.replies_go_to_a_friend or protection(history)
    return len(running) >= needed and not is_spoken_for
