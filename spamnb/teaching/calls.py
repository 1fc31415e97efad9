"""A call of `learn` or `forget` as it is kept: its messages' hashed tokens and former acts.

The file has a line of JSON that describes the call, and then one for each batch of messages.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from spamnb.corpus.batch import Batch, Cells
from spamnb.corpus.corpus import Corpus
from spamnb.model.lessons import Act
from spamnb.model.settings import Settings
from spamnb.stores.mail import Mail
from spamnb.teaching.folder import CallFile, reading
from spamnb.tokens.origins import Origin


class Call(NamedTuple):
    """A call, or one part of a large one."""

    label: str
    digests: list[bytes]
    words_only: bool
    encoder: str | None
    """The checksum of the encoder that made the vectors."""
    batches: Iterable[Batch]
    former: Sequence[Act | None] = ()
    """What the model had for each message before."""

    @classmethod
    def of(cls, corpus: Corpus, rows: Sequence[int], settings: Settings) -> "Call":
        """These messages of a corpus that has one label, and was read for these settings."""
        digests = [corpus.digests[row] for row in rows]
        batches = [batch for batch, _ in corpus.batches(corpus.marked(rows))]
        encoder = settings.encoder.checksum if settings.encoder else None
        return cls(corpus.classes[0], digests, settings.words_only, encoder, batches)

    @classmethod
    def read(cls, file: CallFile) -> "Call":
        """Read the description now, and the batches when they are asked for."""
        with reading(file.path), open(file.path, "rb") as lines:
            call = cls(**json.loads(lines.readline(), object_hook=_decoded))
            former = [act and Act(*act) for act in call.former]
        return call._replace(former=former, batches=_read_batches(file, len(call.digests)))

    def lines(self) -> Iterator[bytes]:
        yield _line(self._replace(batches=[])._asdict())
        for batch in self.batches:
            yield _line(batch._asdict() | {"tokens": list(batch.tokens.items())})

    def add_to(self, corpus: Corpus, settings: Settings, time: float) -> None:
        """Add the messages to a corpus for a model with these settings."""
        digests = iter(self.digests)
        for batch in self.batches:
            batch = batch._replace(digests=list(islice(digests, batch.size)))
            if not settings.encoder or settings.encoder.checksum != self.encoder:
                batch = batch._replace(vectors=None)
            corpus.add([Mail("", b"", self.label, time)] * batch.size, batch)


def _read_batches(file: CallFile, messages: int) -> Iterator[Batch]:
    with reading(file.path), open(file.path, "rb") as lines:
        for line in islice(lines, 1, None):
            fields = json.loads(line, object_hook=_decoded)
            tokens = {Origin(*origin): Cells(*cells) for origin, cells in fields["tokens"]}
            yield (batch := Batch(**fields | {"tokens": tokens}))
            messages -= batch.size
        if messages:
            raise ValueError("cut short")


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, default=_encoded).encode() + b"\n"


def _encoded(value: Any) -> dict[str, Any]:
    if isinstance(value, bytes):
        return {"bytes": b64encode(value).decode()}
    return {"array": value.tobytes(), "type": value.dtype.str, "shape": value.shape}


def _decoded(fields: dict[str, Any]) -> Any:
    if "array" in fields:
        return np.frombuffer(fields["array"], fields["type"]).reshape(fields["shape"])
    return b64decode(fields["bytes"]) if "bytes" in fields else fields
