"""The model's size, and one lesson's time and memory, as the lessons mount up.

No open corpus has 250,000 messages, so SpamAssassin's is taught again and again. In each round
its messages have new identities, and all but its common tokens are new, as if the senders and
the subjects had changed.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import SPAMNB, load, print_table, tokenized
from benchmarks.synthetic import Author
from benchmarks.timing import children_seconds, compile_package, peak_megabytes, run
from spamnb.corpus.batch import Batch, Keys, Needs
from spamnb.corpus.corpus import Corpus
from spamnb.frozen.keys import KEY_BITS
from spamnb.model import corrections
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.stores.mail import Mail

SIZES = 2_500, 25_000, 250_000
COMMON = 60
"""A token is common if it is in this many messages, which is one in a hundred."""


def renewed(batch: Batch, common: Keys, salt: int, chance: random.Random) -> Batch:
    tokens = {}
    for origin, cells in batch.tokens.items():
        is_common = common.take(common.searchsorted(cells.keys), mode="clip") == cells.keys
        tokens[origin] = cells._replace(keys=np.where(is_common, cells.keys, cells.keys ^ salt))
    return batch._replace(tokens=tokens, digests=[chance.randbytes(16) for _ in range(batch.size)])


def one_lesson(model: Model, work: Path) -> list[str]:
    """Save the model, and measure `learn` on it."""
    path, message, author = work / f"{len(model.keys)}.npz", work / "message.eml", Author(1)
    model.write(str(path))
    size, seconds = path.stat().st_size, []
    command = [SPAMNB, "learn", "--spam", "-m", str(path)]
    for number in range(5):
        message.write_text(author.plain(number))
        before = children_seconds()
        run(command, message)
        seconds.append(children_seconds() - before)
    message.write_text(author.plain(5))
    memory = peak_megabytes(command, message)
    return [f"{size / 1e6:.1f}", f"{np.median(seconds):.2f}", f"{memory:.0f}"]


def rows(work: Path) -> Iterator[list[str]]:
    chance, mails = random.Random(1), [one.mail for one in load("spamassassin")]
    chance.shuffle(mails)
    corpus, model = tokenized(mails, Needs()), corrections.blank(Settings())
    common, labels = corpus.keys(min_count=COMMON), corpus.labels
    for size in SIZES:
        while (taught := sum(model.messages.values())) < size:
            fresh, salt = Corpus(corpus.classes), chance.getrandbits(KEY_BITS)
            for batch, at in corpus.batches(np.arange(len(corpus)) < size - taught):
                named = [Mail("", b"", corpus.classes[label]) for label in labels[at]]
                fresh.add(named, renewed(batch, common, salt, chance))
            corrections.apply(model, fresh)
        yield [f"{taught:,}", f"{sum(model.counted.values()):,}", *one_lesson(model, work)]


def main() -> None:
    compile_package()
    heading = ["Lessons", "Counted", "Model, MB", "One `learn`, processor s", "Its memory, MB"]
    with TemporaryDirectory() as work:
        print_table("As the lessons mount up", heading, rows(Path(work)))


if __name__ == "__main__":
    main()
