"""Start runs on one account: connect, open its file, and note a failure for `status`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from spamnb.errors import SpamnbError, reason
from spamnb.sorting import roles
from spamnb.sorting.accounts.access import connected
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.accounts.failures import LoginFailed
from spamnb.sorting.events import Report
from spamnb.sorting.learner import Learner
from spamnb.sorting.options import Options, Requests
from spamnb.sorting.run import Run
from spamnb.sorting.sorter import Sorter
from spamnb.sorting.state.file import (
    AnotherRun,
    State,
    open_state,
    read_state,
    sole_run,
    state_path,
)
from spamnb.sorting.steps.download import Progress
from spamnb.sorting.steps.interpret import Reversal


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

    def run(self) -> None:
        """Sort the account once. Call inside `connected`."""
        with self._opened() as run:
            self._sorter = Sorter(self.account, run, self._progress, self._reversals)
            try:
                self._sorter.sort()
            finally:
                self._sorter = None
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

    @contextmanager
    def _opened(self) -> Iterator[Run]:
        """Open the account's file for one run."""
        dry = self._requests.dry_run
        if not os.path.exists(self._path):  # a mistyped name must leave no file behind
            self._check_names(self.account.folders())
        with ExitStack() as stack:
            if not dry:
                stack.enter_context(sole_run(self._path))
            state = stack.enter_context(open_state(self._path, copy=dry))
            self._note_options(state)
            yield Run(state, self._learner, self._options, self._requests, self.show)

    def _check_names(self, folders: list[Folder]) -> None:
        """Refuse a name on the command line that is no folder's, and a model that is none."""
        chosen = [] if self._options.name else self._options.access.choices
        unfile = set(self._requests.unfile) - set(self._options.file or ())  # those may be gone
        for name in (*chosen, *unfile):
            roles.find(folders, name)
        given = {_found(folders, name): role for name, role in self._options.access.choices.items()}
        role_of = roles.assign_roles(folders, {f: role for f, role in given.items() if f}, {})
        for folder in (roles.find(folders, name) for name in self._requests.file):
            roles.check_can_be_filed_in(folder, role_of[folder])
        self._learner.lacking()

    def options_to_save(self) -> Options:
        """Check the options, and give them with the whole list of folders to file in."""
        folders, saved = self.account.folders(), self._options.file
        self._check_names(folders)
        found = [_found(folders, name) for name in saved or ()]
        if saved is None or not all(found):  # the account's file has followed any renaming
            with open_state(self._path, copy=True) as state:
                found += [_found(folders, each.name) for each in state.folders.by_class().values()]
        found += [_found(folders, name) for name in self._requests.file]
        dropped = [_found(folders, name) for name in self._requests.unfile]
        names = [each.name for each in dict.fromkeys(found) if each and each not in dropped]
        return self._options._replace(file=tuple(names) if found else saved)

    def _note_options(self, state: State) -> None:
        state.facts.account = self.account.name
        history, wanted = state.log.history, self._options.logs_text
        if wanted is None and not state.facts.logs_text:
            wanted = bool(history.text_is_wanted())
        if wanted not in (None, history.text_is_wanted()) and not self._requests.dry_run:
            history.keep_text(bool(wanted))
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


def _found(folders: list[Folder], name: str) -> Folder | None:
    with suppress(SpamnbError):
        return roles.find(folders, name)
    return None
