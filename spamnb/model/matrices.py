"""Write and read the folder of matrices, for `tokenize -o` and `train --from`."""

import csv
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import load_npz, save_npz

from spamnb.corpus.batch import MOST_MESSAGES, Batch, Cells, Keys, tally_sorted
from spamnb.corpus.corpus import Corpus
from spamnb.corpus.vocabulary import Vocabulary
from spamnb.errors import SpamnbError, reason
from spamnb.frozen.keys import key_of, origin_of
from spamnb.frozen.trait_columns import CATEGORICAL, CONTINUOUS, LEVELS
from spamnb.kinds.arrays import Features
from spamnb.model.location import create_private
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.facts import UNKNOWN
from spamnb.stores.reader import Mail
from spamnb.text import printable
from spamnb.tokens import tokenizer
from spamnb.tokens.mail_kinds import MAIL_KINDS
from spamnb.tokens.origins import about
from spamnb.tokens.sender_facts import FACTS

_DAMAGE = ValueError, KeyError, TypeError, EOFError, OverflowError, zipfile.BadZipFile, csv.Error
_VOCABULARY_SETTINGS = ("min_count", "max_features", "words_only")
_SENDER_COLUMNS = {name: list(levels) for name, levels in FACTS.items()}
_SENDER_COLUMNS["kind"] = list(map(", ".join, MAIL_KINDS))


def write_folder(corpus: Corpus, settings: Settings, folder: Path) -> int:
    """Write the corpus as matrices and tables. Returns the number of columns."""
    keys = corpus.keys(None, settings.min_count, settings.max_features)
    features = Features.join([batch for batch, _ in corpus.features(Vocabulary(keys))])
    names = [corpus.names[key] for key in keys.tolist()]
    order = sorted(range(len(names)), key=names.__getitem__)
    labels = [corpus.classes[label] for label in corpus.labels]
    described = {name: getattr(settings, name) for name in _VOCABULARY_SETTINGS}
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # Written last, so that a folder left half done is never taken for a whole one.
        (folder / "settings.json").unlink(missing_ok=True)
        with create_private(folder / "vocabulary.txt") as file:
            file.writelines(names[column] + b"\n" for column in order)
        for name, binary in (("counts.npz", False), ("binary.npz", True)):
            with create_private(folder / name) as file:
                save_npz(file, features.tokens.matrix(binary)[:, order].sorted_indices())
        messages = zip(
            map(_as_cell, corpus.sources), labels, map(bytes.hex, corpus.digests), strict=True
        )
        _write_table(folder / "messages.tsv", ("source", "label", "digest"), messages)
        _write_table(folder / "traits.tsv", CONTINUOUS + CATEGORICAL, _trait_rows(features))
        _write_table(folder / "senders.tsv", list(_SENDER_COLUMNS), _sender_rows(corpus))
        with create_private(folder / "settings.json") as file:
            file.write(json.dumps({"tokenizer": tokenizer.VERSION, **described}).encode() + b"\n")
    except OSError as error:
        raise SpamnbError(f"cannot write to {folder}: {reason(error)}; choose another -o") from None
    return len(keys)


def _trait_rows(features: Features) -> Iterator[list[str]]:
    for values, levels in zip(features.continuous.tolist(), features.categorical, strict=True):
        named = zip(LEVELS.values(), levels, strict=True)
        yield [*map(repr, values), *(names[level] for names, level in named)]


def _sender_rows(corpus: Corpus) -> Iterator[list[str]]:
    """Each message's facts and kind. A fact that was not told is an empty cell."""
    names = [[*levels, ""] for levels in _SENDER_COLUMNS.values()]  # UNKNOWN is -1, so the last
    for batch, _ in corpus.batches():
        facts = np.full((batch.size, len(names)), UNKNOWN) if batch.facts is None else batch.facts
        for levels in facts:
            yield [own[level] for own, level in zip(names, levels, strict=True)]


