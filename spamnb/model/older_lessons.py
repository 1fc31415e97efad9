"""Compare the lessons of two models."""

from spamnb.model.model import Model


def count_lacking(old: Model, new: Model) -> int:
    """How many of the old model's lessons the new one has no label for."""
    places = old.lessons.rows_of(list(new.labels_by_digest()))
    return int((old.lessons.without(places[places >= 0]).labels >= 0).sum())
