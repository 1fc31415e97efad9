"""A link gives the host that a browser would visit."""

import base64
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb import tokenize
from spamnb.mail import urls
from tests.support import body_words, mail

TARGET = "https://real.example/offer?n=1"


def hosts(body, content_type="text/html; charset=utf-8"):
    """The whole hosts, without their parent domains."""
    tokens = tokenize(mail(body, content_type))
    names = {token[5:] for token in tokens if token.startswith("link:") and "." in token}
    return {name for name in names if not any(other.endswith("." + name) for other in names)}


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("https://bank.example@x.example@real.example/", "real.example"),
        ("https://bank.example" + "%20" * 9000 + "@real.example/", "real.example"),
        ("https://real.example\\@bank.example/", "real.example"),
        ("https://real.example#@bank.example/", "real.example"),
        (" \tHT\nTPS:\\\\Re&shy;al。ｅxam&#8203;ple.:443", "real.example"),
        ("https://re" + "%C2%AD" * 900 + "al.example:" + "0" * 900 + "443/", "real.example"),
        ("https:real.example", "real.example"),
        ("//real.example/a", "real.example"),
        ("www.real.example:81/a", "www.real.example"),
        ("http://%72eal.example", "real.example"),
        ("mailto:a@Real.example?subject=x@y.example", "real.example"),
        ("http://3221225991/", "192.0.2.7"),
        ("http://0xC0.0.01007/", "192.0.2.7"),
        ("https://BÜCHER.example", "xn--bcher-kva.example"),
        ("https://xn--bcher-kva.example", "xn--bcher-kva.example"),
    ],
    ids=lambda value: value[:40],
)
def test_disguised_hosts(address, host):
    assert hosts(f'<a href="{address}">x</a>') == {host}


@pytest.mark.parametrize("address", ["#top", "/a.example", "cid:a@b.example", "http://a b.example"])
def test_addresses_that_lead_to_no_host(address):
    assert hosts(f'<a href="{address}">x</a>') == set()


@pytest.mark.parametrize(
    ("text", "host", "words"),
    [
        ("see https://real.example, now", "real.example", "see now"),
        ("(Https://Real.example)", "real.example", ""),
        ("see https://bücher.example/neu now", "xn--bcher-kva.example", "see now"),
        ("см https://пример.рф/a вот", "xn--e1afmkfd.xn--p1ai", "см вот"),
        ("https://re\u200bal.exa\u00admple now", "real.example", "now"),
        ("http://ｒｅａｌ．ｅｘａｍｐｌｅ/a http://real。example。好", "real.example", "好"),
        ("http://[::ffff:192.0.2.7]/a http://real.example", "real.example", ""),
        ("https://real.example领取", "real.example", "领取"),
    ],
)
def test_links_in_plain_text(text, host, words):
    assert hosts(text, "text/plain") == {host}
    assert body_words(mail(text)) == words.split()


@pytest.mark.parametrize(
    "rest",
    [
        "?a=1&url=" + quote(TARGET, safe="") + "&b=2",
        "?q=" + TARGET,
        "?q=" + quote(quote(TARGET, safe=""), safe=""),
        "#" + TARGET,
        "?to=//real.example",
        "?url=real.example%2Foffer",
        "amp/s/real.example/offer",
        "L0/https:%2F%2Freal.example%2F/1/0100",
        "v2/url?u=https-3A__real.example_offer&d=x",
        "v3/__https://real.example__;!!x",
        "?u=a1" + base64.urlsafe_b64encode(TARGET.encode()).decode(),
        "?u=" + quote("https://wrap.example/?u=" + quote(TARGET, safe=""), safe=""),
    ],
)
def test_wrapped_targets_count_too(rest):
    assert hosts(f"https://wrap.example/{rest}", "text/plain") == {"wrap.example", "real.example"}


@pytest.mark.parametrize(
    "html",
    [
        "<meta http-equiv=Refresh content=\"0; URL='https://real.example'\">",
        "<svg><a xlink:href='https://real.example'>",
        "<iframe src='https://real.example'>no <b>frames</b></iframe>",
    ],
)
def test_other_ways_to_link(html):
    assert hosts(html) == {"real.example"}


@given(st.lists(st.sampled_from([*"ab.-/\\@:?#%0 \n", "0x", "a.b", "A", "é"]), max_size=9))
def test_plain_links_are_read_as_the_library_reads_them(pieces):
    address = "https://a" + "".join(pieces)
    assert urls.parse(address).host == urls.parse_as_browser(address).host


@pytest.mark.parametrize("written", ["www.{}", "(www.{})", "Web:www.{}", "\twww.{}", "WWW.{}"])
def test_a_link_with_no_scheme(written):
    assert "link:shop.example" in tokenize(mail(written.format("shop.example")))


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("https://a-example.cdn.ampproject.org/c/s/pay.example/now", "pay.example"),
        ("https://cdn.ampproject.org/v/pay.example/now?amp_js_v=0.1", "pay.example"),
        ("https://a-example.bing-amp.com/c/s/pay.example/now", "pay.example"),
        ("https://www.google.de/amp/pay.example/now", "pay.example"),
        ("https://www-my--pay-example.translate.goog/now?_x_tr_sl=de", "www.my-pay.example"),
        ("https://1-en--us-example.translate.goog/now?_x_tr_enc=1", "en-us.example"),
        ("https://0-bcher--kva-example.translate.goog/now?_x_tr_enc=0", "xn--bcher-kva.example"),
        ("https://ay-example.translate.goog/now?_x_tr_hp=p", "pay.example"),
        ("https://translate.google.com/translate?sl=de&u=pay.example%2Fnow", "pay.example"),
        ("https://translated.turbopages.org/proxy_u/en-ru.1/https/pay.example/now", "pay.example"),
    ],
)
def test_a_proxy_gives_the_page_behind_it(address, host):
    assert {f"link:{host}", "path:now"} <= set(tokenize(mail(address)))


def test_a_path_elsewhere_is_not_taken_for_a_host():
    assert "link:pay.example" not in tokenize(mail("https://shop.example/c/s/pay.example/now"))
