"""Explain why a message got its verdict."""

import textwrap
from typing import NamedTuple

import numpy as np

from spamnb.corpus.batch import Batch, extract
from spamnb.decision.decide import Decision
from spamnb.frozen.trait_columns import CATEGORICAL, CONTINUOUS, LEVELS
from spamnb.kinds.arrays import Contributions, Features, Ints
from spamnb.model.model import Model
from spamnb.score.verdict import HAM, SPAM, UNSURE, Cutoffs, Result
from spamnb.sections import PARTS
from spamnb.text import printable
from spamnb.tokens.phrases import in_words
from spamnb.tokens.sender_facts import FACTS

CLUES_EACH_WAY = 8
_CLUES_ON_SCREEN, _FACTS_ON_SCREEN, _SCREEN_WIDTH = 10, 3, 80
_NEGLIGIBLE = 0.0005  # would print as zero
_FACTS, _MEANING, _TRAITS, _BASELINE = "facts", "meaning", "traits", "baseline"


class Clue(NamedTuple):
    """One feature of a message, and what it adds to the score."""

    feature: str
    weight: float
    """Its part of the score; positive is toward spam."""
    ham: float
    spam: float
    """How often training saw it in ham and in spam. For a continuous trait, its means there;
    for meaning, the cosine of the nearest message in each."""
    coefficient: float | None = None
    """The trait's weight in the model's logistic form, if it has one."""


class Explanation(NamedTuple):
    result: Result
    score: float
    """Before calibration. It is the sum of the clues' weights and the remainder."""
    clues: list[Clue]
    remainder: float
    """The weaker features, the facts about the sender, and what every message gets: the prior."""
    against: str = HAM
    """The class that spam is weighed against."""


class Part(NamedTuple):
    """One part of a message, such as its subject, with its strongest clues."""

    name: str
    weight: float
    """The parts' weights add up to the score."""
    clues: list[Clue]


def break_down(model: Model, raw: bytes, cutoffs: Cutoffs) -> tuple[Explanation, list[Part]]:
    """Split a message's spam score into the parts of the message and the strongest clues."""
    batch = extract([raw], model.settings.needs._replace(names=True))
    features = model.vocabulary.features_of(batch)
    result = model.results(features, cutoffs, batch.notes)[0]
    if model.verdict_rule(cutoffs).cannot_score:
        return Explanation(result, 0.0, [], 0.0), []
    rival = model.kind.rival(features)
    blocks, baseline = model.kind.contributions(features, rival)
    clues, remainder, parts = itemise(model, batch, blocks, baseline, (rival, 1))
    score = model.kind.raw_score(features, rival)
    return Explanation(result, score, clues, remainder, model.classes[rival]), parts


def itemise(
    model: Model, batch: Batch, blocks: list[Contributions], baseline: float, sides: tuple[int, int]
) -> tuple[list[Clue], float, list[Part]]:
    """The strongest clues of one message's score, the weight of the rest, and its parts.

    `sides` are the classes that a negative and a positive weight speak for.
    """
    features = model.vocabulary.features_of(batch)
    places = [(block, at) for block in blocks for at in range(len(block.weights))]
    weights = np.concatenate([block.weights for block in blocks])
    part_of = np.array([name for block in blocks for name in _part_names(block, features)])
    order = np.argsort(-np.abs(weights), kind="stable")[: (np.abs(weights) > _NEGLIGIBLE).sum()]
    facts, order = order[part_of[order] == _FACTS], order[part_of[order] != _FACTS]

    def clues(numbers: Ints) -> list[Clue]:
        return [_clue(model, batch, *places[number], sides) for number in map(int, numbers)]

    for_spam, for_ham = order[weights[order] > 0], order[weights[order] < 0]
    shown = np.concatenate([for_spam[:CLUES_EACH_WAY], for_ham[:CLUES_EACH_WAY]])
    remainder = baseline + float(np.delete(weights, shown).sum())
    names = [*PARTS.values()] if model.settings.uses_tokens else []
    others = order[: _CLUES_ON_SCREEN - min(len(facts), _FACTS_ON_SCREEN)]
    parts, listed = [], np.union1d(np.r_[others, facts], np.flatnonzero(part_of == _MEANING))
    strongest = listed[np.argsort(-np.abs(weights[listed]), kind="stable")]
    for name in dict.fromkeys([*names, *part_of.tolist()]):
        own = part_of == name
        parts.append(Part(name, float(weights[own].sum()), clues(strongest[own[strongest]])))
    if baseline:
        parts.append(Part(_BASELINE, baseline, []))
    return clues(shown), remainder, parts


def _part_names(block: Contributions, features: Features) -> list[str]:
    if block.block != "tokens":
        return [block.block if block.block in (_FACTS, _MEANING) else _TRAITS] * len(block.columns)
    tokens = features.tokens
    sections = dict(zip(tokens.column.tolist(), tokens.section.tolist(), strict=True))
    return [PARTS[sections[column]] for column in block.columns.tolist()]


