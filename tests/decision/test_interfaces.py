"""The same messages and senders get the same verdicts, wherever they are judged."""

import random
import re

import pytest

import spamnb
from spamnb.classifying.deliveries import stamped
from spamnb.decision.correspondents import note_sent
from spamnb.decision.gtube import GTUBE
from spamnb.decision.reasons import WORDS
from spamnb.ledger.file import open_ledger
from spamnb.mail.headers import header_of
from tests.cli.test_lists import sent_by
from tests.decision.test_rules import FORGED, PROVEN, UNPROVEN
from tests.server.conftest import serve  # noqa: F401
from tests.server.running import request
from tests.sorting.users import SEEN, MaildirUser
from tests.support import A_HAM, A_SPAM, UNSURE, folder_of

PEOPLE = ["allowed@a.example", "blocked@b.example", "friend@c.example", "stranger@d.example"]
SENT = f"From: me@example.org\nTo: {PEOPLE[2]}\nMessage-ID: <mine@example.org>\n\nHi\n".encode()
FIELDS = [
    "In-Reply-To: <mine@example.org>\n",
    "X-Original-To: leaked@example.org\n",
    "X-Original-To: abuse@example.org\n",
    *[""] * 6,
]


@pytest.fixture
def mails(cli, model):
    """Seeded mail from people who are listed, written to or unknown, with all kinds of checks."""
    cli("allow", PEOPLE[0])
    cli("block", PEOPLE[1])
    cli("block", "--to", "leaked@example.org")
    cli("allow", "--to", "abuse@example.org")
    choose = random.Random(1).choice
    mails = [
        sent_by(person, sample, f"X-Original-To: me{number}@example.org\n{choose(FIELDS)}{checks}")
        + b"\n%s\n" % str(number).encode()
        for number, (person, checks, sample) in enumerate(
            (person, checks, sample)
            for person in PEOPLE
            for checks in ("", PROVEN, UNPROVEN, FORGED)
            for sample in (A_SPAM, choose([A_HAM, A_SPAM]))
        )
    ]
    return [*mails, UNSURE, f"From: {PEOPLE[0]}\n\n{GTUBE}\n".encode()]


def test_every_interface_agrees(mails, cli, model, serve, tmp_path):  # noqa: F811
    with open_ledger(str(model)) as ledger:
        note_sent(ledger.senders, header_of(SENT), 1)
    classifier, server = spamnb.load(), serve()
    rows = cli("classify", "--json", folder_of(tmp_path / "new", mails)).json_lines()
    for raw, row in zip(mails, rows, strict=True):
        result = classifier.classify(raw)
        for stamping in (stamped(raw)[0], server.send(request("HEADERS", raw))):
            assert re.search(rb"X-Spamnb: ([^\r\n]*)", stamping)[1].decode() == result.header
        for said in (row, cli("explain", "--json", stdin=raw).json()):
            assert (said["verdict"], said["doubtful"]) == (result.verdict, result.doubtful)
            assert said["reason"] == WORDS.get(result.reason)
    assert len({row["reason"] for row in rows}) >= 10


def test_sort_files_what_a_recipe_would(mails, cli, tmp_path):
    user = MaildirUser(tmp_path / "Maildir")
    user.create("Sent")
    user.add("Sent", SENT, SEEN)
    cli("sort", user.root)
    headers = [spamnb.load().classify(user.deliver(raw)).header for raw in mails]
    cli("sort", user.root)
    by_recipe = [
        "Junk" if h.startswith("spam") else "Unsure" if "doubtful" in h else "INBOX"
        for h in headers
    ]
    assert ([user.where(raw)[0] for raw in mails], len(set(by_recipe))) == (by_recipe, 3)
