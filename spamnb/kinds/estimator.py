"""Give the kinds scikit-learn's classifier interface, for use on plain arrays."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.kinds.arrays import Features, Floats, Ints, log_sum_exp


class Estimator(ABC):
    """Translates labels of any type to the class numbers 0, 1, 2, ... that a kind knows."""

    default_alpha: ClassVar[float] = 1.0
    block: ClassVar[str]
    """The block of Features that a plain array stands for."""
    _estimator_type = "classifier"  # the tag that scikit-learn read before 1.6

    classes_: NDArray[Any]
    _class_numbers: Ints | slice = slice(None)
    """The kind's number for each of `classes_`. Inside a model, classes go by those numbers."""
    _widths: list[int] | None = None

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = self.default_alpha if alpha is None else alpha
        if not 0 < self.alpha < math.inf:
            raise ValueError("alpha must be finite and positive")

    @abstractmethod
    def fit_all(self, features: Features, labels: Ints, classes: int) -> None: ...

    @abstractmethod
    def log_scores(self, features: Features) -> Floats:
        """Each row's log probability of each class, up to a constant for the row."""

    def fit(self, x: Any, y: Any) -> Self:
        """Fit on a plain array, or on Features."""
        features = self._coerce(x)
        self.classes_, places = _distinct(_one_each(y, features.tokens.shape[0]))
        self._class_numbers = numbers = _spam_second(self.classes_)
        self._widths = features.widths
        self.fit_all(features, numbers[places], max(len(numbers), 2))
        return self

    def predict(self, x: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(x).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def predict_proba(self, x: Any) -> Floats:
        """Each row's probabilities, with a column for each of `classes_`."""
        return np.exp(self.predict_log_proba(x))

    def predict_log_proba(self, x: Any) -> Floats:
        """The logarithms of those probabilities."""
        features = self._coerce(x)
        if features.widths != self._widths:
            raise ValueError("fit the model first, on the same columns")
        scores = self.log_scores(features)[:, self._class_numbers]
        return scores - log_sum_exp(scores)[:, None]

    def score(self, x: Any, y: Any) -> float:
        """The share of rows that are predicted right."""
        predicted = self.predict(x)
        return float((predicted == _one_each(y, len(predicted))).mean())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"alpha": self.alpha}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters. That discards any fit."""
        if unknown := parameters.keys() - self.get_params():
            raise ValueError(f"{self!r} has no parameter {min(unknown)!r}")
        if parameters:
            self.__dict__ = vars(type(self)(**self.get_params() | parameters))
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}(alpha={self.alpha})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._widths is not None

    def __sklearn_tags__(self) -> Any:
        """Describe the classifier to scikit-learn. Only it calls this, so the import works."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True),
        )

    def _coerce(self, x: Any) -> Features:
        if isinstance(x, Features):
            return x
        dense = self.block != "tokens" and hasattr(x, "toarray")
        return Features.of(**{self.block: x.toarray() if dense else x})


def _one_each(y: Any, rows: int) -> NDArray[Any]:
    """Check that there is one label for each row, and return them as a flat array."""
    labels = np.asarray(y)
    if labels.shape == (rows, 1):  # a data frame's column
        labels = labels[:, 0]
    if labels.shape != (rows,) or not rows:
        raise ValueError("y must hold one label for each row")
    return labels


def _distinct(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The classes, sorted if they can be, and each label's place among them."""
    classes = list(dict.fromkeys(labels.tolist()))
    if any(one is None or (isinstance(one, float) and not one.is_integer()) for one in classes):
        raise ValueError("labels must name classes, and not be missing or fractions")
    with suppress(TypeError):
        classes = sorted(classes)
    place = {label: at for at, label in enumerate(classes)}
    return np.array(classes, labels.dtype), np.array([place[one] for one in labels.tolist()])


def _spam_second(classes: NDArray[Any]) -> Ints:
    """Number the classes in order, but give 1 to the one that is called spam, or else is 1."""
    numbers = np.arange(len(classes))
    names = [str(label).lower() for label in classes]
    if (spam := next((name for name in ("spam", "1", "1.0") if name in names), "")) and names[1:]:
        numbers[[1, names.index(spam)]] = names.index(spam), 1
    return numbers
