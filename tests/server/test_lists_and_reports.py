"""Whose lists a request obeys, and who may see a report's clues."""

import os

import pytest

from tests.cli.test_lists import sent_by
from tests.server.running import SPAM_MAIL, TELL_HAM, request
from tests.support import A_HAM


def test_a_user_has_their_own_lists_on_top_of_the_shared_ones(serve, cli, tmp_path):
    server = serve("--user-models", tmp_path / "users")
    cli("block", "club.example")
    cli("allow", "club.example", "ann@friend.example", "-m", tmp_path / "users" / "alice.npz")
    news, anns = sent_by("news@club.example", A_HAM), sent_by("ann@friend.example")
    assert server.spamc("-c", "-u", "bob", stdin=news) == (1, b"99.9/5.0\n")
    assert server.spamc("-c", "-u", "bob", stdin=anns)[0] == 1
    for raw in (news, anns):
        assert server.spamc("-c", "-u", "Alice", stdin=raw) == (0, b"-99.9/5.0\n")
    assert b"DidSet" in server.send(request("TELL", SPAM_MAIL, TELL_HAM + "User: bob\r\n"))
    stamped = server.spamc("-u", "bob", stdin=news)[1]
    assert b"; list=block\nX-Spam-Flag: YES\n" in stamped
    assert not any("club" in line for line in server.log_lines(6))


@pytest.mark.parametrize(
    "options", [["--user-models", "users"], ["--port", "0"], ["--group", str(os.getegid())]]
)
def test_a_report_that_others_can_ask_for_has_no_words_or_counts(options, serve, cli, tmp_path):
    server = serve(*options, cwd=tmp_path)
    server.send(request("TELL", SPAM_MAIL, "Message-class: spam\r\nSet: local\r\nUser: alice\r\n"))
    for verb in ("REPORT", "REPORT_IFSPAM"):
        report = server.send(request(verb, SPAM_MAIL, "User: alice\r\n")).partition(b"\r\n\r\n")[2]
        verdict, _, *rows = report.decode().splitlines()
        assert verdict.startswith("spam; probability=")
        own = ["-m", tmp_path / "users" / "alice.npz"] * ("users" in options)
        parts = cli("explain", "--json", *own, stdin=SPAM_MAIL).json()["parts"]
        assert [row.split(maxsplit=1)[1] for row in rows] == list(parts)


def test_the_owners_own_socket_reports_what_explain_shows(serve, cli):
    cli("allow", "ann@friend.example")
    raw = sent_by("ann@friend.example")
    assert serve().send(request("REPORT", raw)).decode().endswith(cli("explain", stdin=raw).out)


def test_each_user_has_a_history_and_the_shared_one_has_no_text(serve, cli, model, tmp_path):
    server, alices = serve("--user-models", tmp_path / "users"), tmp_path / "users" / "alice.npz"
    cli("allow", "ann@friend.example", "-m", alices)
    server.send(request("CHECK", SPAM_MAIL, "User: alice\r\n"))
    server.send(request("PROCESS", A_HAM.read_bytes(), "User: invented\r\n"))
    (own,), (shared,) = (cli("log", "--json", "-m", path).json_lines() for path in (alices, model))
    assert (own["verdict"], bool(own["subject"])) == ("spam", True)
    assert (shared["verdict"], shared["sender"], shared["subject"]) == ("ham", "", "")
    alices.write_bytes(b"PK")
    assert b"True" in server.send(request("CHECK", SPAM_MAIL, "User: alice\r\n"))
    assert cli("status", "-m", alices).status == 3
