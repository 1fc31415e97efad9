"""Run `sort` on one account or on several, and stop cleanly on a signal."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import NamedTuple

from spamnb.cli import accounts, common
from spamnb.cli.output import ERROR, Item, warn, with_progress
from spamnb.cli.sort_output import Printer
from spamnb.errors import SpamnbError, reason
from spamnb.model.location import model_path
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.sorting.accounts.account import Account
from spamnb.sorting.launcher import Launcher
from spamnb.sorting.lazy_model import LazyModel
from spamnb.sorting.settings import saved
from spamnb.sorting.settings.options import Options, Requests
from spamnb.sorting.watch import watch

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WORKERS_GRACE_SECONDS = 10
_WORTH_A_PROGRESS_BAR = 100


class Job(NamedTuple):
    """Sorting one account."""

    options: Options
    requests: Requests
    printer: Printer
    processes: int = 1
    watching: bool = False
    save_as: str | None = None
    named_folders: Sequence[str] = ()
    """Those on the command line, which must exist."""

    def run(self) -> None:
        path, printer = model_path(self.options.model), self.printer
        settings = _first_settings(path, self.options.encoder)
        model = LazyModel(path, settings, self.processes, self.requests.dry_run)
        launcher = Launcher(self.options, self.requests, model, printer.show, _progress)
        prepare = cache(lambda: self._prepare(launcher))

        def after_run() -> None:
            if not self.requests.only_undo:
                printer.end_run(even_if_idle=sys.stdout.isatty() and not self.watching)
                if launcher.digest_is_due and not self.requests.dry_run:
                    self._deliver_digest(launcher.account, path)

        if self.watching:
            with suppress(KeyboardInterrupt), _on_signal(launcher.stop):
                watch(launcher, prepare, after_run)
            return
        with _on_signal(launcher.stop), launcher.connected():
            prepare()
            launcher.run()
            after_run()

    def _prepare(self, launcher: Launcher) -> None:
        """Check the options against the connected account, and then save them if asked to."""
        launcher.prepare(self.named_folders)
        if self.save_as:
            saved.save(self.save_as, _portable(self.options))

    def _deliver_digest(self, account: Account, model: str) -> None:
        """Put a digest in the inbox. If that fails, sorting goes on."""
        from spamnb.cli import digest

        try:
            digest.deliver(account, model, self.save_as or self.options.name)
        except (SpamnbError, OSError) as error:
            warn(f"{self.printer.prefix}no digest: {reason(error)}; the next run tries again")

    def run_among_others(self) -> int:
        """Run, and report a failure instead of raising it. Give the exit status."""
        try:
            self.run()
        except BrokenPipeError:
            raise
        except (SpamnbError, OSError) as error:
            warn(self.printer.prefix + reason(error))
            return ERROR
        return 0


def run_all(jobs: Sequence[Job]) -> int:
    """Run the jobs, so that one's failure stops no other. Give the exit status."""
    if len(jobs) == 1:
        jobs[0].run()
        return 0
    if not jobs[0].watching:
        return max([job.run_among_others() for job in jobs])
    # Each watcher mostly waits, and may fork workers, so each gets a process and not a thread.
    fork = multiprocessing.get_context("fork")
    watchers = [fork.Process(target=partial(_watch_in_child, job)) for job in jobs]
    # A signal waits for each process's handler, or it could end the parent and leave a watcher.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    for watcher in watchers:
        watcher.start()

    def stop() -> None:
        for watcher in watchers:
            watcher.terminate()

    with _on_signal(stop):
        for watcher in watchers:
            watcher.join()
    return ERROR if any(watcher.exitcode for watcher in watchers) else 0


def _watch_in_child(job: Job) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes Ctrl-C on, once
    sys.exit(job.run_among_others())


@contextmanager
def _on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on any signal to stop, and on one that was blocked until now."""
    own_process = os.getpid()

    def handle(*_: object) -> None:
        if os.getpid() == own_process:
            stop()
        else:  # a worker may finish its batch, but must end, as a broken pool waits for that
            signal.alarm(_WORKERS_GRACE_SECONDS)

    with ExitStack() as stack:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, handle))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        yield


def _progress(items: Iterator[Item], total: int) -> Iterator[Item]:
    return with_progress(items, total, "Learning") if total > _WORTH_A_PROGRESS_BAR else items


def _first_settings(path: str, encoder: str | None) -> Settings:
    """Give the settings for a model that `sort` has to make."""
    if not os.path.exists(path):
        return common.with_encoder(Settings(), encoder)
    if encoder and not Model.load(path, lessons=False).settings.encoder:
        cure = "add that with `spamnb train --meaning --account ACCOUNT`"
        warn(f"the model was made without meaning; {cure}")
    return Settings()


def _portable(options: Options) -> Options:
    """Make options mean the same from any directory, and in any environment."""
    access = options.access._replace(location=accounts.absolute(options.access))
    if access.is_address and (authorities := os.environ.get("SSL_CERT_FILE")):
        access = access._replace(authorities=access.authorities or os.path.abspath(authorities))
    is_usual = not (options.model or os.environ.get("SPAMNB_MODEL"))
    model = None if is_usual else os.path.abspath(model_path(options.model))
    encoder = options.encoder
    if encoder and os.path.isdir(encoder):
        encoder = os.path.abspath(encoder)
    return options._replace(access=access, model=model, encoder=encoder)
