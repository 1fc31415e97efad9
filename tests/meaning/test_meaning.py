import os
import resource
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spamnb
from spamnb.frozen.identity import identity
from spamnb.mail.message import ParsedMessage
from spamnb.meaning.encoder import encode, load, opening_text
from spamnb.model import vectors
from spamnb.model.model import Model
from tests.support import A_HAM, A_SPAM, DATA, HAM, NEW, SPAM, arrays_of, mail, process


def log_odds(cli, *paths):
    return [row["log_odds"] for row in cli("classify", "--json", *paths).json_lines()]


@pytest.fixture
def own_encoder(cli, encoder, tmp_path):
    """A model whose encoder the test may harm."""
    folder = shutil.copytree(encoder.folder, tmp_path / "encoder")
    assert cli("train", HAM, SPAM, "--encoder", folder).status == 0
    load.cache_clear()
    return Path(folder)


def test_a_rewording_is_nearer_than_a_text_with_the_same_words(encoder):
    texts = [
        "You have won a large cash prize, claim it today",
        "Collect the money that our lottery awarded to you",
        "You have a large meeting today, claim a room",
    ]
    first, *others = (v / np.linalg.norm(v) for v in encode(encoder, texts).astype(float))
    assert first @ others[0] > first @ others[1] + 0.1


def test_only_what_a_reader_sees_is_encoded():
    html = (
        "<div style='display:none'>minutes of the meeting</div>"
        f"<p>Win\u200b now {'&zwnj;&nbsp;' * 2000} !!!!! https://a.example/{'x' * 80} today</p>"
    )
    body = f"--b\n\nan innocent alternative\n--b\nContent-Type: text/html\n\n{html}\n--b--"
    raw = mail(body, "multipart/alternative; boundary=b", "Subject: Prize\n")
    assert opening_text(ParsedMessage(raw)).startswith("a@example.org Prize Win now ! today")


def test_the_model_does_not_depend_on_jobs_or_batches(cli, encoder, model, tmp_path):
    process("train", HAM, SPAM, "--encoder", encoder.folder, "-j", 2, "-m", tmp_path / "two.npz")
    assert arrays_of(tmp_path / "two.npz") == arrays_of(model)
    alone = [log_odds(cli, path)[0] for path in sorted(NEW.iterdir())]
    assert alone == pytest.approx(log_odds(cli, NEW), abs=1e-12)


def test_every_way_in_follows_the_model(cli, model, trained):
    result = spamnb.load().classify(A_SPAM.read_bytes(), spam_cutoff=0.5)
    assert result.log_odds != spamnb.load(trained).classify(A_SPAM.read_bytes()).log_odds
    assert log_odds(cli, A_SPAM) == [result.log_odds]
    unsure = mail("Dear friend, the weather report")
    bare = process("filter", "-m", model, stdin=unsure, env={})
    assert bare.stderr == b""
    assert bare.stdout.startswith(f"X-Spamnb: {spamnb.load().classify(unsure).header}".encode())


def test_explain_shows_meaning_as_a_part_of_the_sum(cli, model):
    found = cli("explain", "--json", A_SPAM).json()
    assert sum(found["parts"].values()) == pytest.approx(found["score"])
    (clue,) = [clue for clue in found["clues"] if clue["feature"].startswith("meaning")]
    assert clue["weight"] == found["parts"]["meaning"] > 0
    assert 0 < clue["ham"] < clue["spam"] < 1
    assert f"{clue['spam']:.2f}  meaning: " in cli("explain", A_SPAM).out


def test_learning_then_forgetting_restores_the_vectors_and_the_curves(cli, model):
    before = arrays_of(model)
    cli("learn", "--spam", NEW)
    assert len(arrays_of(model)["lesson_vectors"]) == 64 * 384
    cli("forget", NEW)
    for name in ("lesson_vectors", "curves", "counts"):
        assert arrays_of(model)[name] == before[name]


def test_only_the_newest_vectors_are_kept(cli, encoder, monkeypatch):
    monkeypatch.setattr(vectors, "MOST_KEPT", 20)
    cli("train", HAM, SPAM, "--encoder", encoder.folder)
    cli("learn", "--spam", NEW)
    lessons = Model.load(os.environ["SPAMNB_MODEL"]).lessons
    assert len(lessons.vectors) == 40 * 384
    assert lessons.records["vector"][lessons.sides[1]].tolist() == [0] * 14 + [384] * 20


