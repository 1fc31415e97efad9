"""An account's own time, which one jump of the system's clock cannot upset."""

from typing import NamedTuple

DAY = 86_400
_NEW_FOR = 7 * DAY
_LEAST_STEP = 0.001  # no two looks have the same time


class Clock(NamedTuple):
    """The times of a look at the account, in seconds."""

    wall: float
    """What the system's clock said."""
    now: float
    """The account's time. It never goes back, and never leaps."""
    before: float
    """The account's time at the look before."""
    trusted: float
    """The latest date that has surely been reached: the first look's, or the newest mail's."""
    new_from: float
    """Mail that arrived before this date is old, unless the clock has been set back to it."""

    @classmethod
    def starting(cls, wall: float) -> "Clock":
        return cls(wall, wall, wall, wall, wall - _NEW_FOR)

    def advanced(self, wall: float, settle_days: float) -> "Clock":
        """The clock at the next look.

        A gap as long as the time to settle may be a jump, so it counts as only half of that time.
        """
        gap, longest = max(wall - self.wall, _LEAST_STEP), (settle_days or 1) * DAY
        step = gap if gap < longest else longest / 2
        return Clock(wall, self.now + step, self.now, self.trusted, self.trusted - _NEW_FOR)

    def is_new(self, arrived: float) -> bool:
        """Say whether mail with this date may be new, and not old mail that we have never seen."""
        return arrived >= self.new_from or self.wall - _NEW_FOR <= arrived <= self.wall + DAY

    def confirmed(self, arrived: float) -> "Clock":
        """The clock once mail with this date has been seen, which shows that time did pass."""
        return self._replace(trusted=max(self.trusted, min(self.wall, arrived)))
