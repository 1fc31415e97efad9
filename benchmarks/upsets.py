"""Teach a sound model long runs of correct lessons; then see how careful a young model is."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from statistics import mean

import numpy as np

from benchmarks.common import dated_corpora, load, print_table, tokenized
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.kinds.arrays import Bools
from spamnb.model import corrections
from spamnb.model.fitting import fit
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail

START, TESTED, SEEDS, DRAWS = 500, 800, 3, 10
_LIST = b"fork.xent.com>"
_GOODS = "kettle lamp novel socks cable teapot notebook blanket charger puzzle candle rug".split()


def notice(number: int) -> bytes:
    return (
        f"From: Monitor <alerts@ops.example.net>\nSubject: disk check on node {number % 40}\n"
        f"Message-ID: <{number}@ops.example.net>\n\n"
        f"The disk check has passed. {number % 89} percent is used, after {number % 311} days.\n"
    ).encode()


def receipt(number: int) -> bytes:
    chance = random.Random(number)
    rows = "".join(
        f"<tr><td>{good}</td><td>${chance.randint(3, 90)}.99</td></tr>"
        for good in chance.sample(_GOODS, chance.randint(1, 4))
    )
    return (
        f"From: Corner Shop <orders@cornershop.example.com>\nSubject: Your order {number}\n"
        f"Content-Type: text/html\n\n<h1>Thank you for your order!</h1><table>{rows}</table>"
        "<p>We have charged your credit card. Shipping is free, and you get your money back within "
        f'30 days. <a href="https://cornershop.example.com/orders/{number}">Click here</a> to '
        "track your order, and to see our special offers.</p>\n"
    ).encode()


def from_anyone(spam: bytes, number: int) -> bytes:
    """One spam's text, from a new sender each time."""
    header = b"From: offers@shop%d.example\nSubject: offer %d\n\n" % (number, number)
    return header + spam.partition(b"\n\n")[2]


def forwarded(mail: Mail) -> Mail:
    """The message as it comes from an alias service, whose hop replaces the others."""
    header, blank, body = mail.raw.partition(b"\n\n")
    header = re.sub(
        rb"(?im)^(from |received:|return-path:|delivered-to:).*\n([ \t].*\n)*", b"", header
    )
    route = (
        b"Return-Path: <bounces@relay.example>\nX-Forwarded-To: me@example.org\n"
        b"Received: from smtp.relay.example (smtp.relay.example [192.0.2.9]) by mail.example.org\n"
    )
    return mail._replace(raw=route + header + blank + body)


def made(label: str, make: Callable[[int], bytes], count: int) -> list[Mail]:
    return [Mail(str(number), make(number), label) for number in range(count)]


def rates(model: Model, corpus: Corpus, tested: Bools | None = None) -> tuple[float, float]:
    """Ham lost and spam missed, in percent."""
    called, is_spam = [], []
    for features, rows in corpus.features(model.vocabulary, tested):
        called += [result.verdict == "spam" for result in model.results(features, Cutoffs())]
        is_spam += (corpus.labels[rows] == 1).tolist()
    caught, spam = np.array(called), np.array(is_spam)
    return 100 * float(caught[~spam].mean()), 100 * float(1 - caught[spam].mean())


def upset_models(seed: int) -> Iterator[tuple[str, Model, Corpus]]:
    """A sound model after each upset, with mail to test it on. The list is new to both."""
    mails = [one.mail for one in load("spamassassin")]
    random.Random(seed).shuffle(mails)
    of_list = [mail for mail in mails if mail.label == "ham" and _LIST in mail.raw]
    ham = [mail for mail in mails if mail.label == "ham" and _LIST not in mail.raw]
    spam = [mail for mail in mails if mail.label == "spam"]
    one = next(mail.raw for mail in spam if 2_000 < len(mail.raw) < 6_000)
    notices, flood = made("ham", notice, 5_000), made("spam", lambda n: from_anyone(one, n), 3_000)
    upsets = {
        "None": [],
        "5,000 notices": [notices],
        "3,000 receipts from one shop": [made("ham", receipt, 3_000)],
        f"{len(of_list):,} posts to a new mailing list": [of_list],
        "3,000 of one spam, from as many senders": [flood],
        "20 spam by a new route, which all ham then takes": [list(map(forwarded, spam[-20:]))],
    }
    sound = fit(tokenized(ham[:START] + spam[:START], Needs()), Settings())
    tested = tokenized(ham[START:][:TESTED] + spam[START:][:TESTED], Needs())
    for name, parts in upsets.items():
        model = deepcopy(sound)
        for part in parts:
            corrections.apply(model, tokenized(part, Needs()))
        by_route = [*map(forwarded, ham[START:][:TESTED]), *spam[START:][:TESTED]]
        yield name, model, tokenized(by_route, Needs()) if "route" in name else tested


def upset_rows() -> Iterator[list[str]]:
    runs: dict[str, list[Sequence[float]]] = {}
    for seed in range(SEEDS):
        for name, model, tested in upset_models(seed):
            runs.setdefault(name, []).append(rates(model, tested))
    for name, figures in runs.items():
        yield [name, *(f"{mean(each):.1f}" for each in zip(*figures, strict=True))]


def young_row(name: str, sizes: Sequence[tuple[int, int]]) -> list[str]:
    corpus, cells = tokenized([one.mail for one in load(name)], Needs()), [name]
    for ham, spam in sizes:
        figures = []
        for draw in range(DRAWS):
            order = np.random.default_rng(draw).permutation(len(corpus))
            is_spam, known = corpus.labels[order] == 1, np.zeros(len(corpus), bool)
            known[order[~is_spam][:ham]] = known[order[is_spam][:spam]] = True
            figures.append(rates(fit(corpus, Settings(), known), corpus, ~known))
        lost, missed = map(mean, zip(*figures, strict=True))
        cells.append(f"{lost:.2f} / {missed:.1f}")
    return cells


def main() -> None:
    heading = ["Upset", "Ham lost %", "Spam missed %"]
    print_table(f"Upsets; the mean of {SEEDS} draws", heading, upset_rows())
    sizes = (50, 50), (50, 1000), (1000, 50)
    large = [n for n in dated_corpora() if sum(one.mail.label == "spam" for one in load(n)) > 1200]
    print_table(
        f"Young models: ham lost % / spam missed %; the mean of {DRAWS} draws",
        ["Corpus", *(f"{ham} ham, {spam:,} spam" for ham, spam in sizes)],
        (young_row(name, sizes) for name in large),
    )


if __name__ == "__main__":
    main()
