"""`--watch`, and the service that runs it."""

import json
import os
import plistlib
import re
import shlex
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from spamnb.sorting import watch
from spamnb.sorting.accounts.failures import TryLater
from spamnb.sorting.accounts.imap import Imap
from tests.sorting.conftest import only
from tests.sorting.users import MaildirUser, a_spam
from tests.support import COMMAND, wait_until


@only("maildir", "imap", "plain", "cyrus")
def test_it_files_what_arrives_and_stops_on_a_signal(user, model):
    user.create("Junk")
    command = [*COMMAND, "sort", *user.arguments, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            events = (json.loads(line)["event"] for line in watcher.stdout)
            assert "total" in events
            spam = user.deliver(a_spam())
            assert next(events) == "filed"
        finally:
            watcher.send_signal(signal.SIGTERM)
        assert (watcher.stderr.read(), watcher.wait()) == (b"", 0)
    assert user.where(spam) == ["Junk"]


@only("imap")
def test_it_reconnects_with_longer_and_longer_pauses(user, cli, model, monkeypatch):
    pauses, spam, connect, wait = [], a_spam(), Imap.connect, Imap.wait

    def cut(self, seconds):
        if pauses:
            raise KeyboardInterrupt
        user.deliver(spam)
        self._session._client.socket().shutdown(2)
        wait(self, seconds)

    def flaky(self, refused):
        if 0 < len(pauses) < 11:
            raise TryLater("no connection")
        connect(self)

    monkeypatch.setattr(watch, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: 0))
    monkeypatch.setattr(Imap, "connect", flaky)
    monkeypatch.setattr(Imap, "wait", cut)
    assert cli("sort", *user.arguments, "--watch").status == 0
    assert pauses == sorted(pauses)
    assert pauses[0] < pauses[-2] == pauses[-1]  # they grow, but not without end
    assert user.where(spam) == ["Junk"]


@only("maildir")
def test_lines_name_the_mail_and_an_idle_run_is_silent(user, cli, settled_in):
    user.deliver(a_spam(sender="Eve <eve@example.com>", headers="Subject: Win\n"))
    expected = "filed in Junk: Eve <eve@example.com>: Win\nIn all: 1 filed.\n"
    assert cli("sort", user.root) == (0, expected, "")
    assert cli("sort", user.root) == (0, "", "")


@only("imap")
def test_the_cron_line_runs(user, cli, model):
    command = "printf '%s\\n' \"secret$UNSET\""
    printed = cli("setup", "sort", user.url, "--password-command", command).out
    assert r"""--password-command "printf '%%s\\n' \"secret$$UNSET\"" --watch""" in printed
    line = printed.splitlines()[-1].split(" ", 6)[-1]
    assert "%" not in line.replace("\\%", "")
    spam = user.deliver(a_spam())
    subprocess.run(line.replace("\\%", "%"), shell=True, check=True, env={})
    assert user.where(spam) == ["Junk"]


def test_setup_refuses_what_could_not_work(cli, tmp_path):
    assert f"sort {tmp_path}/Maildir " in cli("setup", "sort").out
    cli("setup", "sort", "imaps://me@127.0.0.1").assert_refused("--password-command")
    cli("setup", "sort", "a\nb").assert_refused("line break")
    cli("setup", "procmail", "Maildir").assert_refused("setup sort")


def from_systemd(printed):
    lines = [line.partition("=") for line in printed.splitlines()]
    (command,) = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
    settings = [shlex.split(value)[0] for key, _, value in lines if key == "Environment"]
    return command, dict(each.split("=", 1) for each in settings)


def from_cron(printed):
    return ["/bin/sh", "-c", printed.splitlines()[-1].split(" ", 6)[-1]], {}


