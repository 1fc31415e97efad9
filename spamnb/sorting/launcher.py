"""Start runs on one account: connect, open its file, and note a failure for `status`."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from spamnb.errors import CannotSave, SpamnbError, reason
from spamnb.sorting.accounts.access import connected
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.accounts.failures import LoginFailed, LoginPutOff, LoginRefused
from spamnb.sorting.events import Report
from spamnb.sorting.lazy_model import LazyModel
from spamnb.sorting.rules import roles
from spamnb.sorting.rules.clock import DAY
from spamnb.sorting.settings import saved
from spamnb.sorting.settings.options import Options, Requests
from spamnb.sorting.sorter import Sorter
from spamnb.sorting.state.file import AnotherRun, open_state, read_state, sole_run, state_path
from spamnb.sorting.steps.context import Run
from spamnb.sorting.steps.download import Progress
from spamnb.sorting.steps.interpret import Reversal

_DIGEST_LEEWAY_SECONDS = 120
"""A run that cron starts at one time each day may end a little earlier than the last."""
_REFUSALS_BEFORE_A_PAUSE, _PAUSE_SECONDS = 3, 3_600
"""Hosts lock an account after many refused logins."""


class Launcher:
    """Holds what outlasts one run, as under --watch."""

    def __init__(
        self,
        options: Options,
        requests: Requests,
        model: LazyModel,
        show: Report,
        progress: Progress,
    ) -> None:
        self.account, self.show = options.access.account(), show
        self._options, self._requests = options, requests
        self._model, self._progress = model, progress
        self._path = state_path(model.path, self.account.name)
        self._sorter: Sorter | None = None
        self._reversals: list[Reversal] = []
        self._is_stopping = False
        self._cannot_learn: SpamnbError | None = None
        self.digest_is_due = False
        """Whether one was, when the last run ended."""

    def run(self) -> None:
        """Sort the account once. Call inside `connected`."""
        try:
            run, has_room = self._sort(), True
        except CannotSave as error:
            if self._requests.only_undo:
                raise
            run, has_room = self._sort(error), False
        self._cannot_learn = run.cannot_learn
        period = run.state.facts.digest_days * DAY if has_room else 0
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

    def _sort(self, no_room: CannotSave | None = None) -> Run:
        """Open the account's file for one run. With `no_room`, only file, and remember nothing."""
        dry, model = self._requests.dry_run, self._model
        with (
            nullcontext() if dry else sole_run(self._path),
            open_state(self._path, copy=dry or bool(no_room)) as state,
        ):
            if no_room and not state.facts.backlog_is_done:  # each run would read all the old mail
                raise no_room
            run = Run(state, model, self._options, self._requests, self.show)
            run.cannot_learn, run.saved = no_room, saved.saved_as(self.account.name)
            state.facts.account = self.account.name
            if not dry:
                _pass_on_log_text(run)
            self._sorter = Sorter(self.account, run, self._progress, self._reversals)
            try:
                self._sorter.sort()
            finally:
                self._sorter = None
        return run

    def prepare(self, named: Sequence[str]) -> None:
        """Refuse a slip on the command line before anything changes.

        `named` has the folders that the command line names, which must exist.
        """
        requests, unsure = self._requests, self._requests.unsure_folder
        if not os.path.exists(self._path):  # a model that is none must get no account file
            self._model.lacking()
        elif not (named or unsure):
            return
        folders = self.account.folders()
        if unsure and not roles.unsure_folders(folders, unsure):  # the run will make it
            folders.append(Folder(unsure, ""))
        found = {name: roles.find(folders, name) for name in (*named, *filter(None, [unsure]))}
        choices = self._options.access.choices
        chosen = {found[name]: role for name, role in choices.items() if name in found}
        role_of = roles.assign_roles(folders, chosen, {})
        for name in (*requests.file, *filter(None, [unsure])):
            roles.check_can_be_filed_in(found[name], role_of[found[name]])

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Connect to the account. A failure from here on is noted for `status`."""
        try:
            with connected(self.account, self._password_to_spare()):
                yield
        except (AnotherRun, BrokenPipeError, LoginPutOff):
            raise
        except (SpamnbError, OSError) as error:
            is_known = self._options.name or os.path.exists(self._path)
            may_be_repeated = isinstance(error, LoginRefused) and not _is_attended()
            if (is_known or may_be_repeated) and not self._requests.dry_run:
                with suppress(SpamnbError):
                    self._note_failure(error)
            raise
        if self._cannot_learn:  # only now, so that --watch goes on filing and tries again
            raise self._cannot_learn

    def _password_to_spare(self) -> str:
        """Give the mark of a password that must not be tried yet, if there is one."""
        if _is_attended() or not (self._options.access.is_address and os.path.exists(self._path)):
            return ""
        with read_state(self._path) as state:
            facts = state.facts
        is_recent = abs(time.time() - facts.refused_at) < _PAUSE_SECONDS
        return facts.refused_password * (is_recent and facts.refusals >= _REFUSALS_BEFORE_A_PAUSE)

    def _note_failure(self, error: Exception) -> None:
        """Keep the cause for `status`. Tell the user of a failed login, once until a run works."""
        with sole_run(self._path), open_state(self._path) as state:
            facts = state.facts
            was_told = bool(facts.failure) and facts.login_failed
            facts.login_failed = was_told or isinstance(error, LoginFailed)
            facts.account, facts.failure = self.account.name, reason(error)
            if isinstance(error, LoginRefused) and error.mark:
                facts.refusals = 1 + facts.refusals * (error.mark == facts.refused_password)
                facts.refused_password, facts.refused_at = error.mark, time.time()
            state.commit()
        if facts.login_failed and not was_told:
            self._options.access.tell_of_failed_login(error)

    def has_worked_before(self) -> bool:
        """Say whether a run has ended well. A password that was just typed has no such past."""
        with read_state(self._path) as state:
            return bool(self._options.access.password_command and state.facts.last_run)


def _is_attended() -> bool:
    return os.isatty(0) or os.isatty(1)


def _pass_on_log_text(run: Run) -> None:
    """Tell the history what release 1.2 kept about text in accounts.toml or the account's file."""
    facts, history = run.state.facts, run.state.log.history
    is_new = run.saved and not facts.follows_saved
    wanted = run.saved.logs_text if run.saved and is_new else None
    if wanted is None and not facts.logs_text:
        wanted = bool(history.text_is_wanted())
    if wanted not in (None, history.text_is_wanted()):
        history.keep_text(bool(wanted))
    facts.logs_text = True
