"""What a run says of itself, beyond its events about single messages."""

from collections import Counter
from collections.abc import Mapping

from spamnb.model.advice import advice
from spamnb.sorting import events
from spamnb.sorting.accounts.account import Copy
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.message import Reason, Stage
from spamnb.sorting.reports import status
from spamnb.sorting.steps.context import Run
from spamnb.sorting.steps.look import Look
from spamnb.sorting.steps.teach import Plan
from spamnb.stores.folders import JUNK


class RunSummary:
    def __init__(self, run: Run) -> None:
        self._run, self._is_first = run, not run.state.facts.backlog_is_done
        self._classes_before = set(run.state.folders.by_class())
        self._from_backlog = self._in_all = 0

    def count(self, taught: list[Plan]) -> None:
        self._in_all += len(taught)
        self._from_backlog += sum(plan.lesson.reason == Reason.FOUND for plan in taught)

    def report_lessons(self, is_whole: bool) -> None:
        """Say how much old mail was learned, and what filing into folders would be worth."""
        run = self._run
        if self._is_first or self._from_backlog:
            values = {"learned": self._from_backlog, "messages": run.model.loaded.messages}
            run.report(Event(EventKind.TRAINED, values))
            if not is_whole:
                run.report(events.note(Topic.INTERRUPTED))
        for name, folder in status.folder_figures(run.state, run.clock.wall).items():
            if run.requests.dry_run or name not in self._classes_before:
                values = {key: getattr(folder, key) for key in ("folder", "share", "right")}
                run.report(Event(EventKind.ESTIMATE, values))

    def report_the_rest(self, look: Look, not_moved: Mapping[Copy, str]) -> None:
        """Say what could not be done, and what the model lacks."""
        run, report = self._run, self._run.report
        for topic, failed in ((Topic.CANNOT_READ, look.failed), (Topic.CANNOT_MOVE, not_moved)):
            examples = {copy.folder: (copy.key, cause) for copy, cause in failed.items()}
            for folder, count in Counter(copy.folder for copy in failed).items():
                key, cause = examples[folder]
                report(events.note(topic, folder=folder.name, key=key, count=count, cause=cause))
        if look.left_out:
            report(events.note(Topic.LEFT_OUT, count=look.left_out))
        while run.model.meaning_faults:
            report(events.note(Topic.WITHOUT_MEANING, cause=run.model.meaning_faults.pop()))
        if run.cannot_learn:
            report(events.note(Topic.CANNOT_LEARN))
        if look.interruption:
            return
        if self._is_first and run.state.facts.unsure and not run.requests.unsure:
            report(events.note(Topic.UNSURE_IS_ON, folder=run.state.facts.unsure))
        if self._is_first:
            settling = run.state.messages.at(Stage.SETTLING)
            if count := sum(each.backlog and each.place.role == JUNK for each in settling):
                report(events.note(Topic.JUNK_WAITS, count=count))
        if self._is_first or run.requests.always_advise:
            for event in status.misplaced_mail(run.state) + status.held_lessons(run.state):
                report(event)
        if shortage := status.shortage(run.state):
            if self._is_first or self._in_all or run.requests.always_advise:
                report(shortage[0])
        elif self._is_first:
            for warning in advice(run.model.loaded):
                report(events.note(Topic.ADVICE, advice=warning))
