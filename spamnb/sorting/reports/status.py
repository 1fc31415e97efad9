"""How an account is doing, worked out from its file alone."""

import math
from collections import Counter
from enum import StrEnum, auto
from typing import NamedTuple

from spamnb.history.reading import Tally
from spamnb.history.record import DAYS_KEPT
from spamnb.sorting.accounts.account import SEEN
from spamnb.sorting.events import Event, Topic, note
from spamnb.sorting.message import Stage
from spamnb.sorting.rules import schedule
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.rules.thresholds import threshold
from spamnb.sorting.state.file import State
from spamnb.stores.folders import INBOX, JUNK, TRASH

_LONGEST_SILENCE = 3 * DAY
_WORTH_A_FOLDER = 10
"""So many unsure spam in the inbox in a month, if most unsure mail is spam."""


class Condition(StrEnum):
    LEARNING = auto()
    SORTING = auto()
    HELD = auto()
    FAILING = auto()


class FolderFigures(NamedTuple):
    """Of a folder that was given to --file."""

    folder: str
    share: float
    """How much of its mail would be filed, going by guesses made without learning that mail."""
    right: float | None
    """How many such filings would be right; None if nothing would be filed."""
    filed: int
    corrected: int
    """What really happened in the last days."""


class Status(NamedTuple):
    condition: Condition
    last_run: float | None
    tally: Tally
    folders: list[FolderFigures]
    attention: list[Event]


def account_status(state: State, now: float) -> Status:
    facts, held = state.facts, held_lessons(state)
    folders = list(folder_figures(state, now).values())
    silence = now - (facts.last_run or now)
    has_stopped = silence > DAY and schedule.has_stopped(facts.earlier_runs, now)
    attention = [note(Topic.FAILING, cause=facts.failure)] if facts.failure else []
    if not facts.failure and facts.last_run is None:
        attention.append(note(Topic.NEVER_RUN))
    elif not facts.failure and (has_stopped or silence > _LONGEST_SILENCE):
        attention.append(note(Topic.STOPPED, days=int(silence // DAY)))
    attention += held + shortage(state) + misplaced_mail(state)
    junked, unsure = state.messages.unsure_in_inbox(now - DAYS_KEPT * DAY)
    if facts.predates_unsure and junked >= max(_WORTH_A_FOLDER, unsure / 2):
        attention.append(note(Topic.UNSURE_WOULD_HELP, count=junked))
    for folder, cause, count in state.copies.failures():
        attention.append(note(Topic.STUCK, folder=folder, cause=cause, count=count))
    attention += [note(Topic.CANNOT_LEARN_FOLDER, folder=f.folder) for f in folders if not f.right]
    if facts.failure or has_stopped:
        condition = Condition.FAILING
    elif held:
        condition = Condition.HELD
    else:
        is_ready = facts.backlog_is_done and not shortage(state)
        condition = Condition.SORTING if is_ready else Condition.LEARNING
    tally = state.messages.tally(now - DAYS_KEPT * DAY)
    return Status(condition, facts.last_run, tally, folders, attention)


def folder_figures(state: State, now: float) -> dict[str, FolderFigures]:
    """Give the figures of each folder that mail is filed in, by its class."""
    figures = {}
    for name, record in state.folders.by_class().items():
        guesses = state.messages.guesses(name)
        lead = threshold(guesses)
        sure = [guess.was_right for guess in guesses if guess.lead >= lead]
        share = state.messages.share_recognised(name, lead) if lead < math.inf else 0.0
        tally = state.messages.tally(now - DAYS_KEPT * DAY, name)
        right = sum(sure) / len(sure) if sure else None
        figures[name] = FolderFigures(record.name, share, right, tally.filed, tally.rescued)
    return figures


def held_lessons(state: State) -> list[Event]:
    held = Counter(each.lesson.label for each in state.messages.at(Stage.HELD) if each.lesson)
    return [note(Topic.HELD, label=label, count=count) for label, count in held.items()]


def shortage(state: State) -> list[Event]:
    """Say what the model lacks before it can filter, if anything."""
    ham, spam = state.facts.lacks_ham, state.facts.lacks_spam
    if not (ham or spam):
        return []
    in_trash = state.copies.count_unread(TRASH) if spam else 0
    return [note(Topic.TOO_LITTLE_MAIL, ham=ham, spam=spam, unread_in_trash=in_trash)]


def misplaced_mail(state: State) -> list[Event]:
    """Point to unopened mail that looks good in Junk, or like spam in the inbox."""
    seems_misplaced = [each for each in state.messages.misplaced() if not each.flags & SEEN]
    found = []
    if count := sum(message.place.role == JUNK for message in seems_misplaced):
        found.append(note(Topic.GOOD_MAIL_IN_JUNK, count=count))
    if in_inbox := [message for message in seems_misplaced if message.place.role == INBOX]:
        unread = sum(message.stage == Stage.UNREAD for message in in_inbox)
        found.append(note(Topic.SPAM_IN_INBOX, count=len(in_inbox), unread=unread))
    return found
