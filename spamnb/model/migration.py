"""Check a saved model's arrays, and bring those of an older format up to the present one."""

import numpy as np

from spamnb.corpus.vocabulary import Vocabulary
from spamnb.kinds.arrays import Bools, Ints
from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.kind import Kind
from spamnb.kinds.sparse_counts import SparseCounts
from spamnb.model import care
from spamnb.model.archive import Arrays
from spamnb.model.lessons import RECORD, Lessons, new_records
from spamnb.model.lookup import FIRST_WITH_RECORDS, OLDER_LESSONS_TIME, VERSION
from spamnb.model.settings import Settings
from spamnb.score import facts
from spamnb.score.calibration import NO_SCORE
from spamnb.score.constants import FEWEST_LESSONS
from spamnb.score.counting import Counted
from spamnb.score.verdict import sides

NO_LONGER_KEPT = frozenset(["lesson_tokens"])
"""Formats 2 and 3 kept some lessons' words together. They are not even read."""
_FOR_EACH_LESSON = {
    1: "digests labels sizes",
    2: "digests labels sizes tokenizers taught scores scored vector_sizes",
    3: "digests labels sizes tokenizers taught scores scored vector_sizes facts sources",
    4: "records",
    5: "records",
}
_OF_THE_DEFAULT_KIND = {
    1: ["messages", "counts", "curve"],
    2: ["messages", "counts", "curve"],
    3: ["messages", "counts", "curve", "class_cells", "class_counts"],
    4: [*{*Calibrated.learned} - {"kind_counts"}, "curves", "class_cells", "class_counts"],
    5: [*Calibrated.learned, "curves", "class_cells", "class_counts"],
}
_OLDER_FACTS = 8  # before the relay's name, and with no kind of mail after them
_OLDER_FIELDS = [("facts", f"V{_OLDER_FACTS}") if f[0] == "facts" else f for f in RECORD.descr]
_RECORDS = {4: np.dtype(_OLDER_FIELDS), 5: RECORD}
_COPY = 1  # format 3's source of a lesson whose text many others repeat


def are_whole(arrays: Arrays, version: int, kind: Kind, classes: int) -> bool:
    """Say whether a file has the arrays that its format and kind call for, in sizes that agree."""
    if version not in _FOR_EACH_LESSON:
        return False
    of_lessons = [f"lesson_{name}" for name in _FOR_EACH_LESSON[version].split()]
    is_default = isinstance(kind, Calibrated)
    needed = ["keys", "lesson_columns", *of_lessons, *["lesson_vectors"] * (version > 1)]
    if {*needed, *(_OF_THE_DEFAULT_KIND[version] if is_default else kind.learned)} - arrays.keys():
        return False
    counts_shape = len(arrays["keys"]), 2 if is_default and version > 2 else classes
    return (
        arrays["messages"].shape == (classes,)
        and ("counts" not in arrays or arrays["counts"].shape == counts_shape)
        and len({arrays[name].shape[:1] for name in of_lessons}) == 1
        and (version not in _RECORDS or arrays["lesson_records"].dtype == _RECORDS[version])
    )


def migrate(arrays: Arrays, version: int, kind: Kind, settings: Settings) -> None:
    """Change the arrays in place. Before format 4 there are no curves, so the caller fits them."""
    if version < FIRST_WITH_RECORDS:
        lessons = _lessons(arrays, version)
        if isinstance(kind, Calibrated):
            arrays |= _default_kind(arrays, version, lessons).arrays()
        arrays |= lessons.arrays()
    elif version == FIRST_WITH_RECORDS:
        arrays["lesson_records"] = arrays["lesson_records"].astype(RECORD)
        Lessons(arrays["lesson_records"]).facts[:, _OLDER_FACTS:] = facts.UNKNOWN
    if version < VERSION and isinstance(kind, Calibrated):
        more_facts = facts.FACTS - len(arrays["fact_counts"])
        arrays["fact_counts"] = np.pad(arrays["fact_counts"], [(0, more_facts), (0, 0), (0, 0)])
        arrays["kind_counts"] = _kind_counts(arrays, settings)


def _kind_counts(arrays: Arrays, settings: Settings) -> Ints:
    columns = Vocabulary(arrays["keys"]).columns_of(np.array(care.telling_keys(), np.uint64))
    known = columns[columns >= 0]
    wanted = zip(arrays["keys"][known].tolist(), arrays["counts"][known, 0].tolist(), strict=True)
    whole = sides(arrays["messages"].tolist())[0], int(arrays["side_sizes"][0])
    return np.array(care.estimated_kinds(whole, dict(wanted), settings.max_features), np.int64)


