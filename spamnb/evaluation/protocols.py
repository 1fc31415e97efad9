"""Ways to hold mail out. Every split is trained by `fitting.fit`, which sees only its side."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamnb.corpus.corpus import Corpus
from spamnb.errors import SpamnbError
from spamnb.evaluation.metrics import ranking_error
from spamnb.evaluation.online import one_at_a_time
from spamnb.frozen.identity import digest
from spamnb.kinds.arrays import Bools, Floats, Ints
from spamnb.kinds.counting import Counting
from spamnb.mail.headline import sender_site
from spamnb.model.fitting import fit
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs, Result

PROTOCOLS = ("folds", "later", "online", "strangers")
SAVED = "saved"
"""In place of a protocol, for a model that was trained elsewhere."""
_REFIT_GROWTH = 1.25
_CURVE_SIZES = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)

Scored = dict[int, Result]
"""Results by the message's row in the corpus."""


class Trial(NamedTuple):
    """One model's results on the messages that it was tested on."""

    settings: Settings
    protocol: str
    cutoffs: tuple[float, float]
    """For spam and for ham."""
    rows: Ints
    labels: Ints
    results: list[Result]

    @property
    def log_odds(self) -> Floats:
        return np.array([result.log_odds for result in self.results])

    @property
    def is_spam(self) -> Bools:
        is_spam: Bools = self.labels == 1
        return is_spam


def trial_of_saved(model: Model, corpus: Corpus, cutoffs: Cutoffs) -> Trial:
    """Test a model, as it is, on the whole corpus."""
    for label, name in enumerate(corpus.classes[:2]):
        if label not in corpus.labels:
            cure = "give both ham and spam, or score one kind alone with `spamnb classify`"
            raise SpamnbError(f"there is no {name} to test on; {cure}")
    in_force = cutoffs.resolve(model.tuning.applied(model.kind.policy))
    results = list(model.results_by_row(corpus, cutoffs).values())
    return Trial(model.settings, SAVED, in_force, np.arange(len(corpus)), corpus.labels, results)


