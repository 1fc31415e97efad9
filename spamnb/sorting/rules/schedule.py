"""Whether `sort` used to run regularly, as from cron or with --watch, and has stopped."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from spamnb.sorting.rules.clock import DAY

_RUNS_KEPT, _FEWEST_EVEN_GAPS = 8, 4
_SHORTEST_GAP = 240
"""Runs that follow faster count as one, so that a few tries by hand are no schedule."""
_MISSED_RUNS = 4


def with_run(times: Sequence[float], now: float) -> list[float]:
    """Add a run to the times of the last few."""
    is_new = not times or abs(now - times[-1]) >= _SHORTEST_GAP
    return [*times, now][-_RUNS_KEPT:] if is_new else list(times)


def has_stopped(times: Sequence[float], now: float) -> bool:
    """Wait for at least a day, since a laptop sleeps."""
    gaps = [later - earlier for earlier, later in pairwise(times)]
    usual = median(gaps or [0])
    is_regular = sum(usual / 2 <= gap <= 2 * usual for gap in gaps) >= _FEWEST_EVEN_GAPS
    return is_regular and now - times[-1] > max(DAY, _MISSED_RUNS * usual)