def _clue(
    model: Model, batch: Batch, block: Contributions, at: int, sides: tuple[int, int]
) -> Clue:
    column, seen = int(block.columns[at]), block.by_class[at].tolist()
    if block.block == "tokens":
        feature = batch.names[int(model.keys[column])].decode()
    elif block.block == _FACTS and batch.facts is not None:
        name, levels = list(FACTS.items())[column]
        feature = f"{name}={list(levels)[batch.facts[0, column]]}"
    elif block.block == _MEANING:
        feature = "meaning=nearest"
    elif block.block == "continuous":
        feature = f"{CONTINUOUS[column]}={batch.continuous[0, column]:.2f}"
    else:
        name = CATEGORICAL[column]
        feature = f"{name}={LEVELS[name][batch.categorical[0, column]]}"
    coefficient = None if block.coefficients is None else float(block.coefficients[at])
    return Clue(feature, float(block.weights[at]), seen[sides[0]], seen[sides[1]], coefficient)


def as_json(explanation: Explanation, parts: list[Part]) -> dict[str, object]:
    """The result's fields, the explanation's, the parts' weights and the facts about the sender."""
    facts = [
        clue._asdict() | {"words": _in_words(part.name, clue.feature)}
        for part in parts
        if part.name == _FACTS
        for clue in part.clues
    ]
    return explanation.result._asdict() | {
        "score": explanation.score,
        "clues": [clue._asdict() for clue in explanation.clues],
        "remainder": explanation.remainder,
        "against": explanation.against,
        "parts": {part.name: part.weight for part in parts},
        "facts": facts,
    }


def describe(explanation: Explanation, parts: list[Part], toward: str = SPAM) -> str:
    """Write two tables for a terminal: the parts, whose rounded figures add up, and their clues.

    `toward` is the class that was explained: spam, or the name given to `explain_class`.
    """
    result, score, _, _, against = explanation
    linear = any(clue.coefficient is not None for part in parts for clue in part.clues)

    widths = max(len(against), 6), max(len(toward), 6)

    def figures(weight: str, ham: str, spam: str, coefficient: str) -> str:
        line = f"{weight:>9} {ham:>{widths[0]}} {spam:>{widths[1]}} "
        return line + (f"{coefficient:>11}  " if linear else " ")

    def seen(value: float) -> str:
        return f"{value:.2f}" if isinstance(value, float) else str(value)

    running_totals = np.cumsum([0] + [part.weight for part in parts]).round(3)
    rounded = zip(np.diff(running_totals) + 0.0, parts, strict=True)
    reason, proof = (result.words, result.proof) if isinstance(result, Decision) else (None, None)
    lines = [
        f"{result.verdict}: probability of {toward} {result.probability:.4f}, "
        f"log odds {result.log_odds:+.2f}" + (f"; the sender is {proof}" if proof else ""),
        *([f"reason: {reason}"] if reason else []),
        *(f"note: {printable(note)}" for note in result.notes),
        # A raised cut-off can only have made a message unsure, and the screen has no line to spare.
        *(_fitted("note: ", result.caution, wrap=True) if result.verdict == UNSURE else []),
        "",
        f"{'weight':>9}  part (+ is toward {toward})",
        *(f"{weight:+9.3f}  {part.name}" for weight, part in rounded),
        f"{score:+9.3f}  score",
        "",
        figures("weight", against, toward, "logistic w") + "strongest clues",
    ]
    for part in parts:
        shown = part.clues[:_FACTS_ON_SCREEN] if part.name == _FACTS else part.clues
        for feature, weight, ham, spam, coefficient in shown:
            unit = "" if coefficient is None else f"{coefficient:+.3f}"
            start = figures(f"{weight:+.3f}", seen(ham), seen(spam), unit) + f"{part.name}: "
            lines += _fitted(start, _in_words(part.name, feature), part.name == _FACTS)
    return "\n".join(lines) + "\n"


def _fitted(start: str, text: str, wrap: bool) -> list[str]:
    """Fit a row to the screen. Our own sentences are wrapped, and a message's text is cut."""
    if wrap:
        indent = " " * len(start)
        return textwrap.wrap(text, _SCREEN_WIDTH, initial_indent=start, subsequent_indent=indent)
    line = start + text
    return [line if len(line) <= _SCREEN_WIDTH else line[: _SCREEN_WIDTH - 3] + "..."]


def _in_words(part: str, feature: str) -> str:
    """Say in plain words what a clue of this part is."""
    if part == _FACTS:
        name, _, level = feature.partition("=")
        return FACTS[name][level]
    if part == _MEANING:
        return "nearness of the closest mail; 1 is the same"
    return feature if part == _TRAITS else printable(in_words(feature))
