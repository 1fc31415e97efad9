"""Bound a pure-Python library's work by counting the lines that it runs.

pypdf limits each stream and each font, but not their sum: a few kilobytes can name one costly font
a thousand times. A clock would bound that too, but a busy machine would then give other tokens.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from spamnb.mail.budget import Budget

_BYTES_PER_STEP = 32
_DEEPEST_CALL = 150  # well short of a RecursionError, which would switch the counting off


class _OutOfSteps(BaseException):
    """Not an Exception, since the library catches those and carries on."""


@contextmanager
def counted(packages: tuple[str, ...], own_limit: type, budget: Budget) -> Iterator[None]:
    """Leave the block when those packages have spent the budget, or have raised `own_limit`."""
    left, depth = budget.left("documents"), 0

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal depth
        if not frame.f_globals.get("__name__", "").startswith(packages):
            return None
        depth += 1
        return on_step

    def on_step(frame: FrameType, event: str, value: Any) -> Any:
        nonlocal left, depth
        left -= 1
        if event == "return":
            depth -= 1
            if isinstance(value, bytes):  # one line can unpack or copy megabytes
                left -= len(value) // _BYTES_PER_STEP
        if left < 0 or depth > _DEEPEST_CALL or (event == "exception" and value[0] is own_limit):
            raise _OutOfSteps
        return on_step

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    except _OutOfSteps:
        budget.exceeded.add("documents")
    finally:
        sys.settrace(earlier)
        budget.take("documents", budget.left("documents") - left)
