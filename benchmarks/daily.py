"""Daily use: start small, score each round of mail, then learn it. Then less tidy users."""

import random
from collections.abc import Callable, Sequence
from itertools import pairwise
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import Answers, figures, run_bogofilter
from benchmarks.common import JOBS, dated_corpora, load, print_table, tokenized
from spamnb.corpus.batch import Needs
from spamnb.model import corrections
from spamnb.model.fitting import train
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail

START, ROUNDS = 50, 25
Teacher = Callable[[list[Mail], Answers], list[Mail]]
"""What the user teaches after a round, given the filter's answers."""


class Spamnb:
    def __init__(self, first: list[Mail]) -> None:
        self.model = train(tokenized(first, Needs()), Settings())

    def learn(self, mails: list[Mail]) -> None:
        for side in by_class(mails):
            corrections.apply(self.model, tokenized(side, Needs()))

    def score(self, mails: list[Mail]) -> Answers:
        results = self.model.classify_all(mails, Cutoffs(), JOBS)
        return [(result.log_odds, result.verdict == "spam") for _, result in results]


class Bogofilter:
    def __init__(self, first: list[Mail]) -> None:
        self._folder = TemporaryDirectory()
        self.learn(first)

    def learn(self, mails: list[Mail]) -> None:
        for flag, side in zip(("-n", "-s"), by_class(mails), strict=True):
            run_bogofilter(self._folder.name, flag, side)

    def score(self, mails: list[Mail]) -> Answers:
        lines = run_bogofilter(self._folder.name, "-TT", mails)
        return [(score, score >= 0.99) for score in (float(line.split()[-1]) for line in lines)]


def by_class(mails: Sequence[Mail]) -> list[list[Mail]]:
    return [[mail for mail in mails if mail.label == label] for label in ("ham", "spam")]


def stages(name: str) -> tuple[list[Mail], list[list[Mail]]]:
    """The first mail of each class, and the rest in rounds that each take a slice of both."""
    sides = by_class([one.mail for one in load(name)])
    rest = [side[START:] for side in sides]
    rounds = [
        [mail for side in rest for mail in side[len(side) * a // ROUNDS : len(side) * b // ROUNDS]]
        for a, b in pairwise(range(ROUNDS + 1))
    ]
    return sides[0][:START] + sides[1][:START], rounds


def everything(mails: list[Mail], _: Answers) -> list[Mail]:
    return mails


def mistakes(mails: list[Mail], answers: Answers) -> list[Mail]:
    called = ["spam" if is_spam else "ham" for _, is_spam in answers]
    return [mail for mail, verdict in zip(mails, called, strict=True) if mail.label != verdict]


def carelessly(mails: list[Mail], _: Answers) -> list[Mail]:
    other = {"ham": "spam", "spam": "ham"}
    return [
        mail._replace(label=other[mail.label]) if random.Random(mail.raw).random() < 0.01 else mail
        for mail in mails
    ]


def live(
    contender: Spamnb | Bogofilter, rounds: list[list[Mail]], teach: Teacher = everything
) -> list[float]:
    answers: Answers = []
    for mails in rounds:
        answers += (given := contender.score(mails))
        if lessons := teach(mails, given):
            contender.learn(lessons)
    is_spam = [mail.label == "spam" for mails in rounds for mail in mails]
    return figures(np.column_stack([answers, is_spam]))


def main() -> None:
    rows, habits = [], []
    for name in dated_corpora():
        first, rounds = stages(name)
        ours, peer = live(Spamnb(first), rounds), live(Bogofilter(first), rounds)
        both = zip(ours, peer, (3, 2, 1), strict=True)
        rows.append([name, *(f"{a:.{places}f} / {b:.{places}f}" for a, b, places in both)])
        habits.append([ours, *(live(Spamnb(first), rounds, way) for way in (carelessly, mistakes))])
    columns = ["(1−AUC) %", "Ham lost %", "Spam missed %"]
    print_table("Daily use: spamnb / bogofilter", ["Corpus", *columns], rows)
    users = "Teaches everything", "Misfiles 1% of the lessons", "Teaches only mistakes"
    means = zip(users, np.mean(habits, axis=0), strict=True)
    rows = [[user, f"{lost:.2f}", f"{missed:.1f}"] for user, (_, lost, missed) in means]
    print_table("Other habits; the mean of those corpora", ["The user", *columns[1:]], rows)


if __name__ == "__main__":
    main()
