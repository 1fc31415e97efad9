import pytest

from spamnb import tokenize
from tests.support import body_words, mail


def page(html):
    return mail(html, "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("o<wbr>n<unknown>e</unknown><!---->s", "ones"),
        ("one<br>two<p>three</p>four<hr/>five", "one two three four five"),
        ("<table><tr><td>one<td>two<tr><th>three</table>", "one two three"),
        ("<a style='display:block'>one</a><a style='display: block'>two</a>", "one two"),
        ("caf&eacute; &#x66;r&#0000000000101;e&nbsp;x &lt;b&gt;", "café free x b"),
        ("<title>no</title><SCRIPT>if (a<b) no('</p>')</SCRIPT>yes<template>no</template>", "yes"),
        ('<img alt="a > b" src=x>yes', "yes a b"),
        ("<img alt='one &amp; two'><img alt=no hidden><p hidden><img alt=no>", "one two"),
        ("<p style='position:absolute;top:3000px;right:40px'>yes", "yes"),
        ("<p style='position:relative;left:0;right:9999px'>yes", "yes"),
        ("<p style='right:9999px'>yes", "yes"),
        ("<p style='left:-9999px;top:-9999px;clip:rect(0,0,0,0)'>yes", "yes"),
        ("<span style='transform:scale(0);height:0;overflow:hidden'>yes", "yes"),
        ("<table><tr><td style='height:0;overflow:hidden'>yes", "yes"),
        ("<p style='clip-path:inset(10%);transform:scale(0.9,1)'>yes", "yes"),
        ("<style>.a b{display:none}</style><p class=a>one</p><b>two", "one two"),
        ("<style>.a *{color:red}</style><p class=a style='color:#fff'><b>yes", "yes"),
        ("<style>.a>b{display:none}</style><p class=a><i><b>yes", "yes"),
        ("<style>table>tr{display:none}</style><table><tr><td>yes", "yes"),
        ("<style>.a b{display:none} .a .b{display:inline}</style><p class=a><b class=b>yes", "yes"),
        ("<style>.a b{display:none}</style><p class=a><b style='display:inline'>yes", "yes"),
        ("<style>i+b,b:hover,b[x]{display:none}</style><b>yes", "yes"),
        ("<style>@media (width<=480px),(min-width:5000px){p{display:none}}</style><p>yes", "yes"),
        ("<style>@media not screen{p{display:none}}</style><p>yes", "yes"),
        ("<style>@media (hover:none){p{display:none}}</style><p>yes", "yes"),
        ("<style>p{display:none}@supports (a:b){p{display:block}}</style><p>yes", "yes"),
        ("<style>p{opacity:0}p:not(.a){opacity:1}</style><p>yes", "yes"),
        ("<style amp4email-boilerplate>body{visibility:hidden}</style><body>yes", "yes"),
        ("<title><!--</title>one<textarea><!--two</textarea>three<!-- -->", "one two three"),
        ("<noframes><p>no</noframes><NOEMBED>no</NOEMBED><iframe>no</iframe>yes", "yes"),
        ("<img src=x><h1 style='position:absolute;color:#fff'>yes", "yes"),
        ("<style>.f{opacity:0;animation:in 1s forwards}</style><p class=f>yes", "yes"),
        ("<div style='font-size:0;color:white'><button>yes", "yes"),
        ("<iframe src=x>one <dialog open>two", "one two"),
        ("one < two <3", "one two 3"),
        ("<!--[if mso]>no<![endif]--><!--[if !mso]><!-->yes<!--<![endif]-->", "yes"),
        ("yes<!-- never closed", "yes"),
        ("<html><head><body>one</body></html> two", "one two"),
        (
            "<td style='font-size:0'><font size=2>one</font> <b style='font:12px Arial'>two",
            "one two",
        ),
        ("<style>.t{font-size:14px}</style><div style='font-size:0'><p class=t>yes", "yes"),
        ("<style>@media (max-width:9px){.a{display:none}}</style><p class=a>yes", "yes"),
        ("<td bgcolor=navy><font color=white>yes", "yes"),
        ("<td style='background:url(x)'><p style='color:#fff'>yes", "yes"),
        ("<div><table><tr><td bgcolor=#000></div><font color=#fff>yes", "yes"),
        ("<style>.b{background:blue;color:white}</style><a href=x class=b>yes</a>", "yes"),
        ("<style>.w{font-size:0} .w p{font-size:14px}</style><div class=w><p>yes", "yes"),
        ("<style>.t{color:#fff} .hero .t{color:#111}</style><p class=t>yes", "yes"),
        ("<style>p{display:none}@media (min-width:9px){p{display:block}}</style><p>yes", "yes"),
        ("<style media=print>p{display:none}</style><p>yes", "yes"),
        ("<style>.a{color:#fff}.b{color:#000}</style><p class='b a'>yes", "yes"),
        ("<style>p{display:block!important}</style><p style='display:none'>yes", "yes"),
        ("<p style='background-color:transparent;background:#17e;color:#fff'>yes", "yes"),
        ("<p style='font-size:2vw;width:1%;overflow:hidden'>yes", "yes"),
        ("<p color=white bgcolor=black>yes", "yes"),
        ("<title>no</head><body>one <svg><title/></svg>two<!--#rotate> three", "one two three"),
        ("o<div style='display:inline'>n</div><b style='font-size:0'> </b>e", "one"),
        ("<div style='height:0'>yes</div>", "yes"),
        ("<div style='mso-hide:all;opacity:0.9'>yes</div>", "yes"),
    ],
)
def test_what_a_person_sees(html, seen):
    assert body_words(page(html)) == seen.split()
    assert "hidden:text" not in tokenize(page(html)) or "template" in html


