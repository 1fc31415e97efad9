import asyncio
import grp
import os
import re
import signal
import socket
import stat
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import aiospamc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spamnb
from spamnb.model.atomic import writers_lock
from spamnb.score.total import POLICY
from spamnb.score.verdict import Caution, Cutoffs, VerdictRule
from spamnb.server.answers import points
from tests.server.running import HAM_MAIL, SPAM_MAIL, TELL_HAM, request
from tests.support import A_SPAM, DATA, HAM, NEW, SPAM, UNSURE, process, read_all, wait_until


def test_spamc_scoring_verbs(serve, cli):
    server = serve()
    assert server.spamc("-K") == (0, b"SPAMD/1.5 0\n")
    for raw, status in ((SPAM_MAIL, 1), (HAM_MAIL, 0), (UNSURE, 0)):
        code, printed = server.spamc("-c", stdin=raw)
        assert code == status == (float(printed.split(b"/")[0]) >= 5)
    assert server.spamc("-y", stdin=SPAM_MAIL)[1] == b"SPAMNB_SPAM"
    assert cli("explain", A_SPAM).out.encode() in server.spamc("-R", stdin=SPAM_MAIL)[1]
    assert b"strongest clues" in server.spamc("-r", stdin=SPAM_MAIL)[1]
    assert server.spamc("-r", stdin=HAM_MAIL) == (0, b"")


@pytest.mark.parametrize("flags", [[], ["--headers"]])
def test_spamc_stamps_mail_as_filter_does(flags, serve):
    server, forged = serve(), b"X-Spam-Flag: YES\nx-spam-status : forged\nX-Spam-Level: **\n"
    for raw in [*read_all(NEW), SPAM_MAIL.replace(b"\n", b"\r\n")]:
        expected = spamnb.load().filter(raw)
        stamped = server.spamc(*flags, stdin=(b"" if b"\r" in raw else forged) + raw)[1]
        assert re.sub(rb"X-Spam-.*\n", b"", stamped) == expected
        is_spam = expected.startswith(b"X-Spamnb: spam")
        assert (b"X-Spam-Flag" in stamped) == (b"X-Spam-Status: Yes, score=" in stamped) == is_spam
        assert b"forged" not in stamped


def test_every_incoming_x_spam_field_goes_and_no_other(serve):
    forged = b"X-Spam-Virus: no\nx-spam-ASN : 1\n\tfolded\nX-Spam-: x\n"
    rest = b"X-Spammer: kept\nX-Note: X-Spam-Flag: kept\n\nX-Spam-Body: kept\n"
    reply = serve().send(request("PROCESS", forged + rest)).partition(b"\r\n\r\n")[2]
    assert re.sub(rb"X-Spam(nb|-Status|-Score|-Level): .*\n", b"", reply) == rest


def test_rspamds_client_finds_the_verdict_and_skip_gets_no_reply(serve):
    server = serve()
    status = rb"X-Spam-Status: Yes, score=[\d.]+ required=5.0 tests=SPAMNB_SPAM autolearn="
    assert re.search(status, server.send(request("HEADERS", SPAM_MAIL)))
    assert server.send(b"SKIP SPAMC/1.5\r\n\r\n") == b""


def test_spamc_tell_is_on_disk_when_acknowledged(serve):
    server = serve()
    assert b"successfully" in server.spamc("-L", "ham", stdin=SPAM_MAIL)[1]
    assert spamnb.load().messages == {"ham": 31, "spam": 30}
    assert [server.spamc("-c", stdin=SPAM_MAIL)[0] for _ in range(6)] == [0] * 6
    assert b"already" in server.spamc("-L", "ham", stdin=SPAM_MAIL)[1]
    assert b"successfully" in server.spamc("-L", "forget", stdin=SPAM_MAIL)[1]
    assert spamnb.load().messages == {"ham": 30, "spam": 30}


@pytest.mark.parametrize("compress", [False, True])
def test_aiospamc(compress, serve):
    options = {"socket_path": serve().path, "compress": compress, "user": "nobody"}
    assert asyncio.run(aiospamc.ping(socket_path=options["socket_path"])).message == "PONG"
    for verb in ("check", "symbols", "report", "report_if_spam", "headers", "process"):
        response = asyncio.run(getattr(aiospamc, verb)(SPAM_MAIL, **options))
        assert response.headers.spam.value is True
    assert response.body.endswith(SPAM_MAIL)
    told = asyncio.run(aiospamc.tell(HAM_MAIL, "ham", set_action="local", **options))
    assert told.headers.did_set.local


