"""Run the filter as a delivery agent would: no PATH, no locale, nothing from the login shell."""

import math
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

from spamnb.classifying.deliveries import PROBE
from spamnb.errors import SpamnbError
from spamnb.kinds.counting import Counting
from spamnb.meaning.source import WITHOUT_MEANING
from spamnb.model.advice import advice
from spamnb.model.model import Model
from spamnb.server import milter
from spamnb.setup import dovecot, per_user, postfix
from spamnb.setup.recipes import filter_command
from spamnb.setup.site import Site, find_program, output

_SECONDS_ALLOWED = 10  # Dovecot's limit, which is the shortest
_A_STRANGER = "192.0.2.1"  # an address for examples, which is only looked up in Postfix's tables


def check(
    agent: str, program: list[str], model: str, junk: str | None, site: Site | None
) -> tuple[list[str], list[str]]:
    """Try the set-up, and return problems and remarks. `site` is given for Dovecot alone."""
    megabytes = min(map(site.megabytes, dovecot.SERVICES)) if site else math.inf
    try:
        if junk and not site:
            _check_junk(junk)
        loaded = Model.load(model)  # the filter reads too little to notice all damage
        remarks, started = advice(loaded), time.monotonic()
        if agent == "postfix":
            _check_postfix()
        else:
            _check_filter(agent, filter_command(program, model), megabytes)
        seconds = time.monotonic() - started
        if site and isinstance(loaded.kind, Counting):
            _check_learning(program, model, megabytes)
        elif site:
            remarks.append(f"a {loaded.settings.kind} model cannot learn from moved mail")
    except SpamnbError as error:
        return [str(error)], []
    folder = os.path.dirname(os.path.realpath(model))
    if not os.access(folder, os.W_OK):
        remarks.append(f"{folder} is not writable, so corrections cannot be saved")
    if os.stat(model).st_uid != os.geteuid():
        remarks.append("another user owns the model; run this check as the user who gets the mail")
    if not find_program(agent):
        remarks.append(f"{agent} is not installed here")
    return [], [f"ok: the filter works in {agent}'s environment, in {seconds:.2f} s", *remarks]


def check_per_user(program: list[str], pattern: str) -> tuple[list[str], list[str]]:
    """Check that every Maildir can be sorted by its owner, and return problems and remarks."""
    maildirs = per_user.maildirs(pattern)
    if not maildirs:
        return [per_user.none_found(pattern)], []
    missing = [name for name in ("setpriv", "flock", "logger") if not find_program(name)]
    problems = [f"{name} is missing; install util-linux" for name in missing]
    problems += filter(None, (_problem_for_owner(program, each) for each in maildirs))
    remarks = [] if problems else [f"ok: {len(maildirs):,} Maildirs can be sorted by their owners"]
    if not (find_program("cron") or find_program("crond")):
        remarks.append("cron is not installed here")
    return problems, remarks


def _problem_for_owner(program: list[str], maildir: str) -> str | None:
    status = os.lstat(maildir)
    if status.st_uid == 0:
        return f"{maildir} belongs to root; give it to its user"
    if os.geteuid() not in (0, status.st_uid):
        return f"{maildir} belongs to another user; run this check as root"
    as_owner = f"setpriv --reuid {status.st_uid} --regid {status.st_gid} --clear-groups "
    prefix = as_owner if os.geteuid() == 0 else ""
    if _run(prefix + shlex.join(["test", "-w", maildir])).returncode:
        return f"the owner of {maildir} cannot write to it; check its mode, and the folders above"
    if _run(prefix + shlex.join([*program, "sort", "--help"])).returncode:
        cure = "install spamnb where every user can, such as in /opt"
        return f"the owner of {maildir} cannot run {shlex.join(program)}; {cure}"
    return None


def _check_junk(junk: str) -> None:
    parent = os.path.dirname(os.path.expanduser(junk).rstrip("/"))
    if os.path.isabs(parent) and not os.access(parent, os.W_OK):
        raise SpamnbError(f"spam cannot be filed in {junk}; make {parent}, and make it writable")