def _read_senders(path: Path) -> NDArray[np.int8]:
    columns = _SENDER_COLUMNS.items()
    facts = [
        [levels.index(row[name]) if row.get(name) else UNKNOWN for name, levels in columns]
        for row in _read_table(path)
    ]
    return np.array(facts, np.int8)


def _write_table(path: Path, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with create_private(path) as file:
        file.writelines("\t".join(row).encode() + b"\n" for row in (heading, *rows))


def _as_cell(source: str) -> str:
    """Make a path safe in a cell, where a first " would open a quote and = + - @ a formula."""
    return printable("./" + source if source != "-" and source[0] in '"=+-@' else source)


def _read_table(path: Path) -> list[dict[str, str]]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_folder(folder: Path, settings: Settings) -> tuple[Corpus, Settings]:
    """Read the corpus, and the settings with the folder's own choice of vocabulary worked in."""
    cure = "write it again with `spamnb tokenize HAM SPAM -o DIR`"
    try:
        described = json.loads((folder / "settings.json").read_bytes())
        if described["tokenizer"] != tokenizer.VERSION:
            raise SpamnbError(f"{folder} is from another version's tokenizer; {cure}")
        if settings.words_only and not described["words_only"]:
            raise SpamnbError(f"{folder} holds more than plain words; {cure} and --words-only")
        caps = [cap for cap in (settings.max_features, described["max_features"]) if cap]
        return _read_corpus(folder), replace(
            settings,
            min_count=max(settings.min_count, described["min_count"]),
            max_features=min(caps, default=None),
            words_only=described["words_only"],
        )
    except OSError as error:
        raise SpamnbError(
            f"cannot read {error.filename or folder}: {reason(error)}; {cure}"
        ) from None
    except _DAMAGE:
        raise SpamnbError(f"the files in {folder} are damaged or don't match; {cure}") from None


def _read_corpus(folder: Path) -> Corpus:
    messages, table = _read_table(folder / "messages.tsv"), _read_table(folder / "traits.tsv")
    names = (folder / "vocabulary.txt").read_bytes().splitlines()
    keys = np.array([key_of(name) for name in names], np.uint64)
    counts = load_npz(folder / "counts.npz").tocsr()
    facts = _read_senders(folder / "senders.tsv")
    if counts.shape != (len(messages), len(keys)) or not len(table) == len(facts) == len(messages):
        raise ValueError
    columns = defaultdict(list)
    for column in np.argsort(keys):
        columns[about(origin_of(names[column]))].append(column)
    alike = {origin: (keys[at], counts[:, at]) for origin, at in sorted(columns.items())}
    continuous = np.array([[float(row[name]) for name in CONTINUOUS] for row in table])
    categorical = np.array(
        [[levels.index(row[name]) for name, levels in LEVELS.items()] for row in table]
    )
    mails = [Mail(row["source"], b"", check_class_name(row["label"])) for row in messages]
    digests = [bytes.fromhex(row["digest"]) for row in messages]
    if {len(digest) for digest in digests} != {16}:
        raise ValueError
    corpus = Corpus(dict.fromkeys(["ham", "spam", *(mail.label for mail in mails)]))
    for start in range(0, len(mails), MOST_MESSAGES):
        rows = slice(start, start + MOST_MESSAGES)
        batch = Batch(
            {origin: _cells(own, matrix[rows]) for origin, (own, matrix) in alike.items()},
            continuous[rows],
            categorical[rows],
            notes=[()] * len(mails[rows]),
            digests=digests[rows],
            names={},
            history=[],
            facts=facts[rows],
        )
        corpus.add(mails[rows], batch)
    return corpus


def _cells(keys: Keys, matrix: Any) -> Cells:
    by_key = matrix.tocsc().tocoo()
    row, occurrences = by_key.row.astype(np.uint8), by_key.data.astype(np.uint32)
    return Cells(*tally_sorted(keys[by_key.col]), row, occurrences)
