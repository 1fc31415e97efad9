"""The history's files: appends, expiry and text."""

import email.policy
import os
import stat
import time

import pytest

from spamnb.decision.decide import Decision
from spamnb.history import reading, record
from spamnb.history.record import DAY, Entry, History
from spamnb.stores.mail import Mail
from spamnb.teaching import new_lessons
from tests.support import process


def mail(number):
    return b"From: ann@example.net\nSubject: Zanzibar %d\n\nHello\n" % number


def deliver(history, number, verdict="spam", probability=0.99):
    history.note_delivery(mail(number), Decision(verdict, probability, 0))


def teach(history, label, *numbers):
    new_lessons.correct(history._model, [Mail("-", mail(n), label) for n in numbers])


def all_bytes(history):
    return b"".join(open(each.path, "rb").read() for each in history.files())


@pytest.fixture
def history(model):
    return History(model)


def test_twenty_writers_at_once_lose_nothing(model, history):
    children = []
    for writer in range(20):
        if not (child := os.fork()):
            for number in range(10):
                deliver(history, writer * 10 + number)
            os._exit(0)
        children.append(child)
    for child in children:
        os.waitpid(child, 0)
    events = reading.entries(model)
    assert len({each.id for each in events}) == len({e.values["subject"] for e in events}) == 200


def test_only_the_owner_can_read_it(history):
    deliver(history, 1)
    modes = [
        stat.S_IMODE(os.stat(path).st_mode) for path in (history._folder, history.files()[0].path)
    ]
    assert modes == [0o700, 0o600]


def test_a_line_that_was_cut_short_spoils_no_other(model, history):
    for number in (1, 2):
        deliver(history, number)
    os.truncate(history.files()[0].path, len(all_bytes(history)) - 9)
    deliver(history, 3)
    assert [each.values["subject"][-1] for each in reading.entries(model)] == ["1", "3"]


def test_a_history_that_cannot_be_written_stops_nothing(model, history):
    open(history._folder, "w").close()
    deliver(history, 1)
    history.note_failure("learning", "no room")
    assert reading.entries(model) == []


def test_the_figures_count_each_message_once_with_its_last_lesson(model, history, cli):
    teach(history, "ham", 1)
    for number, verdict in [(1, "spam"), (2, "spam"), (2, "spam"), (3, "spam"), (4, "unsure")]:
        deliver(history, number, verdict)
    teach(history, "ham", 2, 3)
    teach(history, "spam", 3, 4, 5)
    assert list(cli("status", "--json").json()["delivery"].values()) == [4, 3, 1, 1, 0, []]


def test_inside_a_maildir_it_is_no_folder_that_dovecot_would_show(model, history, tmp_path):
    deliver(history, 1)
    (tmp_path / "cur").mkdir()
    History(model).expire()
    deliver(History(model), 2)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["cur"]
    assert [each.values["subject"][-1] for each in reading.entries(model)] == ["1", "2"]


def test_filed_mail_is_listed_with_the_most_doubtful_first(history, cli):
    for number, probability in enumerate([0.99, 0.91, 0.95, 0.92]):
        deliver(history, number, probability=probability)
    deliver(history, 4, "ham", 0.1)
    teach(history, "ham", 3)
    listed = cli("log", "--filed", "--json").json_lines()
    assert [each["probability"] for each in listed] == [0.91, 0.95, 0.99]
    assert "0.9100  filtered as spam: ann@example.net: Zanzibar 1" in cli("log").out
    cli("undo", listed[0]["id"]).assert_refused("spamnb learn")


def days_left_after(history, days):
    for day in days:
        history.add([Entry("failed", day * DAY, {})], now=day * DAY)
    return [each.day for each in history.files()]


def test_files_are_kept_for_thirty_days(history):
    assert days_left_after(history, range(100, 150)) == list(range(117, 150))


@pytest.mark.parametrize("wrong", [9000, 5])
def test_a_wrong_clock_erases_nothing_and_its_files_expire(history, wrong):
    days = [100, 101, wrong, wrong + 1, 102]
    assert days_left_after(history, days) == days
    assert days_left_after(history, [103, 104]) == [100, 101, 102, 103, 104]


def test_a_flood_keeps_its_events_but_not_their_clues(model, history, monkeypatch):
    monkeypatch.setattr(record, "_ROOM_FOR_CLUES", 10)
    for _ in range(2):
        history.add([Entry("filed", time.time(), {}, account="1f2e", explanation={"clues": []})])
    assert [bool(each.explanation) for each in reading.entries(model)] == [True, False]


def test_text_is_erased_on_request_and_ids_stay(model, history, cli):
    deliver(history, 1)
    before = [each.id for each in reading.entries(model)]
    assert b"Zanzibar" in all_bytes(history)
    cli("log", "--no-text")
    deliver(history, 2)
    assert b"Zanzibar" not in all_bytes(history) and b"ann@" not in all_bytes(history)
    assert [each.id for each in reading.entries(model)][:-1] == before


@pytest.mark.parametrize("sharing", ["served", "readable"])
def test_a_shared_model_keeps_no_text_unless_asked(model, history, cli, sharing):
    history.mark_shared() if sharing == "served" else os.chmod(model, 0o640)
    deliver(history, 1)
    cli("log", "--text")
    deliver(history, 2)
    assert [each.values["subject"] for each in reading.entries(model)] == ["", "Zanzibar 2"]


def test_status_fails_until_the_job_has_worked_again(model, history, cli):
    history.note_failure("filtering", "out of memory")
    assert (cli("status").status, "filtering failed: out of memory" in cli("status").out) == (
        3,
        True,
    )
    deliver(history, 1)
    assert cli("status").status == 0
    history.note_failure("learning", "no room")
    assert cli("status").status == 3
    os.utime(model, (time.time() + 1,) * 2)
    assert cli("status").status == 0
    os.unlink(model)
    assert cli("status").status == 3


def test_the_digest_is_a_message_and_is_empty_if_nothing_happened(model, history):
    assert process("log", "--digest").stdout == b""
    deliver(history, 1)
    digest = email.message_from_bytes(
        process("log", "--digest").stdout, policy=email.policy.default
    )
    assert "Zanzibar 1" in digest.get_body(["plain"]).get_content()


def test_a_recipe_with_no_model_yet_shows_as_failing(cli, tmp_path):
    missing = tmp_path / "not" / "yet" / "model.npz"
    assert process("filter", "-m", missing, stdin=mail(1)).returncode == 75
    assert cli("status", "-m", missing).status == 3


def test_a_terminal_gets_the_last_events_and_any_can_be_named(cli, model, monkeypatch):
    history, now = History(str(model)), time.time()
    for day in range(25, 0, -1):
        values = {"verdict": "ham", "probability": 0.0, "sender": "", "subject": f"Day {day}."}
        when = now - day * record.DAY
        history.add([record.Entry(record.FILTERED, when, values, [f"{day:032x}"])], now=when)
    history.note_failure(record.FILTERING, "no model")
    whole = cli("log").out.splitlines()
    assert cli("log", whole[2].split()[0].upper()).out.splitlines() == [whole[2]]
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = cli("log")
    assert shown.out.splitlines() == whole[-20:]
    assert len(whole) == 26 and "6 older events" in shown.err
