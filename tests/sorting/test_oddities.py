"""Servers that answer oddly, list in part, refuse the account, or say OK and do nothing."""

import re
import time

import pytest

import spamnb
from spamnb.sorting.accounts import imap
from spamnb.sorting.accounts.access import Access, connected
from spamnb.sorting.accounts.account import SEEN as READ
from spamnb.sorting.rules import sample
from tests.sorting import dovecot, test_hosts
from tests.sorting.conftest import kinds, label_of, only
from tests.sorting.relay import Reply
from tests.sorting.test_hosts import LOGINS, WRONG, first, notes
from tests.sorting.users import SEEN, a_ham, a_spam

pytestmark = only("imap")
relay, met = test_hosts.relay, test_hosts.met
pauses, watch_once = test_hosts.pauses, test_hosts.watch_once
OVER_QUOTA = "[OVERQUOTA] Account exceeded command or bandwidth limits. (Failure)"
NOT_CONNECTED = "BAD User is authenticated but not connected."


def without(*capabilities):
    def rewrite(line):
        line = re.sub(rb"\[COPYUID [^]]*\] ", b"", line) if b"UIDPLUS" in capabilities else line
        pattern = rb" (?:%b)\b" % b"|".join(capabilities)
        return re.sub(pattern, b"", line) if capabilities and b"CAPABILITY" in line else line

    return rewrite


LACKING = pytest.mark.parametrize("lacks", [(), (b"UIDPLUS",), (b"MOVE",), (b"MOVE", b"UIDPLUS")])


@LACKING
def test_mail_that_a_rule_moves_first_is_neither_filed_nor_rescued(user, sort, relay, met, lacks):
    user.create("News")
    sort()
    taken, other = user.deliver(a_spam()), user.deliver(a_spam())

    def intercept(command):
        if command.verb in ("MOVE", "COPY") and command.uids == [1]:
            user.move(taken, "INBOX", "News")

    relay.intercept, relay.rewrite = intercept, without(*lacks)
    assert kinds(sort()).count("filed") == 1
    assert (sort(), label_of(taken), user.where(taken)) == ([], None, ["News"])
    assert "Junk" in user.where(other)
    sort("--settle", 0)
    assert label_of(taken) is None


def test_a_move_that_failed_is_no_filing_once_the_user_moves_the_mail(user, sort, relay, met):
    user.create("News")
    spam = user.deliver(a_spam())
    relay.intercept = first(1, "MOVE", Reply("NO [UNAVAILABLE] Server error"))
    sort()
    user.move(spam, "INBOX", "News")
    events = sort()
    assert "filed" not in kinds(events) and "out of Junk" not in str(events)


@LACKING
def test_an_ok_that_did_nothing_deletes_nothing(user, sort, relay, met, lacks):
    spam = user.deliver(a_spam())
    relay.intercept = lambda command: Reply("OK") if command.verb in ("MOVE", "COPY") else None
    relay.rewrite = without(*lacks)
    assert "nothing has come to Junk" in notes(sort())
    assert (user.where(spam), r"\Deleted" in user.flags(spam)) == (["INBOX"], False)
    relay.behave()
    assert (kinds(sort()), user.where(spam)) == (["filed"], ["Junk"])


@pytest.mark.parametrize(
    ("pattern", "odd"),
    [
        (rb"^\* OK (\[COPYUID [^]]*\]).*", rb"\1\r"),  # Exchange 2013
        (rb"\[COPYUID (\d+) [^]]*\]", rb"[COPYUID \1  ]"),  # Outlook.com
        (rb"^(\* SEARCH \d+) ", rb"\1\r\n* SEARCH "),  # mox
        (rb"^(\* SEARCH.*)\r", rb"\1 \r\n\r"),
        (rb"^(\w+ OK) (?:Search|List|Move).*", rb"\1\r"),
        (rb'^(\* LIST .*) "(Old mail)"', rb"\1 \2"),
        (rb"^\* ID .*", rb'* ID ("name" "unclosed\r'),
    ],
)
def test_it_goes_on_where_the_meaning_is_clear(user, sort, relay, met, pattern, odd):
    user.create("Old mail")
    user.add("Old mail", ham := a_ham(), SEEN)
    spams, changed = [user.deliver(a_spam()) for _ in range(3)], []

    def rewrite(line):
        line, count = re.subn(pattern, odd, line)
        changed.append(count)
        return line

    relay.rewrite = rewrite
    assert kinds(sort()).count("filed") == 3
    assert any(changed) and label_of(ham) == "ham"
    assert [user.where(raw) for raw in spams] == [["Junk"]] * 3


