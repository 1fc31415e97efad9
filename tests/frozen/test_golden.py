"""What release 1.0.0 made of the project's own mail. See docs/format.md."""

import csv
import json
import shutil

import pytest

import spamnb
from spamnb.frozen import trait_columns
from spamnb.frozen.identity import identities, identity
from spamnb.frozen.keys import key_of
from spamnb.mail.message import ParsedMessage
from spamnb.tokens import traits
from tests.support import DATA, HAM, ROOT, SPAM

GOLDEN = DATA / "golden"


def pairs(name):
    return json.loads((GOLDEN / name).read_text("utf-8")).items()


def table(name):
    with open(GOLDEN / name, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_identities():
    for name, expected in pairs("identities.json"):
        assert identity((ROOT / name).read_bytes()).hex() == expected, name


@pytest.mark.parametrize(("escaped", "expected"), pairs("odd-identities.json"))
def test_identities_of_odd_messages(escaped, expected):
    raw = escaped.encode().decode("unicode_escape").encode("latin-1")
    assert identities(raw)[-1].hex() == expected


def test_keys():
    for token, expected in pairs("keys.json"):
        assert key_of(token.encode()) == expected, token


def test_trait_columns():
    for row in table("traits.tsv"):
        message = ParsedMessage((ROOT / row.pop("message")).read_bytes())
        levels = zip(trait_columns.LEVELS.values(), traits.categorical_traits(message), strict=True)
        found = [f"{value:.6f}" for value in traits.continuous_traits(message)]
        found += [f"{level}:{names[level]}" for names, level in levels]
        assert list(
            zip(trait_columns.CONTINUOUS + trait_columns.CATEGORICAL, found, strict=True)
        ) == list(row.items())


def test_format_1_models_keep_their_verdicts():
    rows = table("verdicts.tsv")
    messages = [(ROOT / row.pop("message")).read_bytes() for row in rows]
    for name in rows[0]:
        classifier = spamnb.load(DATA / "format-1" / name)
        found = [classifier.classify(raw).verdict for raw in messages]
        changes = [
            {row[name], now} for row, now in zip(rows, found, strict=True) if row[name] != now
        ]
        if name == "calibrated.npz":  # it knows 29 messages, and is unsure of most of this mail
            assert len(changes) <= 12
            assert all("unsure" in change for change in changes)
        else:
            assert len(changes) <= 1, name


def test_a_format_1_model_recognises_all_its_lessons(cli, tmp_path):
    shutil.copy(DATA / "format-1" / "sample.npz", tmp_path / "model.npz")
    assert "Learned 0 as ham; 30 needed" in cli("learn", "--ham", HAM).out
    assert "Forgot 30;" in cli("forget", SPAM).out
