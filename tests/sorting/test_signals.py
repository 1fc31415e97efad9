"""A signal ends `--watch`, whenever it comes."""

import itertools
import os
import signal
import sys
import time
from multiprocessing.process import BaseProcess
from types import SimpleNamespace

import pytest

from spamnb.cli.app import run
from spamnb.sorting import launcher, sorter, watch
from spamnb.sorting.accounts.failures import TryLater
from spamnb.sorting.accounts.maildir import Maildirs
from tests.sorting.conftest import only
from tests.sorting.users import MaildirUser, a_spam

WAITED_FOR_MAIL, WENT_ON = 71, 72
"""Exit statuses for a watcher that begins to wait: before the signal, and after it."""


def status_of(act):
    """Call a function in a child process, and give the status with which that ends."""
    if not (child := os.fork()):
        status = 1
        try:
            status = act()
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def watch_until_call(number, user):
    """Watch, with SIGTERM just before the nth call that the outer loops make."""
    calls, loops = itertools.count(), {each.__file__ for each in (launcher, sorter, watch)}
    status_on_waiting = WAITED_FOR_MAIL

    def count(frame, event, _):
        nonlocal status_on_waiting
        if event != "call" or frame.f_back.f_code.co_filename not in loops:
            return
        is_caught = callable(signal.getsignal(signal.SIGTERM))
        if is_caught and next(calls) == number:
            sys.setprofile(None)
            status_on_waiting = WENT_ON
            signal.raise_signal(signal.SIGTERM)

    def wait(*_):
        os._exit(status_on_waiting)

    Maildirs.wait, watch.time = wait, SimpleNamespace(sleep=wait, monotonic=lambda: 0)
    sys.setprofile(count)
    return run(["sort", str(user.root), "--watch"])


@pytest.mark.parametrize("run_fails", [False, True])
@only("maildir")
def test_a_signal_at_any_step_ends_it(user, sort, model, monkeypatch, run_fails):
    def fail(*_):
        raise TryLater("no connection")

    user.create("Junk")
    sort()
    for number in itertools.count():
        spam = user.deliver(a_spam())
        with monkeypatch.context() as patch:
            if run_fails:
                patch.setattr(sorter, "judge", fail)
            status = status_of(lambda number=number: watch_until_call(number, user))
        assert status in (0, WAITED_FOR_MAIL), f"at call {number}"
        sort()
        assert user.where(spam) == ["Junk"]
        if status:
            break
    assert number > 20


@only("maildir")
def test_a_signal_while_watchers_start_ends_them_all(user, cli, model, monkeypatch, tmp_path):
    cli("sort", user.root, "--save", "work")
    cli("sort", MaildirUser(tmp_path / "Other").root, "--save", "home")
    start = BaseProcess.start

    def start_and_signal(watcher):
        start(watcher)
        signal.raise_signal(signal.SIGTERM)

    def wait_once(_, seconds):
        time.sleep(seconds)  # a watcher may get here before the parent has passed the signal on
        os._exit(WENT_ON)

    monkeypatch.setattr(BaseProcess, "start", start_and_signal)
    monkeypatch.setattr(Maildirs, "wait", wait_once)
    assert status_of(lambda: run(["sort", "--watch"])) == 0