class Bench:
    """One tokenized corpus, and the experiments on it."""

    def __init__(self, corpus: Corpus, cutoffs: Cutoffs, folds: int = 5) -> None:
        self.corpus, self.cutoffs, self.labels = corpus, cutoffs, corpus.labels
        self.notes: list[str] = []
        self._fold_count = folds
        if min((self.labels == label).sum() for label in (0, 1)) < 2:
            raise SpamnbError("too little mail to evaluate; give at least 2 ham and 2 spam, or 50")
        times, bodies = zip(*corpus.history, strict=True)
        # Digests give an order that is as good as random, and the same in every run.
        shuffled = np.array(sorted(range(len(corpus)), key=corpus.digests.__getitem__))
        self.dated = np.isnan(times).mean() < 0.5
        self.arrival = shuffled[np.argsort(np.array(times)[shuffled], kind="stable")]
        fold_of: dict[bytes, int] = {}  # copies of one body under other headers share a fold
        for row in shuffled[np.argsort(self.labels[shuffled], kind="stable")]:
            fold_of.setdefault(bodies[row], len(fold_of) % folds)
        if len(fold_of) < 2:
            raise SpamnbError("all these messages have the same body; give more varied mail")
        self.fold = np.array([fold_of[body] for body in bodies])

    @cached_property
    def sender_fold(self) -> Ints | None:
        """Folds that keep each sender's domain together; None if the mail has too few domains."""
        sites = list(map(sender_site, self.corpus.headings))
        if 2 * sum(map(bool, sites)) < len(self.labels):
            return None
        # A message without a sender is a stranger to all the others.
        groups = [
            site.encode() or own for site, own in zip(sites, self.corpus.digests, strict=True)
        ]
        folds = np.array([int.from_bytes(digest(group)[:6]) % self._fold_count for group in groups])
        both_sides_train = all(len(set(folds[self.labels == label])) > 1 for label in (0, 1))
        return folds if both_sides_train else None

    def _possible_protocols(self) -> list[str]:
        by_date = ["later", "online"] if self.dated else []
        return ["folds", *by_date, *(["strangers"] if self.sender_fold is not None else [])]

    def run(self, candidates: Sequence[Settings], protocols: Iterable[str] = ()) -> list[Trial]:
        """Try each candidate under each protocol; by default, under all that this mail allows."""
        protocols = list(dict.fromkeys(protocols)) or self._possible_protocols()
        if "strangers" in protocols and self.sender_fold is None:
            raise SpamnbError(
                "`strangers` needs ham and spam from many senders' domains; "
                "give more mail with From fields, or choose another --protocol"
            )
        if not self.dated and {"later", "online"} & set(protocols):
            self.notes.append("most of this mail has no date, so `later` and `online` shuffle it")
        return [self.trial(settings, protocol) for protocol in protocols for settings in candidates]

    def trial(self, settings: Settings, protocol: str) -> Trial:
        if protocol in ("later", "online"):
            scored = self._later(settings) if protocol == "later" else self._online(settings)
        else:
            folds = self.fold if protocol == "folds" else self.sender_fold
            assert folds is not None, "`run` refuses such mail"
            scored = self._cross_validated(settings, folds)
        rows = np.array(sorted(scored))
        in_force = self.cutoffs.resolve(settings.new_kind().policy)
        results = [scored[row] for row in rows]
        return Trial(settings, protocol, in_force, rows, self.labels[rows], results)

    def held_out(self, settings: Settings, train: Bools, test: Bools) -> Scored:
        return fit(self.corpus, settings, train).results_by_row(self.corpus, self.cutoffs, test)

    def _cross_validated(self, settings: Settings, folds: Ints) -> Scored:
        scored: Scored = {}
        for fold in np.unique(folds):
            scored |= self.held_out(settings, folds != fold, folds == fold)
        return scored

    def _later(self, settings: Settings) -> Scored:
        by_class = [self.arrival[self.labels[self.arrival] == c] for c in np.unique(self.labels)]
        earlier = self.corpus.marked(np.concatenate([rows[: len(rows) // 2] for rows in by_class]))
        return self.held_out(settings, earlier, ~earlier)

    def _online(self, settings: Settings) -> Scored:
        if isinstance(settings.new_kind(), Counting) and not settings.trims:
            return one_at_a_time(self.corpus, self.arrival, settings, self.cutoffs)
        self.notes.append(
            f"online, {settings.kind} is trained again each time the mail has grown by a quarter"
        )
        scored: Scored = {int(self.arrival[0]): Result("unsure", 0.5, 0.0)}
        while (seen := len(scored)) < len(self.arrival):
            coming = self.arrival[seen : math.ceil(seen * _REFIT_GROWTH)]
            scored |= self.held_out(
                settings, self.corpus.marked(self.arrival[:seen]), self.corpus.marked(coming)
            )
        return scored

    def learning_curve(self, settings: Settings, draws: int = 3) -> list[tuple[int, float]]:
        """Mean 1 − AUC on one fold, by the number of other messages trained on."""
        test = self.fold == 0
        is_spam = self.labels[test] == 1
        if is_spam.all() or not is_spam.any():
            return []
        pools = [np.flatnonzero(~test & (self.labels == c)) for c in np.unique(self.labels)]
        total, random, curve = int((~test).sum()), np.random.default_rng(0), []
        for size in [size for size in _CURVE_SIZES if size < 0.8 * total] + [total]:
            errors = []
            for _ in range(draws if size < total else 1):
                drawn = [
                    random.permutation(p)[: max(round(size * len(p) / total), 1)] for p in pools
                ]
                scored = self.held_out(settings, self.corpus.marked(np.concatenate(drawn)), test)
                scores = np.array([result.log_odds for result in scored.values()])
                errors.append(ranking_error(scores, is_spam)[0])
            curve.append((size, float(np.mean(errors))))
        return curve
