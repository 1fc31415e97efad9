"""Bring the arrays of an older model file up to the present format, in memory."""

from typing import Any

import numpy as np

from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.sparse_counts import SparseCounts
from spamnb.model.archive import Arrays
from spamnb.model.lessons import Lessons, taught_only_when_doubtful
from spamnb.score.curve import Sample
from spamnb.score.evidence import (
    MOST_REPETITION,
    RELEASE_1,
    Constants,
    Curve,
    repetition,
    variety_matching,
)
from spamnb.score.meaning import SCALE


def migrate(meta: dict[str, Any], arrays: Arrays) -> None:
    """Change the description and the arrays in place."""
    if meta["version"] < 2:
        _from_format_1(meta, arrays)
    if meta["version"] < 3:
        _lessons_from_format_2(arrays)
        if meta["settings"]["kind"] == "calibrated":
            _calibrated_from_format_2(arrays, meta["settings"]["max_features"] is not None)


def _from_format_1(meta: dict[str, Any], arrays: Arrays) -> None:
    meta["tuning"] = {}
    labels = arrays["lesson_labels"]
    blank = Lessons.bare(len(labels))._replace(tokenizers=np.ones_like(labels)).arrays()
    for name in ("digests", "labels", "sizes", "columns"):  # these were there from the start
        del blank[f"lesson_{name}"]
    arrays |= blank | {"constants": np.array(RELEASE_1), "meaning_curve": np.array(Curve())}


def _lessons_from_format_2(arrays: Arrays) -> None:
    """Their senders were not recorded, so each lesson is taken to have a source of its own."""
    blank = Lessons.bare(len(arrays["lesson_labels"])).arrays()
    arrays |= {
        name: blank[name] for name in ("lesson_handpicked", "lesson_sources", "lesson_facts")
    }
    lessons = Lessons.from_arrays(arrays)
    arrays["lesson_sources"] = lessons.lots.astype(np.uint32)
    arrays["lesson_handpicked"] = taught_only_when_doubtful(lessons)


def _calibrated_from_format_2(arrays: Arrays, selected_tokens: bool) -> None:
    """Split the counts into sides and extra classes, and give the model a variety.

    A sound model gets one that leaves its scores as they are. An upset one gets its true variety.
    Its held-out scores then no longer describe it, so it starts again from the cautious curve.
    """
    counts, messages, kind = arrays["counts"], arrays["messages"], Calibrated()
    kind.start(0, len(messages))
    kind.messages, kind.counts = messages, counts
    if len(messages) > 2:
        kind.extra = SparseCounts.from_dense(counts[:, 2:], first_label=2)
        wanted = counts.sum(axis=1, dtype=np.int32) - counts[:, 1]
        kind.counts = np.column_stack([wanted, counts[:, 1]])
    kind.constants = Constants.from_saved(arrays["constants"].tolist())
    kind.variety = np.array([np.count_nonzero(side) for side in kind.counts.T], float)
    can_tell = kind.constants != RELEASE_1 and not selected_tokens
    if can_tell and repetition(messages.tolist(), kind.variety.tolist()) > MOST_REPETITION:
        arrays["lesson_scored"] = np.zeros_like(arrays["lesson_scored"])
        no_scores = Sample(np.empty(0), np.empty(0))
        kind.curve, kind.meaning_curve = no_scores.curve(), no_scores._replace(scale=SCALE).curve()
    else:
        kind.variety = np.array(variety_matching(messages.tolist(), kind.variety.sum()))
        kind.curve, kind.meaning_curve = Curve(*arrays["curve"]), Curve(*arrays["meaning_curve"])
    kind.scored_sizes = kind.sizes
    arrays |= kind.arrays()