def _check_filter(agent: str, command: str, megabytes: float) -> None:
    done = _run(command, megabytes, _SECONDS_ALLOWED)
    header, _, rest = done.stdout.partition(b"\n")
    if done.returncode or not header.startswith(b"X-Spamnb: ") or rest != PROBE:
        if megabytes < math.inf and not _run(command, seconds=_SECONDS_ALLOWED).returncode:
            raise _too_little_memory("the filter", megabytes)
        cause = _last_error(done) or "it did not return the mail with a header; reinstall spamnb"
        raise SpamnbError(f"the filter fails under {agent} (status {done.returncode}): {cause}")
    if WITHOUT_MEANING in _last_error(done):
        raise SpamnbError(f"under {agent}, mail is {_last_error(done)}")


def _check_learning(program: list[str], model: str, megabytes: float) -> None:
    with TemporaryDirectory() as folder:
        copy = shutil.copyfile(model, os.path.join(folder, "model.npz"))
        for label in ("--spam", "--ham"):  # taking a lesson back needs the most memory
            command = shlex.join([*program, "learn", label, "--quiet", "--model", copy])
            if _run(command, megabytes).returncode:
                if (unlimited := _run(command)).returncode:
                    raise SpamnbError(f"learning fails under dovecot: {_last_error(unlimited)}")
                raise _too_little_memory("learning", megabytes)


def _check_postfix() -> None:
    if not (services := postfix.incoming_services()):
        raise SpamnbError("`postconf -M` shows no smtpd for incoming mail; set Postfix up first")
    for service in services:
        if service.setting("content_filter").startswith("spamnb:"):
            cure = "take it out as CHANGELOG.md says for 3.0.0"
            raise SpamnbError(f"the old content_filter can get forged mail signed; {cure}")
        options, proxy = map(service.setting, ("receive_override_options", "smtpd_proxy_filter"))
        if proxy or "no_milters" in options:
            cause = "smtpd_proxy_filter" if proxy else "no_milters in receive_override_options"
            raise SpamnbError(f"{service.name} shows its mail to no milter; take out {cause}")
        _check_milters(service)


def _check_milters(service: postfix.Service) -> None:
    """Send a message to the service's milter, by the path that the service would take."""
    maps = service.setting("smtpd_milter_maps").replace(",", " ").split()
    for_strangers = maps and output("postmap", "-q", _A_STRANGER, *maps)
    milters = for_strangers or service.setting("smtpd_milters")
    queue = postfix.setting("queue_directory")
    for name in reversed(re.findall(r"(?:unix|local):([^\s,{}]+)", milters)):
        path = os.path.join(queue, name.lstrip("/") if service.is_chrooted else name)
        if _is_our_milter(path):
            owner = postfix.setting("mail_owner")
            as_owner = f"setpriv --reuid {owner} --regid {owner} --init-groups test -w "
            if os.geteuid() == 0 and _run(as_owner + shlex.quote(path)).returncode:
                raise SpamnbError(f"Postfix cannot open {path}; serve with --group {owner}")
            return
    if "spamnb" in milters:
        cure = "start it with `systemctl start spamnb`, and run this check as root"
        raise SpamnbError(f"spamnb does not answer where {service.name} looks for it; {cure}")
    name = "smtpd_milter_maps" if for_strangers else "smtpd_milters"
    cure = f"add it to {name}, as `spamnb setup postfix` shows"
    raise SpamnbError(f"mail that {service.name} takes in does not reach spamnb; {cure}")


def _is_our_milter(path: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as client:
        client.settimeout(_SECONDS_ALLOWED)
        client.connect(path)
        client.sendall(milter.packet(milter.NEGOTIATE, struct.pack("!III", *milter.OFFER)))
        if client.recv(1000) == milter.agreement(*milter.OFFER):  # no other milter gets the probe
            client.sendall(milter.packet(milter.END, PROBE))
            return b"X-Spamnb\0" in client.recv(10_000)
    return False


def _run(
    command: str, megabytes: float = math.inf, seconds: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    limit = f"ulimit -v {megabytes * 1024:.0f}; " if megabytes < math.inf else ""
    try:
        return subprocess.run(
            ["/bin/sh", "-c", limit + command],
            input=PROBE,
            capture_output=True,
            cwd="/",
            umask=0o077,
            env={"HOME": os.path.expanduser("~")},
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        cure = f"try running `{command}` yourself"
        raise SpamnbError(f"the filter took over {seconds} s; {cure}") from None


def _last_error(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("spamnb: ")


def _too_little_memory(job: str, megabytes: float) -> SpamnbError:
    cure = "raise vsz_limit as `spamnb setup dovecot` shows, and restart Dovecot"
    return SpamnbError(f"{job} fails within Dovecot's limit of {megabytes:.0f} MB; {cure}")
