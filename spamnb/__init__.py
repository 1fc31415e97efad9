"""A Naive Bayes spam filter. docs/api.md describes the names exported here."""

from typing import TYPE_CHECKING

from spamnb.errors import SpamnbError

__version__ = "1.0.0"
__all__ = ["Classifier", "Result", "SpamnbError", "forget", "learn", "load", "tokenize", "train"]

if TYPE_CHECKING:
    from spamnb.api.public import Classifier, forget, learn, load, tokenize, train
    from spamnb.api.verdict import Result
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that `spamnb filter` never pays for NumPy.
        if name not in __all__:
            raise AttributeError(f"module 'spamnb' has no attribute {name!r}")
        from spamnb.api import public

        return getattr(public, name)
