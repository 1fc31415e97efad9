"""Read the installed Dovecot's version and settings."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

VERSIONS = ("2.3", "2.4")
USUAL_MEGABYTES = 256


class Site(NamedTuple):
    version: str
    settings: Mapping[str, str] | None = None
    """By section and name, as in `service imap/vsz_limit`. None if they could not be read."""

    def get(self, name: str, default: str = "") -> str:
        return (self.settings or {}).get(name, default)

    @property
    def inbox_namespace(self) -> str:
        """The name of the section that describes each user's own folders."""
        for name, value in (self.settings or {}).items():
            if value == "yes" and (found := re.fullmatch(r"namespace (.+)/inbox", name)):
                return found[1]
        return "inbox"

    def megabytes(self, service: str) -> float:
        """The address space that the service's processes get, and the programs that they run."""
        size = self.get(f"service {service}/vsz_limit", self.get("default_vsz_limit"))
        if size in ("0", "unlimited"):
            return math.inf
        if found := re.fullmatch(r"(\d+) *([BKMGT]?).*", size.upper()):
            return int(found[1]) << 10 * "BKMGT".index(found[2]) >> 20
        return USUAL_MEGABYTES


def find_program(name: str) -> str | None:
    return shutil.which(
        name, path=os.environ.get("PATH", os.defpath) + ":/usr/sbin:/usr/local/sbin"
    )


def survey(version: str | None = None) -> Site:
    """Describe the installed Dovecot. If another version is asked for, no settings are read."""
    found = re.match(r"(\d+)\.(\d+)", output("dovecot", "--version") or "")
    installed = found and VERSIONS[(int(found[1]), int(found[2])) >= (2, 4)]
    if not installed or version not in (None, installed):
        return Site(version or VERSIONS[0])
    printed = output("doveconf", "-n")
    return Site(installed, None if printed is None else _settings(printed))


def output(name: str, *options: str) -> str | None:
    """Give what a mail server's program prints. None if it is missing or fails."""
    if program := find_program(name):
        with suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run([program, *options], capture_output=True, timeout=30, check=True)
            return os.fsdecode(done.stdout)
    return None


def _settings(printed: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    sections: list[str] = []
    for line in map(str.strip, printed.splitlines()):
        if setting := re.fullmatch(r"(\S+) = ?(.*)", line):
            settings["/".join([*sections, setting[1]])] = setting[2]
        elif line.endswith(" {"):
            sections.append(line.removesuffix(" {"))
        elif line == "}":
            sections = sections[:-1]
    return settings
