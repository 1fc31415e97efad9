"""What `filter` leaves in the model's history."""

import json
import os
import resource
from concurrent.futures import ThreadPoolExecutor

from spamnb.decision.digests import remember_digest
from tests.cli.test_lists import sent_by
from tests.support import A_SPAM, HAM, SPAM, process, read_all


def deliveries(cli, *options):
    events = cli("log", "--json", *options).json_lines()
    return [event for event in events if event["event"] == "filtered"]


def test_twenty_deliveries_at_once_are_all_counted_and_a_check_is_not(cli, model):
    mails = read_all(HAM)[:12] + read_all(SPAM)[:8]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda raw: process("filter", stdin=raw), mails))
    assert cli("setup", "procmail", "--check").status == 0
    figures = cli("status", "--json").json()["delivery"]
    assert (figures["arrived"], figures["filed"]) == (20, 8)
    assert all(event["subject"] for event in deliveries(cli))


def test_the_log_says_when_a_list_decided(cli, model):
    cli("allow", "friend.example")
    process("filter", stdin=sent_by("ann@friend.example"))
    assert [(each["verdict"], each["listed"]) for each in deliveries(cli)] == [("ham", "allow")]


def test_a_full_disk_stops_no_delivery(model):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    done = process("filter", stdin=A_SPAM.read_bytes(), preexec_fn=no_room)
    assert (done.returncode, done.stdout[:15], done.stderr) == (0, b"X-Spamnb: spam;", b"")


def test_status_fails_from_a_failed_delivery_to_the_next_good_one(cli, model):
    cli("allow", "friend.example")
    os.truncate(f"{model}.ledger", 300)
    assert b"reason=ledger_damaged" in process("filter", stdin=A_SPAM.read_bytes()).stdout
    status, out, _ = cli("status", "--json")
    assert status == 3
    assert "ledger is damaged" in json.dumps(json.loads(out))
    os.unlink(f"{model}.ledger")
    process("filter", stdin=A_SPAM.read_bytes())
    assert cli("status").status == 0


def test_a_digest_is_ham_and_no_event(cli, model):
    raw = A_SPAM.read_bytes() + b"\nFiled by spamnb\n"
    remember_digest(str(model), raw)
    assert process("filter", stdin=b"Received: by mx\n" + raw).stdout.startswith(b"X-Spamnb: ham;")
    assert deliveries(cli) == []
    assert process("filter", stdin=raw.replace(b"Join", b"Go")).stdout.startswith(
        b"X-Spamnb: spam;"
    )