@pytest.mark.parametrize(
    ("start", "odd"),
    [
        (b"* SEARCH 1", b"* SEARCH one two"),
        (b"* SEARCH 1", b"Backend restarting"),
        (b"* LIST", b"* LIST nonsense"),
        (b"* NAMESPACE", b'* NAMESPACE (("" '),
        (b"* OK [UIDNEXT", b"* OK [UIDNEXT soon] Predicted"),
        (b"* OK [CAPABILITY", b"220 mail.example.org ESMTP"),
        (b"+ ", b"Go ahead"),
    ],
)
def test_another_odd_answer_is_quoted(user, cli, relay, met, start, odd):
    user.deliver(a_spam())
    relay.rewrite = lambda line: odd + b"\r\n" if line.startswith(start) else line
    ran = cli("sort", *user.arguments)
    ran.assert_refused(f"127.0.0.1:{relay.port}", "cannot be understood", odd.decode())
    assert not re.search("internal|network|b'", ran.err)


def test_an_odd_answer_about_one_message_holds_up_no_other(user, sort, relay, met):
    spams = [user.deliver(a_spam()) for _ in range(3)]
    relay.rewrite = lambda line: line.replace(b"(UID 2 RFC822.SIZE", b"(UID 2 ODD RFC822.SIZE")
    assert "cannot be understood" in (said := notes(sort())) and "UID 2 ODD" in said
    assert [user.where(raw) for raw in spams] == [["Junk"], ["INBOX"], ["Junk"]]


@pytest.mark.parametrize("verb", ["EXAMINE", "FETCH", "MOVE"])
@pytest.mark.parametrize(
    ("reply", "cure"),
    [
        (Reply("NO " + OVER_QUOTA), "24 hours"),
        (Reply(hangs_up=True, untagged="* BYE " + OVER_QUOTA), "24 hours"),
        (Reply("NO [LIMIT] Rate limit hit."), "few minutes"),
        (Reply(NOT_CONNECTED), "IMAP is switched on"),
    ],
)
def test_a_refusal_of_the_account_ends_the_run(user, cli, sort, relay, met, verb, reply, cure):
    spams = [user.deliver(a_spam()) for _ in range(4)]
    relay.commands.clear()
    relay.intercept = first(99, verb, reply)
    ran = cli("sort", *user.arguments)
    assert (ran.status, relay.count(verb)) == (3, 1) and cure in ran.err
    assert not re.search("cannot (read|move|be read)|network|b'", ran.err + cli("status").out)
    relay.behave()
    sort()
    assert [user.where(raw) for raw in spams] == [["Junk"]] * 4


def limited_to(most, relay, names_lowest):
    """Imitate RFC 9738 on a folder whose UIDs run from 1 to 10."""

    def rewrite(line):
        asked = relay.commands[-1] if relay.commands else None
        if not asked or (asked.verb, asked.folder) != ("SEARCH", "Archive"):
            return line
        highest = int(span[1]) if (span := re.search(r"UID 1:(\d+)", asked.text)) else 10
        if (lowest := highest - most + 1) <= 1:
            return line
        if line.startswith(b"* SEARCH"):
            uids = [uid for uid in line.split()[2:] if int(uid) >= lowest]
            return b" ".join([b"* SEARCH", *uids]) + b"\r\n"
        code = b"[MESSAGELIMIT %d %d]" % (most, lowest) if names_lowest else b""
        return line.replace(b" OK ", b" OK " + code, 1)

    return rewrite


@pytest.fixture
def archive(user):
    user.create("Archive")
    hams = [a_ham() for _ in range(10)]
    for number, raw in enumerate(hams):
        user.add("Archive", raw, *[SEEN] * (number < 2))
    return hams


def listed(user, name):
    with connected(account := Access(user.arguments[0], "echo secret").account()):
        return account.listing(next(each for each in account.folders() if each.name == name))


def test_a_search_that_is_cut_short_goes_on(user, relay, archive):
    relay.rewrite = limited_to(3, relay, names_lowest=True)
    listing = listed(user, "Archive")
    assert (list(listing.flags.values()), listing.unlisted) == ([READ] * 2 + [0] * 8, 0)


def test_a_fetch_that_is_cut_short_goes_on(user, sort, relay, met, archive):
    cut = Reply("OK [MESSAGELIMIT 1 10] Done", untagged="* 10 FETCH (UID 10 RFC822.SIZE 9)")
    relay.intercept = first(1, "FETCH", cut)
    sort()
    assert {label_of(raw) for raw in archive} == {"ham"}


def test_a_list_that_is_silently_short_is_not_taken_for_the_folder(user, sort, relay, met, archive):
    sort()
    user.add("Archive", a_ham(), SEEN)
    relay.rewrite = limited_to(3, relay, names_lowest=False)
    assert "lists Archive only in part, and leaves out 7" in notes(sort())
    relay.behave()
    relay.commands.clear()
    assert (sort(), relay.count("FETCH")) == ([], 0)


