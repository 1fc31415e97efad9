"""Classify one message in a fresh process: no NumPy, and no time spent on the model's size."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from spamnb.mail.message import ParsedMessage
from spamnb.model import care
from spamnb.model.lookup import CLASSES, FIRST_WITH_RECORDS, TOKENS, ModelFile, NeedsFullReader
from spamnb.score import tokens, total
from spamnb.score.facts import FACTS, LEVELS, weights
from spamnb.score.observed import Comparison, Observed, TokenSums
from spamnb.score.total import Curve
from spamnb.score.verdict import LABEL_BITS, Caution, Cutoffs, Result, Tuning, VerdictRule, sides
from spamnb.sections import SECTIONS
from spamnb.tokens import tokenizer
from spamnb.tokens.runs import sections_by_key
from spamnb.tokens.sender_codes import fact_levels


def classify_once(raw: bytes, path: str, cutoffs: Cutoffs) -> Result:
    """Give the same result as `load(path).classify(raw)`, which it falls back on."""
    with suppress(OSError, NeedsFullReader), open(path, "rb", buffering=0) as file:
        model = ModelFile(file.fileno())
        if not model.meta["settings"]["encoder"]:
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
    settings, classes = model.meta["settings"], model.meta["classes"]
    if settings["kind"] != "calibrated" or model.meta["tokenizer"] > tokenizer.VERSION:
        raise NeedsFullReader
    message = ParsedMessage(raw)
    sections = sections_by_key(tokenizer.token_runs(message, settings["words_only"]))
    known = list(model.find(TOKENS, sections, width=2))
    counted, unselected = (model.numbers(name, "q") for name in ("side_sizes", "unselected"))
    comparison = Comparison.of_spam(counted, unselected, settings["alpha"])
    counts = ((sections[key], spam, wanted) for key, _, (wanted, spam) in known)
    observed = _with_tokens(comparison, counts)
    curve, messages = Curve(*model.numbers("curves", "d")[:2]), model.numbers("messages", "q")
    caution = Caution()
    if not settings["words_only"]:
        rows, levels = model.pairs("fact_counts"), fact_levels(message)
        by_fact = [weights(rows[at : at + LEVELS]) for at in range(0, len(rows), LEVELS)]
        observed = observed._replace(facts=levels, fact_weights=by_fact)
        whole = sides(messages)[0], counted[0]
        caution = care.caution(levels[FACTS], _kind_counts(model, whole), whole, curve.slope)
    log_odds = curve.trusted_log_odds(total.score(observed), comparison)
    rival = 0
    if len(classes) > 2:
        rival = _likeliest_class(model, {token.column: sections[token.key] for token in known})
    policy = Tuning(**model.meta["tuning"]).applied(total.POLICY)
    rule = VerdictRule(policy, classes, messages, cutoffs)
    return rule.result(log_odds, rival, rival, message.notes, caution)


def _kind_counts(model: ModelFile, whole: care.Tally) -> Sequence[care.Tally]:
    if model.meta["version"] > FIRST_WITH_RECORDS:
        return model.pairs("kind_counts")
    found = {key: wanted for key, _, (wanted, _) in model.find(TOKENS, care.telling_keys(), 2)}
    return care.estimated_kinds(whole, found, model.meta["settings"]["max_features"])


def _likeliest_class(model: ModelFile, sections: Mapping[int, int]) -> int:
    """Choose among the wanted classes. `sections` has each token's, by the token's column."""
    sizes, alpha = model.numbers("class_sizes", "q"), model.meta["settings"]["alpha"]
    labels = [0, *range(2, len(sizes))]
    cells = [column << LABEL_BITS | label for column in sections for label in labels]
    counts, wanted = Counter[int](), Counter[int]()
    for cell, _, (count,) in model.find(CLASSES, cells, width=1):
        counts[cell] = count
        wanted[cell >> LABEL_BITS] += count

    def class_score(label: int) -> float:
        inside = {column: counts[column << LABEL_BITS | label] for column in wanted}
        own = (
            (sections[column], count, wanted[column] - count) for column, count in inside.items()
        )
        return float(total.class_score(_with_tokens(Comparison.of_class(label, sizes, alpha), own)))

    return max(labels, key=class_score)


def _with_tokens(comparison: Comparison, counts: Iterable[tuple[int, int, int]]) -> Observed:
    """Add up tokens, each given as its section and its counts in the class and in the rest."""
    sums = TokenSums(*([0.0] * len(SECTIONS) for _ in TokenSums._fields))
    for (section, inside, outside), times in Counter(counts).items():
        weighed = tokens.weigh(comparison, inside, outside, math)
        for by_section, value in zip(sums, weighed, strict=True):
            by_section[section] += times * value
    return Observed(math, comparison, sums)
