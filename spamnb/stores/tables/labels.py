"""Decide which class each label of a table stands for."""

from collections import Counter
from collections.abc import Mapping, Sequence

from spamnb.errors import SpamnbError
from spamnb.stores.tables import usual_names
from spamnb.stores.tables.columns import Column
from spamnb.stores.tables.usual_names import YES_OR_NO, fold, is_number


def classes_of(
    seen: Counter[str], column: Column, given: Mapping[str, Sequence[str]], one_is_spam: bool
) -> dict[str, str]:
    """The class of each label that was seen. `given` has the user's labels for spam and ham."""
    labels = {label for label in seen if label not in usual_names.MISSING}
    if seen["0"] > 1 and seen["1"] > 1:  # a lone other number is a total, or a slip
        labels = {label for label in labels if seen[label] > 1 or not is_number(label)}
    found = ", ".join(repr(label) for label, _ in seen.most_common(8) if label in labels)
    has = f"column {column} has {found or 'no labels'}"
    chosen: dict[str, str] = {}
    for name in given:
        for label in given[name]:
            if fold(label) not in seen:
                raise SpamnbError(f"no row has --{name}-label {label!r}; {has}")
            if chosen.setdefault(fold(label), name) != name:
                raise SpamnbError(f"{label!r} is both a --spam-label and a --ham-label; choose one")
    # Among other numbers, as in R's 1 and 2, nothing says what 1 means.
    other_numbers = any(map(is_number, labels - YES_OR_NO)) or {"-1", "0"} <= labels
    usual = usual_names.CLASS_OF_NAME
    if one_is_spam and not other_numbers and not chosen.keys() & YES_OR_NO:
        usual = usual | usual_names.CLASS_OF_ANSWER
    classes = {label: usual[label] for label in labels & usual.keys()} | chosen
    others = labels - classes.keys()
    lacking = {"ham", "spam"} - set(classes.values())
    if len(others) == 1 and (lacking == {"ham"} or (lacking == {"spam"} and given["ham"])):
        classes[others.pop()] = lacking.pop()
    if lacking:
        name = max(lacking)
        raise SpamnbError(f"no label is known as {name}: {has}; name it with --{name}-label")
    return classes | {one: f"class-{one}" if is_number(one) else one for one in others}
