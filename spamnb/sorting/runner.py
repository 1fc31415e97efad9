"""Start runs on one account: connect, open its file, and note a failure for `status`."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from spamnb.errors import SpamnbError, reason
from spamnb.sorting import roles
from spamnb.sorting.accounts.access import connected
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.accounts.failures import LoginFailed
from spamnb.sorting.events import Report
from spamnb.sorting.known import keep_text
from spamnb.sorting.learner import Learner
from spamnb.sorting.options import DIGEST_DAYS, Options, Requests
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.run import Run
from spamnb.sorting.sorter import Sorter
from spamnb.sorting.state.file import (
    AnotherRun,
    NoRoom,
    State,
    open_state,
    read_state,
    sole_run,
    state_path,
)
from spamnb.sorting.steps.download import Progress
from spamnb.sorting.steps.interpret import Reversal

_DIGEST_LEEWAY_SECONDS = 120
"""A run that cron starts at one time each day may end a little earlier than the last."""


class Runner:
    """Holds what outlasts one run, as under --watch."""

    def __init__(
        self,
        options: Options,
        requests: Requests,
        learner: Learner,
        show: Report,
        progress: Progress,
    ) -> None:
        self.account, self.show = options.access.account(), show
        self._options, self._requests = options, requests
        self._learner, self._progress = learner, progress
        self._path = state_path(learner.path, self.account.name)
        self._sorter: Sorter | None = None
        self._reversals: list[Reversal] = []
        self._is_stopping = False
        self._cannot_learn: SpamnbError | None = None
        self.digest_is_due = False
        """Whether one was, when the last run ended."""

    def run(self) -> None:
        """Sort the account once. Call inside `connected`."""
        try:
            run = self._sort()
        except NoRoom as error:
            if self._requests.only_undo:
                raise
            run = self._sort(error)
        self._cannot_learn = run.cannot_learn
        period = 0 if isinstance(run.cannot_learn, NoRoom) else run.state.facts.digest_days * DAY
        last = run.state.facts.digest_at
        self.digest_is_due = 0 < period < abs(time.time() - last) + _DIGEST_LEEWAY_SECONDS
        self.raise_if_stopping()
        self._requests = Requests()  # they were for the first run only

    def stop(self) -> None:
        """Stop, on a signal. A run first deals with what it has read, unless it is told twice."""
        is_told_twice, self._is_stopping = self._is_stopping, True
        if is_told_twice or not self._sorter:
            raise KeyboardInterrupt
        self._sorter.look.interruption = KeyboardInterrupt()

    def raise_if_stopping(self) -> None:
        """Raise KeyboardInterrupt if a signal has come.

        A run does not raise it if the signal came as the run ended, or if the run then failed.
        """
        if self._is_stopping:
            raise KeyboardInterrupt

    def _sort(self, no_room: NoRoom | None = None) -> Run:
        """Open the account's file for one run. With `no_room`, only file, and remember nothing."""
        dry, learner = self._requests.dry_run, self._learner
        with (
            nullcontext() if dry else sole_run(self._path),
            open_state(self._path, copy=dry or bool(no_room)) as state,
        ):
            if no_room and not state.facts.backlog_is_done:  # each run would read all the old mail
                raise no_room
            self._note_options(state)
            run = Run(
                state, learner, self._options, self._requests, self.show, cannot_learn=no_room
            )
            self._sorter = Sorter(self.account, run, self._progress, self._reversals)
            try:
                self._sorter.sort()
            finally:
                self._sorter = None
        return run

    def prepare(self, named: Sequence[str]) -> None:
        """Refuse a slip on the command line before anything changes. Then make the unsure folder.

        `named` has the folders that the command line names, which must exist.
        """
        requests, unsure = self._requests, self._requests.unsure_folder
        if not os.path.exists(self._path):  # a model that is none must get no account file
            self._learner.lacking()
        elif not (named or unsure):
            return
        folders = self.account.folders()
        is_missing = unsure and not (roles.matching(folders, unsure) or requests.dry_run)
        folders += [Folder(unsure, "")] if unsure and is_missing else []
        found = {name: roles.find(folders, name) for name in (*named, *filter(None, [unsure]))}
        choices = self._options.access.choices
        chosen = {found[name]: role for name, role in choices.items() if name in found}
        role_of = roles.assign_roles(folders, chosen, {})
        for name in (*requests.file, *filter(None, [unsure])):
            roles.check_can_be_filed_in(found[name], role_of[found[name]])
        if unsure and is_missing:
            self.account.create_folder(unsure)

    def _note_options(self, state: State) -> None:
        state.facts.account = self.account.name
        if self._requests.digest:
            state.facts.digest_days = DIGEST_DAYS[self._requests.digest]
        history, wanted = state.log.history, self._options.logs_text
        if wanted is None and not state.facts.logs_text:
            wanted = bool(history.text_is_wanted())
        if wanted not in (None, history.text_is_wanted()) and not self._requests.dry_run:
            keep_text(self._learner.path, bool(wanted))
        state.facts.logs_text = True

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Connect to the account. A failure from here on is noted for `status`."""
        try:
            with connected(self.account):
                yield
        except (AnotherRun, BrokenPipeError):
            raise
        except (SpamnbError, OSError) as error:
            if not self._requests.dry_run and (self._options.name or os.path.exists(self._path)):
                with suppress(SpamnbError):
                    self._note_failure(error)
            raise
        if self._cannot_learn:  # only now, so that --watch goes on filing and tries again
            raise self._cannot_learn

    def _note_failure(self, error: Exception) -> None:
        """Keep the cause for `status`. Tell the user of a failed login, once until a run works."""
        with sole_run(self._path), open_state(self._path) as state:
            facts = state.facts
            was_told = bool(facts.failure) and facts.login_failed
            facts.login_failed = was_told or isinstance(error, LoginFailed)
            facts.account, facts.failure = self.account.name, reason(error)
            state.commit()
        if facts.login_failed and not was_told:
            self._options.access.tell_of_failed_login(error)

    def has_worked_before(self) -> bool:
        """Say whether a run has ended well. A password that was just typed has no such past."""
        with read_state(self._path) as state:
            return bool(self._options.access.password_command and state.facts.last_run)
