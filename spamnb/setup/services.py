"""A systemd user unit with a cron line, or a launchd agent, that keeps accounts sorted."""

import os
import plistlib
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence

from spamnb.errors import SpamnbError

KEPT_VARIABLES = (
    "SSL_CERT_FILE SSL_CERT_DIR SPAMNB_MODEL XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR "
    "PASSWORD_STORE_DIR GNUPGHOME PATH"
).split()
"""A service starts with almost no environment, and these change what `sort` does."""
_LONGEST_FOR_CRON = 998  # Debian's crontab(5)

_SYSTEMD = """\
# Run this once by hand, to check the folders' roles and to train:
#   {by_hand}
#
# Then either save this as ~/.config/systemd/user/spamnb-sort.service, and run
#   systemctl --user enable --now spamnb-sort
#   loginctl enable-linger    (to go on while you are logged out)
# Read its errors with `journalctl --user -u spamnb-sort`, and how it does with `spamnb status`.

[Unit]
Description=File spam, and learn from moved mail
StartLimitIntervalSec=0

[Service]
{environment}ExecStart={unit} --watch
Restart=on-failure
RestartSec=60
# It outlasts a network's faults by itself. Status 3, as for a wrong password, needs you.
RestartPreventExitStatus=3
KillMode=mixed
# Its output names senders and subjects, which do not belong in the journal.
StandardOutput=null
StandardError=journal

[Install]
WantedBy=default.target

# Or add this line, without its #, with `crontab -e`. The file at its end has the last run's errors.
# */5 * * * * {cron}
"""
_LAUNCHD_STEPS = b"""\
<!--
Run `spamnb sort` once by hand. Then save this as ~/Library/LaunchAgents/spamnb.sort.plist, and run
  launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/spamnb.sort.plist
Its errors go to the file under StandardErrorPath, and `spamnb status` says how it does.
-->
"""


def cron_command(
    command: list[str], environment: Mapping[str, str], log: str, helpers: Sequence[str] = ()
) -> str:
    """Write what follows the times in a crontab's line. The log keeps only the last run's errors.

    Standard output is dropped, as it names senders and subjects. `helpers` are shell commands that
    the command runs: a PATH that is too long is cut to the system's folders and their programs'.
    """
    _refuse_line_breaks([*command, *environment.values(), log])
    words = re.findall(r"[\w./+-]+", " ".join([*command, *helpers]))
    programs = [
        shutil.which(word, path=environment.get("PATH")) for word in words if "/" not in word
    ]
    folders = [*map(os.path.dirname, filter(None, programs)), "/usr/local/bin", "/usr/bin", "/bin"]
    for variables in (environment, {**environment, "PATH": ":".join(dict.fromkeys(folders))}):
        settings = [f"{name}={value}" for name, value in variables.items()]
        line = f"umask 077; mkdir -p {shlex.quote(os.path.dirname(log))}; "
        line += f"{shlex.join(['env', *settings, *command])} >/dev/null 2>{shlex.quote(log)}"
        # cron ends a command at a bare %, and takes a backslash before one for its own.
        line = line.replace("\\%", "\\''%").replace("%", "\\%")
        if len(os.fsencode(line)) <= _LONGEST_FOR_CRON:
            return line
    cure = "use shorter paths, or keep an account's options with `spamnb sort --save`"
    raise SpamnbError(f"cron takes at most {_LONGEST_FOR_CRON} characters in a command; {cure}")


def for_systemd(
    command: list[str], environment: Mapping[str, str], log: str, helpers: Sequence[str] = ()
) -> str:
    """Write a unit that runs the command with --watch, and a cron line that runs it as it is."""
    settings = [f"{name}={value}" for name, value in environment.items()]
    return _SYSTEMD.format(
        by_hand=shlex.join(command),
        environment="".join(f"Environment={_quoted(each, '%')}\n" for each in settings),
        unit=" ".join(_quoted(word, "%$") for word in command),
        cron=cron_command(command, environment, log, helpers),
    )


def for_launchd(command: list[str], environment: Mapping[str, str], log: str) -> str:
    """Write an agent for macOS that runs the command with --watch."""
    _refuse_line_breaks([*command, *environment.values(), log])
    agent = {
        "Label": "spamnb.sort",
        # launchd only ever adds to a log, so each start empties it.
        "ProgramArguments": ["/bin/sh", "-c", 'true >"$0"; exec "$@"', log, *command, "--watch"],
        "EnvironmentVariables": dict(environment),
        "RunAtLoad": True,
        # launchd cannot tell one status from another, and must not retry a wrong password.
        "KeepAlive": {"Crashed": True},
        "Umask": 0o077,
        "StandardOutPath": os.devnull,  # it names senders and subjects
        "StandardErrorPath": log,
    }
    text = plistlib.dumps(agent, sort_keys=False)
    return text.replace(b"<plist", _LAUNCHD_STEPS + b"<plist", 1).decode()


def _refuse_line_breaks(words: list[str]) -> None:
    if not all(map(str.isprintable, words)):
        raise SpamnbError("a service cannot hold a line break or a control character; leave it out")


def _quoted(word: str, doubled: str) -> str:
    """Quote a word for systemd, doubling the characters that it would expand."""
    if re.fullmatch(r"[\w@+=:,./-]+", word):
        return word
    escaped = re.sub(r'["\\]', r"\\\g<0>", word)
    return '"' + re.sub(f"[{doubled}]", r"\g<0>\g<0>", escaped) + '"'
