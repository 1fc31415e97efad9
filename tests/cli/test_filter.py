import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spamnb
from spamnb.classifying.filtering import classify_once
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from tests.support import A_SPAM, COMMAND, DATA, HAM, NEW, SPAM, UNSURE, mail, process, read_all

OURS = rb"X-Spamnb: (?:spam|ham|unsure); probability=[01]\.\d{4}(?:; doubtful=yes)?\r?\n"
PIECES = [
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"\t",
    b":",
    b"\0",
    b"From x",
    b"X-Spamnb",
    b"x-SPAMNB :",
    b"A: b",
]


def without_forgeries(lines):
    """The contract, a line at a time."""
    kept, dropping = [], False
    for number, line in enumerate(lines):
        if line in (b"\n", b"\r\n"):
            return b"".join(kept + lines[number:])
        if not line.startswith((b" ", b"\t")):
            name, colon, _ = line.partition(b":")
            dropping = colon and name.rstrip(b" \t").lower() == b"x-spamnb"
        if not dropping:
            kept.append(line)
    return b"".join(kept)


@pytest.fixture(scope="module")
def classifier(trained):
    return spamnb.load(trained)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=25).map(b"".join))
def test_only_our_header_changes(classifier, raw):
    lines = re.findall(rb"[^\n]*\n|[^\n]+", raw)
    envelope = lines.pop(0) if raw.startswith(b"From x") and b"\n" in raw else b""
    expected = re.escape(envelope) + OURS + re.escape(without_forgeries(lines))
    assert re.fullmatch(expected, classifier.filter(raw))


def test_the_command_keeps_every_byte_in_an_empty_environment(trained):
    envelope, rest = b"From a Tue Mar  4 09:15:00 2025\n", b"To: b\r\n\r\nX-Spamnb: ham\r\n\0\xff"
    forged = b"x-spamnb : ham;\r\n\tprobability=0\r\n"
    done = process("filter", "--model", trained, stdin=envelope + forged + rest, env={})
    assert done.returncode == 0
    assert re.fullmatch(envelope + OURS + re.escape(rest), done.stdout)
    assert done.stdout.splitlines(keepends=True)[1].endswith(b"\r\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "missing.npz"],
        ["-m", "mail.eml"],
        ["--nonsense"],
        ["--spam-cutoff", "2"],
        ["--ham-cutoff", "x"],
    ],
)
def test_any_failure_passes_the_mail_on(arguments, model, tmp_path):
    raw = b"X-Spamnb: old\n" + A_SPAM.read_bytes()
    (tmp_path / "mail.eml").write_bytes(raw)
    done = process("filter", *arguments, stdin=raw, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (75, raw, 1)


def test_a_model_cut_anywhere_is_refused(model):
    whole = model.read_bytes()
    for size in (0, 3, 100, len(whole) // 2, len(whole) - 1):
        model.write_bytes(whole[:size])
        with pytest.raises(spamnb.SpamnbError, match="cut short"):
            classify_once(UNSURE, str(model), Cutoffs())


def test_damaged_counts_are_noticed(model):
    data = model.read_bytes()
    start = data.index(b"counts.npy") + 1000
    model.write_bytes(data[:start] + bytes(9000) + data[start + 9000 :])
    assert process("filter", stdin=A_SPAM.read_bytes()).returncode == 75


def test_unwritable_output_is_a_failure(model):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*COMMAND, "filter"], input=UNSURE, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 75


@pytest.mark.parametrize("spelling", [["--spam-cutoff", "1"], ["--spam-cutoff=1"]])
def test_cutoffs_move_the_verdict(spelling, model):
    assert process("filter", *spelling, stdin=A_SPAM.read_bytes()).stdout.startswith(
        b"X-Spamnb: unsure"
    )


def test_no_heavy_package_is_imported(model):
    command = [sys.executable, "-X", "importtime", "-m", "spamnb", "filter"]
    done = subprocess.run(
        command, input=mail("<p>Café — “ok” 🎉", "text/html"), capture_output=True
    )
    imported = {
        line.split("|")[-1].strip().split(".")[0] for line in done.stderr.decode().splitlines()
    }
    assert done.returncode == 0
    assert "spamnb" in imported
    assert not imported & {"numpy", "scipy", "click", "regex", "tqdm", "email"}


@pytest.mark.parametrize(
    "choices", [{}, {"words_only": True, "alpha": 0.5}, {"classes": {"other": DATA / "mail-forms"}}]
)
def test_the_path_without_numpy_agrees_with_the_batch(choices, tmp_path, monkeypatch):
    classifier = spamnb.train(HAM, SPAM, **choices)
    classifier.save(tmp_path / "m.npz")
    monkeypatch.delattr(Model, "load")  # no falling back
    for raw in [
        b"",
        *read_all(NEW),
        *read_all(HAM),
        *read_all(SPAM),
        *read_all(DATA / "mail-forms"),
    ]:
        alone, batch = (
            classify_once(raw, str(tmp_path / "m.npz"), Cutoffs()),
            classifier.classify(raw),
        )
        assert alone.verdict == batch.verdict
        assert alone.log_odds == pytest.approx(batch.log_odds, abs=1e-10)
