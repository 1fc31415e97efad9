"""Take back a whole call of `learn` or `forget`."""

import os
from datetime import datetime

from spamnb.errors import SpamnbError
from spamnb.model import atomic
from spamnb.model.corrections import counting
from spamnb.teaching import writer
from spamnb.teaching.calls import Call
from spamnb.teaching.folder import KEPT, UNDONE, LessonFolder


def take_back(path: str, time: float) -> tuple[int, int]:
    """Give the messages of the call at that time the acts that they had before it.

    Returns how many it took back, and how many it left because a later act has overtaken them.
    """
    folder = LessonFolder(path)
    with writer.changing(path) as model:
        counting(model)
        parts = [file for file in folder.files(KEPT, UNDONE) if file.time == time]
        if not parts or parts[0].part:
            raise SpamnbError(
                "that call's tokens are not kept; `spamnb learn` or `forget` the same mail instead"
            )
        acts = [act for file in parts for act in model.acts(Call.read(file).digests)]
        newer = [act for act in acts if act and act.time > time]
        if len(newer) == len(acts):
            last = max(newer, key=lambda act: act.time)
            done = f"learned as {last.label}" if last.label else "forgotten"
            when = f"{datetime.fromtimestamp(last.time):%Y-%m-%d %H:%M}"
            raise SpamnbError(f"its mail was {done} later, at {when}; undo that first")
        with atomic.explained(path):
            for file in parts:
                os.rename(file.path, os.path.splitext(file.path)[0] + UNDONE)
        atomic.sync_folder(folder.path)
        taken_back = writer.take_back_undone(model, folder)
    return taken_back, len(newer)
