"""The rows that start spamnb for one message or one question, with a usual and a large model."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.synthetic import Author
from benchmarks.timing import Cost
from benchmarks.workloads.mail import FEW, FEW_MODERN, MANY, USUAL
from benchmarks.workloads.rows import Job, Release, Row
from spamnb.decision.correspondents import note_sent
from spamnb.ledger.file import open_ledger
from spamnb.ledger.senders import ALLOW, BLOCK, ListEntry
from spamnb.mail.headers import header_of

MODELS = {USUAL: "a model of 6,046", MANY: "a model of 60,000"}
FULL_LEDGER = "5,000 list entries and 20,000 sent messages"
_FILTER_ROUNDS = 21


def rows() -> Iterator[Row]:
    for work, rounds in {"filter": _FILTER_ROUNDS, "classify": 3, "explain": 3}.items():
        for name, model in MODELS.items():
            yield Row(f"`{work}`", f"1 message; {model}", partial(on_one, work, name, FEW), rounds)
    yield Row("`filter`", "1 modern message", partial(on_one, "filter", USUAL, FEW_MODERN), 11)
    yield Row("`filter`", "1 modern message with a PDF", filter_pdf, 5)
    rival = "with none", partial(on_one, "filter", USUAL, FEW)
    given = f"1 message; {FULL_LEDGER}"
    yield Row("`filter`", given, filter_with_ledger, _FILTER_ROUNDS, rival, is_new=True)
    for words in (["info"], ["tune"], ["prune"], ["restore"]):
        for name, model in MODELS.items():
            yield Row(f"`{words[0]}`", model, partial(on_model, words, name))
    yield Row("`tokenize`", "1 message", tokenize, 3)
    for words in (["allow", "ann@example.org"], ["block", "example.com"], ["setup", "procmail"]):
        yield Row(f"`{words[0]}`", words[1], partial(on_model, words, USUAL), 3)
    yield Row("`--help`", "", lambda release: lambda _: release.run("--help"), 3)


def on_one(command: str, name: str, mail: str, release: Release, model: Path | None = None) -> Job:
    """Give a command another message each time. Its status may be the verdict."""
    model, messages = model or release.model(name), release.files(mail)
    return lambda turn: release.run(command, "-m", model, stdin=messages[turn], worst_status=2)


def filter_pdf(release: Release) -> Job:
    model = release.model(USUAL)
    messages = [each for each in release.files(FEW_MODERN) if b"name=a.pdf" in each.read_bytes()]
    return lambda turn: release.run("filter", "-m", model, stdin=messages[turn])


def filter_with_ledger(release: Release) -> Job:
    return on_one("filter", USUAL, FEW, release, with_full_ledger(release.model(USUAL)))


def with_full_ledger(model: Path) -> Path:
    author = Author(0)
    with open_ledger(str(model)) as ledger:
        ledger.senders.put_on_list(
            ListEntry(BLOCK if number % 2 else ALLOW, f"{number}@{author.word()}.example")
            for number in range(5_000)
        )
        for number in range(20_000):
            sent = f"From: me@example.org\nTo: {author.word()}@{author.word()}.example\n"
            sent += f"Message-ID: <{number}@example.org>\n\n"
            note_sent(ledger.senders, header_of(sent.encode()), time.time())
    return model


def on_model(words: list[str], name: str, release: Release) -> Job:
    def job(_: int) -> Cost:
        model = release.model(name)
        if words == ["restore"]:
            release.run("prune", "-m", model)
        return release.run(*words, "-m", model)

    return job


def tokenize(release: Release) -> Job:
    return lambda turn: release.run("tokenize", release.files(FEW)[turn])