def _lessons(arrays: Arrays, version: int) -> Lessons:
    """Make the records. The older formats counted every lesson, and knew no time."""
    records = new_records(list(map(bytes, arrays["lesson_digests"])))
    records["label"], records["columns"] = arrays["lesson_labels"], arrays["lesson_sizes"]
    records["number"], records["counted"] = np.arange(len(records)), Counted.UNSELECTED
    records["tokenizer"] = arrays.get("lesson_tokenizers", 1)
    Lessons(records).facts[:, :_OLDER_FACTS] = arrays.get("lesson_facts", facts.UNKNOWN)
    if version == 1:
        return Lessons(records, arrays["lesson_columns"])
    records["time"] = OLDER_LESSONS_TIME * arrays["lesson_taught"]
    (plain, with_meaning), scored = arrays["lesson_scores"].T, arrays["lesson_scored"].T
    records["score"] = np.where(scored[0], plain, NO_SCORE)
    records["meaning"] = np.where(scored[1], with_meaning - plain, NO_SCORE)
    records["vector"] = arrays["lesson_vector_sizes"]
    return Lessons(records, arrays["lesson_columns"], arrays["lesson_vectors"])


def _default_kind(arrays: Arrays, version: int, lessons: Lessons) -> Calibrated:
    """Make the default kind's counts, and complete the records for it."""
    kind, messages, records = Calibrated(), arrays["messages"], lessons.records
    kind.start(0, len(messages))
    kind.messages, kind.counts = messages, arrays["counts"]
    if len(messages) > 2:
        _part_the_classes(kind, arrays, version)
        records["in_class"] = lessons.sides[0]
    for side, own in enumerate(lessons.sides):
        if version == 3:
            _discount_copies(kind, side, own, own & (arrays["lesson_sources"] == _COPY), lessons)
        levels = lessons.facts[own & lessons.counted, : facts.FACTS]
        kind.side_sizes[side] = kind.unselected[side] = len(levels)
        rows, told = np.nonzero(levels != facts.UNKNOWN)
        np.add.at(kind.fact_counts[:, :, side], (told, levels[rows, told]), 1)
    # The saved scores lack the facts.
    records["score"] += sum(map(facts.weigh, kind.fact_weights, lessons.facts.T))
    was_called_spam = records["score"] > arrays["curve"][1]
    is_scored_correction = (records["time"] > 0) & (records["score"] != NO_SCORE)
    records["corrected"] = is_scored_correction & (was_called_spam != lessons.sides[1])
    return kind


def _part_the_classes(kind: Calibrated, arrays: Arrays, version: int) -> None:
    """Give every wanted class, ham too, counts of its own beside those of the two sides."""
    if version == 3:
        extra = SparseCounts(arrays["class_cells"], arrays["class_counts"])
        left = np.maximum(kind.counts[:, 0] - extra.totals(len(kind.counts)), 0)
        ham = SparseCounts.from_dense(left.astype(np.int32)[:, None])
        cells, counts = np.r_[ham.cells, extra.cells], np.r_[ham.counts, extra.counts]
        kind.by_class = SparseCounts(np.sort(cells), counts[np.argsort(cells)])
    else:
        spam = kind.counts[:, 1].copy()
        kind.counts[:, 1] = 0
        kind.by_class = SparseCounts.from_dense(kind.counts)
        kind.counts = np.column_stack([kind.counts.sum(axis=1, dtype=np.int32), spam])
    kind.class_sizes = kind.messages * (np.arange(len(kind.messages)) != 1)


def _discount_copies(
    kind: Calibrated, side: int, own: Bools, copies: Bools, lessons: Lessons
) -> None:
    """Take a side's copies, beyond the first few, out of its counts, as format 3 did in scoring.

    Their tokens are not known, but a count that exceeds the other lessons must include them. Only
    some copies may have such a token, so it stays in at least a quarter of the others.
    """
    surplus = np.flatnonzero(copies)[FEWEST_LESSONS:]
    others, counts = own.sum() - len(surplus), kind.counts[:, side]
    counts[counts > others] = np.maximum(counts[counts > others] - len(surplus), others // 4)
    lessons.records["counted"][surplus] = Counted.NO
