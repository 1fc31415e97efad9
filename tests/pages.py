"""Find what a page of the manual names, and the project does not have."""

import functools
import re
from itertools import takewhile

import click

from spamnb.cli.app import spamnb as group
from spamnb.kinds import KINDS
from tests.support import ROOT

FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
SPAN = re.compile(r"`([^`]+)`")
OPTION = re.compile(r"(?<![^\s\[])--?[A-Za-z][\w-]*")
FOLDERS = "spamnb tests docs corpora benchmarks scripts man .ci".split()
# These look like the project's files, but are fetched, or belong to a user or another program.
ELSEWHERE = re.compile(
    r"(corpora/)?data(/.*)?|spamnb/(accounts\.toml|model\.npz.*|unix|milter)|(build|cur|new|tmp|onnx)/"
)
# A table's column that is headed by one of these may give its options alone.
OTHER_PROGRAMS = re.compile(r"\b(spamc|spamassassin|sa-learn|bogofilter|bogoutil)\b")


@functools.cache
def options_by_command():
    def options(command):
        params = command.get_params(click.Context(command, **group.context_settings))
        options = [param for param in params if isinstance(param, click.Option)]
        return {flag for option in options for flag in option.opts + option.secondary_opts}

    commands = {name: group.get_command(None, name) for name in group.list_commands(None)}
    return {name: options(command) for name, command in (commands | {"spamnb": group}).items()}


@functools.cache
def project_paths():
    """Every file and folder, by its whole path and by each ending of that."""
    paths = [*ROOT.iterdir()]
    for folder in FOLDERS:
        for child in (ROOT / folder).glob("*"):
            if child != ROOT / "corpora/data":
                paths += [child, *child.rglob("*")]
    # A folder that a move has emptied may linger with nothing but its cache.
    files = [p.relative_to(ROOT).parts for p in paths if p.is_file() and p.suffix != ".pyc"]
    return {"/".join(p[i:j]) for p in files for j in range(len(p) + 1) for i in range(j)}


def anchors(text):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", text))
    names = [re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", h.lower())) for h in headings]
    numbered = [f"{name}-{n}" for name in names for n in range(1, names.count(name))]
    return {name.replace(" ", "-") for name in names + numbered}


def broken_links(text, page):
    for target in re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", FENCED.sub("", text))):
        if re.match(r"\w+:", target):
            continue
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        if not file.exists() or (anchor and anchor not in anchors(file.read_text("utf-8"))):
            yield f"link {target}"


def missing_files(code):
    packages = [path.parent.name for path in (ROOT / "spamnb").glob("*/__init__.py")]
    for word in re.findall(r"(?<![^\s'\"=])[\w.][\w./-]*(?![^\s'\"])", code):
        top, slash, _ = word.partition("/")
        is_ours = (
            word.endswith((".py", ".md"))
            or (slash and top in FOLDERS + packages + ["sample"])
            or re.fullmatch(r"[a-z_]+/", code)
        )
        # NAME, N and the like stand for any name.
        is_excused = ELSEWHERE.fullmatch(word) or re.search(r"[/-][A-Z]+(/|$)", word)
        if is_ours and not is_excused and word.rstrip("/") not in project_paths():
            yield f"file {word}"


def missing_benchmarks(code):
    for name, rest in re.findall(r"(?<![\w/])benchmarks\.(\w+)(.*)", code):
        file = ROOT / "benchmarks" / f"{name}.py"
        if not file.exists():
            yield f"benchmark {name}"
            continue
        source = file.read_text("utf-8") + (ROOT / "benchmarks/common.py").read_text("utf-8")
        yield from (f"option {name} {o}" for o in OPTION.findall(rest) if f'"{o}"' not in source)


def missing_targets(code):
    targets = re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text("utf-8"))
    for words in re.findall(r"(?:^\s*|[$&;] )make ([^&;|]+)", code):
        named = takewhile(re.compile(r"[a-z-]+").fullmatch, words.split())
        yield from (f"make {target}" for target in named if target not in targets)


