"""Save small models in the present format: `python -m tests.frozen.save_models`.

Run it until the format is released. After that, its models are never made again.
"""

import json
import shutil
import tempfile
from pathlib import Path

import spamnb
from spamnb.cli.app import run
from spamnb.kinds import KINDS
from spamnb.model.lookup import VERSION
from tests.support import DATA

MAIL = sorted((DATA / "mail-forms").glob("*.eml"))
SCORED = [MAIL[number - 1] for number in (5, 12, 24, 29)]


def command(model, *arguments):
    assert run([*map(str, arguments), "-m", str(model)]) == 0


def make(kind, model):
    mail = [word for path in MAIL[:14] for word in ("--ham", path)]
    mail += [word for path in MAIL[14:] for word in ("--spam", path)]
    if kind != "calibrated":
        command(model, "train", *mail, "--kind", kind, "--min-count", 2)
        return
    command(model, "train", *mail)
    for path in MAIL[8:13]:
        spamnb.learn(path.read_bytes(), "notes", model)
    spamnb.forget(MAIL[-1].read_bytes(), model)
    command(model, "tune", "--lose", 0.5)


def main():
    folder, scores = DATA / f"format-{VERSION}", {}
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for kind in KINDS:
            make(kind, model := Path(scratch, f"{kind}.npz"))
            classifier = spamnb.load(shutil.copyfile(model, folder / model.name))
            scores[model.name] = {
                path.name: classifier.classify(path.read_bytes()).log_odds for path in SCORED
            }
    (folder / "scores.json").write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    main()
