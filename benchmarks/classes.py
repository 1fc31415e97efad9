"""What 20 wanted classes cost beside one: the same generated mail, learned both ways."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import SPAMNB, print_table, tokenized
from benchmarks.synthetic import Author
from benchmarks.timing import alternate, compile_package, run
from spamnb.corpus.batch import Needs
from spamnb.model.fitting import fit
from spamnb.model.settings import Settings
from spamnb.stores.reader import Mail

LESSONS, CLASSES, ROUNDS = 8_000, 20, 7


def write_models(folder: Path) -> list[Path]:
    """The classes share one author's words, which is the worst case for their counts."""
    author, spammer = Author(0), Author(1)
    mails = [
        Mail(str(n), (author if n % 10 else spammer).plain(n).encode(), "ham" if n % 10 else "spam")
        for n in range(LESSONS)
    ]
    names = ["ham", *(f"folder{number}" for number in range(CLASSES))]
    parted = [
        mail._replace(label=names[n % len(names)]) if n % 10 else mail
        for n, mail in enumerate(mails)
    ]
    paths = [folder / "two.npz", folder / "many.npz"]
    for labelled, path in zip((mails, parted), paths, strict=True):
        fit(tokenized(labelled, Needs()), Settings()).write(str(path))
    return paths


def main() -> None:
    compile_package()
    with TemporaryDirectory() as name:
        models, author = write_models(Path(name)), Author(0)
        messages = [Path(name, f"{turn}.eml") for turn in range(ROUNDS)]
        for turn, message in enumerate(messages):
            message.write_text(author.plain(LESSONS + turn))

        def command(words: list[str], model: Path, turn: int) -> None:
            run([SPAMNB, *words, "-m", model], stdin=messages[turn])

        two, many = (model.stat().st_size / 1e6 for model in models)
        rows = [["The file, in MB", f"{two:.0f}", f"{many:.0f}", f"{many / two:.2f}"]]
        for job in ("filter", "classify", "learn"):
            options = (["--ham"], ["--class", "folder0"]) if job == "learn" else ([], [])
            pairs = zip(options, models, strict=True)
            two, many = alternate([partial(command, [job, *own], to) for own, to in pairs], ROUNDS)
            rows.append([f"`{job}`, seconds", f"{two:.2f}", f"{many:.2f}", f"{many / two:.2f}"])
    heading = ["", "Ham and spam", f"{CLASSES} more classes", "Ratio"]
    print_table(f"{LESSONS:,} lessons, and one new message", heading, rows)


if __name__ == "__main__":
    main()
