"""What a model keeps for `--meaning`: its lessons' vectors, and what they add to their scores."""

from collections.abc import Sequence

import numpy as np

from spamnb.meaning.density import Densities, Vectors
from spamnb.meaning.encoder import PROBE, encode
from spamnb.meaning.source import Unavailable
from spamnb.model.lessons import Lessons
from spamnb.model.model import Model
from spamnb.score import meaning
from spamnb.score.calibration import NO_SCORE

MOST_KEPT = 5_000
"""Of each side's counted lessons, the newest. Every message is compared with them all."""


def add_lessons(model: Model, added: Lessons, given: Sequence[Vectors | None]) -> None:
    """Add new lessons to the model, each with its vector if it has one and is counted."""
    rows = [row for row, vector in enumerate(given) if vector is not None]
    if not (rows and model.settings.encoder):
        model.lessons = model.lessons.plus(added)
        return
    vectors = np.concatenate([vector for vector in given if vector is not None])
    counted = added.counted[rows]
    added.records["vector"][rows] = vectors.shape[1] * counted
    model.lessons = _newest(model.lessons.plus(added._replace(vectors=vectors[counted].ravel())))
    if densities := Densities.of(*model.lessons.vectors_by_side()):
        held_out = meaning.weigh(densities.nearness(vectors, learned=True), np)
        places = model.lessons.rows_of(added.records["digest"][rows].tolist())
        had = model.lessons.records["meaning"][places]
        model.lessons.records["meaning"][places] = np.where(had == NO_SCORE, held_out, had)


def _newest(lessons: Lessons) -> Lessons:
    """Drop each side's oldest vectors, beyond the most that are kept."""
    sizes, kept = lessons.records["vector"], lessons.records["vector"] > 0
    for side in lessons.sides:
        kept[np.flatnonzero(kept & side)[:-MOST_KEPT]] = False
    vectors = lessons.vectors[kept.repeat(sizes)]
    sizes *= kept
    return lessons._replace(vectors=vectors)


def warnings(model: Model) -> list[str]:
    """Warn of lessons that have no vector, and of an encoder that does not work."""
    if not (encoder := model.settings.encoder):
        return []
    records = model.lessons.records
    newest = (records[side & model.lessons.counted][-MOST_KEPT:] for side in model.lessons.sides)
    lacking = sum(int((side["vector"] == 0).sum()) for side in newest)
    cure = "`spamnb train --meaning` again would give them one"
    found = [f"{lacking:,} lessons have no vector; {cure}"] if lacking else []
    try:
        encode(encoder, [PROBE])
    except Unavailable as reason:
        found.append(f"mail is {reason.note}")
    return found
