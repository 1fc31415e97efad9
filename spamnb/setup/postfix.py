"""Postfix's configuration: `spamnb serve` as a milter, after those that the site already has."""

import os
import pwd
import re
import shlex
from contextlib import suppress
from typing import NamedTuple

from spamnb.setup.site import output

SOCKET = "/run/spamnb/socket"

_RECIPE = """\
# spamnb for Postfix. Save the first part under its name, then run the second as root.
# While spamnb is down or slow, Postfix passes mail on unfiltered.
# Everyone shares this filter. For one each, see `spamnb setup postfix --per-user`.
{account}
# ==> /etc/systemd/system/spamnb.service
[Unit]
Description=spamnb spam filter

[Service]
User={user}
SupplementaryGroups={group}
RuntimeDirectory=spamnb
ExecStart={serve}
Restart=on-failure

[Install]
WantedBy=multi-user.target

# ==> commands
# The milter's socket is in Postfix's queue folder, where a chrooted smtpd can reach it too.
install -d -o {user} -g {group} -m 750 {folder}
systemctl daemon-reload && systemctl enable spamnb && systemctl restart spamnb
postconf -e 'spamnb_milter = {{ unix:spamnb/milter, default_action=accept, protocol=6, connect_timeout=10s, command_timeout=10s, content_timeout=60s }}'
# spamnb comes last, so that it sees what OpenDKIM and OpenDMARC have found.
postconf -h smtpd_milters | grep -q spamnb_milter || postconf -e "smtpd_milters = $(postconf -h smtpd_milters) \\$spamnb_milter"
{overrides}postfix reload
"""  # noqa: E501

_NEW_ACCOUNT = """\
# The filter should not run as root. First run `useradd --system spamnb`, and give that user the
# model and its folder, in a place that it can reach, such as /var/lib/spamnb.
"""


class Service(NamedTuple):
    """An smtpd in master.cf."""

    name: str
    is_chrooted: bool

    def own_setting(self, name: str, option: str = "-Px") -> str | None:
        """Give the value with which the service overrides main.cf. `-P` leaves `$name` in it."""
        line = output("postconf", option, f"{self.name}/{name}")
        return line.partition("=")[2].strip() if line else None

    def setting(self, name: str) -> str:
        return setting(name) if (own := self.own_setting(name)) is None else own


def setting(name: str) -> str:
    return (output("postconf", "-xh", name) or "").strip()


def incoming_services() -> list[Service]:
    """List the services that take other sites' mail: on port 25, or behind postscreen."""
    rows = [line.split() for line in (output("postconf", "-M") or "").splitlines()]
    found = [Service(f"{row[0]}/{row[1]}", row[4] == "y") for row in rows if row[7] == "smtpd"]
    usual = [each for each in found if re.search(r"(^|:)(smtp|25)/inet$|/pass$", each.name)]
    return usual or [each for each in found if not re.search("submission|smtps|587|465", each.name)]


def recipe(program: list[str], model: str) -> str:
    user, group = _owner(model), setting("mail_owner") or "postfix"
    folder = (setting("queue_directory") or "/var/spool/postfix") + "/spamnb"
    sockets = "--milter", f"{folder}/milter", "--socket", SOCKET, "--group", group
    serve = shlex.join([*program, "serve", *sockets, "--model", model])
    return _RECIPE.format(
        account="" if user else _NEW_ACCOUNT,
        user=user or "spamnb",
        group=group,
        folder=shlex.quote(folder),
        serve=serve.replace("\\", "\\\\").replace("%", "%%").replace("$", "$$"),  # for systemd
        overrides="".join(map(_add_to_own_milters, incoming_services())),
    )


def _add_to_own_milters(service: Service) -> str:
    """Word the command for a service that does not use the milters of main.cf."""
    own = service.own_setting("smtpd_milters", "-P")
    if own is None or re.search("smtpd_milters|spamnb_milter", own):
        return ""
    milters = ",".join([*own.split(), "$spamnb_milter"])
    return shlex.join(["postconf", "-P", f"{service.name}/smtpd_milters={milters}"]) + "\n"


def _owner(model: str) -> str | None:
    """Name the user who runs the server: the model's owner, unless that is root."""
    number = os.stat(model).st_uid if os.path.exists(model) else os.geteuid()
    with suppress(KeyError):
        return pwd.getpwuid(number).pw_name if number else None
    return None
