"""The decisions of `sort`, with no store and no model."""

import math
from dataclasses import replace
from functools import reduce
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.cli import sort_wording
from spamnb.decision.decide import Decision
from spamnb.decision.reasons import Reason as Rule
from spamnb.sorting.accounts.account import DELETED, MARKED_JUNK, MARKED_NOT_JUNK, SEEN
from spamnb.sorting.events import Topic
from spamnb.sorting.message import CopyChange, CopySeen, Lesson, Message, Place, Reason, Stage
from spamnb.sorting.rules import lessons, moves, sample, schedule, verdicts
from spamnb.sorting.rules.clock import DAY, Clock
from spamnb.sorting.rules.thresholds import Guessed, threshold
from spamnb.sorting.rules.verdicts import Finding

CLOCK = Clock.starting(0).advanced(100, 7)
NEWS = Place("ham", "news")


def copies(*places, flags=0, appeared=CLOCK.now):
    places = [Place(place) if isinstance(place, str) else place for place in places]
    return [CopySeen(at, "key", place, flags, appeared) for at, place in enumerate(places)]


def followed(was, now, **fields):
    place = Place(was) if isinstance(was, str) else was
    message = replace(Message(1, place, 0, Stage.DONE, CopyChange.ORDINARY), **fields)
    return moves.follow(message, moves.sighting(now), CLOCK)


@pytest.mark.parametrize(
    ("was", "now", "lesson"),
    [
        ("inbox", copies("junk"), Lesson("spam", Reason.JUNKED_UNREAD)),
        ("inbox", copies("junk", "all", flags=SEEN), Lesson("spam", Reason.JUNKED)),
        ("junk", copies("inbox"), Lesson("ham", Reason.RESCUED)),
        ("junk", copies(NEWS), Lesson("news", Reason.RESCUED)),
        ("junk", copies("inbox", "junk"), None),
        ("junk", copies("all", appeared=0), None),
        ("inbox", copies("ham"), Lesson("ham", Reason.ARCHIVED)),
        ("inbox", copies("all", flags=SEEN, appeared=0), Lesson("ham", Reason.ARCHIVED, False)),
        ("inbox", copies("all", appeared=0), None),
        ("inbox", copies("all"), None),
        ("inbox", copies("ham", "all", appeared=0), None),
        ("inbox", copies("unsure"), None),
        ("junk", copies("unsure"), None),
        ("unsure", copies("inbox"), Lesson("ham", Reason.MOVED_FROM_UNSURE)),
        ("unsure", copies(NEWS), Lesson("news", Reason.MOVED_FROM_UNSURE)),
        ("unsure", copies("junk", flags=SEEN), Lesson("spam", Reason.JUNKED)),
        ("unsure", copies("trash"), None),
        ("inbox", copies("inbox", "ham"), None),
        ("inbox", copies("trash", "ham"), None),
        ("inbox", copies("view", "all"), None),
        ("inbox", copies("ham", flags=DELETED), None),
        ("inbox", copies("inbox", flags=MARKED_JUNK), None),
        ("inbox", copies("inbox", flags=MARKED_JUNK | SEEN), Lesson("spam", Reason.MARKED_JUNK)),
        ("inbox", copies("inbox", flags=MARKED_JUNK | MARKED_NOT_JUNK | SEEN), None),
        (NEWS, copies("inbox"), Lesson("ham", Reason.MOVED_FROM_FOLDER)),
    ],
)
def test_what_a_change_teaches(was, now, lesson):
    assert followed(was, now).lesson == lesson


@pytest.mark.parametrize(
    ("now", "stage", "label"),
    [
        (Place("ham", "bills"), Stage.DONE, None),
        ("junk", Stage.DUE, "spam"),
        (Place("ham", "taxes"), Stage.DUE, "taxes"),
        ("inbox", Stage.DUE, "ham"),
    ],
)
def test_only_going_back_cancels_a_held_lesson(now, stage, label):
    held = Lesson("news", Reason.MOVED_TO_FOLDER)
    after = followed(NEWS, copies(now), stage=Stage.HELD, lesson=held, label="bills")
    assert (after.stage, after.lesson and after.lesson.label) == (stage, label)


def test_a_label_that_outlasts_trash_is_not_archiving():
    trashed = followed("inbox", copies("trash", "ham", appeared=0))
    assert moves.follow(trashed, moves.sighting(copies("ham", appeared=0)), CLOCK).lesson is None


def test_a_keyword_from_before_the_mail_was_read_never_counts():
    now = copies("inbox", flags=MARKED_NOT_JUNK | SEEN)
    assert followed("inbox", now, flags=MARKED_NOT_JUNK).lesson is None


