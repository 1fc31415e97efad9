"""Install what `setup --per-user` prints, in a scratch folder."""

import os
import re
import subprocess
from pathlib import Path

from spamnb.setup.per_user import SCRIPT
from tests.delivery.servers import parts_of


def install(home, agent, spamnb_program, *options):
    """Gives a function that does what cron does each minute, and keeps the output."""
    command = [*spamnb_program, "setup", agent, "--per-user", *options]
    environment = os.environ | {"CONFIG_FILE": str(home / "dovecot.conf")}
    printed = subprocess.check_output(command, env=environment, text=True, cwd="/")
    parts = {Path(path).name: text for path, text in parts_of(printed).items()}
    assert f"* * * * * root {SCRIPT} " in parts["spamnb"]
    for name, text in parts.items():
        (home / name).write_text(text)
    script = home / Path(SCRIPT).name
    script.chmod(0o755)
    bare = dict(re.findall(r"(?m)^(\w+)=(.*)", parts["spamnb"]))  # the cron file's variables
    return lambda: subprocess.run([script], env=bare, capture_output=True, text=True, timeout=300)
