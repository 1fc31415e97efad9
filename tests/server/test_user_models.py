"""`serve --user-models`, with the real spamc."""

import gc
import getpass
import os
import shutil
import stat
import tracemalloc
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spamnb
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from spamnb.server.models import UserModels, file_name
from tests.server.running import HAM_MAIL, SPAM_MAIL, TELL_HAM, request
from tests.support import HAM, SPAM, mail, read_all


@pytest.fixture
def users(tmp_path):
    return tmp_path / "users"


@pytest.fixture
def server(serve, users):
    return serve("--user-models", users)


def calls_it_spam(server, user):
    """Asks several times, to reach every worker."""
    (status,) = {server.spamc("-c", "-u", user, stdin=SPAM_MAIL)[0] for _ in range(4)}
    return {0: False, 1: True}[status]


def teach(server, user, label="ham", raw=SPAM_MAIL):
    status, printed = server.spamc("-L", label, "-u", user, stdin=raw)
    assert status == 0
    return b"successfully" in printed


def models_in(folder):
    return sorted(path.name for path in folder.glob("*.npz"))


def test_a_lesson_changes_that_users_verdicts_and_nobody_elses(server, users, model):
    shared, bobs = model.read_bytes(), server.spamc("-R", "-u", "bob", stdin=SPAM_MAIL)
    assert calls_it_spam(server, "alice")
    assert models_in(users) == []
    assert teach(server, "alice")
    assert not calls_it_spam(server, "alice")
    assert server.spamc("-R", "-u", "bob", stdin=SPAM_MAIL) == bobs
    assert model.read_bytes() == shared
    assert spamnb.load(users / "alice.npz").messages == {"ham": 31, "spam": 30}
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (users, users / "alice.npz")]
    assert modes == [0o700, 0o600]

    assert teach(server, "alice", "forget")
    assert calls_it_spam(server, "alice")


def test_changes_to_the_files_are_followed(server, users):
    teach(server, "alice")
    spamnb.learn(SPAM_MAIL, "spam", users / "alice.npz")
    spamnb.train(SPAM, HAM).save()
    assert (calls_it_spam(server, "alice"), calls_it_spam(server, "bob")) == (True, False)
    (users / "alice.npz").unlink()
    assert not calls_it_spam(server, "alice")


def test_learn_starts_a_served_users_model_from_the_shared_one(server, users, cli):
    cli("learn", "--ham", "-m", users / "alice.npz", stdin=HAM_MAIL)
    assert spamnb.load(users / "alice.npz").messages == {"ham": 31, "spam": 30}
    assert calls_it_spam(server, "alice")


def test_a_model_that_is_too_small_to_judge_does_not_turn_filtering_off(serve, users):
    spamnb.learn(HAM_MAIL, "ham", users / "alice.npz")
    assert calls_it_spam(serve("--user-models", users), "alice")


def test_any_name_gets_its_own_file_inside_the_folder(server, users, tmp_path):
    names = ["a.b+c@example.org", "../model", "..", f"{tmp_path}/model", "a/b", "a%2Fb", "~x"]
    names += ["a b", "àà", "日本", b"caf\xe9", b"caf\xe8", "x" * 300, "x" * 301, "a.npz.lock"]
    outside = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    for name in names:
        assert calls_it_spam(server, name), name
        assert teach(server, name), name
        assert not calls_it_spam(server, name), name
    assert len(models_in(users)) == len(names)
    assert "a.b+c@example.org.npz" in models_in(users)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == outside


def test_case_and_unicode_form_do_not_make_another_user(server, users):
    teach(server, "Zoë@Example.ORG")
    assert not calls_it_spam(server, unicodedata.normalize("NFD", "ZOË@example.org"))
    assert models_in(users) == ["zo%C3%AB@example.org.npz"]


@given(st.text(min_size=1) | st.text("a/.é", min_size=100, max_size=300))
def test_a_file_name_is_plain_and_short(user):
    name = file_name(user)
    assert name.isascii()
    assert name.isprintable()
    assert "/" not in name
    assert name[0] not in ".-~"
    assert len(name) < 200


