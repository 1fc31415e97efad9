"""The rows that read much mail: the commands, and the Python API."""

import csv
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.synthetic import Author
from benchmarks.timing import Cost, run
from benchmarks.workloads.mail import FEW, FEW_MODERN, MANY, MODERN, USUAL
from benchmarks.workloads.rows import Job, Release, Row
from benchmarks.workloads.single import FULL_LEDGER, with_full_ledger

_API_TRAIN = "import spamnb, sys; spamnb.train(*sys.argv[1:3]).save(sys.argv[3])"
_API_CLASSIFY = """import spamnb, sys
classifier = spamnb.load(sys.argv[1])
for path in sys.argv[2:]:
    classifier.classify(open(path, 'rb').read())"""


def rows() -> Iterator[Row]:
    for name, rounds in {FEW: 1, USUAL: 3, MANY: 1, FEW_MODERN: 1, MODERN: 2}.items():
        has_rival = name in (USUAL, MODERN)
        for work, ours, theirs in (
            ("`train`", train, bogofilter_train),
            ("`classify`", classify, bogofilter_classify),
        ):
            rival = ("bogofilter", partial(theirs, name)) if has_rival else None
            yield Row(work, name, partial(ours, name), rounds, rival)
    rival = "with none", partial(classify, USUAL)
    yield Row("`classify`", f"{USUAL}; {FULL_LEDGER}", classify_with_ledger, 1, rival, is_new=True)
    others: dict[str, Callable[..., Job]] = {
        "`train`, 20 classes": train_classes,
        "`learn`": learn,
        "`evaluate --protocol folds`": partial(reading, ["evaluate", "--protocol=folds"]),
        "`words`": partial(reading, ["words"]),
        "`tokenize -o`": export,
        "API: `train`": api_train,
    }
    for work, prepare in others.items():
        yield from (Row(work, name, partial(prepare, name=name)) for name in (FEW, USUAL))
    for name in (FEW_MODERN, MODERN):
        yield Row("API: `classify`", name, partial(api_classify, name))
    for size in (5_000, 50_000):
        yield Row("`train --table`", f"{size:,} rows", partial(train_table, size))


def train(name: str, release: Release) -> Job:
    release.corpus(name)
    return lambda _: release.train(name)


def classify(name: str, release: Release) -> Job:
    model = release.model(MANY if name == MANY else USUAL)
    return lambda _: release.run("classify", *release.corpus(name), "-m", model)


def classify_with_ledger(release: Release) -> Job:
    model = with_full_ledger(release.model(USUAL))
    return lambda _: release.run("classify", *release.corpus(USUAL), "-m", model)


def train_classes(release: Release, name: str) -> Job:
    """Share the ham out among twenty classes, of which one is ham itself."""
    (ham, spam), work = release.corpus(name), release.new_folder()
    for number, path in enumerate(sorted(ham.iterdir())):
        (folder := work / str(number % 20)).mkdir(exist_ok=True)
        shutil.copy(path, folder)
    classes = [f"--class=folder{number}={work}/{number}" for number in range(1, 20)]
    return lambda _: release.run("train", work / "0", spam, *classes, "-m", work / "model.npz")


def learn(release: Release, name: str) -> Job:
    model = release.model(FEW_MODERN)
    return lambda _: release.run("learn", "--ham", *release.corpus(name), "-m", model)


def reading(command: list[str], release: Release, name: str) -> Job:
    return lambda _: release.run(*command, *release.corpus(name))


def export(release: Release, name: str) -> Job:
    ham, spam = release.corpus(name)
    return lambda _: release.run("tokenize", ham, spam, "-o", release.new_folder() / "out")


def api_train(release: Release, name: str) -> Job:
    model = release.new_folder() / "model.npz"
    return lambda _: release.run_python(_API_TRAIN, *release.corpus(name), model)


def api_classify(name: str, release: Release) -> Job:
    model = release.model(USUAL)
    return lambda _: release.run_python(_API_CLASSIFY, model, *release.files(name))


def train_table(size: int, release: Release) -> Job:
    table, authors = release.new_folder() / "table.csv", {"ham": Author(0), "spam": Author(1)}
    with open(table, "w", newline="") as file:
        labels = ("ham" if number % 7 else "spam" for number in range(size))
        csv.writer(file).writerows([each, authors[each].sentence()] for each in labels)
    return lambda _: release.run("train", "--table", table, "-m", table.with_name("model.npz"))


def bogofilter_train(name: str, release: Release) -> Job:
    return lambda _: _teach_bogofilter(release.new_folder(), release.corpus(name))


def bogofilter_classify(name: str, release: Release) -> Job:
    _teach_bogofilter(database := release.new_folder(), release.corpus(USUAL))
    command = ["bogofilter", "-C", "-d", str(database), "-T", "-B"]
    return lambda _: run([*command, *release.files(name)], worst_status=2)


def _teach_bogofilter(database: Path, folders: list[Path]) -> Cost:
    """It gets the files, since of a folder it reads only the names that start with a digit."""
    ham, spam = (
        run(["bogofilter", "-C", "-d", database, flag, "-B", *sorted(folder.iterdir())])
        for flag, folder in zip(("-n", "-s"), folders, strict=True)
    )
    return Cost(ham.seconds + spam.seconds, ham.processor + spam.processor, spam.megabytes)
