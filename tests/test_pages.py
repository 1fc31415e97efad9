"""The pages name only what exists, and every option is on some page."""

import pytest

from tests.pages import OPTION, faults, options_by_command
from tests.support import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "corpora/README.md", *DOCS]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    text = page.read_text("utf-8")
    if page.name == "CHANGELOG.md":
        text = text.split("\n## ")[1]
    assert faults(text, page) == []


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in DOCS)
    named = set(OPTION.findall(manual.replace("`", " ")))
    for command, options in options_by_command().items():
        assert f"`{command}" in manual
        assert {option for option in options if option.startswith("--")} - named == set(), command


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("`sort --filed`", "option sort --filed"),
        ("`log --file`", "option log --file"),
        ("`--fil`", "option --fil"),
        ("`spamnb sort\nwork --file-mis`", "option sort --file-mis"),
        ("## `tune`\n\n| Option |\n|---|\n| `--watch` |", "option tune --watch"),
        ("```sh\ncat a | spamnb learn --spam \\\n  --watch\n```", "option learn --watch"),
        ("```console\n$ spamnb classify -x\n```", "option classify -x"),
        ("```procmail\n| $HOME/.local/bin/spamnb filter --json\n```", "option filter --json"),
        ("```sh\nls | xargs -0 spamnb teach\n```", "command teach"),
        ("`spamnb trains`", "command trains"),
        ("`teach --spam`", "command teach"),
        ("`make demos`", "make demos"),
        ("`python -m benchmarks.dail`", "benchmark dail"),
        ("`python -m benchmarks.speed --larger`", "option speed --larger"),
        ("`spamnb/cli/ap.py`", "file spamnb/cli/ap.py"),
        ("`pp.py`", "file pp.py"),
        ("`mail/app.py`", "file mail/app.py"),
        ("`lexing/`", "file lexing/"),
        ("```sh\nspamnb train corpora/sample/hams b\n```", "file corpora/sample/hams"),
        ("[a](command.md)", "link command.md"),
        ("[a](commands.md#tun)", "link commands.md#tun"),
        ("[a](#nowhere)", "link #nowhere"),
    ],
)
def test_a_wrong_name_is_found(text, fault):
    assert faults(text, ROOT / "docs/commands.md") == [fault]


@pytest.mark.parametrize(
    "text",
    [
        "`log --filed`, `sort --file A`, `--no-text`, `cli/app.py`, `make demo`, [a](#tune)",
        "`spamc -U socket --headers`",
        "```sh\nspamnb tokenize a | grep -E b  # --not an option\n```",
        "```sh\nspamnb sort a --password-command 'pass --clip mail'\n```",
        "| `sa-learn` | spamnb |\n|---|---|\n| `--dump magic` | `info` |",
    ],
)
def test_right_names_and_other_programs_pass(text):
    assert faults(text, ROOT / "docs/commands.md") == []
