"""The configurations that `spamnb setup` prints."""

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
from spamnb.sorting import services
from spamnb.stores.folders import JUNK, role_by_name
from spamnb.stores.maildir import is_maildir

AGENTS = ("procmail", "maildrop", "dovecot", "postfix")
# formail and reformail would also rewrite line ends and `From ` lines.
_ADD_LABEL = r"sed '1,2s/^X-Spamnb: unsure;[[:print:]]*\(.*\)/&\nX-Label: unsure\1/'"

_PROCMAIL = """\
# spamnb: put this near the top of ~/.procmailrc.
#
{teaching}
SHELL=/bin/sh

# With the w flag, a failure leaves the mail as it was, to be delivered unfiltered.
:0fw
| {filter}

# With the a flag, these rules apply only if the filter has worked. They look at the first field
# alone, since procmail takes the body of mail with CRLF line ends for part of the header.
:0a
{{
{rules}\
  # Unsure mail that stays in the inbox gets a label that mail clients can show.
  :0fhw
  * ^^(From .*$)?X-Spamnb: unsure;
  | {label}
}}
"""
_PROCMAIL_RULE = """\
  :0{lock}
  * ^^(From .*$)?X-Spamnb: {verdict};
  {folder}

"""

_MAILDROP = """\
# spamnb: put this near the top of ~/.mailfilter, which must have mode 600.
#
{teaching}
SHELL=/bin/sh

# Inside exception, a failure leaves the mail as it was, to be delivered unfiltered.
exception {{
  xfilter {filter}

{rules}\
  # Unsure mail that stays in the inbox gets a label that mail clients can show.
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


_SORT_FROM_CRON = """\
# The rules below file spam at once. `sort` teaches the filter from the mail that you read, keep
# and move. Run it once now, to learn from your folders:
#   {by_hand}
# Then add this line, without its #, with `crontab -e`. Errors go to the file at its end.
# */5 * * * * {cron}
"""
_WITHOUT_SORT = """\
# `sort` can teach the filter from the mail that you read, keep and move, but only if the inbox and
# Junk are Maildirs in one folder. Name such a Junk with --junk; or, if IMAP serves this mail, see
# `spamnb setup sort imaps://user@host`. Otherwise start with `spamnb train`, and now and then give
# `spamnb learn` your good mail and your spam, after you have looked through both.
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
        form, rule, label = _PROCMAIL, _procmail_rule, _ADD_LABEL
    else:
        form, rule, label, command = _MAILDROP, _maildrop_rule, quote(_ADD_LABEL), quote(command)
    rules, teaching = "".join(starmap(rule, folders.items())), _teaching(program, model, junk)
    return form.format(teaching=teaching, filter=command, rules=rules, label=label)


def _teaching(program: list[str], model: str, junk: str) -> str:
    """Word the comment that says how the filter learns: by a cron line, if `sort` can serve."""
    parent, name = os.path.split(junk.rstrip("/"))
    # A relative path starts at the home folder, and a bare name at the user's usual Maildir.
    account = os.path.join(os.path.expanduser("~"), parent or "Maildir")
    has_inbox = any(is_maildir(os.path.join(account, inbox)) for inbox in ("", "INBOX", "Inbox"))
    if not (junk.endswith("/") and (has_inbox or name.startswith("."))):
        return _WITHOUT_SORT
    command, make_junk = [*program, "sort", account, "--model", model], ""
    if role_by_name(name.rpartition(".")[2]) != JUNK:  # `sort` must be told, and must find it
        folder = os.path.realpath(os.path.join(account, name))
        command += ["--junk", folder]
        make_junk = _make_maildir(folder + "/") + " && "
    cron = services.cron_command(command, {}, os.path.expanduser("~/.local/state/spamnb/sort.log"))
    return _SORT_FROM_CRON.format(by_hand=make_junk + shlex.join(command), cron=cron)


def _make_maildir(folder: str) -> str:
    return shlex.join(["mkdir", "-p", "--", *(folder + name for name in ("cur", "new", "tmp"))])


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
    # Unlike procmail, maildrop doesn't make a Maildir.
    create = f"\n    system {quote(_make_maildir(folder))}" if folder.endswith("/") else ""
    return _MAILDROP_RULE.format(verdict=verdict, create=create, folder=quote(folder))
