"""What a message teaches when `sort` first sees it, and so has no move to go by."""

from dataclasses import replace
from typing import NamedTuple

from spamnb.mail.headers import Header
from spamnb.score.verdict import SPAM, UNSURE
from spamnb.sorting.accounts import account
from spamnb.sorting.accounts.account import FLAGGED, MARKED_JUNK, SEEN
from spamnb.sorting.message import Lesson, Message, Place, Reason, Stage
from spamnb.sorting.rules import traces
from spamnb.sorting.rules.clock import DAY, Clock
from spamnb.sorting.rules.moves import lesson_from_flags, reason_for_lying_in
from spamnb.sorting.rules.roles import TEACHING
from spamnb.stores.folders import ALL, INBOX, JUNK


class Circumstances(NamedTuple):
    """What else bears on a message that is seen for the first time."""

    clock: Clock
    settle_days: float
    known: str | None = None
    """The model's label for it."""
    protected: bool = False
    """Whether it comes from someone whose mail is never filed as spam."""
    lacks_spam: bool = False
    met_trained_model: bool = False
    """Whether the model could already filter when `sort` first met the account."""


def label_as_found(place: Place, flags: int, header: Header) -> str | None:
    """Say what a message is, going only by where it lies and how it is marked."""
    if place.role not in TEACHING or traces.is_placeholder(header):
        return None
    if place.role == JUNK:
        return None if traces.blocked_on_delivery(header) else SPAM
    if lesson := lesson_from_flags(place, _users_flags(flags, header)):
        return lesson.label
    if place.role == UNSURE:
        return None
    is_marked = traces.stamp_of(header) or flags & (MARKED_JUNK | account.MOVED_BY_SORT)
    by_a_program = place.role in (INBOX, ALL) or is_marked
    return place.label if flags & SEEN or not by_a_program else None


def _users_flags(flags: int, header: Header) -> int:
    """Leave out the flag that the delivery recipes put on unsure mail."""
    return flags & ~FLAGGED if traces.stamp_of(header) == UNSURE.encode() else flags


def first_sight(message: Message, header: Header, context: Circumstances) -> Message:
    """Decide what becomes of a message that has just been downloaded for the first time."""
    if traces.is_placeholder(header):
        return replace(message, stage=Stage.DONE)
    place, is_read = message.place, bool(message.flags & SEEN)
    stamp, is_recent = traces.stamp_of(header), context.clock.is_new(message.arrived)
    is_new_in_inbox = place.role == INBOX and not message.backlog
    if is_recent and (stamp or is_new_in_inbox):  # what a recipe filed counts in `status` too
        by_recipe = place.role in (JUNK, UNSURE) and stamp == place.label.encode()
        filed_as = place.label if by_recipe else None
        message = replace(message, counted_at=context.clock.wall, filed_as=filed_as)
    if message.backlog:
        return _in_backlog(message, header, context)
    if place.role == JUNK:
        by_user = is_read and not traces.filtered_as_spam(header)
        is_needed = context.lacks_spam and stamp != SPAM.encode()
        if context.protected or message.flags & account.MOVED_BY_SORT or not (by_user or is_needed):
            return replace(message, stage=Stage.NEW)
        return message.with_lesson(Lesson(SPAM, Reason.JUNKED if by_user else Reason.FOUND_IN_JUNK))
    if lesson := lesson_from_flags(place, _users_flags(message.flags, header)):
        # Some hosts put $NotJunk on all that they deliver, and it may have been read since.
        return message.with_lesson(lesson._replace(certain=lesson.reason != Reason.MARKED_NOT_JUNK))
    if place.role == INBOX or message.filed_as:
        return replace(message, stage=Stage.NEW) if is_recent else message.resting()
    if label := label_as_found(place, message.flags, header):
        return message.with_lesson(Lesson(label, reason_for_lying_in(place), certain=is_read))
    return message.resting()


def _in_backlog(message: Message, header: Header, context: Circumstances) -> Message:
    """Learn old mail as it lies, except where a filter may have put it there."""
    place, flags = message.place, message.flags
    label = label_as_found(place, flags, header)
    if context.known:
        return message.with_lesson(Lesson(label or context.known, Reason.FOUND))
    if place.role == JUNK:
        is_recent = message.arrived > context.clock.wall - context.settle_days * DAY
        stamped = is_recent and traces.stamp_of(header) == SPAM.encode()
        is_protected = context.protected and not flags & SEEN
        needs_verdict = context.met_trained_model or stamped or is_protected
    else:
        needs_verdict = (
            context.met_trained_model
            and place.role == INBOX
            and not lesson_from_flags(place, flags)
        )
    if label and not needs_verdict:
        return message.with_lesson(Lesson(label, Reason.FOUND))
    return replace(message, stage=Stage.NEW) if place.role in (INBOX, JUNK) else message.resting()
