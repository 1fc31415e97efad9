"""Which of a page's text is shown: one pass over its tags, with a stack of open elements."""

from spamnb.mail.budget import HTML_DEPTH, Budget
from spamnb.mail.html import css, nested, tags
from spamnb.mail.html.stylesheet import StyleSheet
from spamnb.mail.html.tags import CLOSES, OPENS, Parsed, Search, Tag

_REACH = 30  # open elements that a tag looks through for the one it ends
# Text that a style turns round goes between Unicode's marks for that, and is read with the rest.
BACKWARDS, FORWARDS = "\u202e", "\u202c"


class PageLayout:
    def __init__(self, parsed: dict[str, Parsed], sheet: StyleSheet, budget: Budget) -> None:
        self._parsed, self._sheet, self._budget = parsed, sheet, budget
        self._tags = {
            source: tags.styled(one, sheet, budget) if sheet.rules else one.tag
            for source, one in parsed.items()
        }
        self._entered: dict[tuple[nested.Steps, str], tuple[nested.Steps, str]] = {}
        self.shown: list[str] = []
        self.hidden: list[str] = []
        self.images: dict[str, None] = {}

    def run(self, sources: list[str], texts: list[str]) -> None:
        """Sort the text after each tag into shown and hidden."""
        shown, ready = self.shown, self._tags
        look, steps = css.Appearance(), self._sheet.nested.first_steps
        names = [""]  # of the open elements
        outside = [(look, steps, "")]  # for each: what to go back to, and the gap that it leaves
        for source, text in zip(sources, texts, strict=True):
            name, role, style, gap, ends = ready[source]
            if role == CLOSES and name == names[-1]:
                names.pop()
                look, steps, gap = outside.pop()
            elif ends and (role == CLOSES or names[-1] not in ends[1]):  # noqa: SIM102
                if depth := _find_open(names, ends, outermost=role == OPENS):
                    look, steps, left = outside[depth]
                    gap = gap or left
                    del names[depth:], outside[depth:]
            if role == OPENS and len(names) > HTML_DEPTH:
                self._budget.exceeded.add("nesting")
            elif role == OPENS:
                inner, inner_steps = look, steps
                if steps:
                    inner_steps, (_, _, style, _, _) = self._follow(steps, source)
                if gap and look.overridden:  # an override stops at a block
                    inner = look._replace(overridden=False)
                if style:
                    inner = css.restyle(inner, style)
                names.append(name)
                outside.append((look, steps, "" if inner.removed else gap))
                look, steps = inner, inner_steps
            elif style and style.removed:
                gap = ""
            elif name == "img" and not (look.removed or look.invisible):
                self.images[source] = None
            if not (text or gap):
                continue
            if look.hidden:
                self.hidden.append(text)
                # Spaces still part words, unless an element was shrunk just to hide one.
                spaced = text.isspace() and not (look.tiny and role == OPENS)
                if not look.removed and (gap or spaced):
                    shown.append("\n")
            elif look.overridden and look.right_to_left:
                shown.append(gap + BACKWARDS + text.replace("\n", " ") + FORWARDS)
            else:
                shown.append(gap + text)

    def _follow(self, steps: nested.Steps, source: str) -> tuple[nested.Steps, Tag]:
        element, sheet = self._parsed[source], self._sheet
        read = source if sheet.nested.asks_for_attributes else ""
        if not self._budget.covers("style", len(steps) + len(read or element.classes) + 10):
            return (), self._tags[source]
        if (case := (steps, source)) not in self._entered:
            names = element.tag[0], sheet.spelling(element.classes), sheet.spelling(element.id)
            self._entered[case] = nested.enter(steps, *names, tags.attributes_of(read))
        steps, declarations = self._entered[case]
        if not declarations:
            return steps, self._tags[source]
        return steps, tags.styled(element, self._sheet, self._budget, declarations)


def _find_open(names: list[str], search: Search, outermost: bool) -> int:
    """Where on the stack the element to end is; 0 if there is none."""
    targets, barriers = search
    found = 0
    for depth in range(len(names) - 1, max(len(names) - _REACH, 0), -1):
        if names[depth] in targets:
            found = depth
            if not outermost:
                break
        elif names[depth] in barriers:
            break
    return found
