"""A course's exercises, against scikit-learn on the same rows."""

import csv
import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

import spamnb
from spamnb.kinds import KINDS
from tests.support import A_HAM, A_SPAM, DATA, HAM, NEW, SPAM, folder_of, mail

WORDS = "lunch today mother train garden free prize win cash offer".split()
TEXTBOOK = {"multinomial": MultinomialNB, "bernoulli": BernoulliNB}


def drawn_rows(count, seed):
    """Distinct texts. Ham leans to the first words, and spam to the last."""
    dice, rows = random.Random(seed), {}
    while len(rows) < count:
        label = dice.choice(["ham", "ham", "spam"])
        weights = range(10, 0, -1) if label == "ham" else range(1, 11)
        rows[" ".join(dice.choices(WORDS, weights, k=dice.randint(5, 8)))] = label
    return list(rows.items())


def table_of(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return f"--table={path}"


def matrix_of(rows):
    texts, labels = zip(*rows, strict=True)
    return CountVectorizer(vocabulary=WORDS).transform(texts), labels


def counted(result):
    return [[row["ham"], row["spam"]] for row in result["confusion"].values()]


@pytest.mark.parametrize("kind", TEXTBOOK)
def test_a_saved_model_is_measured_on_a_test_file(kind, cli, tmp_path):
    train, test, path = drawn_rows(80, 0), drawn_rows(60, 1), tmp_path / "course.npz"
    cli("train", table_of(tmp_path / "a.csv", train), "--kind", kind, "--words-only", "-m", path)
    test_file = table_of(tmp_path / "b.csv", test)
    before = path.read_bytes(), sorted(tmp_path.iterdir())
    ran = cli("evaluate", "-m", path, test_file, "--json")
    (result,) = ran.json()["results"]
    theirs, (x, labels) = TEXTBOOK[kind]().fit(*matrix_of(train)), matrix_of(test)
    assert counted(result) == confusion_matrix(labels, theirs.predict(x)).tolist()
    auc = roc_auc_score(labels, theirs.predict_proba(x)[:, 1])
    assert result["one_minus_auc"] == pytest.approx(100 - 100 * auc)
    assert "has learned" not in ran.err
    assert (path.read_bytes(), sorted(tmp_path.iterdir())) == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_gives_the_verdicts_of_classify(kind, cli, tmp_path):
    cli("train", HAM, SPAM, f"--class=forms={DATA / 'mail-forms'}", "--kind", kind)
    path, tested = tmp_path / "model.npz", {"ham": DATA / "mail-forms", "spam": NEW}
    (result,) = cli("evaluate", "-m", path, *tested.values(), "--json").json()["results"]
    for label, folder in tested.items():
        verdicts = [each["verdict"] for each in cli("classify", folder, "--json").json_lines()]
        row = result["confusion"][label]
        assert sorted(verdicts) == sorted(name for name in row for _ in range(row[name]))


def test_a_saved_model_keeps_its_tuning_unless_cutoffs_are_given(cli, model):
    def caught(*options):
        (result,) = cli("evaluate", "-m", model, A_HAM, A_SPAM, "--json", *options).json()[
            "results"
        ]
        return result["recall"]

    assert caught() == 100
    assert cli("tune", "--spam-cutoff=1").status == 0
    assert (caught(), caught("--spam-cutoff=0.5")) == (0, 100)


def test_testing_on_learned_mail_is_pointed_out(cli, model, tmp_path):
    ran = cli("evaluate", "-m", model, HAM, A_SPAM, "--report", tmp_path / "report.html")
    assert (ran.status, "has learned 30 of these 31 messages" in ran.err) == (0, True)
    assert "has learned 30 of these 31" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "option", ["--kind=calibrated", "--alpha=1", "--protocol=folds", "--meaning", "--words-only"]
)
def test_a_saved_model_takes_no_option_of_training(option, cli, model):
    cli("evaluate", "-m", model, HAM, SPAM, option).assert_refused(option.partition("=")[0])


def test_a_missing_model_or_class_is_named(cli, model, tmp_path):
    cli("evaluate", "-m", tmp_path / "none", HAM, SPAM).assert_refused("no model")
    ran = cli("evaluate", "-m", model, A_HAM, folder_of(tmp_path / "copy", [A_HAM.read_bytes()]))
    assert (ran.status, "no spam" in ran.err.splitlines()[-1]) == (3, True), ran.err


