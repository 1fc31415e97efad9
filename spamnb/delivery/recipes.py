"""The configurations that `spamnb setup` prints.

They test for spam first, and never for ham: procmail reads the body of CRLF mail as header,
so a forged verdict must not get spam past the rule that files it.
"""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import starmap

from spamnb.delivery import dovecot, postfix
from spamnb.delivery.quoting import quote
from spamnb.delivery.site import Site
from spamnb.errors import SpamnbError
from spamnb.score.verdict import SPAM

AGENTS = ("procmail", "maildrop", "dovecot", "postfix")
# formail and reformail would also rewrite line ends and `From ` lines.
_ADD_LABEL = r"sed '1,2s/^X-Spamnb: unsure;[[:print:]]*\(.*\)/&\nX-Label: unsure\1/'"

_PROCMAIL = """\
# spamnb: put this near the top of ~/.procmailrc.
SHELL=/bin/sh

# With the w flag, a failure leaves the mail as it was, to be delivered unfiltered.
:0fw
| {filter}

{rules}\
# Unsure mail stays in the inbox, with a label that mail clients can show.
:0fhw
* ^X-Spamnb: unsure;
| {label}
"""
_PROCMAIL_RULE = """\
:0{lock}
* ^X-Spamnb: {verdict};
{folder}

"""

_MAILDROP = """\
# spamnb: put this near the top of ~/.mailfilter, which must have mode 600.
SHELL=/bin/sh

# Inside exception, a failure leaves the mail as it was, to be delivered unfiltered.
exception {{
  xfilter {filter}

{rules}\
  # Unsure mail stays in the inbox, with a label that mail clients can show.
  if (/^X-Spamnb: unsure;/)
  {{
    xfilter {label}
  }}
}}
"""
_MAILDROP_RULE = """\
  if (/^X-Spamnb: {verdict};/)
  {{{create}
    to {folder}
  }}

"""


def filter_command(program: list[str], model: str) -> str:
    return shlex.join([*program, "filter", "--model", model])


def refuse_control_characters(*paths: str) -> None:
    for path in paths:
        if re.search(r"[\x00-\x1f\x7f]", path):
            raise SpamnbError(
                f"{path} has a control character, which no recipe can hold; rename it"
            )


def recipe(
    agent: str,
    program: list[str],
    model: str,
    classes: Sequence[str],
    junk: str | None,
    site: Site | None,
) -> str:
    """Word an agent's configuration. `classes` are the extra ones; `site` is for Dovecot alone."""
    if site:
        junk = junk or "Junk"
        return dovecot.recipe(program, model, junk, site, _beside(junk, classes))
    if agent == "postfix":
        return postfix.recipe(program, model)
    maildir = os.path.expanduser("~/Maildir")
    junk = os.path.expanduser(junk or (f"{maildir}/.Junk/" if os.path.isdir(maildir) else "Junk"))
    folders, command = {SPAM: junk, **_beside(junk, classes)}, filter_command(program, model)
    if agent == "procmail":
        rules = "".join(starmap(_procmail_rule, folders.items()))
        return _PROCMAIL.format(filter=command, rules=rules, label=_ADD_LABEL)
    rules = "".join(starmap(_maildrop_rule, folders.items()))
    return _MAILDROP.format(filter=quote(command), rules=rules, label=quote(_ADD_LABEL))


def _beside(junk: str, classes: Sequence[str]) -> dict[str, str]:
    """Name a folder for each class in the style of the Junk folder: .Junk/ gives .Receipts/."""
    parent, slash, name = junk.rstrip("/").rpartition("/")
    prefix = next(each for each in (".INBOX.", "INBOX.", ".", "") if name.startswith(each))
    ending = "/" if junk.endswith("/") else ""
    return {each: f"{parent}{slash}{prefix}{each.capitalize()}{ending}" for each in classes}


def _procmail_rule(verdict: str, folder: str) -> str:
    lock = "" if folder.endswith("/") else ":"  # only an mbox needs one
    return _PROCMAIL_RULE.format(lock=lock, verdict=verdict, folder=shlex.quote(folder))


def _maildrop_rule(verdict: str, folder: str) -> str:
    create = ""
    if folder.endswith("/"):  # unlike procmail, maildrop doesn't make a Maildir
        parts = [folder + name for name in ("cur", "new", "tmp")]
        create = f"\n    system {quote(shlex.join(['mkdir', '-p', '--', *parts]))}"
    return _MAILDROP_RULE.format(verdict=verdict, create=create, folder=quote(folder))
