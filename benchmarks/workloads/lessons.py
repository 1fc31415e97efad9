"""The rows that teach single messages, and take them back."""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import ROOT
from benchmarks.synthetic import Author
from benchmarks.timing import Cost
from benchmarks.workloads.mail import FEW, USUAL
from benchmarks.workloads.rows import Job, Release, Row
from benchmarks.workloads.single import MODELS

_SAMPLE = [ROOT / "corpora" / "sample" / label for label in ("ham", "spam")]
_API_LEARN = """import spamnb, sys
for path in sys.argv[2:]:
    spamnb.learn(open(path, 'rb').read(), 'ham', sys.argv[1])"""


def rows() -> Iterator[Row]:
    for name, model in MODELS.items():
        rounds = 7 if name == USUAL else 3
        yield Row("`learn`", f"1 message; {model}", partial(learn, name), rounds)
        yield Row("`forget`", f"1 message; {model}", partial(forget, name), 3)
    yield Row("`learn --queue`", "1 message", learn_later, 5)
    for count in (5, 50):
        yield Row("API: `learn`", f"{count} calls; {MODELS[USUAL]}", partial(api_learn, count))
    for count in (50, 400):
        yield Row("`undo --since`", f"{count} single corrections", partial(undo, count))
    for count in (500, 5_000):
        given = f"a few messages; {count:,} single corrections"
        yield Row("`train`", given, partial(train_corrected, count))


def _new_message(release: Release, number: int) -> Path:
    (path := release.new_folder() / "message").write_text(Author(2 + number).plain(number))
    return path


def learn(name: str, release: Release) -> Job:
    """The first lesson is not timed, since it makes the files beside the model."""
    model = release.model(name)

    def job(turn: int) -> Cost:
        return release.run("learn", "--spam", "-m", model, stdin=_new_message(release, turn))

    job(100)
    return job


def forget(name: str, release: Release) -> Job:
    model, messages = release.model(name), release.files(name)
    return lambda turn: release.run("forget", "-m", model, messages[turn])


def learn_later(release: Release) -> Job:
    """Time only what a mail server waits for."""
    model = release.model(USUAL)
    release.stack.callback(time.sleep, 2)  # for the processes in the background to end
    words = "learn", "--queue", "--spam", "--quiet", "--model", model
    return lambda turn: release.run(*words, stdin=_new_message(release, turn))


def api_learn(count: int, release: Release) -> Job:
    messages = [_new_message(release, number) for number in range(count)]
    return lambda _: release.run_python(_API_LEARN, release.model(USUAL), *messages)


def undo(count: int, release: Release) -> Job:
    model = _corrected(release, release.files(FEW)[:count])
    return lambda _: release.run("undo", "--since", "1h", "-m", release.copy(model))


def train_corrected(count: int, release: Release) -> Job:
    model = _corrected(release, release.files(USUAL)[:count])
    return lambda _: release.run("train", *_SAMPLE, "-m", release.copy(model))


def _corrected(release: Release, messages: list[Path]) -> Path:
    """Give a small model that has had a correction of its own for each message.

    So many runs of `learn` would take long. The lessons are written as the files that release 2.0
    queued, which every later release reads.
    """
    model = release.new_folder() / "model.npz"
    release.run("train", *_SAMPLE, "-m", model)
    (queue := Path(f"{model}.lessons")).mkdir(exist_ok=True)
    for path in messages:
        raw = path.read_bytes()
        line = json.dumps([str(path), path.parent.name, len(raw)]).encode()
        (queue / f"{time.time_ns():020d}").write_bytes(line + b"\n" + raw)
    release.run("learn", "--flush", "-m", model)
    return model