@pytest.mark.parametrize("alpha", [1, 0.1])
@pytest.mark.parametrize("kind", TEXTBOOK)
def test_the_most_telling_words(kind, alpha, cli, tmp_path):
    rows = drawn_rows(80, 0)
    options = table_of(tmp_path / "a.csv", rows), "--kind", kind, "--alpha", alpha
    found = cli("words", *options, "--top=3", "--json").json()
    theirs = TEXTBOOK[kind](alpha=alpha).fit(*matrix_of(rows))
    toward_spam = theirs.feature_log_prob_[1] - theirs.feature_log_prob_[0]
    for name, weights in {"ham": -toward_spam, "spam": toward_spam}.items():
        assert found[name] == [
            {
                "word": WORDS[at],
                "weight": pytest.approx(weights[at]),
                "counts": dict(zip(theirs.classes_, theirs.feature_count_[:, at], strict=True)),
            }
            for at in np.argsort(-weights)[:3]
        ]
    assert not (tmp_path / "model.npz").exists()


def test_each_class_lists_only_words_that_tell_for_it(cli, tmp_path):
    bodies = {"ham": "the lunch", "spam": "the prize", "bills": "the invoice"}
    ham, spam, bills = (folder_of(tmp_path / name, [mail(bodies[name])]) for name in bodies)
    found = cli("words", ham, spam, f"--class=bills={bills}", "--json").json()
    listed = {name: [each["word"] for each in own] for name, own in found.items()}
    assert listed == {"ham": ["lunch"], "spam": ["prize"], "bills": ["invoice"]}


def test_listed_tokens_cannot_drive_a_terminal(cli, tmp_path):
    spam = folder_of(tmp_path / "spam", [mail("a\x1b[2Jb", headers="X-Mailer: \x1b[2J\n")])
    ran = cli("words", A_HAM, spam, "--all-tokens", "--top=999")
    assert "x-mailer" in ran.out
    assert "\x1b" not in ran.out


def rows_with_copies():
    """More than one batch of them, and one text under both labels."""
    rows = random.Random(0).choices(drawn_rows(60, 0), k=400)
    return [*rows, ("free lunch", "spam"), ("free lunch", "ham"), ("free lunch", "ham")]


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("kind", TEXTBOOK)
def test_with_duplicates_kept_the_model_is_the_textbooks(kind, exported, cli, tmp_path):
    rows = rows_with_copies()
    given = table_of(tmp_path / "a.csv", rows), "--keep-duplicates", "--words-only"
    if exported:
        assert cli("tokenize", *given, "-o", tmp_path / "matrices").status == 0
        given = "--from", tmp_path / "matrices"
    assert "Skipped" not in cli("train", *given, "--kind", kind).out
    theirs, test = TEXTBOOK[kind]().fit(*matrix_of(rows)), drawn_rows(20, 1)
    assert list(spamnb.load().messages.values()) == theirs.class_count_.tolist()
    ours = cli("classify", table_of(tmp_path / "b.csv", test), "--json").json_lines()
    expected = theirs.predict_proba(matrix_of(test)[0])[:, 1]
    assert [each["probability"] for each in ours] == pytest.approx(expected)


def test_kept_duplicates_are_all_tested_and_stay_in_one_fold(cli, tmp_path):
    # No two texts share a word, so only a copy among the training rows could tell a label.
    rows = [(a + b + "word", "ham" if a < "d" else "spam") for a in "abcde" for b in "abcd"] * 3
    given = table_of(tmp_path / "a.csv", rows), "--words-only", "--kind=multinomial", "--json"
    (once,) = cli("evaluate", *given).json()["results"]
    (kept,) = cli("evaluate", *given, "--keep-duplicates").json()["results"]
    assert (counted(once), counted(kept)) == ([[12, 0], [8, 0]], [[36, 0], [24, 0]])


@pytest.mark.parametrize("kind", ["calibrated", "multinomial"])
def test_kept_duplicates_give_one_model_in_any_order(kind, cli, tmp_path):
    rows, saved = rows_with_copies()[:-3], []
    for number, order in enumerate([rows, rows[::-1]]):
        path = tmp_path / f"{number}.npz"
        table = table_of(tmp_path / "a.csv", order)
        assert cli("train", table, "--keep-duplicates", "--kind", kind, "-m", path).status == 0
        saved.append(path.read_bytes())
    assert saved[0] == saved[1]
    assert sum(spamnb.load(path).messages.values()) == 400
