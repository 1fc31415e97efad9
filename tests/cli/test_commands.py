"""tokenize, train, classify and explain, as a user runs them."""

import csv
import math
import os
import pty
import signal
import subprocess
import termios
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import load_npz
from sklearn.feature_selection import mutual_info_classif
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

import spamnb
from spamnb.cli.app import spamnb as group
from spamnb.corpus import parallel
from spamnb.kinds import KINDS
from tests.support import (
    A_HAM,
    A_SPAM,
    COMMAND,
    DATA,
    HAM,
    NEW,
    SPAM,
    UNSURE,
    folder_of,
    mail,
    process,
    read_all,
)

EVERY_KIND = [["--kind", kind] for kind in KINDS] + [["--kind", "logistic", "--traits"]]
FORMS = DATA / "mail-forms"


def table(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def vocabulary(folder):
    return (folder / "vocabulary.txt").read_text("utf-8").splitlines()


def test_train_then_classify(cli, tmp_path):
    ran = cli("train", HAM, SPAM)
    assert "Learned 30 ham, 30 spam" in ran.out
    assert "ham lost" not in ran.out + cli("info").out  # ten held-out ham would say "under 30%"
    assert str(tmp_path / "model.npz") in ran.out
    rows = cli("classify", "--json", NEW).json_lines()
    assert [row["source"] for row in rows] == sorted(map(str, NEW.iterdir()))
    assert [row["verdict"] for row in rows] == ["ham", "ham", "spam", "spam"]
    assert rows[0]["probability"] == pytest.approx(1 / (1 + math.exp(-rows[0]["log_odds"])))


def test_matrices_hold_each_messages_tokens(cli, tmp_path):
    cli("tokenize", HAM, SPAM, "-o", tmp_path)
    counts, names = load_npz(tmp_path / "counts.npz"), vocabulary(tmp_path)
    assert (load_npz(tmp_path / "binary.npz") != (counts > 0)).nnz == 0
    for row, described in zip(counts, table(tmp_path / "messages.tsv"), strict=True):
        printed = Counter(cli("tokenize", described["source"]).out.splitlines())
        assert {names[c]: n for c, n in zip(row.indices, row.data, strict=True)} == printed


def test_traits_are_written_beside_the_matrices(cli, tmp_path):
    headers = (
        "Received: a\nReceived: b\nReply-To: x@elsewhere.test\nSubject: HELP\n"
        "Authentication-Results: mx; spf=fail; dkim=pass\n"
        "Authentication-Results: forged; spf=pass\n"
    )
    html = "<a href=http://a.test>шесть</a><p hidden>слово</p>"
    cli(
        "tokenize",
        folder_of(tmp_path / "h", [mail(html, "text/html", headers)]),
        SPAM,
        "-o",
        tmp_path,
    )
    traits = table(tmp_path / "traits.tsv")[0]
    levels = [
        traits[name] for name in ("content_type", "script", "spf", "dkim", "dmarc", "reply_to")
    ]
    assert levels == ["text/html", "cyrillic", "fail", "pass", "absent", "other"]
    values = [float(traits[name]) for name in ("hops", "links", "hidden_text", "subject_capitals")]
    assert values == pytest.approx([math.log(3), math.log(2), math.sqrt(0.5), 1])


@pytest.mark.parametrize("alpha", [0.01, 1, 5])
@pytest.mark.parametrize(
    ("kind", "theirs"), [("bernoulli", BernoulliNB), ("multinomial", MultinomialNB)]
)
def test_textbook_kinds_equal_scikit_learn_on_tokenizes_matrices(
    kind, theirs, alpha, cli, tmp_path
):
    cli("tokenize", HAM, SPAM, "-o", tmp_path)
    cli("train", HAM, SPAM, "--kind", kind, "--alpha", alpha)
    x, y = (
        load_npz(tmp_path / "counts.npz"),
        [row["label"] for row in table(tmp_path / "messages.tsv")],
    )
    joint = theirs(alpha=alpha).fit(x, y).predict_joint_log_proba(x)
    ours = [row["log_odds"] for row in cli("classify", "--json", HAM, SPAM).json_lines()]
    np.testing.assert_allclose(ours, joint[:, 1] - joint[:, 0], rtol=0, atol=1e-9)


def test_vocabulary_options(cli, tmp_path):
    for name, options in {
        "all": [],
        "common": ["--min-count", 3],
        "best": ["--max-features", 20],
    }.items():
        cli("tokenize", HAM, SPAM, "--words-only", "-o", tmp_path / name, *options)
    names, present = (
        np.array(vocabulary(tmp_path / "all")),
        load_npz(tmp_path / "all" / "binary.npz"),
    )
    assert not any(":" in name or " " in name for name in names)
    assert vocabulary(tmp_path / "common") == list(names[present.sum(axis=0).A1 >= 3])
    information = mutual_info_classif(present, [0] * 30 + [1] * 30)
    chosen = np.isin(names, vocabulary(tmp_path / "best"))
    assert chosen.sum() == 20
    assert information[chosen].min() >= information[~chosen].max() - 1e-12


@pytest.mark.parametrize("trim", [[], ["--min-count", 2, "--max-features", 500, "--words-only"]])
@pytest.mark.parametrize("kind", ["calibrated", "multinomial", "mixed"])
def test_training_from_matrices_gives_the_same_model(kind, trim, cli, tmp_path):
    given = [HAM, SPAM, "--class", f"forms={FORMS}", *trim]
    cli("tokenize", *given, "-o", tmp_path / "dir")
    cli("train", *given, "--kind", kind, "-m", tmp_path / "a")
    cli("train", "--from", tmp_path / "dir", "--kind", kind, "-m", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_results_do_not_depend_on_jobs(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_BATCH_BYTES", 9000)
    for jobs in (1, 3):
        cli("train", HAM, SPAM, "--jobs", jobs, "-m", tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    one, three = (
        cli("classify", "--json", HAM, SPAM, "-j", j, "-m", tmp_path / "1") for j in (1, 3)
    )
    assert one.json_lines() == three.json_lines()


@pytest.mark.parametrize("choice", EVERY_KIND, ids=" ".join)
@pytest.mark.parametrize("classes", [[], ["--class", f"forms={FORMS}"]], ids=["two", "three"])
def test_every_kind_goes_through_every_command(choice, classes, cli):
    assert cli("train", HAM, SPAM, *choice, *classes).status == 0
    verdicts = [row["verdict"] for row in cli("classify", "--json", HAM, SPAM).json_lines()]
    assert verdicts[:30].count("ham") + verdicts[30:].count("spam") > 40
    (result,) = cli("classify", "--json", A_SPAM).json_lines()
    header = f"X-Spamnb: {result['verdict']}; probability={result['probability']:.4f}\n"
    assert process("filter", stdin=A_SPAM.read_bytes()).stdout.startswith(header.encode())
    found = cli("explain", "--json", A_SPAM).json()
    assert found["log_odds"] == result["log_odds"]
    total = sum(clue["weight"] for clue in found["clues"]) + found["remainder"]
    assert total == pytest.approx(found["score"], abs=1e-9)
    screen = cli("explain", A_SPAM).out.splitlines()
    assert len(screen) <= 24
    assert max(map(len, screen)) <= 80
    weights = [float(line.split()[0]) for line in screen[3 : screen.index("", 3)]]
    assert sum(weights[:-1]) == pytest.approx(weights[-1])
    assert sum(found["parts"].values()) == pytest.approx(found["score"], abs=1e-9)


def test_explain_shows_true_counts(cli, model):
    for clue in cli("explain", "--json", A_SPAM).json()["clues"]:
        seen = [
            sum(clue["feature"] in spamnb.tokenize(raw) for raw in read_all(f)) for f in (HAM, SPAM)
        ]
        assert [clue["ham"], clue["spam"]] == seen


def test_an_extra_class_is_a_verdict_and_exits_as_ham(cli):
    forms = sorted(FORMS.glob("*.eml"))
    cli("train", HAM, SPAM, *(f"--class=notes={path}" for path in forms[1:]))
    ran = cli("classify", "--exit-code", forms[0])
    assert (ran.status, ran.out.split()[0]) == (1, "notes")
    assert cli("classify", A_HAM).out.startswith("ham ")


@pytest.mark.parametrize("kind", ["calibrated", "bernoulli", "multinomial"])
def test_a_very_long_message_has_finite_odds(kind):
    result = spamnb.train(HAM, SPAM, kind=kind).classify(
        mail("your account wallet verify " * 25_000)
    )
    assert math.isfinite(result.log_odds)
    assert not result.notes


def test_exit_codes(cli, model):
    statuses = [
        cli("classify", "--exit-code", stdin=raw).status
        for raw in (A_SPAM.read_bytes(), A_HAM.read_bytes(), UNSURE)
    ]
    assert statuses == [0, 1, 2]
    assert cli("classify", "--exit-code", "--ham-cutoff", 0.97, stdin=UNSURE).status == 1
    assert cli("classify", "--exit-code", "--spam-cutoff", 0.01, stdin=UNSURE).status == 0
    cli("classify", "--exit-code", NEW).assert_refused("one message")
    cli("classify", "--exit-code", "--nonsense").assert_refused("--help")


def test_too_little_training_gives_unsure_and_says_what_it_needs(cli, tmp_path):
    cli("train", HAM, folder_of(tmp_path / "few", read_all(SPAM)[:3]))
    ran = cli("classify", A_HAM)
    assert ran.out.startswith("unsure")
    assert "7 more spam" in ran.err


def test_train_lists_misfiled_mail_and_counts_duplicates_once(cli, tmp_path):
    ham = folder_of(tmp_path / "ham", [*read_all(HAM), b"Status: RO\n" + read_all(HAM)[0]])
    spam = folder_of(
        tmp_path / "spam",
        [*read_all(SPAM), read_all(HAM)[1], (NEW / "ham-code-review.eml").read_bytes()],
    )
    ran = cli("train", ham, spam)
    assert "Learned 30 ham, 31 spam" in ran.out
    assert "1 duplicate, 1 under both labels" in ran.out
    assert f"{ham}/001.eml and {spam}/030.eml" in ran.err
    assert f"{spam}/031.eml" in ran.out.partition("misfiled")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([HAM, "nowhere"], "nowhere"),
        ([HAM, "empty"], "no mail in empty"),
        ([HAM, f"{HAM}/../ham"], "both ham and spam"),
        ([HAM], "two paths"),
        (["--ham", HAM], "no spam"),
        *(([HAM, SPAM, f"--alpha={alpha}"], "alpha") for alpha in ("0", "-1", "nan", "inf", "x")),
        *(
            ([HAM, SPAM, f"--class={name}={NEW}"], "class")
            for name in ("a b", "A", "unsure", "x\ny", "../x")
        ),
        ([HAM, SPAM, "--min-count", 999], "--min-count"),
        ([HAM, SPAM, "-m", ""], "empty"),
        (["--from", "empty"], "tokenize"),
    ],
)
def test_bad_training_input_leaves_the_model_alone(arguments, cause, cli, model, monkeypatch):
    monkeypatch.chdir(model.parent)
    os.mkdir("empty")
    before = model.read_bytes()
    cli("train", *arguments).assert_refused(cause)
    assert model.read_bytes() == before


def test_a_missing_path_does_not_stop_the_others(cli, model):
    status, out, err = cli("classify", A_HAM, "nowhere", A_SPAM)
    assert (status, len(out.splitlines())) == (3, 2)
    assert "nowhere" in err


def test_an_error_that_cannot_be_printed_is_still_status_3():
    with open("/dev/full", "wb") as full:
        assert (
            subprocess.run([*COMMAND, "classify", "--exit-code", A_HAM], stderr=full).returncode
            == 3
        )


def test_a_closed_pipe_is_quiet(model):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "classify", HAM], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_is_quiet_and_leaves_the_model_alone(model, tmp_path):
    before = model.read_bytes()
    os.mkfifo(tmp_path / "slow")
    training = subprocess.Popen(
        [*COMMAND, "train", HAM, tmp_path / "slow"],
        stderr=subprocess.PIPE,
        # A shell starts a background job with SIGINT ignored, and its children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(tmp_path / "slow", "wb"):
        training.send_signal(signal.SIGINT)
    assert (training.communicate()[1], training.returncode) == (b"", 130)
    assert model.read_bytes() == before


def test_progress_shows_only_on_a_terminal():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(
        [*COMMAND, "train", HAM, SPAM], stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    assert b"Reading" in os.read(ours, 10_000)
    assert b"Reading" not in process("train", HAM, SPAM).stderr


@pytest.mark.parametrize("name", group.list_commands(None))
def test_each_command_has_an_example(name, cli):
    assert f"spamnb {name}" in cli(name, "--help").out.partition("Example:")[2]


def test_version_and_completion(cli):
    assert cli("--version").out == f"spamnb {spamnb.__version__}\n"
    asking = {"_SPAMNB_COMPLETE": "bash_complete", "COMP_WORDS": "spamnb cl", "COMP_CWORD": "1"}
    assert b"classify" in process(env=asking).stdout
