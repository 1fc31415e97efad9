import os
import re
import shlex
import subprocess

import pytest

from tests.support import COMMAND, ROOT

PAGE = (ROOT / "docs" / "mail.md").read_text("utf-8")
EXAMPLES = re.findall(r"(?s)```sh\n(.*?)```\n```output\n(.*?)```", PAGE)


@pytest.mark.parametrize("number", range(PAGE.count("```sh")))
def test_each_example_prints_what_the_page_shows(number):
    commands, shown = EXAMPLES[number]
    script = f'spamnb() {{ {shlex.join(COMMAND)} "$@"; }}\n{commands}'
    settings = os.environ | {"LC_ALL": "C"}  # for the order that `sort` gives
    assert subprocess.check_output(["sh", "-c", script], cwd=ROOT, env=settings).decode() == shown
