"""Which declarations of a style sheet apply to an element."""

import re
from functools import lru_cache

from spamnb.mail.html.css import UNKNOWN, without_comments
from spamnb.mail.html.media import applies
from spamnb.mail.html.nested import NestedRules

_SIMPLE = re.compile(r"[\w-]*+(?:[.#][\w-]++)?")
_SELECTOR = re.compile(r"(?:[^,\[(]++|\[[^\]]*+\]?|\([^)]*+\)?)+")  # one of a list
_CASED_IN_QUIRKS = r"(=[^\]]*+)"  # an attribute's value
_CASED = r"(=[^\]]*+|[.#][\w-]++)"
_ANY = "*"  # for rules that name no tag, class or id
_MOST_SELECTORS = 20_000
_RULES_KEPT, _LONGEST_RULE, _DEEPEST = 10, 2_000, 3
# What a rule that we cannot follow may have done. Text is hidden only when that is certain.
_DOUBTS = (
    (r"(?<![\w-])color\s*:", f"color:{UNKNOWN}!important"),
    (r"background", f"background:{UNKNOWN}!important"),
    (r"font-size\s*+:\s*+[1-9]", "font-size:medium!important"),
    (r"display\s*+:\s*+(?!none)", "display:revert!important"),
    (r"visibility\s*+:\s*+visible", "visibility:visible!important"),
    (r"opacity\s*+:\s*+(?:1|0?\.[1-9])|animation", "opacity:1!important"),
    (r"overflow\s*+:\s*+visible|height\s*+:\s*+(?:auto|none)", "overflow:visible!important"),
)


class StyleSheet:
    """Rules for `tag`, `.class`, `tag.class` and `#id`, as they apply on a wide screen.

    Classes and ids match in any letter case only on a page with `quirks`.
    """

    def __init__(self, text: str, quirks: bool) -> None:
        self.rules: dict[str, list[tuple[int, str]]] = {}
        self.nested = NestedRules()
        self._quirks = quirks
        self._selectors = 0
        self._known: dict[tuple[str, ...], str] = {}
        pieces = re.split(r"([{}])", without_comments(text).replace("<!--", ""))
        headings: list[str] = []
        for before, brace in zip(pieces[::2], pieces[1::2], strict=False):
            if brace == "{":
                headings.append(before.rpartition(";")[2].strip())
            elif headings:
                selectors = headings.pop()
                conditions = {applies(heading[:200].lower()) for heading in headings[-_DEEPEST:]}
                if False not in conditions:
                    certain = None not in conditions and len(headings) <= _DEEPEST
                    self._add(selectors, before[:_LONGEST_RULE].lower(), certain)

    def spelling(self, names: str) -> str:
        """Classes or an id, as the rules spell them."""
        return names.lower() if self._quirks else names

    def _normalised(self, selector: str) -> str:
        """The selector in lower case, but for the parts whose case matters."""
        if selector.islower():
            return selector
        pieces = re.split(_CASED_IN_QUIRKS if self._quirks else _CASED, selector)
        pieces[::2] = map(str.lower, pieces[::2])
        return "".join(pieces)

    def _add(self, selectors: str, declarations: str, certain: bool) -> None:
        if selectors.startswith("@") or self._selectors >= _MOST_SELECTORS:
            return
        for written in _SELECTOR.findall(selectors)[:100]:
            selector = self._normalised(written.strip())
            if certain and _SIMPLE.fullmatch(selector):
                self._keep(selector, declarations)
            elif not (certain and self.nested.add(selector, declarations)):
                for reached in _might_reach(selector[-200:]):
                    self._keep(reached, _doubts(declarations))

    def _keep(self, selector: str, declarations: str) -> None:
        self._selectors += 1
        if declarations:
            rules = self.rules.setdefault(selector, [])
            rules[:] = [*rules[1 - _RULES_KEPT :], (self._selectors, declarations)]

    def declarations(self, name: str, classes: str, element_id: str, nested: str) -> str:
        """The weakest first: by the kind of selector, then by place in the sheet."""
        if (element := (name, classes, element_id, nested)) not in self._known:
            dotted = [f".{each}" for each in self.spelling(classes).split()[:20]]
            own = [f"{of}#{self.spelling(element_id)}" for of in ("", name)] if element_id else []
            # Nested rules only hide, so where their strength is in doubt they lose.
            nested = nested and f"{nested};{self._rules_of([_ANY])}"
            stronger = map(self._rules_of, [dotted, [name + each for each in dotted], own])
            self._known[element] = ";".join(
                filter(None, [self._rules_of([name]), nested, *stronger])
            )
        return self._known[element]

    def _rules_of(self, selectors: list[str]) -> str:
        rules = [rule for selector in selectors for rule in self.rules.get(selector, ())]
        return ";".join([text for _, text in sorted(rules)]) if rules else ""


@lru_cache(1024)  # a few templates make most of the world's mail
def _doubts(declarations: str) -> str:
    return ";".join([doubt for sign, doubt in _DOUBTS if re.search(sign, declarations)])


@lru_cache(1024)
def _might_reach(selector: str) -> list[str]:
    """The last tag, class or id in a selector; and _ANY if it goes on to an unnamed element."""
    bare = re.sub(r"\[[^\]]*\]?|:[^\s>+~]*", "", selector)
    named: list[str] = re.findall(r"[.#]?[\w-]+", bare)[-1:]
    return named if named and bare.endswith(named[0]) else [*named, _ANY]
