"""Whose Authentication-Results are believed, in the headers that the usual servers write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail.authentication import Proof, checks, proof_of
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


def proof(fields):
    return proof_of(header_of(message(fields)))


def forged(fields):
    return proof(fields) == Proof.FORGED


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


@pytest.mark.parametrize("claim", ["dmarc=pass", "dkim=pass header.d=friend.example"])
def test_a_failure_is_not_overturned_from_below(claim):
    failure, claim = results(f"{MX}; spf=fail"), results(f"{MX}; {claim}")
    assert forged(failure + entry() + claim)
    assert forged(entry() + failure + claim)
    assert forged("Received-SPF: Fail (mailfrom) identity=mailfrom\n" + entry() + claim)
    assert proof(entry() + claim + failure) == Proof.PROVEN


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ([], "unchecked"),
        (["none"], "unchecked"),
        (["auth=pass smtp.auth=ann"], "unchecked"),
        (["spf=none; dkim=none; dmarc=none"], "unproven"),
        (["dkim=fail header.d=friend.example"], "unproven"),
        (["spf=pass smtp.mailfrom=bulk.example; dkim=pass header.d=bulk.example"], "unproven"),
        (["spf=pass smtp.helo=friend.example; dkim=fail header.d=friend.example"], "unproven"),
        (["spf=temperror smtp.mailfrom=friend.example"], "unproven"),
        (["dkim=fail header.d=list.example; dkim=pass header.d=mail.friend.example"], "proven"),
        (["spf=fail smtp.helo=pc.example", "spf=pass smtp.mailfrom=a@friend.example"], "proven"),
        (["spf=pass smtp.helo=a.example smtp.mailfrom=<a@friend.example>; dkim=fail"], "proven"),
        (["spf=pass smtp.helo=bulk.example; spf=fail smtp.mailfrom=friend.example"], "forged"),
        (["spf=pass smtp.helo=friend.example", "spf=fail smtp.mailfrom=friend.example"], "forged"),
        (["spf=fail smtp.helo=bulk.example"], "forged"),
        (["spf=fail; dmarc=pass header.from=bulk.example"], "forged"),
    ],
)
def test_only_a_pass_for_the_senders_site_proves(said, expected):
    assert proof("".join(results(f"{MX}; {each}") for each in said) + entry()) == expected


@pytest.mark.parametrize("below", ["spf=pass smtp.mailfrom=friend.example", "dmarc=fail"])
def test_a_broken_signature_is_no_signature(below):
    rest = entry() + results(f"{MX}; {below}")
    proofs = {proof(results(f"{MX}; dkim={result}") + rest) for result in ("none", "fail")}
    assert proofs == {Proof.PROVEN if "pass" in below else Proof.FORGED}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Pass (mailfrom) identity=mailfrom; helo=a;\n envelope-from=ann@friend.example", "proven"),
        ('pass(mx: all is well) client-ip=192.0.2.1; envelope-from="a@friend.example";', "proven"),
        ("pass (domain of friend.example)\nReturn-Path: <ann@friend.example>", "proven"),
        ("Pass (mailfrom) helo=friend.example; envelope-from=x@bulk.example", "unproven"),
        ('Pass envelope-from="a@friend.example;"@bulk.example', "unproven"),
        ("Pass (helo) identity=helo; helo=a.example; envelope-from=a@friend.example", "unproven"),
        ("None (mailfrom) identity=mailfrom; envelope-from=ann@friend.example", "unproven"),
        ("Softfail (mailfrom) identity=mailfrom; envelope-from=ann@friend.example", "forged"),
    ],
)
def test_received_spf_counts_only_above_the_hop(value, expected):
    assert proof(f"{LMTP}Received-SPF: {value}\n{entry()}") == expected
    assert proof(f"{LMTP}{entry()}Received-SPF: {value}\n") == Proof.UNCHECKED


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
