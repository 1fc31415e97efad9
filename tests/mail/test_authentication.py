"""Whose Authentication-Results are believed, in the headers that the usual servers write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail.authentication import checks, fails
from spamnb.mail.headers import header_of
from spamnb.mail.hops import read_hop
from spamnb.mail.message import ParsedMessage

MX = "mx.example.org"


def hop(text):
    return f"Received: {text};\n Tue, 3 Nov 2026 10:05:00 +0000\n"


def results(text):
    return f"Authentication-Results: {text}\n"


def entry(by=MX):
    return hop(f"from out.bulk.example (out.bulk.example [192.0.2.1])\n\tby {by} with ESMTPS id 1")


def message(fields):
    return f"{fields}From: ann@friend.example\nSubject: hi\n\nhi\n".encode()


def forged(fields):
    return fails(header_of(message(fields)))


OWN = results(MX + "; dmarc={0} header.from=friend.example")
LMTP = hop(f"from {MX} ([198.51.100.7]) by store.example.org (Dovecot) with LMTP id 2")
AMAVIS = (
    hop(f"from localhost (localhost [127.0.0.1]) by {MX} (Postfix) with ESMTP id 3")
    + results(f"{MX} (amavisd-new); dkim=pass header.d=other.example")
    + hop(f"from {MX} ([127.0.0.1]) by localhost ({MX} [127.0.0.1]) (amavisd-new, port 10024)")
)
GMAIL = hop("by 2002:a05:6000:1a8a:b0:2f8:1:2 with SMTP id x")
FROM_GMAIL = hop("from m.google.com (m.google.com. [209.85.220.41]) by mx.google.com with SMTPS")
OUTLOOK = hop("from A.prod.outlook.com (2603:10b6:5::2) by B.prod.outlook.com with HTTPS") + hop(
    "from C.prod.outlook.com (2603:10b6:4:cafe::d) by\n D.outlook.office365.com (2603:10b6:4::8)"
)
ICLOUD = results("bimi.icloud.com; bimi=skipped") + results("dmarc.icloud.com; dmarc={0}")
SET_UPS = {
    "milter above": LMTP + OWN + entry(),
    "milter below": LMTP + entry() + results(f"{MX}; dkim=none") + OWN,
    "both sides": results(f"{MX}; spf=none") + entry() + OWN,
    "named milter": results(f"{MX}; spf=none") + results("OpenDMARC; dmarc={0}") + entry(),
    "domain as ID": entry() + results("example.org; dmarc={0}"),
    "amavis, milter above": LMTP + AMAVIS + OWN + entry(),
    "amavis, milter below": LMTP + AMAVIS + entry() + OWN,
    "amavis over IPv6": AMAVIS.replace("127.0.0.1", "::1") + entry() + OWN,
    "gateway": hop(f"from {MX} ({MX} [198.51.100.7]) by store.example.org") + entry() + OWN,
    "fetchmail": hop("from pop.example.org [198.51.100.7] by pc with POP3") + entry() + OWN,
    "Gmail": GMAIL + entry("mx.google.com") + OWN.replace(MX, "mx.google.com"),
    "within Gmail": GMAIL + FROM_GMAIL + OWN.replace(MX, "mx.google.com"),
    "Outlook": OUTLOOK + results("spf=none; dmarc={0}") + entry("E.mail.protection.outlook.com"),
    "iCloud above": ICLOUD + entry("mx01.mail.icloud.com"),
    "iCloud below": entry("ms11p00im.me.com") + ICLOUD,
}
STRANGERS = [
    results("other.example.org; dmarc={0}; compauth={0}"),
    results("spf={0}; dmarc={0}"),
    hop("from a (a [203.0.113.9]) by out.bulk.example") + OWN,
    hop("from localhost (localhost [127.0.0.1]) by " + MX) + OWN,
    hop("by out.bulk.example") + results("out.bulk.example; dmarc={0}"),
]


@pytest.mark.parametrize("name", SET_UPS)
def test_the_users_server_decides_whatever_a_stranger_adds(name):
    for stranger in ["", *STRANGERS]:
        assert forged(SET_UPS[name].format("fail") + stranger.format("pass"))
        assert not forged(SET_UPS[name].format("pass") + stranger.format("fail"))


@pytest.mark.parametrize("stranger", STRANGERS)
def test_a_stranger_never_fills_in_for_the_server(stranger):
    assert not forged(LMTP + entry() + stranger.format("fail"))
    assert forged(entry() + results(f"{MX}; spf=fail") + stranger.format("pass"))


def test_a_failure_above_the_hop_is_not_overturned_from_below():
    assert forged(results(f"{MX}; spf=fail") + entry() + OWN.format("pass"))


@pytest.mark.parametrize(
    ("said", "failed"),
    [
        (["spf=pass smtp.helo=bulk.example; spf=fail smtp.mailfrom=friend.example"], True),
        (["spf=pass smtp.helo=friend.example", "spf=fail smtp.mailfrom=friend.example"], True),
        (["spf=pass smtp.helo=friend.example; dkim=fail header.d=friend.example"], True),
        (["spf=fail smtp.helo=pc.example", "spf=pass smtp.mailfrom=a@friend.example"], False),
        (["spf=pass smtp.helo=a.example smtp.mailfrom=<a@friend.example>; dkim=fail"], False),
        (["spf=fail smtp.helo=bulk.example"], True),
        (["spf=fail; dmarc=pass header.from=bulk.example"], True),
    ],
)
def test_only_a_pass_for_the_senders_domain_vouches(said, failed):
    assert forged("".join(results(f"{MX}; {each}") for each in said) + entry()) == failed


@pytest.mark.parametrize(
    ("received", "is_local"),
    [
        ("from mx ([127.0.0.1]) by localhost", True),
        ("from mx (localhost [IPv6:::1]) by mx", True),
        ("from mx ([::ffff:127.0.0.1]) by mx", True),
        ("from postfix.docker (postfix.docker [172.22.1.253]) by mx", True),
        ("from mx ([fd4d:6169:6c63:6f77::f]) by mx", True),
        ("from mail by mx.example.org with spam-scanned (Exim 4.96); 3 Nov 2026 10:05:00", True),
        ("by mx.example.org (Postfix, from userid 1001) id 1", True),
        ("(qmail 1 invoked by uid 89); 3 Nov 2026 10:05:00", True),
        ("from [127.0.0.1] (unknown [203.0.113.9]) by mx", False),
        ("from localhost (localhost [203.0.113.9]) by mx", False),
        ("from [203.0.113.9] (helo=[127.0.0.1]) by mx", False),
        ("from unknown (HELO 10.0.0.1) (203.0.113.9) by mx", False),
        ("from by (unknown [203.0.113.9]) by mx", False),
        ("from a (a [IPv6:2001:db8::1]) by mx ([127.0.0.1])", False),
        ("from a (a [172.32.0.1]) by mx with ESMTP for <with lmtp@example.org>", False),
        ("from out.bulk.example by mx.example.org", False),
    ],
)
def test_local_hops(received, is_local):
    assert read_hop(received.encode()).is_local == is_local


@given(st.lists(st.sampled_from([*SET_UPS.values(), *STRANGERS, LMTP, entry()]), max_size=4))
def test_tokens_and_rules_believe_the_same_results(pieces):
    raw = message("".join(piece.format("fail") for piece in pieces))
    assert checks(ParsedMessage(raw).fields) == checks(header_of(raw).fields)
