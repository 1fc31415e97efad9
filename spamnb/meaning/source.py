"""Which encoder a model uses, and where its files are. `filter` imports this without NumPy."""

import hashlib
import os
import resource
from typing import NamedTuple

from spamnb.errors import SpamnbError, reason

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
TOKENIZER_FILE = "tokenizer.json"
NETWORK_FILES = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"
"""An encoder has one of these. The first that is there is used."""
MEMORY_MB = 512
"""The address space that encoding needs. With less, the libraries may end the process."""
WITHOUT_MEANING = "read by its words alone, without meaning: "
"""How a `NoMeaning` starts."""


class NoMeaning(str):
    """The note on a message that was scored without its meaning. Its type tells it from others."""


class Source(NamedTuple):
    name: str
    """A folder, or a name on the Hugging Face Hub."""
    folder: str
    checksum: str


class Unavailable(SpamnbError):
    @property
    def note(self) -> str:
        return NoMeaning(WITHOUT_MEANING + str(self))


def check_memory() -> None:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if 0 <= limit < MEMORY_MB << 20:
        cure = f"raise it to {MEMORY_MB} MB (in Dovecot, vsz_limit)"
        raise Unavailable(f"memory is limited to {limit >> 20} MB; {cure}")


def read_files(folder: str, cure: str) -> tuple[bytes, bytes, str]:
    """Read the tokenizer and the network, and return them with their joint checksum."""
    paths = [os.path.join(folder, name) for name in NETWORK_FILES]
    try:
        with open(os.path.join(folder, TOKENIZER_FILE), "rb") as file:
            tokenizer = file.read()
        with open(next(filter(os.path.exists, paths), paths[-1]), "rb") as file:
            network = file.read()
    except OSError as error:
        raise Unavailable(f"cannot read {error.filename}: {reason(error)}; {cure}") from None
    checksum = hashlib.sha256(tokenizer)
    checksum.update(network)
    return tokenizer, network, checksum.hexdigest()
