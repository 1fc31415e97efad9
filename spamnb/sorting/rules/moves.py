"""What a message's place and flags say, and what a change in them teaches.

`sort` sees only that mail is somewhere new. The user, the host, a server's rule and a restored
backup all look alike, so each rule here weighs who is likely to have done it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.accounts import account
from spamnb.sorting.accounts.account import DELETED, FLAGGED, MARKED_JUNK, MARKED_NOT_JUNK, SEEN
from spamnb.sorting.message import (
    RESCUES,
    CopyChange,
    CopySeen,
    Lesson,
    Message,
    Place,
    Reason,
    Stage,
)
from spamnb.sorting.rules.clock import Clock
from spamnb.sorting.rules.roles import TEACHING
from spamnb.stores.folders import ALL, DRAFTS, INBOX, JUNK, SENT, TRASH, VIEW, is_archive

_PRECEDENCE = (JUNK, SENT, INBOX, TRASH, DRAFTS, UNSURE, HAM, VIEW, ALL)
"""A message in several folders lies in the first of these. The others only label it."""
_LONGEST_MOVE = 3600
"""A client may move by copying, and remove the original a while later."""
_KEYWORDS = MARKED_JUNK | MARKED_NOT_JUNK


class Sighting(NamedTuple):
    """Where a message lies now, going by all its copies."""

    place: Place
    flags: int
    appeared: float
    """When its newest copy in that place was first seen."""
    in_archive: bool = False


def sighting(copies: Iterable[CopySeen]) -> Sighting | None:
    """Sum up a message's copies. None if all are gone or marked as deleted."""
    live = [copy for copy in copies if not copy.flags & DELETED]
    if not live:
        return None
    first = min(
        live, key=lambda c: (_PRECEDENCE.index(c.place.role), not c.place.folder_class, -c.appeared)
    )
    flags = 0
    for copy in live:
        flags |= copy.flags
    if flags & _KEYWORDS == _KEYWORDS:  # together they count as neither (RFC 9051, 2.3.2)
        flags &= ~_KEYWORDS
    return Sighting(first.place, flags, first.appeared, is_archive(first.folder_name))


def without_stale_junk(message: Message, copies: list[CopySeen]) -> list[CopySeen]:
    """Leave out a rescued message's copy in Junk, such as a backup's, until it is moved there.

    That is, for as long as it has a copy in its own place, or a newer one elsewhere.
    """
    others = [c for c in copies if c.place.role not in (JUNK, ALL) and not c.flags & DELETED]
    junked = max((copy.appeared for copy in copies if copy.place.role == JUNK), default=0)
    stands = any(copy.place == message.place or copy.appeared > junked for copy in others)
    return others if message.reason in RESCUES and stands else copies


def lesson_from_flags(place: Place, flags: int, had: int = 0) -> Lesson | None:
    """Say what the flags teach that a message has gained since it `had` others."""
    gained = flags & ~had
    if not flags & SEEN:  # a keyword on mail that nobody has read was set by a program
        gained &= ~_KEYWORDS
    wanted = place.folder_class or HAM
    if gained & MARKED_JUNK:
        return Lesson(SPAM, Reason.MARKED_JUNK)
    if gained & MARKED_NOT_JUNK:
        return Lesson(wanted, Reason.MARKED_NOT_JUNK)
    if place.role == JUNK:  # people answer spam too, to unsubscribe or complain
        return None
    if gained & account.ANSWERED:
        return Lesson(wanted, Reason.ANSWERED)
    return Lesson(wanted, Reason.FLAGGED) if gained & FLAGGED else None


def follow(message: Message, seen: Sighting | None, clock: Clock) -> Message:
    """Bring a known message up to date with its copies, and with the lesson that this gives."""
    if message.reason == Reason.DIGEST:
        return message
    if not seen or seen.place.role not in TEACHING:
        return _out_of_sight(message, seen)
    has_moved = seen.place != message.place
    if has_moved and _is_left_over(message, seen, clock):
        return message
    updated = replace(message, place=seen.place, flags=seen.flags)
    came_back = seen.place.role == INBOX and seen.appeared > message.since
    if came_back or (has_moved and seen.place.role == UNSURE):  # a second look leaves it there
        updated = replace(updated, verdict=None)
    if came_back and has_moved and message.reason == Reason.FOUND:  # it no longer merely lies there
        updated = replace(updated, reason=Reason.ARCHIVED)
    if has_moved:
        updated = replace(updated, since=clock.now, seems_misplaced=False).resting()
        if _may_be_deleted(message, seen, clock):
            return replace(updated, stage=Stage.DONE if message.label else Stage.UNREAD)
    elif seen.flags & SEEN and message.stage == Stage.UNREAD:
        updated = replace(updated, since=clock.now).resting()
    if has_moved and message.lesson and message.stage in (Stage.HELD, Stage.DONE):
        # The brake stopped its last move's lesson. Going back cancels that, and teaches nothing.
        if seen.place.label == message.lesson.label:
            return replace(updated, stage=message.stage, lesson=message.lesson)
        if _has_gone_back(message, message.lesson, seen.place):
            return updated
    lesson = _lesson(message, seen, _was_put_there(message, seen, clock)) if has_moved else None
    lesson = lesson or lesson_from_flags(seen.place, seen.flags, had=message.flags)
    if not lesson or message.change == CopyChange.RESTORED or _is_another_sorters(message, seen):
        return updated
    is_tidying = has_moved and message.place.role in (HAM, ALL) and seen.place.role in (HAM, ALL)
    if lesson.label == message.label and (is_tidying or not lesson.certain):
        return updated
    return replace(updated, destination=None).with_lesson(lesson)


