"""The rules for procmail and maildrop."""

import os
import shlex
from collections.abc import Sequence
from itertools import starmap

from spamnb.score.verdict import SPAM
from spamnb.setup import per_user, services
from spamnb.setup.quoting import quote
from spamnb.sorting.accounts.maildir import Maildirs
from spamnb.sorting.rules import roles
from spamnb.sorting.settings import saved
from spamnb.stores.folders import JUNK, role_by_name
from spamnb.stores.maildir import is_maildir

_DOUBTFUL = "unsure; probability=[0-9.]+; doubtful=yes"
# formail and reformail would also rewrite line ends and `From ` lines.
_ADD_LABEL = r"sed '1,2s/^X-Spamnb: unsure;[[:print:]]*\(.*\)/&\nX-Label: unsure\1/'"

_PROCMAIL = """\
# spamnb: put this near the top of ~/.procmailrc.
#
{teaching}
SHELL=/bin/sh
{default}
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
_PROCMAIL_DEFAULT = """
# Good mail goes to your Maildir, and not to the system's mbox, unless you set DEFAULT yourself.
:0
* DEFAULT ?? ^^(/var/(spool/)?mail/.*[^/])?^^
{{ DEFAULT={inbox} }}
"""
_PROCMAIL_RULE = """\
  :0{lock}
  * ^^(From .*$)?X-Spamnb: {verdict}
  {folder}

"""

_MAILDROP = """\
# spamnb: put this near the top of ~/.mailfilter, which must have mode 600.
#
{teaching}
SHELL=/bin/sh
{default}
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
_MAILDROP_DEFAULT = """
# Good mail goes to your Maildir, and not to the system's mbox, unless you set DEFAULT yourself.
if ($DEFAULT =~ /^\\/var\\/(spool\\/)?mail\\/.*[^\\/]$/)
  DEFAULT={inbox}
"""
_MAILDROP_RULE = """\
  if (/^X-Spamnb: {verdict}/)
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


def recipe(
    agent: str, program: list[str], model: str, classes: Sequence[str], junk: str | None
) -> str:
    """Word the rules for procmail or maildrop. `classes` are the model's extra ones."""
    maildir = os.path.expanduser("~/Maildir")
    junk = os.path.expanduser(junk or (f"{maildir}/.Junk/" if os.path.isdir(maildir) else "Junk"))
    parent, name = os.path.split(junk.rstrip("/"))
    # A relative path starts at the home folder, and a bare name at the user's usual Maildir.
    account = os.path.join(os.path.expanduser("~"), parent or "Maildir")
    inboxes = (os.path.join(account, each, "") for each in ("", "INBOX", "Inbox"))
    inbox = next(filter(is_maildir, inboxes), None) if junk.endswith("/") else None
    can_sort = inbox or (junk.endswith("/") and name.startswith("."))
    folders = {f"{key};": each for key, each in {SPAM: junk, **beside(junk, classes)}.items()}
    if unsure := saved.unsure_folder(account, model):
        # The user may have given `sort` a path, or a part of an existing folder's name.
        found = roles.unsure_folders(Maildirs(account).folders(), unsure) if inbox else []
        new = per_user.dotted(unsure) if name.startswith(".") else unsure
        unsure = found[0].place if len(found) == 1 else new
        folders[_DOUBTFUL] = os.path.join(parent, unsure) + "/" * junk.endswith("/")
    teaching = _teaching(program, model, account, name) if can_sort else _WITHOUT_SORT
    command, label = filter_command(program, model), _ADD_LABEL
    if agent == "procmail":
        form, rule = _PROCMAIL, _procmail_rule
        default = _PROCMAIL_DEFAULT.format(inbox=shlex.quote(inbox)) if inbox else ""
    else:
        form, rule, label, command = _MAILDROP, _maildrop_rule, quote(label), quote(command)
        default = _MAILDROP_DEFAULT.format(inbox=quote(inbox)) if inbox else ""
    rules = "".join(starmap(rule, folders.items()))
    return form.format(teaching=teaching, default=default, filter=command, rules=rules, label=label)


def _teaching(program: list[str], model: str, account: str, junk: str) -> str:
    """Word the comment with the cron line. `junk` is the name of that folder in the account."""
    command, make_junk = [*program, "sort", account, "--model", model], ""
    if role_by_name(junk.rpartition(".")[2]) != JUNK:  # `sort` must be told, and must find it
        folder = os.path.realpath(os.path.join(account, junk))
        command += ["--junk", folder]
        make_junk = _make_maildir(folder + "/") + " && "
    cron = services.cron_command(command, {}, os.path.expanduser("~/.local/state/spamnb/sort.log"))
    return _SORT_FROM_CRON.format(by_hand=make_junk + shlex.join(command), cron=cron)


def _make_maildir(folder: str) -> str:
    return shlex.join(["mkdir", "-p", "--", *(folder + name for name in ("cur", "new", "tmp"))])


def beside(junk: str, classes: Sequence[str]) -> dict[str, str]:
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
