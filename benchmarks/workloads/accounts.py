"""The rows of `sort`, on a Maildir and through Dovecot. Dovecot's own work is in the time only."""

import imaplib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.maildirs import make_account, put
from benchmarks.synthetic import Author
from benchmarks.timing import Cost
from benchmarks.workloads.mail import MANY
from benchmarks.workloads.rows import Job, Release, Row
from spamnb.sorting.rules.sample import MOST_LESSONS
from tests.sorting import dovecot

_FOLDERS = ".Junk", "", ".Archive"
"""Those of a generated corpus's messages, by turns."""


class Account:
    """An account that the rows of one size and kind use in turn, each as the last one left it."""

    def __init__(self, release: Release, size: int, by_imap: bool) -> None:
        self._release, self.model = release, release.new_folder(lasting=True) / "model.npz"
        server = release.lasting.enter_context(dovecot.running()) if by_imap else None
        self.root = make_account((server.home if server else self.model.parent) / "owner")
        for number, path in enumerate(release.files(MANY)[:size]):
            put(self.root / _FOLDERS[number % 3], path.read_bytes(), read=True)
        self._words: list[str | Path] = [self.root]
        if server:
            server.hand_over()
            _build_index(server.port)
            self._words = [
                f"imap://owner@127.0.0.1:{server.port}",
                "--password-command=echo secret",
            ]

    def sort(self) -> Cost:
        return self._release.run("sort", *self._words, "-m", self.model)


_accounts: dict[tuple[Release, int, bool], Account] = {}


def rows() -> Iterator[Row]:
    for size, by_imap in (500, False), (5_000, False), (500, True), (5_000, True), (50_000, True):
        given = f"{size:,} messages {'over IMAP' if by_imap else 'in a Maildir'}"
        yield Row("`sort`, first run", given, partial(first_run, size, by_imap))
        if size > MOST_LESSONS:  # the next runs would go on with its older mail
            continue
        yield Row("`sort`, nothing new", given, partial(nothing_new, size, by_imap), 3)
        yield Row("`sort`, one new spam", given, partial(one_new, size, by_imap), 3)
        yield Row("`status`", given, partial(status, size, by_imap), 3)


def first_run(size: int, by_imap: bool, release: Release) -> Job:
    account = _accounts[release, size, by_imap] = Account(release, size, by_imap)
    return lambda _: account.sort()


def nothing_new(size: int, by_imap: bool, release: Release) -> Job:
    account = _sorted(size, by_imap, release)
    return lambda _: account.sort()


def one_new(size: int, by_imap: bool, release: Release) -> Job:
    account, spammer = _sorted(size, by_imap, release), Author(1)

    def job(turn: int) -> Cost:
        put(account.root, spammer.plain(100_000 + turn).encode(), read=False)
        return account.sort()

    return job


def status(size: int, by_imap: bool, release: Release) -> Job:
    account = _sorted(size, by_imap, release)
    return lambda _: release.run("status", "-m", account.model)


def _sorted(size: int, by_imap: bool, release: Release) -> Account:
    """Give an account that has had its first run."""
    if (release, size, by_imap) not in _accounts:
        first_run(size, by_imap, release)(0)
    return _accounts[release, size, by_imap]


def _build_index(port: int) -> None:
    """Let Dovecot note each message's size and date, as it has for an account that is in use."""
    with imaplib.IMAP4("127.0.0.1", port) as client:
        client.login("owner", "secret")
        for folder in ("INBOX", "Archive", "Junk"):
            client.select(folder)
            client.fetch("1:*", "(RFC822.SIZE INTERNALDATE)")
