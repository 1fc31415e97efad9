"""The configurations that `spamnb setup` prints.

They test for spam and unsure, never for ham: procmail reads the body of CRLF mail as header,
so a forged verdict must gain the sender nothing.
"""

import os
import re
import shlex

from spamnb.errors import SpamnbError

AGENTS = ("procmail", "maildrop", "dovecot")
DOVECOT_FOLDER = "/etc/dovecot/spamnb"
# formail and reformail would also rewrite line ends and `From ` lines.
_ADD_LABEL = r"sed '1,2s/^X-Spamnb: unsure;[[:print:]]*\(.*\)/&\nX-Label: unsure\1/'"

_PROCMAIL = """\
# spamnb: put this near the top of ~/.procmailrc.
SHELL=/bin/sh

# With the w flag, a failure leaves the mail as it was, to be delivered unfiltered.
:0fw
| {filter}

:0{lock}
* ^X-Spamnb: spam;
{junk}

# Unsure mail stays in the inbox, with a label that mail clients can show.
:0fhw
* ^X-Spamnb: unsure;
| {label}
"""

_MAILDROP = """\
# spamnb: put this near the top of ~/.mailfilter, which must have mode 600.
SHELL=/bin/sh

# Inside exception, a failure leaves the mail as it was, to be delivered unfiltered.
exception {{
  xfilter {filter}

  if (/^X-Spamnb: spam;/)
  {{{create}
    to {junk}
  }}

  # Unsure mail stays in the inbox, with a label that mail clients can show.
  if (/^X-Spamnb: unsure;/)
  {{
    xfilter {label}
  }}
}}
"""

_DOVECOT = """\
# spamnb for Dovecot 2.3 with Pigeonhole. Save each part under the name above it, then run:
#   chmod 755 {folder}/bin/spamnb && doveadm reload && sievec {folder}

# ==> /etc/dovecot/conf.d/99-spamnb.conf
protocol lda {{
  mail_plugins = $mail_plugins sieve
}}
protocol lmtp {{
  mail_plugins = $mail_plugins sieve
}}
protocol imap {{
  mail_plugins = $mail_plugins imap_sieve
}}
plugin {{
  sieve_plugins = sieve_imapsieve sieve_extprograms
  sieve_global_extensions = +vnd.dovecot.filter +vnd.dovecot.pipe
  sieve_filter_bin_dir = {folder}/bin
  sieve_pipe_bin_dir = {folder}/bin
  sieve_before = {folder}/deliver.sieve

  imapsieve_mailbox1_name = {junk}
  imapsieve_mailbox1_causes = COPY APPEND
  imapsieve_mailbox1_before = file:{folder}/learn-spam.sieve
  imapsieve_mailbox2_name = *
  imapsieve_mailbox2_from = {junk}
  imapsieve_mailbox2_causes = COPY
  imapsieve_mailbox2_before = file:{folder}/learn-ham.sieve
}}

# ==> {folder}/bin/spamnb
#!/bin/sh
# This runs as the mailbox's user. Without --model, each user has a model in their own home.
exec {program} "$@" --model {model}

# ==> {folder}/deliver.sieve
require ["vnd.dovecot.filter", "fileinto", "mailbox", "imap4flags"];
# If the filter fails, the mail is delivered unfiltered.
if filter "spamnb" ["filter"] {{
  if header :matches "X-Spamnb" "spam;*" {{
    fileinto :create {junk};
    stop;
  }}
  if header :matches "X-Spamnb" "unsure;*" {{
    addflag ["\\\\Flagged", "$Unsure"];
  }}
}}

# ==> {folder}/learn-spam.sieve
require ["vnd.dovecot.pipe", "copy", "imapsieve"];
pipe :copy "spamnb" ["learn", "--spam", "--quiet"];

# ==> {folder}/learn-ham.sieve
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment"];
# Deleting spam doesn't make it ham. Add your own name for the trash folder if it is not here.
if not anyof (
  environment :is "imap.mailbox" {junk},
  environment :matches "imap.mailbox" ["Trash", "*.Trash", "*/Trash", "Deleted*", "*.Deleted*"]
) {{
  pipe :copy "spamnb" ["learn", "--ham", "--quiet"];
}}
"""


def filter_command(program: list[str], model: str) -> str:
    return shlex.join([*program, "filter", "--model", model])


def recipe(agent: str, program: list[str], model: str, junk: str | None) -> str:
    for path in (*program, model, junk or ""):
        if re.search(r"[\x00-\x1f\x7f]", path):
            raise SpamnbError(
                f"{path} has a control character, which no recipe can hold; rename it"
            )
    if agent == "dovecot":
        return _DOVECOT.format(
            folder=DOVECOT_FOLDER,
            junk=_quote(junk or "Junk", '"'),
            program=shlex.join(program),
            model=shlex.quote(model),
        )
    maildir = os.path.expanduser("~/Maildir")
    junk = os.path.expanduser(junk or (f"{maildir}/.Junk/" if os.path.isdir(maildir) else "Junk"))
    is_maildir = junk.endswith("/")
    command = filter_command(program, model)
    if agent == "procmail":
        lock = "" if is_maildir else ":"
        return _PROCMAIL.format(filter=command, lock=lock, junk=shlex.quote(junk), label=_ADD_LABEL)
    create = ""
    if is_maildir:  # unlike procmail, maildrop doesn't make one
        folders = [junk + name for name in ("cur", "new", "tmp")]
        create = f"\n    system {_quote(shlex.join(['mkdir', '-p', '--', *folders]))}"
    return _MAILDROP.format(
        filter=_quote(command), create=create, junk=_quote(junk), label=_quote(_ADD_LABEL)
    )


def _quote(text: str, mark: str = "'") -> str:
    """For maildrop, which expands $ and ` inside double quotes, or with mark='"' for Sieve."""
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
