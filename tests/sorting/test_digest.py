"""The digest: what it says, when it comes, and that it is never learned or filed."""

import email
import email.policy
import re
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.cli import digest
from spamnb.history.record import Entry
from spamnb.mail.headline import sender_and_subject
from spamnb.sorting import launcher
from tests.sorting.conftest import kinds, labels, only
from tests.sorting.users import SEEN, a_ham, a_spam

LINK = r"\w@\w|://|www\.|\w\.(com|example)|\d\.\d+\.\d|(tel|mailto):|\d{7}"


def digests(user):
    return [raw for _, raw, *_ in user.everything() if b"@spamnb.invalid" in raw]


def text_of(raw, subtype="plain"):
    return (
        email.message_from_bytes(raw, policy=email.policy.default).get_body(subtype).get_content()
    )


def filing(subject, probability, reason="looks_like_spam", to="Junk"):
    values = {"sender": "Bo <bo@shop.example>", "subject": subject, "to": to, "reason": reason}
    return Entry("filed", 1, values | {"probability": probability}, [subject.encode().hex()])


def test_it_lists_the_most_doubtful_first(tmp_path):
    events = [
        filing("Sure", 0.9999),
        filing("Listed", 0.01, "blocked"),
        filing("Maybe", 0.6, "unsure", "Unsure"),
        filing("Order", 0.01, "belongs_there", "Receipts"),
        filing("Friend", 0.01)._replace(kind="misplaced"),
    ]
    events[-1].values.update(folder="Junk", verdict="ham")
    raw = digest.compose(str(tmp_path / "model.npz"), events, ["lessons are held"])
    found = re.findall(r"held|Friend|Sure|Listed|Maybe|In Unsure, 60%|1 in Receipts", text_of(raw))
    assert found == ["held", "Friend", "Maybe", "In Unsure, 60%", "Sure", "Listed", "1 in Receipts"]
    assert text_of(raw).startswith("If you want any of the mail below, move it")
    assert b"Subject: Mail digest: 4 filed" in raw and "its sender is blocked" in text_of(raw)


def test_it_keeps_the_senders_domain_and_drops_what_is_invisible(tmp_path):
    raw = f"From: {'Grand Prize ' * 9}<{'x' * 60}@mail.shop.example>\n"
    raw += "Subject: W" + "\u200b\u034f" * 40 + "in\x1b now\n\n"
    entry = filing("", 1)
    entry.values["sender"], entry.values["subject"] = sender_and_subject(raw.encode())
    text = text_of(digest.compose(str(tmp_path / "model.npz"), [entry], []))
    assert "[@]mail[.]shop[.]example>" in text and "\nWin now\n" in text


def test_a_warning_is_told_again_only_after_it_has_gone(tmp_path):
    def told(*attention):
        with digest.new_warnings(str(tmp_path / "model.npz"), "cron", attention) as warnings:
            return warnings

    assert [told("a"), told("a", "b"), told("b"), told("a", "b")] == [["a"], ["b"], [], ["a"]]


@pytest.mark.parametrize(
    "subject",
    [
        '<a href="https://evil.example/x">see</a> www.evil.com',
        "<img src=//192.0.2.7/a> mailto:bo@evil.example tel:5551234567",
    ],
)
def test_senders_and_subjects_stay_text(tmp_path, subject):
    raw = digest.compose(str(tmp_path / "model.npz"), [filing(subject, 1)], [])
    assert set(re.findall(r"<(\w+)", text_of(raw, "html"))) == {"meta", "div"}
    assert not re.search(LINK, text_of(raw))


@given(st.lists(st.sampled_from("www . com : // @ tel mailto 1 5551234 a".split())))
def test_nothing_becomes_a_link(pieces):
    assert not re.search(r"@\w|://|\w\.[a-z]|[a-z]:\S|\d{7}", digest._inert("".join(pieces)))


@only("maildir", "imap")
def test_it_comes_once_a_day_if_there_is_anything_to_tell(user, sort, settled_in, monkeypatch):
    sort("--digest", "daily")
    assert digests(user) == []
    for subject in ("First", "Second"):
        user.deliver(a_spam(headers=f"Subject: {subject}\n"))
        sort()
    (first,) = digests(user)
    assert (user.where(first), user.flags(first)) == (["INBOX"], [])
    tomorrow = SimpleNamespace(time=lambda: time.time() + 86_400)
    monkeypatch.setattr(launcher, "time", tomorrow)
    sort("--dry-run")
    sort()
    told = [re.findall("First|Second", text_of(raw)) for raw in digests(user)]
    assert sorted(told) == [["First"], ["Second"]]
    user.deliver(a_spam())
    sort("--digest", "off")
    assert len(digests(user)) == 2


@only("maildir", "imap")
def test_it_is_never_learned_or_filed_but_a_forgery_is(user, sort, cli, settled_in, tmp_path):
    user.deliver(a_spam())
    sort("--digest", "weekly")
    cli("block", "spamnb.invalid")
    (own,), before = digests(user), labels()
    assert sort() == []
    user.mark("INBOX", own, SEEN)
    for source, target in (("INBOX", "Junk"), ("Junk", "Archive")):
        user.move(own, source, target)
        assert (sort(), labels()) == ([], before)
    next(tmp_path.glob("*.sqlite")).unlink()
    sort()
    assert labels() == before
    user.deliver(own.partition(b"\n\n")[0] + b"\n\n" + a_ham())
    assert kinds(sort()) == ["filed"]
