"""Classify one message in a fresh process: no NumPy, and no time spent on the model's size."""

import math
import struct
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spamnb.mail.message import Message
from spamnb.mail.stamp import HEADER, stamp
from spamnb.model.location import model_path
from spamnb.model.lookup import EXTRA_CLASSES, TOKENS, Found, ModelFile, NeedsFullReader
from spamnb.score import facts
from spamnb.score.evidence import (
    LABEL_BITS,
    MOST_REPETITION,
    POLICY,
    RELEASE_1,
    Constants,
    Curve,
    Evidence,
    OneVsRest,
    repetition,
    variety_matching,
)
from spamnb.score.verdict import Cutoffs, Result, Tuning, VerdictRule, sides
from spamnb.sections import SECTIONS
from spamnb.tokens import tokenizer
from spamnb.tokens.runs import sections_by_key
from spamnb.tokens.sender_codes import fact_levels

_SAMPLED_BLOCKS, _MARGIN = 16, 0.7  # the margin allows for the error of so small a sample


class _Token(NamedTuple):
    section: int
    counts: Sequence[int]
    """In each class."""
    wanted: int
    """Its count in all wanted classes together."""


def stamped(
    raw: bytes,
    model: str | None = None,
    spam_cutoff: float | None = None,
    ham_cutoff: float | None = None,
) -> tuple[bytes, tuple[str, ...]]:
    """Return the message with our header, and the notes on it."""
    result = classify_once(raw, model_path(model), Cutoffs(spam_cutoff, ham_cutoff))
    return stamp(raw, {HEADER: result.header}), result.notes


def classify_once(raw: bytes, path: str, cutoffs: Cutoffs) -> Result:
    """Give the same result as `load(path).classify(raw)`, which it falls back on."""
    with suppress(OSError, NeedsFullReader), open(path, "rb", buffering=0) as file:
        model = ModelFile(file.fileno())
        if not model.meta["settings"].get("encoder"):
            return _by_lookup(raw, model, cutoffs)
        from spamnb.meaning.source import WITHOUT_MEANING, Unavailable, check_memory

        try:
            check_memory()
            return _by_whole_model(raw, path, cutoffs)
        except Unavailable as reason:
            note = reason.note
        except MemoryError:
            note = WITHOUT_MEANING + "the whole model does not fit in memory; raise the limit"
        result = _by_lookup(raw, model, cutoffs)
        return result._replace(notes=(*result.notes, note))
    return _by_whole_model(raw, path, cutoffs)


def _by_whole_model(raw: bytes, path: str, cutoffs: Cutoffs) -> Result:
    from spamnb.model.model import Model

    return Model.load(path, lessons=False).classify(raw, cutoffs)


def _by_lookup(raw: bytes, model: ModelFile, cutoffs: Cutoffs) -> Result:
    """Classify without meaning, reading only the counts of the message's own tokens."""
    settings, classes, version = (model.meta[key] for key in ("settings", "classes", "version"))
    if settings["kind"] != "calibrated" or model.meta["tokenizer"] > tokenizer.VERSION:
        raise NeedsFullReader
    messages, constants = model.numbers("messages", "q"), _constants(model)
    variety = _variety(model, messages, constants)
    message = Message(raw)
    sections = sections_by_key(tokenizer.token_runs(message, settings["words_only"]))
    known = list(model.find(TOKENS, sections, width=len(classes) if version < 3 else 2))
    by_class = [token.counts for token in known] if version < 3 else _by_class(model, known)
    tokens = [
        _Token(sections[token.key], counts, sides(counts)[0])
        for token, counts in zip(known, by_class, strict=True)
    ]

    def log_share(label: int) -> float:
        comparison = OneVsRest.of_wanted(label, messages, settings["alpha"], constants)
        return float(comparison.log_share(_score(comparison, tokens, label)))

    copies = [0, 0] if version < 3 else model.numbers("copies", "q")
    spam = OneVsRest.of_spam(messages, copies, variety, settings["alpha"], constants)
    total = _score(spam, tokens, 1)
    if constants.facts and not settings["words_only"]:
        total += constants.facts * _fact_evidence(model, message)
    log_odds = spam.log_odds(spam.centred(total), Curve(*model.numbers("curve", "d")))
    rival = max([0, *range(2, len(classes))], key=log_share) if len(classes) > 2 else 0
    policy = Tuning(**model.meta.get("tuning", {})).applied(POLICY)
    rule = VerdictRule(policy, classes, messages, cutoffs)
    return rule.result(log_odds, rival, rival, message.notes)


def _score(comparison: OneVsRest, tokens: list[_Token], label: int) -> float:
    """The score of one class against its rest. Tokens with equal counts are weighed once."""
    alike = Counter(
        (section, counts[label], wanted if label == 1 else wanted - counts[label])
        for section, counts, wanted in tokens
    )
    totals = Evidence(*([0.0] * len(SECTIONS) for _ in Evidence._fields))
    for (section, inside, outside), times in alike.items():
        for total, value in zip(totals, comparison.weigh(inside, outside, math.log), strict=True):
            total[section] += times * value
    return float(comparison.score(totals))


def _constants(model: ModelFile) -> Constants:
    if model.meta["version"] == 1:
        return RELEASE_1
    return Constants.from_saved(model.numbers("constants", "d"))


def _variety(model: ModelFile, messages: list[int], constants: Constants) -> list[float]:
    """Each side's variety. An older file has none, and one that may be upset needs correcting."""
    if model.meta["version"] >= 3:
        return model.numbers("variety", "d")
    sample = list(map(sides, model.first_counts(_SAMPLED_BLOCKS, len(messages))))
    estimate = [sum([counts[side] > 0 for counts in sample]) for side in (0, 1)]
    if constants != RELEASE_1 and repetition(messages, estimate) > _MARGIN * MOST_REPETITION:
        raise NeedsFullReader
    return variety_matching(messages)


def _by_class(model: ModelFile, known: list[Found]) -> list[Sequence[int]]:
    """Each token's count in every class. Ham's is what the extra classes leave of wanted mail's."""
    labels = range(2, len(model.meta["classes"]))
    cells = [token.column << LABEL_BITS | label for token in known for label in labels]
    found = {cell.key: cell.counts[0] for cell in model.find(EXTRA_CLASSES, cells, width=1)}
    by_class: list[Sequence[int]] = []
    for _, column, (wanted, spam) in known:
        extra = [found.get(column << LABEL_BITS | label, 0) for label in labels]
        by_class.append([max(wanted - sum(extra), 0), spam, *extra])
    return by_class


def _fact_evidence(model: ModelFile, message: Message) -> float:
    """The sum of the log ratios of the facts about the sender."""
    rows = list(struct.iter_unpack("<2q", model.whole("fact_counts")))
    return sum(
        facts.log_ratio(rows[fact * facts.LEVELS :][: facts.LEVELS], level)
        for fact, level in enumerate(fact_levels(message))
    )
