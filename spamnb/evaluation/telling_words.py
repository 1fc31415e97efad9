"""The words that tell most for each class, by a textbook model of the mail."""

from typing import NamedTuple

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.kinds import Bernoulli, Multinomial
from spamnb.model.model import Model
from spamnb.text import printable


class TellingWord(NamedTuple):
    word: str
    weight: float
    """The natural logarithm of P(word | its class) / P(word | the next likeliest class)."""
    counts: dict[str, int]


def telling_words(model: Model, corpus: Corpus, most: int) -> dict[str, list[TellingWord]]:
    """Each class's heaviest words, ties in alphabetical order.

    A model holds only hashes of words, so their spelling comes from the corpus that it learned.
    """
    kind = model.kind
    assert isinstance(kind, Bernoulli | Multinomial), "no other kind gives each word a probability"
    words = [corpus.names[key].decode() for key in model.keys.tolist()]
    log_theta = kind.feature_log_prob_.T
    found: dict[str, list[TellingWord]] = {}
    for label, name in enumerate(model.classes):
        weights = log_theta[:, label] - np.delete(log_theta, label, axis=1).max(axis=1)
        ranked = sorted((-weights[at], words[at], at) for at in np.flatnonzero(weights > 0))
        found[name] = []
        for _, word, at in ranked[:most]:
            counts = dict(zip(model.classes, kind.counts[at].tolist(), strict=True))
            found[name].append(TellingWord(word, float(weights[at]), counts))
    return found


def word_tables(found: dict[str, list[TellingWord]]) -> list[tuple[str, list[list[str]]]]:
    """A title and a table for each class."""
    heading, tables = ["weight", *(f"in {name}" for name in found), "word"], []
    for name, words in found.items():
        rows = [
            [f"{weight:.3f}", *map(str, counts.values()), printable(word)]
            for word, weight, counts in words
        ]
        tables.append((f"Most telling for {name}", [heading, *rows]))
    return tables