@pytest.mark.parametrize(
    "html",
    [
        "vis<span style='DISPLAY : None !important'>no</span>ible",
        "vis<div hidden><p>no<br></div>ible",
        "<p style='display:none'>no<p>visible",
        "<ul><li style='display:none'>no<li>visible</ul>",
        "<div style='visibility:hidden'>no <b style='visibility:visible'>visible</b></div>",
        "visible<div style='opacity:0'>no</div>",
        "visible<div style='font-size:1px'>no<b style='font-size:150%'>no</b></div>",
        "visible<div style='max-height:0;overflow:hidden'>no</div>",
        *(
            f"visible<div style='position:{offset}'>no</div>"
            for offset in """absolute;left:-9999px absolute;left:9999px absolute;right:9999px
            fixed;right:-200vw relative;bottom:999em fixed;top:9999px absolute;bottom:-9999px
            absolute;inset-inline-end:9999px fixed;inset:-9999px static;margin-top:-99in""".split()
        ),
        "visible <font color='#FFF'>no</font>",
        "visible<div style='background:#123456;color:rgb(18, 52, 86)'>no</div>",
        "visible <i style='color:transparent'>no</i>",
        "<style>/* x */ .a, #b {display:none}</style>visible<p class='z A'>no</p><p id=b>no</p>",
        "visible<p style='display&#58;none'>no",
        "<style>.a b{display:none}</style><p class=a><i>vis<b>no</b>ible",
        "<style>#a > p.b.c *{font-size:0}</style><div id=a><p class='c b'>vis<b>no</b>ible",
        "<style media='screen, print'>p{display:none}</style>visible<p>no",
        "<style>@media only screen and (400px < width){p{display:none}}</style>visible<p>no",
        "visible<p style='clip-path:circle(0)'>no</p><p style='clip-path:inset(0 0 100% 0)'>no",
        "visible<p style='transform:rotate(1deg) scale(1, 0)'>no</p><p style='scale:0'>no",
        "visible<b style='position:absolute;clip:rect(0,0,0,0)'>no</b><dialog>no",
        "visible<b style='display:inline-block;width:0;overflow:hidden'>no",
        "<style>.a{color:red}</style><style>.h{display:none}</style>visible<p class=h>no",
        "<table><tr><td><div style='display:none'>no<td>visible",
        "<h1 style='font-size:0'>no</h2>visible",
        "<style>body{background:#fff}</style><body>visible <font color=#fefefe>no",
    ],
)
def test_hidden_text_is_evidence_but_not_words(html):
    assert body_words(page(html)) == ["visible"]
    assert "hidden:text" in tokenize(page(html))


