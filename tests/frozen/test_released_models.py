"""Models as each release saved them. See tests/data/README.md."""

import json
import shutil

import numpy as np
import pytest

import spamnb
from spamnb.classifying.filtering import classify_once
from spamnb.model import migration
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from tests.support import DATA, NEW, read_all

FORMS = DATA / "mail-forms"
SCORES = {
    f"{listed.parent.name}/{name}": scores
    for listed in sorted(DATA.glob("format-*/scores.json"))
    for name, scores in json.loads(listed.read_text()).items()
}


def is_converted(name):
    """Whether it is of the default kind, from before the present score."""
    return name < "format-4" and spamnb.load(DATA / name).kind == "calibrated"


@pytest.mark.parametrize("name", SCORES)
def test_they_keep_their_scores(name):
    classifier = spamnb.load(DATA / name)
    found = [classifier.classify((FORMS / each).read_bytes()).log_odds for each in SCORES[name]]
    if is_converted(name):
        assert np.argsort(found).tolist() == np.argsort([*SCORES[name].values()]).tolist()
    else:
        assert found == pytest.approx([*SCORES[name].values()], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("name", SCORES)
def test_saving_them_again_loses_no_count_and_no_lesson(name, tmp_path):
    Model.load(str(DATA / name)).write(str(tmp_path / "again.npz"))
    with np.load(DATA / name) as released, np.load(tmp_path / "again.npz") as again:
        renewed = {
            "meta",
            "fact_counts",
            "class_cells",
            "class_counts",
            "class_checks",
            "class_index",
            "checks",
        }
        if name.startswith("format-4"):
            renewed = {"meta", "fact_counts", "lesson_records"}
            old, new = released["lesson_records"], again["lesson_records"]
            for field in old.dtype.names:
                widened = [each + b"\xff\xff" for each in old["facts"].tolist()]
                assert new[field].tolist() == (widened if field == "facts" else old[field].tolist())
            if "fact_counts" in released:
                assert np.array_equal(released["fact_counts"], again["fact_counts"][:8])
        for array in set(released) & set(again) - (renewed if name < "format-5" else {"meta"}):
            assert np.array_equal(released[array], again[array]), array
        assert {"keys", "messages", "lesson_columns"} <= set(again)
        assert "lesson_tokens" not in again
        if "lesson_digests" in released:
            records = again["lesson_records"]
            assert records["digest"].tobytes() == released["lesson_digests"].tobytes()
            assert np.array_equal(records["label"], released["lesson_labels"])


def test_a_bug_in_a_migration_is_not_called_damage(cli, monkeypatch):
    monkeypatch.setattr(migration, "_lessons", lambda arrays, version: arrays["misspelt"])
    complaint = cli("info", "-m", DATA / "format-3" / "calibrated.npz").err
    assert "internal error" in complaint
    assert "damaged" not in complaint


def test_format_3s_copies_are_no_longer_counted():
    model = Model.load(str(DATA / "format-3" / "notices.npz"))
    assert model.messages == {"ham": 430, "spam": 30}
    assert model.counted == {"ham": 40, "spam": 30}
    assert model.kind.counts.max() <= 40
    verdicts = [model.classify(raw, Cutoffs()).verdict for raw in read_all(NEW)]
    assert verdicts == ["ham", "ham", "spam", "spam"]


@pytest.mark.parametrize(
    "name",
    [
        "format-1/calibrated.npz", "format-2/calibrated.npz", "format-2/learned.npz",
        "format-2/classes.npz", "format-3/calibrated.npz", "format-4/calibrated.npz",
        "format-5/calibrated.npz",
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
        counts = model.kind.by_class.dense(np.arange(len(model.keys)), 3)
        counts[:, 1] = model.kind.counts[:, 1]
        assert np.array_equal(counts, arrays["counts"])


@pytest.mark.parametrize(
    "name", ["format-2/classes.npz", *(f"format-{version}/calibrated.npz" for version in (3, 4, 5))]
)
def test_they_keep_their_extra_class_in_filter_too(name):
    classifier, lessons = spamnb.load(DATA / name), sorted(FORMS.glob("*.eml"))[:13]
    for path, label in zip(lessons, ["ham"] * 8 + ["notes"] * 5, strict=True):
        whole = classifier.classify(path.read_bytes())
        looked_up = classify_once(path.read_bytes(), str(DATA / name), Cutoffs())
        assert whole.verdict == looked_up.verdict == label
        assert looked_up.log_odds == pytest.approx(whole.log_odds)
