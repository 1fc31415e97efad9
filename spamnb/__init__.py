"""A Naive Bayes spam filter. docs/api.md describes the names exported here."""

from importlib import import_module
from typing import TYPE_CHECKING

from spamnb.errors import SpamnbError

__version__ = "3.0.0"
__all__ = ["Classifier", "Result", "SpamnbError", "forget", "learn", "load", "tokenize", "train"]

if TYPE_CHECKING:
    from spamnb.api import Classifier, forget, learn, load, tokenize, train
    from spamnb.score.verdict import Result
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that `spamnb filter` never pays for NumPy.
        if name not in __all__:
            raise AttributeError(f"module 'spamnb' has no attribute {name!r}")
        return getattr(import_module("spamnb.api"), name)
