"""Models as each release saved them. See tests/data/README.md."""

import json
import shutil

import numpy as np
import pytest

import spamnb
from spamnb.classifying.filtering import classify_once
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from tests.support import DATA

FORMS = DATA / "mail-forms"
SCORES = {
    f"{listed.parent.name}/{name}": scores
    for listed in sorted(DATA.glob("format-*/scores.json"))
    for name, scores in json.loads(listed.read_text()).items()
}


@pytest.mark.parametrize("name", SCORES)
def test_they_keep_their_scores(name):
    classifier = spamnb.load(DATA / name)
    for message, log_odds in SCORES[name].items():
        found = classifier.classify((FORMS / message).read_bytes()).log_odds
        assert found == pytest.approx(log_odds, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("name", SCORES)
def test_saving_them_again_loses_no_array(name, tmp_path):
    Model.load(str(DATA / name)).write(str(tmp_path / "again.npz"))
    with np.load(DATA / name) as released, np.load(tmp_path / "again.npz") as again:
        for array in set(released) - {"meta"}:
            kept = again[array][: len(released[array])] if array == "constants" else again[array]
            assert np.array_equal(released[array], kept), array


@pytest.mark.parametrize(
    "name",
    [
        "format-1/calibrated.npz", "format-2/calibrated.npz", "format-2/learned.npz",
        "format-2/classes.npz", "format-3/calibrated.npz",
    ],
)  # fmt: skip
def test_they_still_forget(name, cli, tmp_path):
    shutil.copy(DATA / name, tmp_path / "model.npz")
    cli("forget", FORMS)
    described = cli("info", "--json").json()
    assert described["messages"] == {"ham": 0, "spam": 0}
    assert described["vocabulary"] < 10  # tokens that today's tokenizer no longer gives


def test_they_keep_their_tuning(cli):
    following, fixed = (
        cli("info", "--json", "-m", DATA / "format-2" / name).json()["tuning"]
        for name in ("calibrated.npz", "learned.npz")
    )
    assert following["lose"] == 0.5
    assert fixed == {"spam_cutoff": 0.9, "ham_cutoff": 0.2, "lose": None}


def test_the_full_columns_of_format_2_become_sparse_without_loss(tmp_path):
    released, again = DATA / "format-2" / "classes.npz", str(tmp_path / "again.npz")
    Model.load(str(released)).write(again)
    model = Model.load(again)
    with np.load(released) as arrays:
        assert np.array_equal(model.kind.class_counts(np.arange(len(model.keys))), arrays["counts"])


@pytest.mark.parametrize("name", ["format-2/classes.npz", "format-3/calibrated.npz"])
def test_they_keep_their_extra_class_in_filter_too(name):
    classifier, lessons = spamnb.load(DATA / name), sorted(FORMS.glob("*.eml"))[:13]
    for path, label in zip(lessons, ["ham"] * 8 + ["notes"] * 5, strict=True):
        whole = classifier.classify(path.read_bytes())
        looked_up = classify_once(path.read_bytes(), str(DATA / name), Cutoffs())
        assert whole.verdict == looked_up.verdict == label
        assert looked_up.log_odds == pytest.approx(whole.log_odds)