def _has_gone_back(message: Message, held: Lesson, place: Place) -> bool:
    """Say whether a place is of the class that a message had before a move whose lesson is held."""
    before = message.label or message.filed_as or (SPAM if held.reason == Reason.RESCUED else HAM)
    return place.label == before or (held.label == SPAM and place.label == HAM)


def _was_put_there(message: Message, seen: Sighting, clock: Clock) -> bool:
    """Say whether the copy in the new place has just appeared, as a move's does."""
    return seen.appeared > max(message.since, clock.before - _LONGEST_MOVE)


def _is_left_over(message: Message, seen: Sighting, clock: Clock) -> bool:
    """Say whether a message has a new place only because its other copies have gone.

    When Junk is emptied, a copy may stay under a Gmail label, and that is no rescue. But losing
    only its copy in the inbox is how mail is archived on such hosts.
    """
    is_ordinary = message.change == CopyChange.ORDINARY
    is_archived = message.place.role in (INBOX, UNSURE) and seen.place.role != JUNK
    return is_ordinary and not is_archived and not _was_put_there(message, seen, clock)


def _is_another_sorters(message: Message, seen: Sighting) -> bool:
    """Say whether another `sort` has filed a message. That settles, as our own filing does."""
    has_left = message.place.role in (INBOX, UNSURE) and seen.place != message.place
    return has_left and bool(seen.flags & ~message.flags & account.MOVED_BY_SORT)


def _may_be_deleted(message: Message, seen: Sighting, clock: Clock) -> bool:
    """Say whether unread mail has only lost its copy in the inbox, as when Gmail deletes it."""
    is_label = seen.place.role == ALL or not _was_put_there(message, seen, clock)
    has_left = message.place.role in (INBOX, UNSURE) and message.change == CopyChange.ORDINARY
    return has_left and is_label and not seen.flags & (SEEN | FLAGGED | account.ANSWERED)


def _out_of_sight(message: Message, seen: Sighting | None) -> Message:
    """Deal with a message that is deleted or ignored. That seldom teaches anything."""
    if seen and message.change == CopyChange.NEW_ROLE:
        ignored = replace(message, place=seen.place, stage=Stage.DONE, lesson=None)
        return ignored.with_lesson(Lesson(FORGET, Reason.LEFT_OUT)) if message.label else ignored
    if _is_deleted_unread_from_unsure(message, seen):
        return message.with_lesson(Lesson(SPAM, Reason.DELETED_FROM_UNSURE, certain=False))
    if message.stage in (Stage.NEW, Stage.MOVING):
        message = message.resting()
    # It has left the inbox without being archived. Other places are kept, so that mail which
    # goes from Junk to the inbox by way of Trash is still a rescue.
    if seen and message.place.role == INBOX:
        return replace(message, place=seen.place, seems_misplaced=False)
    return message


def _is_deleted_unread_from_unsure(message: Message, seen: Sighting | None) -> bool:
    """What was read first may have been wanted, like a sign-in code."""
    is_deleted = (not seen or seen.place.role == TRASH) and not message.flags & SEEN
    was_waiting = message.place.role == UNSURE and message.stage in (Stage.UNREAD, Stage.NEW)
    return is_deleted and was_waiting and message.change == CopyChange.ORDINARY


def _lesson(message: Message, seen: Sighting, was_put_there: bool) -> Lesson | None:
    """Say what a change of place teaches."""
    was, now = message.place, seen.place
    if now.role == UNSURE or (was.role == UNSURE and message.change == CopyChange.NEW_ROLE):
        return None
    if message.change == CopyChange.NEW_ROLE and JUNK in (was.role, now.role):
        return Lesson(now.label, Reason.NEW_ROLE)
    if now.role == JUNK:
        return Lesson(SPAM, Reason.JUNKED if seen.flags & SEEN else Reason.JUNKED_UNREAD)
    if was.role == JUNK:
        return Lesson(now.label, Reason.RESCUED)
    if seen.flags & MARKED_JUNK:
        return None
    if was.role == UNSURE:
        return Lesson(now.label, Reason.MOVED_FROM_UNSURE)
    if message.change == CopyChange.NEW_ROLE:
        # A folder that is taken off the list of --file keeps its lessons.
        return None if was.folder_class else Lesson(now.label, reason_for_lying_in(now))
    if was.folder_class and not now.folder_class:
        if seen.in_archive:  # it was in the right folder, and is done with
            return Lesson(was.folder_class, Reason.ARCHIVED)
        is_our_unsettled_filing = message.filed_as == was.folder_class and not message.label
        if now.role == INBOX or is_our_unsettled_filing:
            return Lesson(HAM, Reason.MOVED_FROM_FOLDER)
    if now.role == INBOX:
        return None
    return Lesson(now.label, reason_for_lying_in(now), certain=was_put_there)


def reason_for_lying_in(place: Place) -> Reason:
    return Reason.MOVED_TO_FOLDER if place.folder_class else Reason.ARCHIVED
