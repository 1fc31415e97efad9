"""Print a run's events as lines or as JSON, with their total."""

import shlex
import sys
from collections import Counter

from spamnb.cli import sort_wording
from spamnb.cli.output import LISTED, echo, echo_json, warn
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.settings.options import Options

_MOST_MISPLACED = 3 * LISTED


def sort_command(options: Options) -> str:
    """Give the command that sorts an account, for advice. A password command is not repeated."""
    if options.name:
        return f"spamnb sort {shlex.quote(options.name)}"
    words = ["spamnb", "sort", options.access.location]
    return shlex.join(words + (["--model", options.model] if options.model else []))


class Printer:
    """Prints the events of one account. `among_others` puts its name before each line."""

    def __init__(self, options: Options, as_json: bool, dry: bool, among_others: bool) -> None:
        self._as_json, self._dry, self._sort = as_json, dry, sort_command(options)
        self._account = {"account": options.name} if options.name else {}
        self.prefix = f"{options.name}: " if among_others else ""
        self._counts: Counter[EventKind] = Counter()
        self._notes: list[Event] = []
        self._last_notes: list[Event] = []

    def show(self, event: Event) -> None:
        self._counts[event.kind] += 1
        if event.kind == EventKind.TRAINED:
            self._counts[EventKind.LEARNED] += event.values["learned"]
        if event.kind == EventKind.NOTE and event.values["topic"] != Topic.RETRYING:
            self._notes.append(event)
            if event in self._last_notes:  # --watch would repeat it each minute
                return
        line = self.prefix + sort_wording.line(event, self._sort)
        if self._as_json:
            echo_json(
                sort_wording.as_json(event, self._sort) | {"dry_run": self._dry} | self._account
            )
        elif event.kind in (EventKind.NOTE, EventKind.HELD):
            warn(line)
        elif event.kind == EventKind.TOTAL and self._dry:
            echo(f"{line} This was a dry run, so nothing changed.")
        elif event.kind != EventKind.MISPLACED or self._counts[event.kind] <= _MOST_MISPLACED:
            echo(line)
        sys.stdout.flush()

    def end_run(self, even_if_idle: bool) -> None:
        """Print the total, and start counting again."""
        counts = {str(kind): self._counts[kind] for kind in sort_wording.TOTALLED}
        if even_if_idle or any(counts.values()) or self._counts[EventKind.FOLDER]:
            self.show(Event(EventKind.TOTAL, counts))
        self._counts.clear()
        self._last_notes, self._notes = self._notes, []
