"""Whether a sender's name, domain and links belong together."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail.message import ParsedMessage
from spamnb.tokens.sender_facts import FACTS, sender_facts


def facts(sender, body="hello", headers=""):
    message = ParsedMessage(f"{headers}From: {sender}\n\n{body}".encode())
    levels = dict(zip(FACTS, sender_facts(message), strict=True))
    assert not message.notes
    return levels


def test_a_shop_and_its_imitator():
    signed = "Authentication-Results: mx; dkim=pass header.d=acme.com; dkim=pass header.d=esp.net\n"
    links = "https://www.acme.com/a https://maps.example/b"
    assert facts("Acme Tools <news@mail.acme.com>", links, signed) == {
        "name": "in-domain", "mention": "yes", "links": "to-sender", "sites": "2-3",
        "subdomain": "yes", "ending": "common", "dkim": "both", "other-domain": "none",
        "relay": None,
    }  # fmt: skip
    assert facts("Acme Tools <x@qwzr.top>", links, signed + "Reply-To: a@b.example\n") == {
        "name": "in-neither", "mention": "no", "links": "elsewhere", "sites": "2-3",
        "subdomain": "no", "ending": "other", "dkim": "not-both", "other-domain": "reply-to",
        "relay": None,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("sender", "level"),
    [
        ("Some Bank <a@some-bank.co.uk>", "in-domain"),
        ("Café Zoë <a@cafezoe.fr>", "in-domain"),
        ("Müller <a@mueller.de>", "in-domain"),
        ("Müller <a@muller.de>", "in-domain"),
        ("Łódź <a@lodz.pl>", "in-domain"),
        ("Bücher <a@xn--bcher-kva.example>", "in-domain"),
        ("Почта <a@xn--80a1acny.xn--p1ai>", "in-domain"),
        ("Ассоunt 𝐀𝐜𝐦𝐞 <a@acme.com>", "in-domain"),
        ("Ac\u200bmе <a@acme.com>", "in-domain"),
        ("B&Q <a@bq.com>", "in-domain"),
        ("The Royal Garden Society <a@rgs.org>", "in-domain"),
        ("Centre for Garden Studies <a@cgs.org>", "in-domain"),
        ("Nora Vale <nora.v@post.example>", "in-local-part"),
        ("Acme <a@acme.qwzr.example>", "in-local-part"),
        ("Acme.com <a@qwzr.com>", "in-neither"),
        ("a@acme.com", "no-name"),
        ('"A@acme.com" <a@acme.com>', "no-name"),
        ("Почта России <a@pochta.ru>", None),
        ("山田商店 <a@yamada.jp>", None),
        ("Post <a@xn--80a1acny.xn--p1ai>", None),
        ("JB <a@post.example>", None),
    ],
)
def test_where_the_name_is(sender, level):
    assert facts(sender)["name"] == level


@pytest.mark.parametrize(
    ("sender", "body", "level"),
    [
        ("a@greengrocer.com", "Welcome to Green Grocer", "yes"),
        ("a@greengrocer.com", "Write to a@greengrocer.com or see http://greengrocer.com/", "no"),
        ("a@greengrocer.com", "word " * 200 + "Green Grocer", "no"),
        ("a@ing.com", "Nothing is missing", "no"),
        ("a@ing.com", "Your ING account", "yes"),
        ("a@pochta.ru", "Ваша посылка пришла", None),
        ("a@pochta.ru", "", None),
    ],
)
def test_whether_the_domain_is_named(sender, body, level):
    assert facts(sender, body)["mention"] == level


@pytest.mark.parametrize(
    ("body", "links", "sites"),
    [
        ("none", "no-links", "0-1"),
        ('<html><a href="mailto:a@acme.co.uk">x</a><a href="#top">y</a>', "no-links", "0-1"),
        ("http://a.other.co.uk http://b.other.co.uk", "elsewhere", "0-1"),
        ("http://acme.co.uk@other.example/acme.co.uk", "elsewhere", "0-1"),
        ("https://scan.example/?url=https%3A%2F%2Fwww.acme.co.uk%2F", "to-sender", "2-3"),
        ("http://192.0.2.1 http://198.51.2.1 http://a.example www.b.example", "elsewhere", "4+"),
    ],
)
def test_where_the_links_go(body, links, sites):
    found = facts("a@acme.co.uk", body)
    assert (found["links"], found["sites"]) == (links, sites)


def test_a_domain_in_its_own_letters_is_the_same_as_in_punycode():
    assert facts("a@bücher.example", "http://xn--bcher-kva.example/")["links"] == "to-sender"


@pytest.mark.parametrize("sender", ["", "Nora", "root@localhost", "a@[192.0.2.1]"])
def test_without_a_domain_nothing_is_told(sender):
    assert set(facts(sender, "http://a.example").values()) == {None}


def test_dkim_is_untold_where_the_server_checks_nothing():
    assert facts("a@acme.com")["dkim"] is None


@given(*[st.lists(st.sampled_from([*"a.-@ é猫я\u0301", "xn--", ".com"])).map("".join)] * 3)
def test_every_level_has_a_wording(name, domain, body):
    for fact, level in facts(f"{name} <a@{domain}>", f"{body} http://{domain}").items():
        assert level is None or FACTS[fact][level]