def test_exim_and_haraka_dialects(serve):
    server, envelope = serve(), b"From a Tue Mar  4 09:15:00 2025\nX-Envelope-From: <a@b.test>\n"
    exim = server.send(request("REPORT", envelope + SPAM_MAIL).replace(b"/1.5", b"/1.2", 1))
    assert re.match(rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 5\.0\r\n\r\n", exim)
    assert exim.endswith(server.send(request("REPORT", SPAM_MAIL)).partition(b"\r\n\r\n")[2])
    haraka = server.send(b"HEADERS SPAMC/1.4\r\nUser: ../../x\r\n\r\n" + SPAM_MAIL)
    assert haraka.endswith(SPAM_MAIL.partition(b"\n\n")[0] + b"\n\n")


@given(st.floats(-1e6, 1e6) | st.floats(3.8, 4), st.none() | st.floats(0, 1), st.integers(0, 20))
def test_points_and_word_always_agree(log_odds, cutoff, trained_on):
    rule = VerdictRule(POLICY, ["ham", "spam"], [trained_on] * 2, Cutoffs(cutoff))
    result = rule.result(log_odds, 0, 0, (), Caution(trained_on % 3))
    assert (float(f"{points(result):.1f}") >= 5) == (result.verdict == "spam")


def test_an_extra_class_is_not_spam(serve):
    spamnb.train(HAM, SPAM, classes={"forms": DATA / "mail-forms"}).save()
    reply = serve().send(request("PROCESS", read_all(DATA / "mail-forms")[0]))
    assert b"Spam: False" in reply
    assert b"X-Spamnb: forms;" in reply


def test_bad_requests_get_a_protocol_error(serve):
    server = serve("--max-size", "5000")
    for code, data in [
        (76, b"GET / HTTP/1.1\r\n\r\n"),
        (76, b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n"),
        (76, b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n"),
        (76, b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 5000),
        (76, request("PROCESS", SPAM_MAIL)[:-9]),
        (76, request("TELL", SPAM_MAIL, "Set: local\r\n")),
        (65, request("CHECK", bytes(5001))),
        (65, b"CHECK SPAMC/1.5\r\n\r\n" + bytes(5001)),
        (65, request("CHECK", zlib.compress(bytes(10**6)), "Compress: zlib\r\n")),
        (65, request("CHECK", zlib.compress(SPAM_MAIL)[:-9], "Compress: zlib\r\n")),
    ]:
        assert re.fullmatch(rb"SPAMD/1.0 %d [ -~]+\r\n" % code, server.send(data))
    assert b"Spam: True" in server.send(request("CHECK", SPAM_MAIL))


def test_silent_clients_and_waiting_lessons_hold_nobody_up(serve, model):
    server = serve("-j", "1")
    with server.connect(), server.connect() as slow, ThreadPoolExecutor() as pool:
        slow.sendall(b"CHECK SPAMC/1.5\r\nConte")
        with writers_lock(str(model)):
            telling = pool.submit(server.send, request("TELL", HAM_MAIL, TELL_HAM))
            assert all(b"Spam: True" in server.send(request("CHECK", SPAM_MAIL)) for _ in range(20))
            assert not telling.done()
        assert b"DidSet: local" in telling.result()


def test_limits_on_time_and_connections(serve):
    server = serve("-j", "1", "--timeout", "3", "--max-connections", "1")
    with server.connect() as silent, server.connect() as surplus:
        assert surplus.recv(99).startswith(b"SPAMD/1.0 75 ")
        assert silent.recv(99).startswith(b"SPAMD/1.0 79 ")


def test_a_new_model_is_picked_up_and_a_damaged_one_is_not(serve, model):
    server = serve("-j", "1")
    spamnb.train(SPAM, HAM).save()
    assert b"Spam: True" in server.send(request("CHECK", HAM_MAIL))
    os.truncate(model, 1000)
    assert b"Spam: True" in server.send(request("CHECK", HAM_MAIL))
    assert server.send(request("TELL", HAM_MAIL, TELL_HAM)).startswith(b"SPAMD/1.0 74 ")
    assert server.log.read_text().count("keeping the old model") == 1


def test_sigterm_finishes_the_request_in_hand_and_the_log_quotes_no_mail(serve):
    server, data = serve(), request("PROCESS", SPAM_MAIL)
    with server.connect() as client:
        client.sendall(data[:99])
        server.process.terminate()
        client.sendall(data[99:])
        assert client.makefile("rb").read().endswith(SPAM_MAIL)
    assert server.process.wait(60) == 0
    assert not os.path.exists(server.path)
    (line,) = server.log.read_text().splitlines()[1:-1]
    outcome = r'spam; probability=[\d.]+; user=""; message-id="<[^"]+>"'
    assert re.fullmatch(rf"spamnb\[\d+\]: PROCESS \d+ bytes [\d.]+ ms: {outcome}", line)


@pytest.mark.parametrize(
    ("header", "logged"),
    [
        (b"Subject: a\r\nmessage-id:\r\n\t<folded@example.org>\r\n", "<folded@example.org>"),
        (b"Resent-Message-ID: <a@b>\n\nMessage-ID: <in-the-body@b>\n", ""),
        (b'Message-ID: <%s\x1b[2J"; user="bob\n', r"<%s\u001b[2J\"; user=\"bob"),
        (b"Message-ID: <\xc3\xa9\xff\xe2\x80\xae>\n", r"<é\udcff\u202e>"),
        (b"Message-ID: " + b"x" * 5000 + b"\n", "x" * 254 + "..."),
    ],
    ids=["folded", "none", "controls", "not-ascii", "long"],
)
def test_the_log_has_the_user_and_the_message_id_as_safe_text(header, logged, serve):
    server = serve("-j", "1")
    data = request("CHECK", header + b"\nhello\n", "User: zoë\a\r\n")
    server.send(data)
    server.log_lines(1)
    server.send(data[:-2])
    whole, cut_short = server.log_lines(2)
    assert "refused" in cut_short
    for line in (whole, cut_short):
        assert line.endswith(f'; user="zoë\\u0007"; message-id="{logged}"')


def test_a_dead_worker_is_replaced_even_where_sigchld_would_be_discarded(serve):
    server = serve("-j", "1", preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    server.send(request("PING"))
    os.kill(int(re.match(r"spamnb\[(\d+)", server.log_lines(1)[0])[1]), signal.SIGKILL)
    wait_until(lambda: "a worker died" in server.log.read_text(), "another worker")
    assert b"PONG" in server.send(request("PING"))
    assert server.stop() == 0


def test_a_live_socket_is_kept_and_a_stale_one_replaced(serve):
    first = serve()
    assert stat.S_IMODE(os.stat(first.path).st_mode) == 0o600
    assert b"already listening" in process("serve", "--socket", first.path).stderr
    assert b"not a socket" in process("serve", "--socket", first.log).stderr
    first.stop()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(first.path)
    second = serve("--group", grp.getgrgid(os.getgid()).gr_name)
    assert stat.S_IMODE(os.stat(second.path).st_mode) == 0o660
    assert b"PONG" in second.send(request("PING"))


@pytest.mark.parametrize(("options", "answer"), [([], b" 77 "), (["--allow-tell"], b"DidSet")])
def test_tcp_is_on_loopback_and_learns_only_if_asked(options, answer, serve):
    server = serve("--port", "0", *options)
    assert server.address.startswith("127.0.0.1:")
    assert answer in server.send(request("TELL", HAM_MAIL, TELL_HAM))


def test_large_mail_waits_on_disk_within_a_bound_and_small_mail_goes_on(serve):
    server, large = serve("-j", "1", "--max-size", "200000"), SPAM_MAIL.ljust(200_000, b"x")
    with ExitStack() as stack:
        stalled = [stack.enter_context(server.connect()) for _ in range(9)]
        for client in stalled:
            client.sendall(request("PROCESS", large)[:-1])
        wait_until(lambda: "Too much large mail" in server.log.read_text(), "a refusal")
        assert b"Spam: True" in server.send(request("CHECK", SPAM_MAIL))
    wait_until(lambda: server.log.read_text().count("refused") == 9, "the others to leave")
    assert server.send(request("PROCESS", large)).endswith(large)
