import math
import os
import ssl
import time
from types import SimpleNamespace

import pytest

import spamnb
from spamnb.frozen.identity import identity
from spamnb.model.model import Model
from spamnb.sorting.steps import context as run_context
from tests.sorting import cyrus, dovecot
from tests.sorting.users import CyrusUser, ImapUser, MaildirUser, start_over, variant
from tests.support import UNSURE

PLAIN = "imap_capability = IMAP4rev1 UIDPLUS"
"""No MOVE, IDLE, CONDSTORE or NAMESPACE."""


@pytest.fixture(autouse=True)
def no_public_authorities(monkeypatch):
    """None of them vouches for a test server, and loading them is most of a connection's time."""

    def load_only_a_named_file(context, _):
        if "SSL_CERT_FILE" in os.environ:
            context.set_default_verify_paths()

    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", load_only_a_named_file)


@pytest.fixture(scope="session")
def server():
    with dovecot.running() as running:
        yield running


@pytest.fixture(scope="session")
def plain_server():
    with dovecot.running(PLAIN) as running:
        yield running


@pytest.fixture(scope="session")
def cyrus_server():
    with cyrus.running() as running:
        yield running


@pytest.fixture(params=["maildir", "imap", "cyrus"])
def user(request, tmp_path):
    """With an empty account. "imap" and "plain" are on Dovecot."""
    start_over()
    if request.param == "maildir":
        yield MaildirUser(tmp_path / "Maildir")
        return
    kind, server = {
        "imap": (ImapUser, "server"),
        "plain": (ImapUser, "plain_server"),
        "cyrus": (CyrusUser, "cyrus_server"),
    }[request.param]
    user = kind(request.getfixturevalue(server))
    yield user
    user.imap.shutdown()


@pytest.fixture
def sort(cli, user):
    """Runs the command, and gives its events without the total."""

    def run(*options):
        events = cli("sort", *user.arguments, "--json", *options).json_lines()
        return [event for event in events if event["event"] != "total"]

    return run


@pytest.fixture
def settled_in(user, sort):
    """The account has the sample mail, and has had its first run."""
    user.furnish()
    sort()


@pytest.fixture
def days_pass(monkeypatch):
    clock = SimpleNamespace(ahead=0)
    clock.time = lambda: time.time() + clock.ahead
    monkeypatch.setattr(run_context, "time", clock)

    def advance(days):
        clock.ahead += days * 86_400

    return advance


@pytest.fixture
def enough_ham(monkeypatch):
    """The sample's small model then waits as long for ham as a grown one does."""
    monkeypatch.setattr("spamnb.sorting.steps.interpret._ENOUGH_HAM", 0)


@pytest.fixture
def an_unsure(cli):
    """Makes a message, and saves cut-offs on either side of it."""

    def make():
        raw = variant(UNSURE)
        odds = math.exp(spamnb.load().classify(raw).log_odds)
        ham, spam = (each / (1 + each) for each in (odds / 1.5, odds * 1.5))
        assert cli("tune", "--ham-cutoff", ham, "--spam-cutoff", spam).status == 0
        return raw

    return make


def only(*stores):
    return pytest.mark.parametrize("user", stores, indirect=True)


def labels():
    return Model.load(os.environ["SPAMNB_MODEL"]).labels_by_digest()


def label_of(raw):
    return labels().get(identity(raw))


def without_our_keyword(everything):
    return [
        (folder, raw, [flag for flag in flags if flag != "$SpamnbMoved"], arrived)
        for folder, raw, flags, arrived in everything
    ]


def kinds(events):
    return [event["event"] for event in events]


def lessons(events):
    return [(event["label"], event["reason"]) for event in events if event["event"] == "learned"]


def roles(events):
    return {event["folder"]: event["role"] for event in events if event["event"] == "folder"}
