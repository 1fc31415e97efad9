"""What --meaning gains, and what it costs beside the bare encoder."""

import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import figures, training_sets
from benchmarks.common import DATA, JOBS, SPAMNB, dated_corpora, load, print_table, tokenized
from benchmarks.server import ask
from benchmarks.speed import train_afresh, train_command
from benchmarks.timing import alternate, compile_package, peak_megabytes, run
from spamnb.corpus.batch import Needs
from spamnb.evaluation.protocols import Bench
from spamnb.mail.message import ParsedMessage
from spamnb.meaning.encoder import encode, opening_text
from spamnb.meaning.fetch import fetch
from spamnb.meaning.source import DEFAULT_ENCODER, Source
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs


def gains(name: str, source: Source) -> list[list[str]]:
    mails = [one.mail for one in load(name)]
    bench = Bench(tokenized(mails, Needs(history=True, encoder=source)), Cutoffs())
    rows = []
    for protocol in ("later", "small"):
        found: list[list[list[float]]] = [[], []]
        for chosen in training_sets(load(name), protocol):
            known = np.isin(bench.corpus.sources, [one.mail.source for one in chosen])
            for runs, settings in zip(found, (Settings(), Settings(encoder=source)), strict=True):
                results = bench.held_out(settings, known, ~known).items()
                table = [(r.log_odds, r.verdict == "spam", bench.labels[at]) for at, r in results]
                runs.append(figures(np.array(table)))
        means = zip(*np.mean(found, axis=1), (3, 2, 1), strict=True)
        cells = [
            f"{without:.{places}f} / {with_it:.{places}f}" for without, with_it, places in means
        ]
        rows.append([f"{name} {protocol}", *cells])
    return rows


def training_time(source: Source, texts: list[str], model: Path) -> list[str]:
    corpus = DATA / "spamassassin"

    def bare(_: int) -> None:
        with ProcessPoolExecutor(JOBS) as pool:
            list(pool.map(encode, repeat(source), [texts[at::JOBS] for at in range(JOBS)]))

    plain, encoding, ours = alternate(
        [
            lambda _: train_afresh(corpus, model.with_name("plain.npz")),
            bare,
            lambda _: run([*train_command(corpus, model), "--meaning"]),
        ],
        rounds=1,
    )
    against = f"the bare encoder, {encoding:.1f} s, and plain `train`, {plain:.1f} s"
    return ["`train --meaning`", f"{ours:.1f} s", against, f"{(ours - plain) / encoding:.2f}"]


def serving_time(source: Source, texts: list[str], model: Path) -> list[str]:
    address, raws = model.with_name("socket"), [one.mail.raw for one in load("spamassassin")]
    command = [SPAMNB, "serve", "-m", str(model), "--socket", str(address)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not address.exists() and server.poll() is None:
                time.sleep(0.1)
            ours, bare = alternate(
                [
                    lambda turn: ask(address, "CHECK", raws[10 * turn]),
                    lambda turn: encode(source, [texts[10 * turn]]),
                ],
                rounds=len(raws) // 10,
            )
        finally:
            server.terminate()
    against = f"the bare encoder, {1000 * bare:.1f} ms"
    return ["A served message", f"{1000 * ours:.1f} ms", against, f"{ours / bare:.2f}"]


def cold_filter(model: Path) -> list[str]:
    command, message = [SPAMNB, "filter", "-m", str(model)], load("spamassassin")[0].mail.source
    (seconds,) = alternate([lambda _: run(command, Path(message))], rounds=9)
    lessons, memory = (
        len(Model.load(str(model)).lessons.labels),
        peak_megabytes(command, Path(message)),
    )
    return [f"{lessons:,}", f"{seconds:.2f}", f"{memory:.0f}", f"{model.stat().st_size / 1e6:.0f}"]


def main() -> None:
    compile_package()
    source = fetch(DEFAULT_ENCODER, print)
    texts = [opening_text(ParsedMessage(one.mail.raw)) for one in load("spamassassin")]
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.npz")
        rows = [training_time(source, texts, model), serving_time(source, texts, model)]
        print_table("The cost of meaning", ["Work", "Time", "Against", "Ratio"], rows)
        rows = [cold_filter(model)]
        print_table("`filter` with meaning", ["Lessons", "Seconds", "Peak MB", "Model MB"], rows)
    rows = [row for name in dated_corpora() for row in gains(name, source)]
    heading = ["Split", "(1−AUC) %", "Ham lost %", "Spam missed %"]
    print_table("Without meaning / with it", heading, rows)


if __name__ == "__main__":
    main()
