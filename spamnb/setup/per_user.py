"""A filter for each user of a server: cron runs `sort` on every Maildir, as its owner.

Delivery stays as it is, so this is the same for Dovecot and for Postfix.
"""

import glob
import os
import shlex

from spamnb.errors import SpamnbError
from spamnb.setup.dovecot import check_folder_name
from spamnb.setup.quoting import quote
from spamnb.setup.site import Site

USUAL_MAILDIRS = "/home/*/Maildir"
SCRIPT = "/usr/local/sbin/spamnb-sort-all"

_RECIPE = """\
# A spam filter for each user, in {pattern}. Save each part under the name above it, then run:
#   chmod 755 {script}{restart}
# If you had set up one filter for everyone, take that out first: it would overrule each user's own.

# ==> /etc/cron.d/spamnb
PATH=/usr/sbin:/usr/bin:/sbin:/bin
# Errors go to the system's log. The other output has users' subjects, so it is dropped.
* * * * * root {script} 2>&1 >/dev/null | logger -t spamnb

# ==> {script}
#!/bin/sh
# For each Maildir: learn from the user's folders, and file new spam. The model is kept inside it.
cd /
umask 077
status=0

as_owner() {{
  if [ "$(id -u)" = 0 ]; then
    set -- setpriv --reuid "$owner" --regid "$group" --clear-groups "$@"
  fi
  HOME=$maildir "$@"
}}

sort_maildir() {{
  # Of a symbolic link, this is the link's owner, so nobody can borrow another user's rights.
  owner=$(stat -c %u "$maildir") group=$(stat -c %g "$maildir")
  model=$maildir/spamnb.npz lock=$maildir/spamnb.cron.lock
  if [ "$owner" = 0 ]; then
    echo "$maildir belongs to root; give it to its user" >&2
    return 1
  fi
{start}{make_junk}\
  # If an earlier run is still at work here, go on to the next user.
  as_owner flock -n -E 0 "$lock" {program} sort "$maildir" --model "$model" --jobs 1{junk}
}}

for maildir in {maildirs}; do
  if [ -d "$maildir/cur" ]; then
    echo "Sorting $maildir"
    sort_maildir || {{ echo "$maildir was not sorted" >&2; status=3; }}
  fi
done
exit $status
"""

_START = """\
  # A new user gets a starter, which has no record of lessons and no rare words.
  [ -e "$model" ] || (
    scratch=$(mktemp -d) && trap 'rm -r "$scratch"' EXIT || exit
    {program} setup starter "$scratch/starter" --model {source} || exit
    copy='[ -e "$1" ] || {{ cat > "$1.new" && mv "$1.new" "$1"; }}'
    as_owner flock -n -E 0 "$lock" sh -c "$copy" sh "$model" < "$scratch/starter"
  ) || return
"""

_MAKE_JUNK = """\
  # `sort` needs this folder, and a new user does not have it yet.
  junk=$maildir/{dotted}
  [ -d "$maildir"/{plain} ] || as_owner mkdir -p "$junk/cur" "$junk/new" "$junk/tmp"
"""

_JUNK_FOLDER = """
# ==> /etc/dovecot/conf.d/99-spamnb.conf
# Every user sees a folder to move spam to.
namespace {namespace} {{
  inbox = yes
  mailbox {junk} {{
    auto = subscribe
    special_use = \\Junk
  }}
}}
"""


def recipe(
    program: list[str], pattern: str, source: str | None, junk: str | None, site: Site | None
) -> str:
    """Word the configuration. New users start from the model `source`. `site` is for Dovecot."""
    if junk and junk.startswith(("/", "~", ".")):
        raise SpamnbError(f"{junk} is a path; give --junk the folder's name, such as Spam")
    command = shlex.join(program)
    text = _RECIPE.format(
        pattern=pattern,
        script=SCRIPT,
        restart=" && systemctl restart dovecot" if site else "",
        start=_START.format(program=command, source=shlex.quote(source)) if source else "",
        make_junk=_make_junk(junk) if junk else "",
        program=command,
        junk=f" --junk {shlex.quote(junk)}" if junk else "",
        maildirs="*".join(part and shlex.quote(part) for part in pattern.split("*")),
    )
    if site:
        check_folder_name(junk or "", site)
        text += _JUNK_FOLDER.format(namespace=site.inbox_namespace, junk=quote(junk or "Junk", '"'))
    return text


def _make_junk(name: str) -> str:
    """Word the lines that create a folder in the usual layout, unless it exists in the other."""
    return _MAKE_JUNK.format(dotted=shlex.quote(dotted(name)), plain=shlex.quote(_on_disk(name)))


def dotted(name: str) -> str:
    """Give a folder's name as it is in the usual layout: Lists/Spam is .Lists.Spam."""
    return "." + _on_disk(name).replace("/", ".")


def _on_disk(name: str) -> str:
    from imapclient import imap_utf7  # here, or every command would wait for the import

    return str(imap_utf7.encode(name), "ascii")


def maildirs(pattern: str) -> list[str]:
    """List the Maildirs that the script would sort now."""
    paths = glob.glob("*".join(map(glob.escape, pattern.split("*"))))
    return sorted(path for path in paths if os.path.isdir(f"{path}/cur"))


def none_found(pattern: str) -> str:
    return f"no Maildir matches {pattern}; say where they are, as in --per-user '/var/vmail/*/*'"


def checked_pattern(pattern: str) -> str:
    """Refuse a pattern that the shell has expanded, and drop a final slash, which follows links."""
    if not (os.path.isabs(pattern) and "*" in pattern):
        example = "as in --per-user '/var/vmail/*/*', with the quotes"
        raise SpamnbError(f"{pattern} is not a full path with * for the user; give one, {example}")
    return os.path.normpath(pattern)