def test_spamc_sends_the_calling_user_by_default(server, users):
    server.spamc("-L", "ham", stdin=SPAM_MAIL)
    assert models_in(users) == [file_name(getpass.getuser())]


@pytest.mark.parametrize("header", ["", "User:\r\n", "User:  \r\n", "User: model\r\n"])
def test_no_request_can_teach_the_shared_model(header, serve, model):
    server, before = serve("--user-models", model.parent), model.read_bytes()
    assert b"Spam: True" in server.send(request("CHECK", SPAM_MAIL, header))
    assert server.send(request("TELL", SPAM_MAIL, header + TELL_HAM)).startswith(b"SPAMD/1.0 77 ")
    assert (models_in(model.parent), model.read_bytes()) == (["model.npz"], before)


def test_forgetting_starts_no_model_and_a_first_lesson_brings_no_record_of_others(server, users):
    assert not teach(server, "alice", "forget", read_all(HAM)[0])
    assert models_in(users) == []
    teach(server, "alice")
    assert len(Model.load(str(users / "alice.npz")).labels_by_digest()) == 1


def test_first_lessons_at_the_same_time_are_all_kept(serve, users):
    server = serve("--user-models", users, "-j", "4")
    lessons = [(f"user{number // 6}", "ham", mail(f"lesson {number}")) for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda lesson: teach(server, *lesson), lessons))
    assert [spamnb.load(path).messages["ham"] for path in users.glob("*.npz")] == [36] * 4


def test_a_damaged_model_is_named_and_left_alone_while_the_shared_one_scores(server, users):
    teach(server, "alice")
    os.truncate(users / "alice.npz", 1000)
    assert calls_it_spam(server, "alice")
    assert server.spamc("-L", "ham", "-u", "alice", stdin=HAM_MAIL)[0] == 74
    assert (users / "alice.npz").stat().st_size == 1000
    assert sum("alice.npz is damaged" in line for line in server.log_lines(6)) == 5
    assert teach(server, "bob")


@pytest.mark.parametrize("harm", ["damaged", "missing"])
def test_no_user_starts_from_an_unusable_shared_model(harm, server, users, model):
    if harm == "damaged":
        os.truncate(model, 1000)
    else:
        model.unlink()
    assert server.spamc("-L", "ham", "-u", "alice", stdin=HAM_MAIL)[0] == 74
    assert models_in(users) == []


@pytest.mark.parametrize("kind", ["multinomial", "gda"])
def test_a_user_starts_blank_if_the_shared_model_cannot_tell_its_rare_words(kind, server, users):
    spamnb.train(HAM, SPAM, kind=kind).save()
    server.spamc("-L", "ham", "-u", "alice", stdin=HAM_MAIL)
    assert spamnb.load(users / "alice.npz").messages == {"ham": 1, "spam": 0}


def test_clients_cannot_make_files_for_invented_users_without_bound(serve, users):
    server = serve("--user-models", users, "--max-users", "2")
    before = set(users.iterdir())
    assert calls_it_spam(server, "invented")
    assert set(users.iterdir()) == before
    assert teach(server, "alice")
    assert teach(server, "alice.npz.lock")
    refusal = server.send(request("TELL", SPAM_MAIL, "User: carol\r\n" + TELL_HAM))
    assert refusal == b"SPAMD/1.0 77 There are too many users; see --max-users\r\n"
    assert not list(users.glob("*carol*"))
    assert teach(server, "alice", "spam")


def test_a_folder_that_cannot_be_used_is_refused_at_the_start(cli, model, tmp_path):
    start = "serve", "--socket", tmp_path / "socket", "--user-models"
    cli(*start, model).assert_refused("--user-models")
    cli(*start, "").assert_refused("empty")


def test_memory_is_bounded_and_a_user_in_steady_use_stays_loaded(trained, users):
    models = UserModels(str(users), 1, str(trained), 100)
    for number in range(61):
        shutil.copy(trained, users / f"{number}.npz")
    steady = models.current("0")
    steady.classify(SPAM_MAIL, Cutoffs())
    tracemalloc.start()
    try:
        for number in range(1, 61):
            models.current(str(number)).classify(SPAM_MAIL, Cutoffs())
            assert models.current("0") is steady
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 10**6 < 30 * trained.stat().st_size
