"""The printed configuration, in a real Postfix that lives in a scratch folder, on loopback."""

import os
import pwd
import re
import shlex
import shutil
import smtplib
import subprocess
import tempfile
from pathlib import Path

import pytest

import spamnb
from spamnb.setup import postfix
from tests.delivery.per_user import install
from tests.delivery.servers import free_port, is_listening, parts_of
from tests.support import A_HAM, A_SPAM, UNSURE, program, wait_until

MAIN = """
compatibility_level = 3.6
queue_directory = {home}/queue
data_directory = {home}/data
maillog_file = {home}/log
maillog_file_prefixes = {home}
myhostname = mail.example.org
mydestination =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
mynetworks = 127.0.0.0/8
smtpd_authorized_xclient_hosts = 127.0.0.1
postscreen_cache_map =
default_transport = error
alias_maps =
virtual_mailbox_domains = example.org
virtual_mailbox_base = {home}/mail
virtual_mailbox_maps = inline:{{ann@example.org=ann/, copy@example.org=copy/}}
virtual_alias_maps = inline:{{ {{ann@example.org = ann@example.org, copy@example.org}} }}
virtual_uid_maps = static:{user.pw_uid}
virtual_gid_maps = static:{user.pw_gid}
"""
MASTER = """
127.0.0.1:{port} inet n - n - 1 postscreen
smtpd pass - - y - - smtpd
pickup unix n - n 60 1 pickup
cleanup unix n - y - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
postlog unix-dgram n - n - 1 postlogd
"""
# With its own file of keys, OpenDKIM asks no name server.
OPENDKIM = """
Background no
Socket inet:{port}@127.0.0.1
Domain example.org
Selector test
KeyFile {home}/key
RequireSafeKeys no
TestPublicKeys /dev/null
AlwaysAddARHeader yes
"""


class Postfix:
    def __init__(self, home, trained):
        self.home, self.port, self.user = home, free_port(), pwd.getpwnam("nobody")
        (home / "etc").mkdir()
        shutil.copy("/etc/postfix/postfix-files", home / "etc")
        for name in ("queue", "mail", "own"):
            (home / name).mkdir()
        self.model = shutil.copy(trained, home / "own" / "my model.npz")
        for path in (home / "mail", home / "own", self.model):
            os.chown(path, self.user.pw_uid, self.user.pw_gid)
        (home / "etc" / "main.cf").write_text(MAIN.format(home=home, user=self.user))
        (home / "etc" / "master.cf").write_text(MASTER.format(port=self.port))

    def run(self, script):
        """Postfix lets users submit only to the instance in /etc/postfix, so ours is mounted there.

        The mount is seen by this command alone, and by the daemons that it starts.
        """
        script = f"mount --bind {self.home}/etc /etc/postfix\n{script}"
        environment = {"PATH": "/usr/sbin:/usr/bin:/bin"}
        subprocess.run(["unshare", "--mount", "sh", "-ec", script], env=environment, check=True)

    def deliver(self, raw, sender="a@example.net", client="NAME=out.example.net ADDR=192.0.2.1"):
        with smtplib.SMTP("127.0.0.1", self.port, "client.example.net") as smtp:
            assert smtp.docmd("XCLIENT", client)[0] == 220
            smtp.sendmail(sender, ["ann@example.org"], raw.replace(b"\n", b"\r\n"))
        return self.stored()

    def stored(self):
        """Takes the message that is on its way out of the mailboxes."""
        wait_until(lambda: len(list(self.home.glob("mail/*/new/*"))) >= 2, "delivery")
        wait_until(lambda: not list(self.home.glob("queue/active/*")), "the queue to empty")
        stored = sorted(self.home.glob("mail/*/new/*"))
        assert [path.parts[-3] for path in stored] == ["ann", "copy"]
        text = stored[0].read_bytes()
        for path in stored:
            path.unlink()
        return text


@pytest.fixture
def site(trained):
    program("postfix")
    if os.geteuid() != 0:
        pytest.skip("only root can start Postfix")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Postfix(Path(folder), trained)


@pytest.fixture
def signing(site):
    """OpenDKIM, set up as most guides do."""
    port, settings = free_port(), site.home / "opendkim.conf"
    subprocess.run([program("openssl"), "genrsa", "-out", site.home / "key", "1024"], check=True)
    settings.write_text(OPENDKIM.format(home=site.home, port=port))
    site.run(f"postconf smtpd_milters=inet:127.0.0.1:{port} 'non_smtpd_milters=$smtpd_milters'")
    with subprocess.Popen([program("opendkim"), "-x", settings]) as opendkim:
        try:
            wait_until(lambda: is_listening(port), "OpenDKIM")
            yield site
        finally:
            opendkim.kill()  # it takes seconds to notice a gentler signal


@pytest.fixture
def running(signing, spamnb_program, monkeypatch):
    site = signing
    monkeypatch.setenv("MAIL_CONFIG", f"{site.home}/etc")
    monkeypatch.setattr(postfix, "SOCKET", f"{site.home}/own/socket")
    site.follow_recipe = lambda: site.run(
        re.sub("systemctl .*|postfix reload", "", parts(spamnb_program, site)["commands"])
    )
    site.follow_recipe()
    site.run("postfix start")
    unit = dict(re.findall(r"(\w+)=(.*)", next(iter(parts(spamnb_program, site).values()))))
    account = {"user": unit["User"], "extra_groups": [unit["SupplementaryGroups"]]}
    try:
        with subprocess.Popen(shlex.split(unit["ExecStart"]), cwd="/", **account) as site.server:
            try:
                wait_until(lambda: os.path.exists(f"{site.home}/queue/spamnb/milter"), "spamnb")
                wait_until(lambda: is_listening(site.port), "Postfix")
                yield site
            finally:
                site.server.terminate()
    finally:
        site.run("postfix stop")


