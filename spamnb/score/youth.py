"""The threshold's margin for youth: the fewer wanted lessons, the higher wanted mail may score."""

from spamnb.score import constants as c


def varied(lessons: int, counted: int) -> int:
    """How many lessons are more than repetition, given how many of them are counted."""
    return min(lessons, c.STANDS_FOR * counted)


def youth(wanted: int) -> float:
    """1 for up to FIRST_LESSONS of wanted mail, and then falling quickly toward 0."""
    return min(2 * c.FIRST_LESSONS / (c.FIRST_LESSONS + wanted), 1) ** 3


def margin(wanted: int) -> float:
    """The margin in points of score, given so many varied lessons of wanted mail."""
    unmet = max(1 - wanted / c.FEWEST_LESSONS, 0)
    return c.YOUNG_MARGIN * youth(wanted) + c.UNMET_MARGIN * unmet
