"""Two faults of patterns, found by reading them: wrong matches, and quadratic time."""

import ast
import importlib
import re
from contextlib import suppress
from re import _compiler, _parser

import pytest

from tests.support import ROOT

# Before Python 3.11.5, `re` gives wrong matches for a possessive repeat of a group.
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]*\})\+")


@pytest.mark.parametrize(
    ("pattern", "unsafe"),
    [("(?:ab)*+", True), ("(a|b){1,3}+", True), (r"\)*+", False), ("(?>(?:ab)*)", False)],
)
def test_the_search_knows_them(pattern, unsafe):
    assert bool(POSSESSIVE_GROUP.search(pattern)) == unsafe


def test_no_pattern_repeats_a_group_possessively():
    found = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "spamnb").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(str(node.value))
    ]
    assert found == [], "write (?>(?:...)*) instead"


HARMLESS = {"nested.py: _STEP"}  # it is given 200 characters at most
SEARCHES = {"search", "findall", "finditer", "sub", "subn", "split"}
CHARACTERS = [chr(code) for code in [*range(32, 127), *range(32), 0xE9, 0x202E, 0x3002, 0xFF0E]]
ASSERTIONS = {"AT", "ASSERT", "ASSERT_NOT", "GROUPREF"}


def rescanned(pattern):
    """A text which, repeated, makes a search run to the end from every repetition; or None.

    That is so when an endless repeat accepts all that comes before it, and what follows may fail.
    """
    tree = _parser.parse(getattr(pattern, "pattern", pattern), getattr(pattern, "flags", 0))

    def accepts(items, text):
        whole = _compiler.compile(_parser.SubPattern(tree.state, items), tree.state.flags)
        return whole.fullmatch(text)

    def may_fail(items):
        return any(
            str(kind) in ASSERTIONS or _parser.SubPattern(tree.state, [(kind, value)]).getwidth()[0]
            for kind, value in items
        )

    def walk(items, before, after):
        """Yield such texts, and return the shortest that the items match, after `before`."""
        for at, (kind, value) in enumerate(items):
            name, rest = str(kind), [*items[at + 1 :], *after]
            if name in ASSERTIONS or before is None:  # a search cannot start just anywhere
                return None
            if name.endswith("REPEAT"):
                least, most, inner = value
                lead = before or (yield from walk(inner, "", []))
                if most == _parser.MAXREPEAT and lead and may_fail(rest):
                    yield from [lead] if accepts([(kind, value)], lead * 3) else []
                if least:
                    before = yield from walk(inner, before, rest)
            elif name == "BRANCH":
                ways = []
                for way in value[1]:
                    ways.append((yield from walk(way, before, rest)))
                before = next((way for way in ways if way is not None), None)
            elif name in ("SUBPATTERN", "ATOMIC_GROUP"):
                before = yield from walk(value[-1] if name == "SUBPATTERN" else value, before, rest)
            elif name == "LITERAL":
                before += chr(value)
            else:
                before += next((one for one in CHARACTERS if accepts([(kind, value)], one)), "")
        return before

    return next(walk(list(tree), "", []), None)


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r'(?i)HYPERLINK[\s(]*+"?([a-z]++:[^"\s]++)', "HYPERLINK"),
        (r"(?i)theme|(?:styles\w*|settings)\.xml", "styles"),
        (r"<[^>]*>", "<"),
        (r"\s+$", " "),
        (r"styles\w{0,20}\.xml", None),
        (r"<[^<>]*>", None),
        (r"<[^>]*>?", None),
    ],
)
def test_the_check_knows_quadratic_searches(pattern, text):
    assert rescanned(pattern) == text


def searched_patterns(path):
    """Those that are constants of the module or written in the call."""
    names = vars(importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)))
    for call in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "") in SEARCHES:
            is_written = ast.unparse(call.func.value) == "re"
            source = ast.unparse(call.args[0] if is_written else call.func.value)
            if is_written or re.fullmatch(r"_?[A-Z_]+", source):
                with suppress(NameError):
                    pattern = eval(source, names)
                    if is_written or isinstance(pattern, re.Pattern):
                        yield source, re.compile(pattern)


def as_text(pattern):
    if isinstance(pattern.pattern, str):
        return pattern
    return re.compile(pattern.pattern.decode("latin-1"), pattern.flags | re.ASCII)


def test_no_search_of_mail_is_quadratic():
    found = {
        f"{path.name}: {source}"
        for layer in ("mail", "tokens", "frozen")
        for path in (ROOT / "spamnb" / layer).rglob("*.py")
        for source, pattern in searched_patterns(path)
        if rescanned(as_text(pattern))
    }
    assert found - HARMLESS == set()