ROLES = st.sampled_from(
    ["inbox", "junk", "ham", "all", "sent", "trash", "drafts", "view", "unsure"]
)


@given(ROLES, st.lists(ROLES), st.integers(0, 63))
def test_a_restore_never_teaches(was, now, flags):
    assert followed(was, copies(*now, flags=flags), change=CopyChange.RESTORED).lesson is None


@given(st.lists(st.floats(-1e9, 1e9), max_size=20), st.floats(0, 30))
def test_the_clock_never_goes_back_nor_leaps(walls, settle_days):
    clock = Clock.starting(0)
    for wall in walls:
        clock = clock.advanced(wall, settle_days)
        assert 0 < clock.now - clock.before < max(settle_days, 1) * DAY


@given(
    st.sampled_from(sorted({*Reason} - {Reason.RECONSIDERED})),
    st.sampled_from(["ham", "spam", "news"]),
)
def test_an_uncertain_lesson_never_goes_against_the_model(reason, label):
    lesson, other = Lesson(label, reason, certain=False), "ham" if label == "spam" else "spam"
    assert lessons.label_to_keep(lesson, lessons.Opinion(verdict=other), set()) is None
    assert lessons.label_to_keep(lesson, lessons.Opinion(known=other), set()) == other


def decision(verdict, rule, doubtful):
    made = Decision(verdict, 0.9, 2.2)
    made.reason, made.doubtful = rule, doubtful and verdict == "unsure"
    return made


VERDICTS, YES_OR_NO = st.sampled_from(["ham", "spam", "unsure", "news"]), st.booleans()


@given(
    st.builds(
        verdicts.Grounds,
        st.builds(decision, VERDICTS, st.sampled_from([None, *Rule]), YES_OR_NO),
        YES_OR_NO,
        st.sampled_from([None, Finding.PUT_BACK]),
        YES_OR_NO,
        YES_OR_NO,
        YES_OR_NO,
        st.sampled_from([None, "news"]),
    )
)
def test_only_new_mail_moves_and_only_where_its_verdict_says(grounds):
    *_, destination = verdicts.outcome(Place("inbox"), grounds) or [None]
    assert not destination or (grounds.may_be_moved and not grounds.stays_because)
    if destination in ("spam", "unsure") or (destination and grounds.decision.verdict == "spam"):
        assert destination == grounds.decision.verdict


@pytest.mark.parametrize(
    ("gaps", "silence", "has_stopped"),
    [([300] * 7, 2, True), ([300] * 7, 0.9, False), ([DAY] * 7, 3, False), ([DAY] * 7, 5, True),
     ([5] * 7, 9, False), ([300, DAY, 4_000, 9 * DAY, 900], 90, False)],
)  # fmt: skip
def test_only_a_regular_sort_can_stop(gaps, silence, has_stopped):
    times = reduce(schedule.with_run, accumulate(gaps), [])
    assert schedule.has_stopped(times, sum(gaps) + silence * DAY) == has_stopped


def test_a_threshold_by_hand():
    right = [Guessed(lead, True) for lead in range(100, 0, -1)]
    assert threshold(right) == 1
    assert threshold(right[:5]) == math.inf
    # From 81 up, 20 are right and none is wrong; below that, every other one is wrong.
    mixed = [Guessed(lead, lead > 80 or lead % 2 == 1) for lead in range(100, 0, -1)]
    assert threshold(mixed) == 79


@given(st.dictionaries(st.integers(), st.integers(0, 100)), st.integers(0, 300))
def test_shares_are_fair_and_use_the_room(wants, room):
    shares = sample.fair_shares(wants, room)
    assert sum(shares.values()) == min(room, sum(wants.values()))
    for key, share in shares.items():
        assert share == wants[key] or wants[key] > share >= max(shares.values()) - 1


def test_a_large_account_gives_its_newest_mail_from_every_folder(monkeypatch):
    monkeypatch.setattr(sample, "MOST_LESSONS", 40)
    sizes = [("junk", 100), ("ham", 100), ("ham", 4), ("sent", 100)]
    listed = [
        CopySeen(folder, str(age), Place(role), SEEN, 0)
        for folder, (role, size) in enumerate(sizes)
        for age in reversed(range(size))
    ]
    kept = set(listed) - set(sample.to_leave_out(listed, backlog=True))
    for folder, count in enumerate([20, 16, 4, 100]):
        assert {int(copy.key) for copy in kept if copy.folder == folder} == set(range(count))


def test_every_reason_and_topic_has_its_words():
    assert set(sort_wording.REASONS) == {*Reason, *Finding, *Rule} - {Reason.FOUND_JUNKED}
    assert set(sort_wording._NOTES) == set(Topic)
