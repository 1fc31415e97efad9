"""Who a message says it is from, and whether the receiving server believed it."""

from email.utils import formataddr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb import tokenize
from spamnb.mail.addresses import addresses
from spamnb.mail.authentication import proof_of
from spamnb.mail.message import ParsedMessage
from tests.support import mail

RESULTS = "Authentication-Results: "
HOP = "Received: from out.example.net (out.example.net [192.0.2.1]) by mx.example.com; date\n"
LOCAL_HOP = "Received: from mx.example.com (localhost [127.0.0.1]) by mx.example.com; date\n"
ICLOUD_BROKEN = RESULTS + "dkim-verifier.icloud.com; dkim=fail header.d=esp.example\n"
ICLOUD_SIGNED = RESULTS + "dkim-verifier.icloud.com;\n dkim=pass (good) header.d=example.org\n"
ICLOUD_SPF = RESULTS + "spf.icloud.com; spf=none\n"
MICROSOFT = RESULTS + "spf=pass (sender IP is 192.0.2.1)\n smtp.mailfrom=x.example; dkim=none;"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("A@Example.org", [("", "a@example.org")]),
        ("N Vale\n <n@x.org>, i@y.org (Ivo (B))", [("N Vale", "n@x.org"), ("Ivo (B)", "i@y.org")]),
        ('"a@bank.example" <b@shop.example>', [("a@bank.example", "b@shop.example")]),
        ("a@bank.example <b@shop.example>", [("a@bank.example", "b@shop.example")]),
        ('"Bank <a@bank.example>, x" <b@x.org>', [("Bank <a@bank.example>, x", "b@x.org")]),
        ("=?utf-8?Q?=3Ca@bank.example=3E,?= <b@x.org>", [("<a@bank.example>,", "b@x.org")]),
        ("Vale, Nora <n@x.org>", [("Vale Nora", "n@x.org")]),
        ('"Nora <n@x.org>', [("Nora", "n@x.org")]),
        ("team: a@x.org, <@relay.org:b@x.org>;", [("", "a@x.org"), ("", "b@x.org")]),
        ("undisclosed-recipients:;", []),
    ],
)  # fmt: skip
def test_addresses(value, expected):
    assert addresses(value.encode()) == expected


@given(st.lists(st.text('ab é猫",;:<>()@\\', max_size=12).map(str.strip), max_size=4))
def test_addresses_undo_the_standard_library(names):
    expected = [(name, f"user{number}@example.org") for number, name in enumerate(names)]
    found = addresses(", ".join(map(formataddr, expected)).encode())
    assert [(name.split(), address) for name, address in found] == [
        (name.split(), address) for name, address in expected
    ]


@pytest.mark.parametrize(
    ("headers", "doubted"),
    [
        ("", False),
        (RESULTS + "mx; spf=pass; dmarc=fail\n", True),
        (RESULTS + "mx; spf=fail;\n DMARC=pass\n", False),
        (RESULTS + "spf=softfail (sender IP is 192.0.2.1) smtp.mailfrom=example.org\n", True),
        (RESULTS + "mx; spf=none; dkim=none; dmarc=none\n", True),
        (RESULTS + "mx; spf=fail; dkim=pass header.i=@mail.example.org\n", False),
        (RESULTS + "mx; spf=fail; dkim=pass header.d=other.example\n", True),
        (RESULTS + 'mx; spf=fail (a; dmarc=pass) smtp.mailfrom="; dmarc=pass "@x\n', True),
        (RESULTS + "mx; dmarc=fail\n" + RESULTS + "mx; dmarc=pass\n", True),
        (RESULTS + "mx; spf=fail\n" + RESULTS + "other; dmarc=pass\n", True),
        (RESULTS + "mx; spf=fail\n" + HOP + RESULTS + "mx; dmarc=pass\n", True),
        (RESULTS + "mx; dkim=none\n" + LOCAL_HOP + RESULTS + "mx; dmarc=fail\n", True),
        (RESULTS + "dkim.x.com; dkim=none\n" + RESULTS + "spf.x.com; spf=fail\n" + HOP, True),
        (ICLOUD_BROKEN + ICLOUD_SIGNED + ICLOUD_SPF, False),
        (ICLOUD_BROKEN + ICLOUD_SPF + ICLOUD_SIGNED + HOP, True),
        (ICLOUD_BROKEN + ICLOUD_SPF + ICLOUD_SIGNED + ICLOUD_SIGNED + HOP, True),
        (ICLOUD_BROKEN + ICLOUD_SIGNED.replace("dkim-verifier", "other"), True),
        (MICROSOFT + "dmarc=none action=none;compauth=fail reason=001\n", True),
        (MICROSOFT + "dmarc=bestguesspass action=none;compauth=pass reason=109\n", False),
        (MICROSOFT + "dmarc=none action=none;compauth=softpass reason=201\n", True),
        (MICROSOFT + "dmarc=fail action=none;compauth=pass reason=130\n", True),
    ],
)
def test_only_the_receiving_server_is_believed(headers, doubted):
    assert proof_of(ParsedMessage(mail("hi", headers=headers)).header).is_believed != doubted


def tokens_of(headers, origin):
    tokens = tokenize(headers.encode() + b"\nhi")
    return {token.removeprefix(origin) for token in tokens if token.startswith(origin)}


def test_each_method_keeps_its_result():
    results = "mx; spf=pass smtp.mailfrom=b@esp.example; dmarc=fail; x-vs=spam\n"
    assert tokens_of("From: a@example.org\n" + RESULTS + results, "auth:") == {
        "spf=pass", "dmarc=fail", "spf-domain=other", "passed=esp.example",
    }  # fmt: skip
    assert not any("spam" in token for token in tokens_of(RESULTS + results, ""))


@pytest.mark.parametrize(
    ("signer", "relation"), [("mail.example.org", "sender"), ("x.org", "other")]
)
def test_whether_the_signer_is_the_sender(signer, relation):
    sender = "From: a@example.org\n"
    checked = tokens_of(f"{RESULTS}mx; dkim=pass header.d={signer}\n{sender}", "auth:")
    assert f"dkim-domain={relation}" in checked
    claimed = tokens_of(f"DKIM-Signature: v=1;\n d={signer}; s=a\n{sender}", "auth:")
    assert claimed == {f"signer={relation}"}


def test_a_senders_own_results_change_no_token():
    real, forged = RESULTS + "mx; spf=fail\n" + HOP, RESULTS + "mx; spf=pass; dkim=pass\n"
    assert tokens_of(real + forged + "Subject: a\n", "") == tokens_of(real + "Subject: a\n", "")


def test_a_display_name_is_not_the_address():
    posing = 'From: "a@bank.example" <b@mail.shop.example>\n'
    assert tokens_of(posing, "from-") == {
        "name:a", "name:bank", "name:example", "address:b@mail.shop.example", "domain:shop.example",
    }  # fmt: skip
    assert tokens_of(posing, "other-domain:") == {"name"}


@pytest.mark.parametrize(("domain", "marks"), [("help.x.org", set()), ("y.org", {"reply-to"})])
def test_replies_that_go_elsewhere(domain, marks):
    assert tokens_of(f"From: a@x.org\nReply-To: b@{domain}\n", "other-domain:") == marks
