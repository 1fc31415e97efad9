import resource

import spamnb
from tests.support import A_HAM, A_SPAM, HAM, NEW, SPAM, mail, process


def earlier(cli):
    listed = cli("info", "--json").json()["earlier"]
    return {one["path"].partition("model.npz.")[2]: one["messages"] for one in listed}


def test_small_trainings_never_push_out_the_largest_model(cli, model, tmp_path):
    large = model.read_bytes()
    for _ in range(7):
        cli("train", A_HAM, A_SPAM)
    assert earlier(cli) == {"previous": 2, "earlier.6": 2, "earlier.5": 2, "earlier.1": 60}
    assert len(list(tmp_path.glob("model.npz.*"))) == 5  # with the lock
    assert f"{model}.earlier.1, 60 messages" in cli("info").out
    assert "30 ham, 30 spam" in cli("restore", f"{model}.earlier.1").out
    assert model.read_bytes() == large


def test_restoring_twice_undoes_it(cli, model):
    cli("learn", "--ham", NEW)
    before = model.read_bytes()
    cli("train", HAM, SPAM)
    after = model.read_bytes()
    for expected in (before, after, before):
        assert cli("restore").status == 0
        assert model.read_bytes() == expected


def test_a_damaged_or_missing_model_can_be_restored(cli, model):
    cli("train", A_HAM, A_SPAM)
    model.write_bytes(b"damaged")
    assert ".unreadable" in cli("restore").out
    model.unlink()
    assert cli("restore").status == 0
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
    assert earlier(cli) == {"previous": 60}


def test_only_a_sound_model_is_restored(cli, model):
    before = model.read_bytes()
    cli("restore").assert_refused(".previous", "spamnb info")
    cli("restore", A_HAM).assert_refused("not a spamnb model")
    assert model.read_bytes() == before


def test_a_full_disk_moves_no_earlier_model(cli, model, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for _ in range(4):
        cli("train", HAM, SPAM)
    before = {path: path.stat().st_ino for path in tmp_path.iterdir() if path.is_file()}
    for command in (["train", HAM, SPAM], ["restore"]):
        assert b"cannot save" in process(*command, preexec_fn=little_room).stderr
        assert {path: path.stat().st_ino for path in tmp_path.iterdir() if path.is_file()} == before


def test_restore_takes_back_a_prune(cli, model):
    cli("train", A_HAM, A_SPAM)
    cli("train", HAM, SPAM)
    whole = model.read_bytes()
    cli("prune")
    assert model.read_bytes() != whole
    cli("restore")
    assert model.read_bytes() == whole


def test_no_run_of_prunes_pushes_out_the_whole_model(cli, model, tmp_path):
    whole = model.read_bytes()
    for tokens in range(900, 200, -100):
        cli("prune", "--max-tokens", tokens)
        cli("learn", "--ham", stdin=mail(f"one more {tokens}"))
    assert (tmp_path / "model.npz.earlier.1").read_bytes() == whole
    assert len(earlier(cli)) == 4
