"""Run the encoder. Nothing here touches the network, or imports the extra until it is needed."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from spamnb.mail.message import ParsedMessage
from spamnb.meaning.source import Source, Unavailable, check_memory, read_files

WORD_PIECES = 128
PROBE = "Does it work?"
_CHARACTERS_READ, _CHARACTERS_KEPT = 20_000, 1_500
_LONGEST_WORD = 40  # a longer one is a link or a code, which would use up the word pieces
_INVISIBLE = "[\u00ad\u034f\u200b-\u200f\u2060-\u2064\ufeff]"
_REPEATED_MARK = r"([^\w\s])(?: ?\1)+"


def opening_text(message: ParsedMessage) -> str:
    """The text to encode: the sender, the subject and the opening of the visible text."""
    fields = [message.header.get(b"from"), message.subject]
    seen = [message.text_of(value[:1000])[:200] for value in fields]
    seen += message.content.in_reading_order
    text = re.sub(_INVISIBLE, "", " ".join(seen)[:_CHARACTERS_READ])
    words = [word for word in text.split() if len(word) < _LONGEST_WORD or not word.isascii()]
    text = re.sub(_REPEATED_MARK, r"\1", " ".join(words))[:_CHARACTERS_KEPT]
    return text.encode(errors="replace").decode()


def require_extra() -> None:
    if not all(map(find_spec, ["onnxruntime", "tokenizers"])):
        cure = "install spamnb with its [meaning] extra"
        raise Unavailable(f"ONNX Runtime or tokenizers is missing; {cure}")


class Encoder:
    def __init__(self, tokenizer: bytes, network: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime reports to its makers
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        described = Tokenizer.from_str(tokenizer.decode())
        described.padding, described.truncation = None, Truncation(WORD_PIECES)
        self._tokenizer = described.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each core has a process of its own
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def vector(self, text: str) -> NDArray[np.int8]:
        """Encode one text. In a batch, a quantised network's result would depend on the others."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        pieces = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean = pieces.mean(axis=0)
        vector: NDArray[np.int8] = np.rint(127 * mean / np.abs(mean).max()).astype(np.int8)
        return vector


@lru_cache(2)
def load(source: Source) -> Encoder:
    check_memory()
    require_extra()
    cure = "`spamnb encoder` fetches it again, or takes its folder"
    tokenizer, network, checksum = read_files(source.folder, cure)
    if checksum != source.checksum:
        raise Unavailable(f"the encoder in {source.folder} is damaged or has changed; {cure}")
    return Encoder(tokenizer, network)


def encode(source: Source, texts: Sequence[str]) -> NDArray[np.int8]:
    try:
        return np.stack([load(source).vector(text) for text in texts])
    except Unavailable:
        raise
    except Exception as error:  # its libraries have errors of their own, and MemoryError
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:150]
        cure = "check its files, the memory limit and the [meaning] extra"
        raise Unavailable(f"the encoder in {source.folder} failed ({cause}); {cure}") from None