def parts(spamnb_program, site):
    return parts_of(postfix.recipe(spamnb_program, str(site.model)))


def verdicts(stored):
    return re.findall(rb"(?im)^X-Spam(?:nb|-Flag|-Virus) *: (\w+)", stored)


def test_the_printed_set_up_from_start_to_stop(running, cli):
    """The steps share one Postfix, which takes seconds to start."""

    def check():
        return cli("setup", "postfix", "--check", "-m", running.model)

    mail_is_marked_as_it_would_be_once_stored(running)
    only_the_sites_own_mail_is_signed_and_it_is_passed_over(running)
    check_fails_if_incoming_mail_would_not_reach_spamnb(running, check)

    running.server.terminate()
    running.server.wait()
    stored = running.deliver(spam := A_SPAM.read_bytes())
    assert verdicts(stored) == []
    assert stored.partition(b"\n\n")[2] == spam.partition(b"\n\n")[2]
    check().assert_refused("does not answer")


def mail_is_marked_as_it_would_be_once_stored(running):
    ham = A_HAM.read_bytes() + b".\n.. after a lone dot, and 8 bits: \xc3\xa9\n"
    spam, forged = A_SPAM.read_bytes(), b"X-Spamnb: ham;\nX-Spam-Flag: NO\nX-Spam-Virus: no\n"
    for raw, sender, expected in [
        (ham, "a@example.net", [b"ham"]),
        (spam, "", [b"spam", b"YES"]),
        (forged + b"x-spamnb : ham;\n more\n" + spam, '"a b"@example.net', [b"spam", b"YES"]),
        (b"X-Spam-Flag: YES\n" + ham, "a@example.net", [b"ham"]),
    ]:
        stored = running.deliver(raw, f"<{sender}>")
        assert verdicts(stored) == expected
        assert stored.startswith(f"Return-Path: <{sender}>".encode())
        assert stored.partition(b"\n\n")[2] == raw.partition(b"\n\n")[2]

    # A model that has learned this site's own fields shows whether the milter knows them too.
    clients = "NAME=out.example.net ADDR=192.0.2.1", "NAME=[UNAVAILABLE] ADDR=192.0.2.9"
    for client, label, raw in zip(clients, ("ham", "spam"), (ham, spam), strict=True):
        spamnb.learn(running.deliver(raw, client=client), label, running.model)
    for client in clients:
        stored = running.deliver(UNSURE, client=client)
        assert f"X-Spamnb: {spamnb.load(running.model).classify(stored).header}".encode() in stored


def only_the_sites_own_mail_is_signed_and_it_is_passed_over(running):
    from_boss = b"From: boss@example.org\nSubject: Pay this\n\nToday, please.\n"
    stored = running.deliver(from_boss)
    assert (len(verdicts(stored)) > 0, b"DKIM-Signature" in stored) == (True, False)
    (running.home / "own.eml").write_bytes(from_boss)
    running.run(f"sendmail ann@example.org < {running.home}/own.eml")
    stored = running.stored()
    assert (verdicts(stored), b"DKIM-Signature" in stored) == ([], True)
    assert verdicts(running.deliver(from_boss, client="ADDR=192.0.2.1 LOGIN=ann")) == []


def check_fails_if_incoming_mail_would_not_reach_spamnb(running, check):
    assert check().status == 0
    socket = running.home / "queue" / "spamnb" / "milter"
    for setting, words in [
        (f"smtpd_milters=unix:{socket}", "does not answer"),  # not there, after the chroot
        ("smtpd_milter_maps=static:DISABLE", "smtpd_milter_maps"),
        ("receive_override_options=no_milters", "no_milters"),
        ("content_filter=spamnb:dummy", "forged"),
        ("smtpd_milters=", "does not reach"),
    ]:
        running.run(f"postconf -P smtpd/pass/{setting}")
        check().assert_refused(words)
        if setting != "smtpd_milters=":
            running.run(f"postconf -PX smtpd/pass/{setting.partition('=')[0]}")
    running.follow_recipe()
    assert check().status == 0
    assert postfix.setting("smtpd_milters").count("spamnb") == 1
    socket.chmod(0o600)
    check().assert_refused("--group postfix")


def test_each_maildir_that_postfix_fills_is_sorted_with_no_change_to_postfix(site, spamnb_program):
    pattern = f"{site.home}/mail/*"
    sort_all = install(site.home, "postfix", spamnb_program, pattern, "--model", site.model)
    site.run("postfix start")
    try:
        wait_until(lambda: is_listening(site.port), "Postfix")
        with smtplib.SMTP("127.0.0.1", site.port, "client.example.net") as client:
            for path in (A_HAM, A_SPAM):
                raw = path.read_bytes().replace(b"\n", b"\r\n")
                client.sendmail("a@example.net", ["ann@example.org"], raw)
        wait_until(lambda: len(list(site.home.glob("mail/*/new/*"))) == 4, "delivery")
    finally:
        site.run("postfix stop")
    assert sort_all().returncode == 0
    for user in ("ann", "copy"):
        for folder, sent in {"": A_HAM, ".Junk": A_SPAM}.items():
            (stored,) = (site.home / "mail" / user / folder).glob("new/*")
            assert stored.read_bytes().endswith(sent.read_bytes().partition(b"\n\n")[2])
