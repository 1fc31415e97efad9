"""The lessons, lists and digests that a release has stored go on, whole."""

import shutil
from pathlib import Path

import pytest

import spamnb
from spamnb.classifying.deliveries import stamped
from spamnb.frozen.identity import identity
from spamnb.history.record import DAY
from spamnb.ledger.file import read_ledger
from tests.ledger.saved_files import FORGOTTEN, LEARNED, MOVED, QUEUED, TRAINED, UNDONE
from tests.ledger.test_corrections import label_of, set_clock
from tests.support import DATA, folder_of, mail

pytestmark = pytest.mark.filterwarnings("ignore:this model lacks")
MESSAGES = MOVED, FORGOTTEN, LEARNED, UNDONE, QUEUED


@pytest.fixture(autouse=True, params=sorted(path.name for path in DATA.glob("lessons-*")))
def saved_at(request, tmp_path, monkeypatch):
    shutil.copytree(DATA / request.param, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.npz").touch()  # it was saved after its lessons, whatever git says
    set_clock(monkeypatch, saved := float((tmp_path / "time").read_text()))
    return saved


def test_queued_mail_is_counted_and_learned(cli, tmp_path):
    assert cli("info", "--json").json()["queued"] == 1
    assert cli("learn", "--flush").status == 0
    assert list(map(label_of, MESSAGES)) == ["spam", None, "ham", None, "spam"]
    assert not list(tmp_path.glob("*.lessons"))


def test_corrections_outlast_a_train(cli, tmp_path):
    folders = [folder_of(tmp_path / name, own) for name, own in zip("hs", TRAINED, strict=True)]
    assert "Kept 4 of your corrections" in cli("train", *folders).out
    assert list(map(label_of, MESSAGES)) == ["spam", None, "ham", None, "spam"]


def test_the_logs_ids_stay_and_can_be_undone(cli):
    before = [each for each in cli("log", "--json").json_lines() if each["event"] == "taught"]
    assert [each["undone"] for each in before] == [False, False, False, True]
    assert cli("undo", *(each["id"] for each in before)).status == 0
    assert list(map(label_of, MESSAGES)) == ["ham", "ham", None, None, "spam"]
    after = {each["id"]: each["undone"] for each in cli("log", "--json").json_lines()}
    assert all(after[each["id"]] for each in before)
    assert spamnb.load().messages == {"ham": 12, "spam": 13}


@pytest.mark.parametrize("has_written", [False, True])
def test_lists_and_digests_hold(cli, tmp_path, has_written):
    if has_written:
        cli("allow", "bob@friend.example")
    senders = b"ann@friend.example", b"news@shop.example"
    mails = [mail("hello").replace(b"a@example.org", sender) for sender in senders]
    mails.append(Path(tmp_path, "digest.eml").read_bytes())
    assert [spamnb.load().classify(raw).reason for raw in mails] == ["allowed", "blocked", "digest"]


def test_old_words_expire_with_only_deliveries(cli, tmp_path, monkeypatch, saved_at):
    def has_words():
        with read_ledger(str(tmp_path / "model.npz")) as ledger:
            return ledger.recent.tokens_of(identity(MOVED), False) or [*tmp_path.glob("*/*.call")]

    assert has_words()
    for day in (40, 41, 42):
        set_clock(monkeypatch, saved_at + day * DAY)
        stamped(mail("hello"))
    assert not has_words()
    cli("learn", "--flush")
    assert label_of(QUEUED) == "spam"


def test_no_text_erases_the_words_of_stored_lessons(cli, tmp_path):
    assert cli("log", "--no-text").status == 0
    with read_ledger(str(tmp_path / "model.npz")) as ledger:
        assert not any(ledger.recent.tokens_of(identity(raw), False) for raw in MESSAGES)
    assert (list(tmp_path.glob("*.lessons")), label_of(QUEUED)) == ([], "spam")


def test_lists_that_are_copied_in_later_are_added(cli, tmp_path):
    cli("allow", "bob@friend.example")
    (tmp_path / "model.npz.lists").write_text('{"late@friend.example": "allow"}')
    cli("allow", "cy@friend.example")
    assert "late@friend.example" in cli("allow").out
