import json
import os
import random
import resource
import signal
import stat
import subprocess
import sys
import time

import numpy as np
import pytest

import spamnb
from spamnb.classifying.filtering import classify_once
from spamnb.model.atomic import writers_lock
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from tests.support import A_HAM, A_SPAM, COMMAND, HAM, NEW, SPAM, mail, process

BESIDE_A_MODEL = {
    "model.npz",
    "model.npz.lock",
    "model.npz.history",
    "model.npz.ledger",
    "model.npz.ledger.recent",
}


def resave(path, save=np.savez, **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    meta = json.loads(arrays["meta"].tobytes()) | changes
    save(path, **arrays | {"meta": np.frombuffer(json.dumps(meta).encode(), np.uint8)})


def test_where_the_model_lives(monkeypatch, tmp_path):
    assert model_path("given") == "given"
    assert model_path() == str(tmp_path / "model.npz")
    monkeypatch.delenv("SPAMNB_MODEL")
    monkeypatch.setenv("XDG_DATA_HOME", "/data")
    assert model_path() == "/data/spamnb/model.npz"
    monkeypatch.delenv("XDG_DATA_HOME")
    assert model_path() == f"{tmp_path}/.local/share/spamnb/model.npz"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 10] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (os.unlink, "no model"),
        (lambda path: os.truncate(path, 5000), "cut short"),
        (flip_a_bit, "damaged"),
        (lambda path: path.write_text("hello"), "not a spamnb model"),
        (lambda path: np.savez(path, x=[1]), "not a spamnb model"),
        (lambda path: np.savez(path, meta=np.array([print], object)), "not a spamnb model"),
        (lambda path: resave(path, version=99), "newer"),
        (lambda path: resave(path, tokenizer=99), "newer"),
        (lambda path: resave(path, classes=["ham", "spam\nBcc: x"]), "damaged"),
    ],
)
def test_a_bad_model_gets_one_line(spoil, cause, cli, model):
    spoil(model)
    for command in (["classify", A_HAM], ["info"], ["forget", A_HAM]):
        cli(*command).assert_refused(cause, str(model))


def test_a_recompressed_model_still_filters(model):
    expected = process("filter", stdin=A_SPAM.read_bytes()).stdout
    resave(model, np.savez_compressed)
    assert process("filter", stdin=A_SPAM.read_bytes()).stdout == expected


def test_a_new_model_is_private(tmp_path):
    process("train", HAM, SPAM, "-m", tmp_path / "new" / "m.npz", umask=0)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "new").iterdir()}
    assert modes == {0o600}


def test_mode_owner_and_link_survive(cli, model, tmp_path):
    model.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(model, 4321, 4321)
    before = model.stat()
    (tmp_path / "link").symlink_to(model)
    for command in (["learn", "--spam", A_SPAM], ["train", HAM, SPAM], ["prune"]):
        assert cli(*command, "-m", tmp_path / "link").status == 0
        after = model.stat()
        assert (after.st_mode, after.st_uid, after.st_gid) == (
            before.st_mode,
            before.st_uid,
            before.st_gid,
        )
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "model.npz.lock").stat().st_uid == before.st_uid


def test_train_keeps_the_previous_model(cli, model, tmp_path):
    cli("learn", "--ham", NEW)
    before = model.read_bytes()
    assert "lacks 0 " in cli("train", HAM, SPAM).out  # the corrections outlast it
    model.write_bytes(b"damaged")
    cli("train", HAM, SPAM)
    assert (tmp_path / "model.npz.previous").read_bytes() == before
    assert (tmp_path / "model.npz.unreadable").read_bytes() == b"damaged"


@pytest.mark.parametrize("command", [["learn", "--spam", A_SPAM], ["train", HAM, SPAM]])
def test_a_disk_that_fills_up_leaves_the_old_model(command, model, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = model.read_bytes()
    done = process(*command, preexec_fn=little_room)
    assert (done.returncode, done.stderr.count(b"\n")) == (3, 1)
    assert b"cannot save" in done.stderr
    assert model.read_bytes() == before
    assert set(os.listdir(tmp_path)) <= BESIDE_A_MODEL


def test_a_folder_that_cannot_be_written_gets_one_line(cli):
    cli("train", HAM, SPAM, "-m", A_HAM / "model.npz").assert_refused("cannot save")


def test_readers_never_wait_for_the_lock(model):
    with writers_lock(str(model)):
        assert process("filter", stdin=A_SPAM.read_bytes()).returncode == 0
        assert process("info").returncode == 0


def test_twenty_learners_beside_filters_lose_nothing(model, tmp_path):
    learners = []
    for number in range(20):
        (tmp_path / f"{number}.eml").write_bytes(mail(f"lesson number{number}"))
        learners.append(
            subprocess.Popen([*COMMAND, "learn", "-q", "--spam", tmp_path / f"{number}.eml"])
        )
    raw = A_HAM.read_bytes()
    while True:
        done = process("filter", stdin=raw)
        assert (done.returncode, done.stdout.partition(b"\n")[2]) == (0, raw)
        if None not in [learner.poll() for learner in learners]:
            break
    assert [learner.returncode for learner in learners] == [0] * 20
    assert spamnb.load().messages == {"ham": 30, "spam": 50}


SAVE_FOR_EVER = """
import os, sys, spamnb
learn, path = spamnb.learn, sys.argv[1]
while sys.stdin.readline():
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        while True:
            learn(b"Subject: x\\n\\nback and forth", "ham", path)
            learn(b"Subject: x\\n\\nback and forth", "spam", path)
    os.wait()
"""


def test_a_hundred_kills_during_saves_leave_a_sound_model(model, tmp_path):
    spamnb.learn(b"Subject: x\n\nback and forth", "spam")
    temporary, chance, mid_save = tmp_path / "model.npz.tmp", random.Random(0), 0
    command, pipe = [sys.executable, "-c", SAVE_FOR_EVER, model], subprocess.PIPE
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, env=environment) as parent:
        for _ in range(1000):
            parent.stdin.write(b"\n")
            saver = int(parent.stdout.readline())
            try:
                time.sleep(chance.uniform(0.01, 0.03))
                deadline = time.monotonic() + 30
                while not temporary.exists():
                    assert time.monotonic() < deadline
            finally:
                os.kill(saver, signal.SIGKILL)
            with writers_lock(str(model)):  # only free if it died with its process
                mid_save += temporary.exists()
                messages = Model.load(str(model)).messages
            assert messages in ({"ham": 31, "spam": 30}, {"ham": 30, "spam": 31})
            assert set(os.listdir(tmp_path)) <= {*BESIDE_A_MODEL, temporary.name}
            if mid_save == 100:
                break
    assert mid_save == 100


@pytest.mark.parametrize("name", ["curves", "side_sizes", "counts", "lesson_records"])
def test_an_array_that_is_gone_is_damage_and_never_a_default(name, cli, model):
    with np.load(model) as arrays:
        kept = {each: arrays[each] for each in arrays if each != name}
    np.savez(model, **kept)
    cli("info").assert_refused("damaged")
    assert name == "lesson_records" or process("filter", stdin=b"hello").returncode == 75


def test_counts_too_large_for_16_bits_are_saved_and_looked_up_whole(model):
    large, raw = Model.load(str(model)), A_SPAM.read_bytes()
    large.kind.counts *= 10_000
    large.write(str(model))
    assert np.array_equal(Model.load(str(model)).kind.counts, large.kind.counts)
    looked_up = classify_once(raw, str(model), Cutoffs()).log_odds
    assert looked_up == pytest.approx(large.classify(raw, Cutoffs()).log_odds)
