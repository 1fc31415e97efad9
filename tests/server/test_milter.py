"""`serve --milter`, with a client of our own. tests/delivery/test_postfix.py has the real one."""

import random
import socket
import threading
import time
from contextlib import closing, suppress

import pytest

import spamnb
from spamnb.server.milter import Session
from spamnb.server.protocol import Limits, Refusal, Spool, SpoolQuota
from tests.server.milter_client import Client, connection, message, packet
from tests.server.running import HAM_MAIL, SPAM_MAIL, request
from tests.support import wait_until

FORGED = b"X-Spamnb: ham;\nX-Spammer: kept\nx-spam-flag: NO\nX-SPAMNB: ham;\n"
REMOVALS = [("x-spamnb", 2), ("x-spamnb", 1), ("x-spam-flag", 1)]


@pytest.fixture
def milter(serve):
    def start(*options):
        server = serve("--milter", "{folder}/milter", "-j", "1", *options)
        server.milter = server.log.with_name("milter")
        return server

    return start


def verdict(client, *packets):
    return client.send([each for part in packets for each in part])[0].get("X-Spamnb", "")[:4]


@pytest.mark.parametrize(("version", "steps"), [(6, 0x1FFFFF), (2, 0x7F)])
def test_each_message_of_a_connection_is_stamped_and_loses_its_copies(version, steps, milter):
    server = milter()
    with Client(server.milter, version, steps) as client:
        assert client.version == version
        added, removed = client.send(connection() + message(FORGED + SPAM_MAIL))
        assert list(added)[:2] == ["X-Spamnb", "X-Spam-Flag"]
        assert (added["X-Spamnb"][:5], removed) == ("spam;", REMOVALS)
        given_up = [*message(FORGED + SPAM_MAIL)[:-1], packet(b"A")]
        added, removed = client.send(given_up + message(HAM_MAIL))
        assert (added["X-Spamnb"][:4], "X-Spam-Flag" in added, removed) == ("ham;", False, [])
    assert b"Spam: True" in server.send(request("CHECK", SPAM_MAIL))
    assert 'user="ann@example.org"; message-id="<' in server.log_lines(3)[0]


def test_mail_of_the_sites_own_users_is_passed_over(milter):
    server, spam = milter(), FORGED + SPAM_MAIL
    for packets in (
        connection(b"localhost", b"127.0.0.1", 0) + message(spam),
        connection() + message(spam, macros=(b"{daemon_name}", b"ORIGINATING")),
        connection() + message(spam, macros=(b"{auth_authen}", b"ann")),
    ):
        with Client(server.milter) as client:
            assert client.send(packets) == ({}, [])
    with Client(server.milter) as client:
        assert verdict(client, connection(b"localhost", b"127.0.0.1"), message(spam)) == "spam"


def test_only_mail_for_one_recipient_is_judged_by_their_model(milter, tmp_path):
    users = tmp_path / "users"
    server = milter("--user-models", users)
    spamnb.learn(SPAM_MAIL, "ham", users / "ann@example.org.npz")
    with Client(server.milter) as client:
        assert verdict(client, connection(), message(SPAM_MAIL, [b"Ann@Example.org"])) != "spam"
        before = set(users.iterdir())
        for recipients in ([b"bob@example.org"], [b"ann@example.org", b"bob@example.org"]):
            assert verdict(client, message(SPAM_MAIL, recipients)) == "spam"
    assert set(users.iterdir()) == before


def test_too_large_a_message_goes_on_unfiltered_and_the_next_is_judged(milter):
    with Client(milter("--max-size", "5000").milter) as client:
        large = message(FORGED + SPAM_MAIL + b"x" * 200_000)
        assert client.send(connection() + large) == ({}, REMOVALS)
        assert verdict(client, message(SPAM_MAIL)) == "spam"


def test_a_slow_sender_is_filtered_and_a_stalled_or_malformed_connection_ends_alone(milter):
    server = milter("--timeout", "1")
    with Client(server.milter) as slow, Client(server.milter) as stalled:
        slow.socket.sendall(b"".join(connection() + message(SPAM_MAIL)[:3]))
        stalled.socket.sendall(b"".join(message(SPAM_MAIL)[:-1]))
        for garbage in (b"GET / HTTP/1.1\r\n", bytes(4), packet(b"?")):
            with Client(server.milter) as broken:
                broken.socket.sendall(garbage)
                broken.socket.shutdown(socket.SHUT_WR)
                assert broken.reply() == b""
        wait_until(lambda: "Timeout" in server.log.read_text(), "the stalled one to end")
        time.sleep(0.1)
        assert verdict(slow, message(SPAM_MAIL)[3:]) == "spam"
    assert "Traceback" not in server.log.read_text()


def requests_in(stream):
    ours, theirs = socket.socketpair()
    with ours, theirs, suppress(EOFError, Refusal):
        theirs.sendall(stream)
        theirs.shutdown(socket.SHUT_WR)
        session = Session(ours, Limits(2000, 5, 1), threading.Event())
        session.negotiate()
        while True:
            with closing(Spool(SpoolQuota(0), 2000)) as spool:
                if found := session.read_message(spool):
                    session.finish(b"")
                    yield found


OFFER = packet(b"O", data=bytes.fromhex("00000006 000001ff 001fffff"))


def test_a_sender_cannot_write_their_own_hop():
    helo = packet(b"H", b"a (localhost [127.0.0.1]) by b;\r\nX-Original-To: c")
    (found,) = requests_in(b"".join([OFFER, *connection(), helo, *message(HAM_MAIL)]))
    assert found.trace.count(b"\n") == 5
    assert b"from a??localhost?[127.0.0.1]??by?b???X-Original-To:?c (out.example" in found.trace


@pytest.mark.parametrize(
    ("field", "is_ours"),
    [
        (b"Authentication-Results: mx.example.org; dkim=none", True),
        (b"Authentication-Results: mx.example.net; dkim=pass", False),
        (b"Received-SPF: Fail (mailfrom) identity=mailfrom; client-ip=192.0.2.1; helo=a", True),
        (b"Received-SPF: Fail (mailfrom) identity=mailfrom; client-ip=192.0.2.10; helo=a", False),
        (b"Received-SPF: Pass (mailfrom) identity=mailfrom; client-ip=192.0.2.1; helo=a", False),
    ],
)
def test_only_the_sites_own_checks_stand_above_the_hop(field, is_ours):
    (found,) = requests_in(b"".join([OFFER, *connection(), *message(field + b"\n" + HAM_MAIL)]))
    assert (field + b"\r\nReceived: from" in found.trace) == is_ours


def test_a_damaged_conversation_is_read_or_refused():
    chance, read = random.Random(0), 0
    whole = [OFFER, *connection(), *message(FORGED + b"Subject: a\n b\n\nhello\n") * 2]
    for _ in range(1500):
        packets = list(whole)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(packets))
            old, noise = packets[at], chance.randbytes(chance.randrange(9))
            packets[at] = chance.choice([
                packet(bytes([chance.choice(b"ODCHMRTULNBEAQK")]), data=old[5:]),
                packet(old[4:5], data=old[5 : chance.randrange(len(old) + 1)] + noise),
                old[: chance.randrange(len(old) + 1)] + noise,
                chance.choice(whole),
            ])  # fmt: skip
        read += len(list(requests_in(b"".join(packets))))
    assert 500 < read < 3000
