"""Connecting, logging in, and what is asked of the server."""

import getpass
import imaplib
import sys

import pytest
from imapclient import IMAPClient

import spamnb
from spamnb.errors import SpamnbError
from spamnb.sorting.accounts.login import Server
from tests.sorting import cyrus, dovecot
from tests.sorting.conftest import kinds, label_of, only, roles
from tests.sorting.users import DELETED, HAMS, SEEN, ImapUser, a_ham, a_spam, start_over

pytestmark = pytest.mark.usefixtures("model")
SECRET = "--password-command", "echo secret"


@pytest.fixture
def sent(monkeypatch):
    """Every line that any client in this process sends."""
    lines, send = [], imaplib.IMAP4.send

    def recording(self, data):
        lines.append(data)
        send(self, data)

    monkeypatch.setattr(imaplib.IMAP4, "send", recording)
    return lines


def test_tls_is_verified(server, cli, sent, monkeypatch):
    url = f"imaps://me@127.0.0.1:{server.tls_port}"
    cli("sort", url, *SECRET).assert_refused("certificate", "SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    cli("sort", url.replace("127.0.0.1", "localhost"), *SECRET).assert_refused("mismatch")
    assert not sent
    assert cli("sort", url, *SECRET).status == 0


def test_beyond_loopback_the_password_waits_for_starttls(server, cli, sent, monkeypatch):
    hosts = "localhost 127.0.0.2 [::1] localhost.example.org 192.0.2.1".split()
    assert [Server.parse(f"imap://me@{host}").on_loopback for host in hosts] == [1, 1, 1, 0, 0]
    monkeypatch.setattr(Server, "on_loopback", False)
    url = f"imap://me@127.0.0.1:{server.port}"
    cli("sort", url, *SECRET).assert_refused("certificate")
    with dovecot.running("ssl = no") as bare:
        cli("sort", f"imap://me@127.0.0.1:{bare.port}", *SECRET).assert_refused("no STARTTLS")
    assert {line.split()[1] for line in sent} <= {b"CAPABILITY", b"STARTTLS"}
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    assert cli("sort", url, *SECRET).status == 0


@only("imap")
def test_a_wrong_password_is_tried_once_even_when_watching(user, cli, sent):
    ran = cli("sort", user.url, "--password-command", "echo wröng", "--watch")
    ran.assert_refused("refused the login")
    assert "wröng" not in ran.err
    assert sum(b"AUTHENTICATE" in line for line in sent) == 1


@only("imap")
def test_a_token_logs_in(user, cli):
    if user.server.version != "2.3":
        pytest.skip("Dovecot 2.4 checks a token only with an OAuth server")
    assert cli("sort", *user.arguments, "--xoauth2").status == 0
    assert f"user=<{user.name}>, method=XOAUTH2" in user.server.log
    cli("sort", user.url, "--password-command", "echo old", "--xoauth2").assert_refused("login")


@only("imap")
def test_the_password_is_the_commands_first_line_or_is_asked_for(user, cli, monkeypatch):
    def with_command(command):
        return cli("sort", user.url, "--password-command", command)

    assert with_command(r"printf 'secret\r\nuser: me\n'").status == 0
    with_command("echo secret; exit 4").assert_refused("status 4")
    with_command("true").assert_refused("printed nothing")
    cli("sort", user.url).assert_refused("--password-command")
    monkeypatch.setattr(
        "io.TextIOWrapper", type("Terminal", (sys.stdin.__class__,), {"isatty": lambda _: True})
    )
    monkeypatch.setattr(getpass, "getpass", lambda _: "secret")
    assert cli("sort", user.url).status == 0


@pytest.mark.parametrize("password", ["hunter2", "hun/ter2", "hun@ter2#"])
def test_a_password_in_the_address_is_refused_and_not_repeated(cli, server, password):
    ran = cli("sort", f"imaps://me:{password}@127.0.0.1:{server.tls_port}")
    ran.assert_refused("--password-command")
    assert "ter2" not in ran.err


@pytest.mark.parametrize("command", [["sort"], ["setup", "sort"], ["train", "--account"]])
def test_an_address_without_its_scheme_is_not_repeated(cli, command):
    ran = cli(*command, "me:hunter2@127.0.0.1")
    ran.assert_refused("write imaps://user@host")
    assert "hunter2" not in ran.err


@pytest.mark.parametrize(
    "url",
    [
        "imaps://host",
        "pop3://me@host",
        "imap://a%0D%0Ab@host",
        "imap://me@host:x",
        "imap://me@host/Junk",
    ],
)
def test_a_bad_address_is_explained(url):
    with pytest.raises(SpamnbError, match="imaps://user@host"):
        Server.parse(url)


def test_the_user_may_be_an_address():
    for url in (
        "imaps://me@example.org@Mail.example.org/",
        "imaps://me%40example.org@mail.example.org:993",
    ):
        assert Server.parse(url) == ("imaps", "me@example.org", "mail.example.org", 993)


@only("imap")
def test_folders_are_known_by_attribute_and_their_names_stay_text(user, cli, sort):
    odd = 'a "b" \\ {3} (c) & d'
    for folder in (
        "Junk",
        "Quarantine",
        "Everything",
        "Scrap",
        "Scrap/Old",
        "Gelöscht",
        "仕事/2024",
        odd,
    ):
        user.create(folder)
    user.add("Everything", a_ham(), SEEN)
    user.add(odd, a_ham())
    events = sort()
    assert roles(events) == {
        "INBOX": "inbox", "Junk": "junk", "Quarantine": "junk", "Everything": "all",
        "Gelöscht": "trash", "仕事/2024": "ham", odd: "ham", "Scrap": "trash", "Scrap/Old": "trash",
        "Unsure": "unsure",
    }  # fmt: skip
    assert [event["learned"] for event in events if event["event"] == "trained"] == [2]
    spam = user.deliver(a_spam())
    sort()
    user.create(target := "Спам 'x'")
    other = user.deliver(a_spam(headers="Subject: =?utf-8?q?=1B[2J=0Aboo?=\n"))
    out = cli("sort", *user.arguments, "--junk", target).out
    assert "\\x1b[2J boo" in out
    assert (user.where(spam), user.where(other)) == (["Quarantine"], [target])


@only("imap", "plain", "cyrus")
def test_an_idle_run_reads_no_mail_and_asks_no_more_of_a_larger_account(user, sort, sent):
    def commands():
        sort()
        sent.clear()
        assert sort() == []
        assert not any(b"FETCH" in line for line in sent)
        return len(sent)

    user.furnish()
    user.deliver(a_ham())
    few = commands()
    for raw in HAMS:
        user.deliver(raw + b"again\n")
    assert commands() == few


def test_without_uidplus_the_original_is_only_marked(cli, sent):
    start_over()
    with dovecot.running("imap_capability = IMAP4rev1") as server:
        user = ImapUser(server)
        cli("sort", *user.arguments)
        spam, marked = user.deliver(a_spam()), user.deliver(a_ham(), DELETED)
        assert kinds(cli("sort", *user.arguments, "--json").json_lines())[-2] == "filed"
        assert "learned" not in kinds(cli("sort", *user.arguments, "--json").json_lines())
        moved = ["$SpamnbMoved"]
        expected = [
            ("INBOX", spam, [*moved, DELETED]),
            ("INBOX", marked, [DELETED]),
            ("Junk", spam, moved),
        ]
        assert [mail[:3] for mail in user.everything()] == sorted(expected)
        user.imap.shutdown()
    assert not any(b"EXPUNGE" in line or b"CLOSE" in line for line in sent)


@only("imap", "cyrus")
def test_login_serves_where_plain_is_not_offered(user, cli, sent, monkeypatch):
    monkeypatch.setattr(IMAPClient, "has_capability", lambda _, name: False)
    assert cli("sort", *user.arguments).status == 0
    assert any(b" LOGIN " in line for line in sent)


@only("imap")
def test_brackets_and_wildcards_in_names_are_only_text(user, sort):
    names = "a[b", "[old", "[x]", "a [b", 'a "[b', "a%", "a*", "NIL", "007"
    for name in names:
        user.create(name)
        user.add(name, a_ham())
    events = sort()
    assert roles(events) == {"INBOX": "inbox", "Unsure": "unsure"} | dict.fromkeys(names, "ham")
    assert [event["learned"] for event in events if event["event"] == "trained"] == [9]


@only("imap", "cyrus")
def test_a_junk_that_we_make_is_subscribed(user, sort):
    user.deliver(a_spam())
    sort()
    assert "Junk" in [name for *_, name in user.imap.list_sub_folders()]


@only("cyrus")
def test_cyrus_names_folders_in_any_script_and_gives_their_attributes(user, sort):
    user.imap._imap.create(r"Rubbish (USE (\Junk))")
    user.create("仕事 & more/2024")
    user.add("仕事 & more/2024", ham := a_ham(), SEEN)
    spam = user.deliver(a_spam())
    found = roles(sort())
    assert (found["Rubbish"], found["仕事 & more/2024"]) == ("junk", "ham")
    assert (user.where(spam), label_of(ham)) == (["Rubbish"], "ham")


@pytest.mark.parametrize(("altnamespace", "prefix"), [("no", "INBOX/"), ("yes", "")])
def test_on_cyrus_other_peoples_folders_are_left_alone(cli, altnamespace, prefix):
    start_over()
    with cyrus.running(altnamespace) as server:
        user, colleague = ImapUser(server), ImapUser(server)
        colleague.deliver(a_ham(), SEEN)
        colleague.imap.setacl("INBOX", user.name, "lrs")
        with server.administrator() as admin:
            for shared in ("announcements", "Junk"):
                admin.create_folder(shared)
                admin.setacl(shared, "anyone", "lrswipte")
                admin.append(shared, a_ham())
        user.create(prefix + "Archive")
        user.add(prefix + "Archive", own := a_ham(), SEEN)
        spam = user.deliver(a_spam())
        found = roles(cli("sort", *user.arguments, "--json").json_lines())
        assert (found.pop("INBOX"), found.pop(prefix + "Archive")) == ("inbox", "ham")
        assert list(found.values()) == ["view"] * 3 + ["unsure"]
        assert (label_of(own), spamnb.load().messages) == ("ham", {"ham": 31, "spam": 30})
        assert user.where(spam) == [prefix + "Junk"]
        user.imap.shutdown()
        colleague.imap.shutdown()
