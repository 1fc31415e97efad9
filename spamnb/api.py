"""The Python API. What `spamnb` exports from here stays compatible from release to release."""

import os
import warnings
from collections.abc import Iterable, Mapping
from weakref import WeakKeyDictionary

from spamnb.classifying import explanation
from spamnb.classifying.explanation import Explanation
from spamnb.corpus.corpus import Corpus
from spamnb.decision.decide import Decision, decide_one
from spamnb.errors import SpamnbError
from spamnb.kinds import DEFAULT_KIND
from spamnb.mail.message import ParsedMessage
from spamnb.mail.stamp import HEADER, stamp
from spamnb.meaning.fetch import fetch
from spamnb.meaning.source import DEFAULT_ENCODER
from spamnb.model import fitting
from spamnb.model.corrections import Change
from spamnb.model.lessons import FORGET
from spamnb.model.location import PathLike, model_path
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.score.verdict import HAM, SPAM, Cutoffs
from spamnb.score.verdict import Result as Result
from spamnb.stores.reader import Mail, Reader
from spamnb.teaching import new_lessons, training
from spamnb.tokens.runs import spell
from spamnb.tokens.tokenizer import token_runs

Paths = PathLike | Iterable[PathLike]


class Classifier:
    """A trained model. Get one from `train` or `load`."""

    def __init__(self, model: Model, path: PathLike | None = None) -> None:
        self._model = model
        # The path whose ledger of senders it obeys, once it has one.
        self._paths = [] if path is None else [os.path.abspath(model_path(path))]

    @property
    def kind(self) -> str:
        return self._model.settings.kind

    @property
    def messages(self) -> dict[str, int]:
        """How many messages of each class it has learned."""
        return self._model.messages

    def classify(
        self, message: bytes, *, spam_cutoff: float | None = None, ham_cutoff: float | None = None
    ) -> Decision:
        """Give the message's verdict, its probability of spam, and any rule that applies."""
        scored = self._model.classify(message, Cutoffs(spam_cutoff, ham_cutoff))
        return decide_one(scored, message, self._paths)

    def filter(
        self, message: bytes, *, spam_cutoff: float | None = None, ham_cutoff: float | None = None
    ) -> bytes:
        """Return the message with its X-Spamnb header."""
        result = self.classify(message, spam_cutoff=spam_cutoff, ham_cutoff=ham_cutoff)
        return stamp(message, {HEADER: result.header})

    def explain(
        self, message: bytes, *, spam_cutoff: float | None = None, ham_cutoff: float | None = None
    ) -> Explanation:
        """Give the message's result with the strongest clues behind it."""
        found, _ = explanation.break_down(self._model, message, Cutoffs(spam_cutoff, ham_cutoff))
        return found._replace(result=decide_one(found.result, message, self._paths))

    def save(self, path: PathLike | None = None) -> None:
        """Save atomically, keeping any model that was there as PATH.previous."""
        path = model_path(path)
        with training.begun(path):
            replaced = training.install(self._model, path, _corpora.get(self))
        self._paths = [os.path.abspath(path)]
        if replaced.lacks:
            lacks = f"{replaced.lacks} messages that {replaced.kept_as} has learned"
            warnings.warn(f"this model lacks {lacks}", stacklevel=2)


# What each was trained on: kept apart, so that a classifier can be sent to another process.
_corpora: WeakKeyDictionary[Classifier, Corpus] = WeakKeyDictionary()


def train(
    ham: Paths,
    spam: Paths,
    *,
    classes: Mapping[str, Paths] | None = None,
    kind: str = DEFAULT_KIND,
    alpha: float | None = None,
    min_count: int = 1,
    max_features: int | None = None,
    words_only: bool = False,
    traits: bool = False,
    meaning: bool = False,
    encoder: PathLike | None = None,
    jobs: int = 1,
    path: PathLike | None = None,
) -> Classifier:
    """Fit a model on mail stores, as `spamnb train` does, without saving it.

    It obeys the lists of the model at `path`, and gets the corrections of the one it replaces.
    """
    source = None
    if meaning or encoder:
        source = fetch(os.fspath(encoder or DEFAULT_ENCODER), warnings.warn)
    settings = Settings(kind, alpha, min_count, max_features, words_only, traits, source)
    paths: dict[str, list[str]] = {}
    for name, given in [(HAM, ham), (SPAM, spam), *(classes or {}).items()]:
        several = [given] if isinstance(given, str | os.PathLike) else given
        paths.setdefault(name, []).extend(os.fspath(each) for each in several)
    ordered = fitting.order_classes(paths)
    mails = Reader(warnings.warn).read_labelled(ordered)
    corpus = Corpus.read(mails, ordered, settings.needs, jobs)
    classifier = Classifier(fitting.train(corpus, settings), path)
    _corpora[classifier] = corpus
    return classifier


def load(path: PathLike | None = None) -> Classifier:
    """Open a saved model. The default path is the command line's."""
    return Classifier(Model.load(model_path(path)), model_path(path))


def learn(message: bytes, label: str, path: PathLike | None = None) -> Change:
    """Teach the saved model one message, under the writers' lock."""
    if not (label and message.strip()):
        raise SpamnbError("nothing to learn; give a message, and a label such as 'spam'")
    return new_lessons.correct(model_path(path), [Mail("-", message, label)]).changes[0]


def forget(message: bytes, path: PathLike | None = None) -> Change:
    """Take one message out of the saved model."""
    return new_lessons.correct(model_path(path), [Mail("-", message, FORGET)]).changes[0]


def tokenize(message: bytes, *, words_only: bool = False) -> list[str]:
    """The message's tokens, repeats included."""
    return [token.decode() for token in spell(token_runs(ParsedMessage(message), words_only))]