def wrong_options(commands, text):
    known = set().union(*(options_by_command()[command] for command in commands))
    name = f"{commands[0]} " if len(commands) == 1 else ""
    return [f"option {name}{option}" for option in OPTION.findall(text) if option not in known]


def own_words(text):
    """A command line up to where the next program begins, without its quoted arguments."""
    return re.split(r"[|;&<>)\"']", re.sub(r"'[^']*'|\"[^\"]*\"", "", text))[0]


def wrong_command_lines(code):
    program = r"(?:^\s*|[$|;&(>\"'*] ?|bin/|\b(?:if|do|then|sudo|exec|xargs(?: -\w+)*) )spamnb"
    for start in re.finditer(program + r" +(?=([a-z][\w-]*)|-)", code):
        command = start[1] or "spamnb"
        if command in options_by_command():
            yield from wrong_options([command], own_words(code[start.end() :]))
        else:
            yield f"command {command}"


def wrong_span(span, heading, passage):
    """Check a command that is written without `spamnb`, or options written without a command."""
    first, commands = span.split()[0], list(options_by_command())
    if first in commands and first != "spamnb":
        return wrong_options([first], own_words(span))
    if OPTION.match(span) or first in KINDS:
        in_heading, nearby = (
            [name for name in re.findall(r"`(?:spamnb )?([a-z]+)", text) if name in commands]
            for text in (heading, passage)
        )
        return wrong_options(in_heading + nearby if in_heading else commands, own_words(span))
    long_options = re.findall(r"^[a-z]+ (--\S+)", span)
    if long_options and first != "spamnb" and not wrong_options(commands, long_options[0]):
        return [] if OTHER_PROGRAMS.match(span) else [f"command {first}"]
    return []


def passages(prose):
    """Each paragraph, item or cell of a table, with its section's heading and its column's."""
    heading = ""
    for block in re.split(r"\n\s*\n|\n(?= *(?:-|\d+\.) )", prose):
        block = block.strip()
        if block.startswith("#"):
            heading = block
        if not block.startswith("|"):
            yield heading, "", " ".join(block.split()), " ".join(block.split())
            continue
        rows = [re.split(r"(?<!\\)\|", row) for row in block.splitlines()]
        for row in rows:
            for title, cell in zip(rows[0], row, strict=False):
                yield heading, title, " ".join(rows[0] + row), cell


def options_of_other_programs(text):
    """The short options on lines that name another program. The page may repeat them alone."""
    lines = " ".join(filter(OTHER_PROGRAMS.search, text.replace("`", " ").splitlines()))
    return {option for option in OPTION.findall(lines) if not option.startswith("--")}


def wrong_code(code):
    for check in (missing_files, missing_benchmarks, missing_targets, wrong_command_lines):
        yield from check(code)


def faults(text, page):
    """List what the text names that does not exist. Its links start from `page`."""
    found = list(broken_links(text, page))
    for language, block in FENCED.findall(text):
        for line in block.replace("\\\n", " ").splitlines():
            is_printed = language in ("output", "text", "json", "console", "pycon", "python")
            if is_printed and not line.startswith("$ "):
                pieces = SPAN.findall(line)
            else:
                pieces = [re.sub(r"(^|\s)#.*", "", line), *SPAN.findall(line)]
            found += [fault for piece in pieces for fault in wrong_code(piece)]
    of_others = options_of_other_programs(text)
    for heading, column, passage, own in passages(FENCED.sub("", text)):
        is_of_the_past = column.strip() == "If you" or re.search(r"\b(gone|removed)\b", passage)
        if page.name == "CHANGELOG.md" and is_of_the_past:
            continue
        for span in filter(str.strip, SPAN.findall(own)):
            found += wrong_code(span)
            if not (OTHER_PROGRAMS.search(column) or span.split()[0] in of_others):
                found += wrong_span(span, heading, passage)
    return sorted(set(found))