@pytest.mark.parametrize("has_worked", [False, True])
def test_a_refused_token_is_tried_again_if_it_has_worked(
    user, sort, relay, model, watch_once, pauses, has_worked
):
    if user.server.version != "2.3":
        pytest.skip("Dovecot 2.4 checks a token only with an OAuth server")
    if has_worked:
        sort()
    spam = user.deliver(a_spam())
    relay.intercept = first(3, "AUTHENTICATE", Reply("NO AUTHENTICATE failed."))
    ran = watch_once("--xoauth2")
    assert "scope" in ran.err and "seven days" in ran.err
    expected = (0, [1, 2, 4], ["Junk"]) if has_worked else (3, [], ["INBOX"])
    assert (ran.status, pauses, user.where(spam)) == expected


def test_cron_tries_a_refused_password_three_times_and_then_hourly(user, relay, cli, monkeypatch):
    def tries(*options):
        relay.commands.clear()
        assert cli("sort", *user.arguments, *options).status == 3
        return bool(sum(map(relay.count, LOGINS)))

    relay.intercept = lambda command: Reply(WRONG) if command.verb in LOGINS else None
    assert [tries() for _ in range(5)] == [True] * 3 + [False] * 2
    monkeypatch.setattr("time.time", lambda now=time.time(): now + 3_700)  # noqa: B008
    assert [tries(), tries(), tries("--password-command", "echo other")] == [True, False, True]
    monkeypatch.setattr("os.isatty", lambda _: True)
    assert all(tries() for _ in range(5))


def test_a_password_that_has_worked_is_tried_again_slowly(
    user, relay, met, watch_once, pauses, monkeypatch
):
    monkeypatch.setattr("time.time", lambda now=time.time: now() + sum(pauses))
    spam = user.deliver(a_spam())
    relay.intercept = lambda c: Reply(WRONG) if c.verb in LOGINS and len(pauses) < 4 else None
    assert (watch_once().status, pauses, user.where(spam)) == (0, [10, 600, 3600, 3600], ["Junk"])


def test_a_server_may_offer_only_oauthbearer(user, cli, model, monkeypatch):
    if user.server.version != "2.3":
        pytest.skip("Dovecot 2.4 checks a token only with an OAuth server")
    with dovecot.running("auth_mechanisms = oauthbearer") as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        account = f"imap://ann@127.0.0.1:{server.port}", "--password-command"
        for options in ((), ("--xoauth2",)):
            assert cli("sort", *account, "echo secret", *options).status == 0
        assert "user=<ann>, method=OAUTHBEARER" in server.log
        cli("sort", *account, "echo old", "--xoauth2").assert_refused("refused the login", "scope")


@pytest.mark.parametrize(("verbs", "reply"), [(LOGINS, WRONG), (["LIST"], NOT_CONNECTED)])
def test_a_failed_login_runs_the_users_command_once(
    user, cli, relay, model, tmp_path, verbs, reply
):
    told = tmp_path / "told"
    option = "--on-login-failure", f"cat >>{told}"
    assert cli("sort", *user.arguments, *option, "--save", "h").status == 0
    for other in ("* BYE Closed", "* BYE AccessTokenExpired", "Subject: account suspended"):
        relay.intercept = first(1, "LIST", Reply(untagged=other, hangs_up=True))
        assert (cli("sort", "h").status, told.exists()) == (3, False)
    for times in (1, 2):
        relay.behave()
        relay.intercept = lambda command: Reply(reply) if command.verb in verbs else None
        assert [cli("sort", "h").status for _ in range(2)] == [3, 3]
        assert told.read_text().count(reply.partition(" ")[2].rstrip(".")) == times
        relay.behave()
        assert cli("sort", "h").status == 0


def test_old_mail_is_read_within_a_daily_budget(user, sort, relay, days_pass, monkeypatch):
    user.furnish()
    sizes = [len(raw) for _, raw, *_ in user.everything()]
    monkeypatch.setattr(imap.Imap, "daily_bytes", sum(sizes) * 0.8)
    monkeypatch.setattr(imap, "_BATCH_BYTES", 1)
    assert "later runs" in notes(sort())
    assert 40 < len(relay.downloaded()) == sum(spamnb.load().messages.values()) < 60
    relay.commands.clear()
    spam = user.deliver(a_spam())
    sort()
    assert (relay.downloaded(), user.where(spam)) == ([("INBOX", 1)], ["Junk"])
    days_pass(1)
    sort()
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


@pytest.mark.parametrize("budget", [1e9, 1])
def test_later_runs_read_the_rest_while_the_budget_lasts(user, sort, relay, monkeypatch, budget):
    user.furnish()
    monkeypatch.setattr(sample, "MOST_LESSONS", 24)
    monkeypatch.setattr(imap.Imap, "daily_bytes", budget)
    learned = []
    for _ in range(4):
        sort()
        learned.append(sum(spamnb.load().messages.values()))
    assert learned == ([24, 48, 60, 60] if budget > 1 else [1] * 4)
    sort("--learn-all")
    assert spamnb.load().messages == {"ham": 30, "spam": 30}