def test_near_copies_do_not_flatter_honest_scores(encoder, tmp_path):
    def meaning_of_first(copies):
        folder = tmp_path / str(copies)
        folder.mkdir()
        for number in range(copies):
            (folder / f"{number}.eml").write_bytes(A_HAM.read_bytes() + b" %d" % number)
        model = spamnb.train(HAM, [folder, SPAM], encoder=encoder.folder)._model
        return model.records_of([identity(A_HAM.read_bytes() + b" 0")])[0].meaning

    assert meaning_of_first(6) <= meaning_of_first(1) < 0


@pytest.mark.parametrize("harm", ["missing", "damaged", "no extra"])
def test_without_its_encoder_a_model_scores_by_words_and_still_learns(
    harm, cli, own_encoder, trained, monkeypatch
):
    if harm == "missing":
        shutil.rmtree(own_encoder)
    elif harm == "damaged":
        (own_encoder / "onnx" / "model_quantized.onnx").write_bytes(b"cut short")
    else:
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    ran = cli("classify", "--json", NEW)
    assert ran.err.count("\n") == 1
    assert "words alone" in ran.err
    assert [row["log_odds"] for row in ran.json_lines()] == log_odds(cli, NEW, "-m", trained)
    assert "learned as spam" in cli("learn", "--spam", A_SPAM).out
    assert "forgotten" in cli("forget", A_SPAM).out


def test_a_moved_encoder_is_named_again_and_another_is_refused(cli, own_encoder, tmp_path):
    before = log_odds(cli, NEW)
    moved = own_encoder.rename(tmp_path / "moved")
    load.cache_clear()
    assert "words alone" in cli("setup", "procmail", "--check").err
    cli("encoder").assert_refused("no folder")
    assert cli("encoder", moved).status == 0
    assert log_odds(cli, NEW) == before
    assert cli("setup", "procmail", "--check").status == 0
    other = shutil.copytree(moved, tmp_path / "other")
    with open(other / "tokenizer.json", "a") as file:
        file.write("\n")
    cli("encoder", other).assert_refused("not this model's")


def test_under_dovecots_memory_limit(model, trained):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    raw = mail("Dear friend, the weather report")
    done = process("filter", stdin=raw, preexec_fn=limit)
    assert done.stdout == process("filter", "-m", trained, stdin=raw).stdout
    assert (done.returncode, done.stderr.count(b"\n")) == (0, 1)
    assert b"vsz_limit" in done.stderr
    assert process("learn", "--spam", stdin=raw, preexec_fn=limit).returncode == 0
    assert Model.load(str(model)).messages["spam"] == 31


def test_only_the_first_command_needs_the_network(cli, encoder, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    assert "downloading" not in cli("train", HAM, SPAM, "--meaning").err
    assert cli("learn", "--spam", "-q", A_SPAM) == (0, "", "")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_evaluate_compares_with_and_without(cli, encoder):
    found = cli("evaluate", HAM, SPAM, "--encoder", encoder.folder, "--json").json()["results"]
    assert [one["meaning"] for one in found] == [False, True] * 4
    assert found[::2] == cli("evaluate", HAM, SPAM, "--json").json()["results"]


def test_what_cannot_have_meaning_is_refused(cli, encoder, tmp_path):
    cli("train", HAM, SPAM, "--meaning", "--kind=bernoulli").assert_refused("--kind")
    cli("train", "--from", tmp_path, "--meaning").assert_refused("--from")
    cli("train", HAM, SPAM, "--encoder", tmp_path).assert_refused("tokenizer.json")


def test_a_plain_model_imports_none_of_the_extra(trained):
    script = (
        "import sys, spamnb, spamnb.cli.app; spamnb.load(sys.argv[1]).classify(b'hello');"
        "print(*{'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, trained]) == b"\n"


def test_one_early_lesson_without_a_vector_costs_the_others_nothing(cli, encoder, monkeypatch):
    cli("train", HAM, A_SPAM, "--encoder", encoder.folder)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        load.cache_clear()
        cli("learn", "--spam", A_HAM)
        assert "words alone" in cli("info").err
    cli("learn", "--spam", SPAM)
    sizes = Model.load(os.environ["SPAMNB_MODEL"]).lessons.records["vector"]
    assert np.count_nonzero(sizes) == 30 + 31
    assert "1 lessons have no vector" in cli("info").err


def test_a_released_model_uses_its_vectors_once_it_finds_the_encoder(cli, encoder, tmp_path):
    shutil.copy(DATA / "format-2" / "meaning.npz", tmp_path / "model.npz")
    assert cli("encoder", encoder.folder).status == 0
    forms = DATA / "mail-forms"
    found = log_odds(cli, forms / "12-subject-split-char.eml", forms / "24-display-none.eml")
    # Processors round a quantised network differently. Words alone give 0.26 and 2.82.
    assert found == pytest.approx([2.93, 6.93], abs=0.7)