def from_launchd(printed):
    agent = plistlib.loads(printed.encode())
    return agent["ProgramArguments"], agent["EnvironmentVariables"]


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("read", [from_systemd, from_cron, from_launchd])
@only("imap")
def test_each_service_sorts_with_only_what_it_prints(
    user, cli, model, monkeypatch, tmp_path, read, saved
):
    monkeypatch.chdir(user.server.home)
    monkeypatch.setenv("SSL_CERT_FILE", user.server.certificate.name)
    url = f"imaps://{user.name}@127.0.0.1:{user.server.tls_port}"
    account, users = [url, "--password-command", "echo secret", "--junk", "R&D <x>"], [user]
    if saved:
        users.append(MaildirUser(tmp_path / "my mail"))
    for each in users:
        each.create("R&D <x>")
    if saved:
        assert cli("sort", *account, "--save", "host").status == 0
        assert cli("sort", users[1].root, *account[-2:], "--save", "disk").status == 0
        monkeypatch.delenv("SSL_CERT_FILE")
        account = []
    command, environment = read(
        cli("setup", "sort", *account, *["--launchd"] * (read is from_launchd)).out
    )
    spams = [(each, each.deliver(a_spam())) for each in users]
    with subprocess.Popen(command, env={"HOME": str(tmp_path), **environment}, cwd="/") as service:
        try:
            if read is from_cron:
                assert service.wait() == 0
            # Looking in an inbox as well could meet a message in mid-move.
            wait_until(lambda: user.contents("R&D <x>"), "the filing on the server")
            wait_until(lambda: not saved or users[1].files("R&D <x>"), "the filing on disk")
        finally:
            service.terminate()
    assert service.returncode == 0
    assert all(each.where(raw) == ["R&D <x>"] for each, raw in spams)
    if read is from_cron:
        log = tmp_path / ".local/state/spamnb/sort.log"
        assert not re.search("filed|@example", log.read_text())
        assert os.stat(log).st_mode & 0o077 == 0


@only("maildir")
@pytest.mark.parametrize("read", [from_cron, from_launchd])
def test_a_services_log_has_only_the_latest_errors(user, cli, settled_in, tmp_path, read):
    printed = cli("setup", "sort", user.root, *["--launchd"] * (read is from_launchd)).out
    command, _ = read(printed)
    log = tmp_path / ".local/state/spamnb/sort.log"
    if read is from_launchd:
        agent = plistlib.loads(printed.encode())
        assert agent["StandardOutPath"] == os.devnull
        log = Path(agent["StandardErrorPath"])
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("an earlier error\n")
    user.root.rename(tmp_path / "elsewhere")
    with open(log, "ab") as appended:  # as launchd opens it
        assert subprocess.run(command, stderr=appended).returncode == 3
    (line,) = log.read_text().splitlines()
    assert "no inbox" in line


def test_the_cron_line_fits_debians_limit_and_finds_the_password_command(
    cli, monkeypatch, tmp_path
):
    (helper := tmp_path / "bin" / "token").parent.mkdir()
    helper.touch(0o700)
    others = [f"/opt/toolchain-{number}/a/long/way/down/bin" for number in range(40)]
    monkeypatch.setenv("PATH", ":".join([*others, str(helper.parent), os.environ["PATH"]]))
    monkeypatch.setenv("XDG_RUNTIME_DIR", "/run/user/7")
    account = "imaps://me@127.0.0.1", "--password-command"
    printed = cli("setup", "sort", *account, "token show").out
    line = from_cron(printed)[0][-1]
    assert len(line) <= 998 and "XDG_RUNTIME_DIR=/run/user/7" in line and str(helper.parent) in line
    assert from_systemd(printed)[1]["PATH"] == os.environ["PATH"]
    cli("setup", "sort", *account, "x" * 999).assert_refused("998", "--save")


def test_no_service_starts_again_after_a_wrong_password(cli):
    assert "\nRestartPreventExitStatus=3\n" in cli("setup", "sort").out
    agent = plistlib.loads(cli("setup", "sort", "--launchd").out.encode())
    assert agent["KeepAlive"] == {"Crashed": True}


@only("imap")
def test_a_saved_certificate_file_that_is_gone_is_named(user, cli, model, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(copy := tmp_path / "authority.pem"))
    copy.write_bytes(user.server.certificate.read_bytes())
    assert cli("sort", *user.arguments, "--save", "host").status == 0
    copy.unlink()
    cli("sort", "--watch").assert_refused("authority.pem", "ssl_cert_file")
