"""The Sieve scripts, which are the same for every version of Dovecot."""

from collections.abc import Mapping

from spamnb.score.verdict import SPAM
from spamnb.setup.quoting import quote
from spamnb.stores import folders

_SCRIPTS = """\
# ==> {folder}/deliver.sieve
require ["vnd.dovecot.filter", "fileinto", "mailbox", "imap4flags"];
# If the filter fails, the mail is delivered unfiltered.
if filter "spamnb" ["filter"] {{
{rules}\
  if header :matches "X-Spamnb" "unsure;*" {{
    addflag ["\\\\Flagged", "$Unsure"];
  }}
}}

# ==> {folder}/learn-spam.sieve
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "imap4flags"];
if environment :is "imap.mailbox" {junk} {{
{unless_by_sort}
  pipe :copy "spamnb" ["learn", "--queue", "--spam", "--quiet"];
}}

# ==> {folder}/learn-ham.sieve
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment"];
require ["variables", "regex", "special-use", "imap4flags"];
if environment :is "imap.cause" "COPY" {{
{unless_by_sort}
}}
if environment :regex "imap.mailbox" "^(INBOX[./])?([^./]*).*$" {{
  set "mailbox" "${{0}}";
  set "top" "${{2}}";
}}
if environment :regex "imap.mailbox" "[^./]*$" {{
  set "leaf" "${{0}}";
}}
# Some clients move mail by append and expunge. Then only the verdict shows that it was in Junk.
if allof (environment :is "imap.cause" "APPEND", anyof (
  not header :matches "X-Spamnb" "spam;*",
  string :comparator "i;ascii-casemap" :contains "${{mailbox}}" ["spam", "junk"]
)) {{
  stop;
}}
# Deleting spam doesn't make it ham, and nor does moving it to another folder for spam.
if not anyof (
  string :is "${{mailbox}}" {junk},
  specialuse_exists "${{mailbox}}" "\\\\Trash",
  specialuse_exists "${{mailbox}}" "\\\\Junk",
  string :comparator "i;ascii-casemap" :matches ["${{top}}", "${{leaf}}"] [
{names}
  ]
) {{
  pipe :copy "spamnb" ["learn", "--queue", "--ham", "--quiet"];
}}
"""
_UNLESS_BY_SORT = """\
  # `spamnb sort` sets this keyword each time that it moves unread mail, which teaches nothing.
  # The keyword is exchanged here, so that the user's next move of the message does teach.
  if allof (hasflag "$SpamnbMoved", not hasflag "\\\\Seen") {
    removeflag "$SpamnbMoved";
    addflag "$SpamnbSorted";
    stop;
  }"""
_RULE = """\
  if header :matches "X-Spamnb" "{verdict};*" {{
    fileinto :create {mailbox};
    stop;
  }}
"""


def scripts(folder: str, junk: str, class_folders: Mapping[str, str]) -> str:
    rules = "".join(
        _RULE.format(verdict=verdict, mailbox=quote(mailbox, '"'))
        for verdict, mailbox in {SPAM: junk, **class_folders}.items()
    )
    names = ["deleted*", *folders.NAMES[folders.TRASH], *folders.NAMES[folders.JUNK]]
    lines = ["   "]
    for spelling in (quote(each, '"') for name in names for each in _spellings(name)):
        if len(lines[-1]) + len(spelling) > 96:
            lines.append("   ")
        lines[-1] += f" {spelling},"
    return _SCRIPTS.format(
        folder=folder,
        rules=rules,
        junk=quote(junk, '"'),
        names="\n".join(lines)[:-1],
        unless_by_sort=_UNLESS_BY_SORT,
    )


def _spellings(name: str) -> list[str]:
    """List a name's usual capitalisations, since Sieve ignores case in ASCII only."""
    forms = name.title(), name.capitalize(), name
    return list({form.encode().lower(): form for form in forms}.values())
