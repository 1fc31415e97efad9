"""Whole spamnb processes beside bogofilter's. With --large, 100,000 messages as well."""

import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import DATA, SPAMNB, load, print_table
from benchmarks.synthetic import write_corpus
from benchmarks.timing import Command, alternate, compile_package, peak_megabytes, run
from spamnb.corpus.vocabulary import union
from spamnb.frozen.keys import KEY_BITS
from spamnb.model.model import Model
from spamnb.model.recording import add_tokens

IMPORT_NUMPY = [sys.executable, "-c", "import numpy"]
Row = list[str]


def train_command(corpus: Path, model: Path) -> Command:
    return [SPAMNB, "train", corpus / "ham", corpus / "spam", "-m", model]


def train_afresh(corpus: Path, model: Path) -> None:
    model.unlink(missing_ok=True)
    for path in model.parent.glob(f"{model.name}.ledger*"):
        path.unlink()
    run(train_command(corpus, model))


def train_bogofilter(corpus: Path, database: Path) -> Command:
    shutil.rmtree(database, ignore_errors=True)
    database.mkdir()
    command: Command = ["bogofilter", "-C", "-d", database]
    run([*command, "-n", "-B", *files(corpus / "ham")])
    run([*command, "-s", "-B", *files(corpus / "spam")])
    return command


@cache
def files(folder: Path) -> list[str]:
    """Given a folder, bogofilter reads only the names that start with a digit."""
    return sorted(map(str, folder.iterdir()))


def padded_copy(model: Path, times: int) -> Path:
    """The same model with many more tokens, which no message holds."""
    loaded, copy = Model.load(str(model)), model.with_name("padded.npz")
    more = np.random.default_rng(0).integers(1 << KEY_BITS, size=(times - 1) * len(loaded.keys))
    add_tokens(loaded, union([more.astype(np.uint64)]))
    loaded.write(str(copy))
    return copy


def row(work: str, ours: float, against: str, theirs: float, megabytes: float) -> Row:
    return [
        work,
        f"{ours:.3f}",
        against,
        f"{theirs:.3f}",
        f"{ours / theirs:.2f}",
        f"{megabytes:.0f}",
    ]


def bulk(name: str, corpus: Path, model: Path, rounds: int) -> Iterator[Row]:
    database, both = model.with_suffix(".db"), [corpus / "ham", corpus / "spam"]
    ours, theirs = alternate(
        [lambda _: train_afresh(corpus, model), lambda _: train_bogofilter(corpus, database)],
        rounds,
    )
    model.unlink()
    memory = peak_megabytes(train_command(corpus, model))
    yield row(f"`train`, {name}", ours, "bogofilter", theirs, memory)
    classify: Command = [SPAMNB, "classify", "-m", model, *both]
    peer: Command = [
        "bogofilter",
        "-C",
        "-d",
        database,
        "-T",
        "-B",
        *files(both[0]),
        *files(both[1]),
    ]
    ours, theirs = alternate([lambda _: run(classify), lambda _: run(peer, None, 2)], rounds)
    yield row(f"`classify`, {name}", ours, "`bogofilter -B`", theirs, peak_megabytes(classify))


def single(model: Path, large: Path, new_mail: list[Path]) -> Iterator[Row]:
    messages = [Path(one.mail.source) for one in load("spamassassin")[::100]]
    small_filter, large_filter = ([SPAMNB, "filter", "-m", str(path)] for path in (model, large))
    learn = [SPAMNB, "learn", "--spam", "-m", str(model)]
    numpy, ours, bigger, learning = alternate(
        [
            lambda _: run(IMPORT_NUMPY),
            lambda turn: run(small_filter, messages[turn]),
            lambda turn: run(large_filter, messages[turn]),
            lambda turn: run(learn, new_mail[turn]),
        ],
        len(messages),
    )
    yield row("`filter`", ours, "`import numpy`", numpy, peak_megabytes(small_filter, messages[0]))
    memory = peak_megabytes(large_filter, messages[0])
    yield row("`filter`, model 10× the size", bigger, "the row above", ours, memory)
    yield row("`learn` one", learning, "`import numpy`", numpy, peak_megabytes(learn, new_mail[-1]))


def growth(work: Path, sizes: list[int]) -> Iterator[Row]:
    runs = [(write_corpus(work / str(size), size), work / f"{size}.npz") for size in sizes]
    peaks = [peak_megabytes(train_command(*run)) for run in runs]
    times = alternate([lambda _, run=run: train_afresh(*run) for run in runs], 3)
    for size, (_, model), seconds, peak in zip(sizes, runs, times, peaks, strict=True):
        tokens, megabytes = len(Model.load(str(model)).keys), model.stat().st_size / 1e6
        yield [f"{size:,}", f"{seconds:.1f}", f"{peak:.0f}", f"{tokens:,}", f"{megabytes:.0f}"]


def main() -> None:
    compile_package()
    load("spamassassin")
    with TemporaryDirectory() as folder:
        work = Path(folder)
        sizes = [6_000, 60_000] + [100_000] * ("--large" in sys.argv)
        heading = ["Messages", "Seconds", "Peak MB", "Tokens", "Model MB"]
        print_table("`train` on generated mail", heading, growth(work, sizes))
        model, commercial = work / "corpus.npz", write_corpus(work / "html", 1_500, commercial=True)
        rows = [
            *bulk("SpamAssassin corpus", DATA / "spamassassin", model, rounds=5),
            *bulk("1,500 × 60 kB of HTML", commercial, work / "html.npz", rounds=3),
        ]
        rows += single(model, padded_copy(model, 10), sorted((work / "6000" / "spam").iterdir()))
        print_table("Speed", ["Work", "Seconds", "Against", "Seconds", "Ratio", "Peak MB"], rows)


if __name__ == "__main__":
    main()
