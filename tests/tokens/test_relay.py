"""The relay's name, in the Received fields that real servers write."""

import pytest

from spamnb.mail.message import ParsedMessage
from spamnb.tokens.sender_facts import FACTS, sender_facts

POSTFIX = "by mx.example.org (Postfix) with ESMTPS id 4C1D2"
SENDMAIL = "by mx.example.org (8.18.1/8.18.1) with ESMTPS id 4C1D2"
EXIM = "by mx.example.org with esmtps (TLS1.3) tls TLS_AES_256_GCM_SHA384 (Exim 4.96) id 1rA"
QMAIL = "by mx.example.org with SMTP"
GMAIL = "by mx.google.com with ESMTPS id k18"
TLS = "(using TLSv1.3 with cipher TLS_AES_256_GCM_SHA384 (256/256 bits))"
NAMELESS = f"from out.shop.com (unknown [192.0.2.1]) {POSTFIX}"


def relay(*hops):
    header = "".join(f"Received: {hop}; Sat, 2 Jan 2027 10:00:00 +0000\n" for hop in hops)
    message = ParsedMessage(f"{header}From: a@shop.com\n\nhello".encode())
    return dict(zip(FACTS, sender_facts(message), strict=True))["relay"]


@pytest.mark.parametrize(
    ("hop", "level"),
    [
        (f"from out.shop.com (mta7.shop.com [192.0.2.1])\n\t{TLS}\n\t{POSTFIX}", "agrees"),
        (f"from out.shop.com (mta7.shop.com [IPv6:2001:db8::1]) {POSTFIX}", "agrees"),
        (f"from shop.co.uk (dsl-1.isp.co.uk [192.0.2.1]) {POSTFIX}", "differs"),
        (f"from [192.0.2.1] (dsl-1.isp.net [192.0.2.1]) {POSTFIX}", "differs"),
        (NAMELESS, "no-name"),
        (f"from out.shop.com (IDENT:root@out.shop.com [192.0.2.1]) {SENDMAIL}", "agrees"),
        (f"from out.shop.com ([192.0.2.1]) {SENDMAIL}", "no-name"),
        ("from shop.com ([192.0.2.1]) by mx.example.org with SMTP id o2F3iG6a005552", "no-name"),
        (f"from out.shop.com (root@[192.0.2.1]) {SENDMAIL}", "no-name"),
        (f"from out.shop.com (out.shop.com [192.0.2.1] (may be forged)) {SENDMAIL}", "no-name"),
        (f"from out.shop.com ([192.0.2.1]) {EXIM}", "agrees"),
        (f"from mta7.shop.com ([192.0.2.1]:4711 helo=out.shop.com) {EXIM}", "agrees"),
        (f"from dsl-1.isp.net ([192.0.2.1] helo=out.shop.com ident=root) {EXIM}", "differs"),
        (f"from [192.0.2.1] (port=4711 helo=out.shop.com) {EXIM}", "no-name"),
        (f"from [2001:db8::1] {EXIM}", "no-name"),
        (f"from out.shop.com (192.0.2.1) {QMAIL}", "agrees"),
        (f"from dsl-1.isp.net (HELO out.shop.com) (root@192.0.2.1) {QMAIL}", "differs"),
        (f"from unknown (HELO out.shop.com) (192.0.2.1) {QMAIL}", "no-name"),
        (f"from out.shop.com (mta7.shop.com. [192.0.2.1]) {GMAIL}", "agrees"),
        (f"from out.shop.com ([192.0.2.1]) {GMAIL}", "no-name"),
        # Microsoft, Yahoo and GMX record no name, whether or not the host has one.
        ("from out.shop.com (192.0.2.1) by a.outlook.com (10.1.1.1) with Microsoft SMTP", None),
        ("from 192.0.2.1 (EHLO out.shop.com) by 10.1.1.1 with SMTPs", None),
        ("from out.shop.com ([192.0.2.1]) by mx-ha.gmx.net (mxgmx1 [192.0.2.9]) with ESMTPS", None),
        ("by mx.example.org (Postfix, from userid 0) id 4C1D2", None),
    ],
)
def test_each_servers_form(hop, level):
    assert relay(hop) == level


@pytest.mark.parametrize(
    "own",
    [
        f"from localhost (localhost [127.0.0.1]) {POSTFIX}",
        "from mx.example.org by store.example.org with LMTP id 7",
        "from imap.host.net [192.0.2.8] by home with IMAP (fetchmail-6.4.37)",
        f"from backup.example.org (vps-3.host.net [192.0.2.7]) {POSTFIX}",
    ],
)
def test_the_users_own_hops_are_passed_over(own):
    assert relay(own, NAMELESS) == "no-name"


def test_nothing_below_the_first_outside_hop_is_believed():
    claimed = f"from out.shop.com (out.shop.com [192.0.2.1]) {POSTFIX}"
    assert relay(NAMELESS, claimed) == "no-name"
    assert relay("from 192.0.2.1 (EHLO out.shop.com) by 10.1.1.1 with SMTPs", claimed) is None