def test_links_give_hosts_and_paths_but_not_tracking_codes():
    html = "<a href='HTTPS://bank.com@a.Evil.test:81/log-in?u=secret'>x</a> see www.plain.test/buy"
    tokens = set(tokenize(page(html)))
    assert {"link:a.evil.test", "link:evil.test", "link:test", "path:log"} <= tokens
    assert {"link:plain.test", "path:buy"} <= tokens
    assert not any("secret" in token or "bank" in token for token in tokens)


def test_a_large_newsletter_meets_no_limit():
    rows = "<table><tr><td><font face=Arial><p>news</p></td></tr></table>" * 9000
    tokens = tokenize(page(rows))
    assert tokens.count("news") == 9000
    assert not any(token.startswith("limit:") for token in tokens)


W3C = '<!DOCTYPE HTML PUBLIC "-//W3C//DTD %s//EN"%s>'


@pytest.mark.parametrize("selector", [".Tip", "#Top", "P.Tip", "DIV .Tip", "div > #Top"])
@pytest.mark.parametrize(
    ("doctype", "quirks"),
    [
        ("", True),
        ("<br><!doctype html>", True),
        (W3C % ("HTML 3.2 Final", ""), True),
        (W3C % ("HTML 4.0 Transitional", ' "loose.dtd"'), True),
        (W3C % ("HTML 4.01 Transitional", ""), True),
        (W3C % ("HTML 4.01 Transitional", ' "loose.dtd"'), False),
        (W3C % ("XHTML 1.0 Transitional", ""), False),
        ("\n<!-- a --> <!doctype html>", False),
    ],
)
def test_the_case_of_classes_and_ids_matters_but_in_quirks_mode(doctype, quirks, selector):
    html = f"{doctype}<STYLE>{selector}{{DISPLAY:NONE}}</STYLE><div>"
    html += "<p class=Tip id=Top>same<p class=tip id=top>other"
    assert body_words(page(html)) == ([] if quirks else ["other"])


@pytest.mark.parametrize(
    ("colour", "hidden"),
    [
        *((each, True) for each in ["#f000", "#FF000000", "#ff000004", "#ffff", "#ffffffff"]),
        *((each, True) for each in ["rgba(9,9,9,.01)", "rgb(9 9 9 / 0%)", "hsla(0, 9%, 9%, 0)"]),
        *((each, False) for each in ["#000f", "#0008", "#00000080", "#f00", "#ff0000", "#00000"]),
        *((each, False) for each in ["rgb(9,9,0)", "rgb(9 9 9 / 50%)", "hsl(0,0%,0%)"]),
    ],
)
def test_colours_with_an_opacity(colour, hidden):
    assert body_words(page(f"<p style='color:{colour}'>word")) == ([] if hidden else ["word"])


@pytest.mark.parametrize("colour", ["#1230", "#12345600", "transparent", "red;display:none"])
def test_a_colour_attribute_is_not_css(colour):
    assert body_words(page(f"<font color='{colour}'>word")) == ["word"]


@pytest.mark.parametrize(
    ("selector", "hidden"),
    [
        *((each, True) for each in ["[lang]", "b[LANG=en-GB]", "p > [lang|='en']", "[id] b"]),
        *(
            (each, True)
            for each in ['[title~="two"]', "[title^=one][title$=two]", "[title*='e t']"]
        ),
        *((each, False) for each in ["[dir]", "i[lang]", "[lang=en]", "[title=ONE]", "[lang] b"]),
        *((each, False) for each in ["[title~=tw]", "[title^='']", "[lang|=e]", "[lang]b"]),
        *((each, False) for each in ["[title='a,b,c']", ":is(i,b,u) s", "[lang]:hover"]),
    ],
)
def test_attribute_selectors(selector, hidden):
    html = f"<style>{selector}{{display:none}}</style><p id=a><b lang=en-GB title='one two'>word"
    assert body_words(page(html)) == ([] if hidden else ["word"])


@pytest.mark.parametrize("selector", ["[lang]", "*[lang]", "b[lang]", "p [lang]"])
def test_an_attribute_selector_may_show_the_text_again(selector):
    rules = f"[lang]{{display:none}} @media (min-width:600px){{{selector}{{display:inline}}}}"
    assert body_words(page(f"<style>{rules}</style><p><b lang=en>word")) == ["word"]
