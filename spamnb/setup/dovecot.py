"""Dovecot's configuration, in each version's syntax, added to what the site already has."""

import math
import os
import re
import shlex
from collections.abc import Mapping
from itertools import count

from spamnb.errors import SpamnbError
from spamnb.meaning.source import MEMORY_MB
from spamnb.setup import sieve
from spamnb.setup.quoting import quote
from spamnb.setup.site import Site

FOLDER = "/etc/dovecot/spamnb"
SERVICES = ("imap", "lmtp")
"""The services of Dovecot that run spamnb."""

_OPENING = """\
# spamnb for Dovecot {version} with Pigeonhole. Save each part under the name above it, then run:
#   chmod 755 {wrappers} && sievec {folder} && systemctl restart dovecot
# A reload is not enough.
# Everyone shares this filter. For one each, see `spamnb setup dovecot --per-user`.
{unread}
# ==> /etc/dovecot/conf.d/99-spamnb.conf
# Many clients hide a folder that is not subscribed, such as a Junk that Sieve has created.
lda_mailbox_autosubscribe = yes
"""

_UNREAD = """\
#
# This site's settings could not be read, and the ones below replace any of the same name. Print
# this again as root on the mail server, or look at `doveconf -n` and merge them yourself: join
# lists, take the next free numbers, and keep your own bin_dir, putting the spamnb script in it.
"""

_PLUGINS = {"lda": "sieve", "lmtp": "sieve", "imap": "imap_sieve"}
_LOAD_PLUGIN = {
    "2.3": "protocol {} {{\n  mail_plugins = $mail_plugins {}\n}}\n",
    "2.4": "protocol {} {{\n  mail_plugins {{\n    {} = yes\n  }}\n}}\n",
}
_SETTINGS = {
    "2.3": """\
plugin {{
  sieve_plugins = {plugins}
  sieve_global_extensions = {extensions}
  sieve_filter_bin_dir = {filter_bin}
  sieve_pipe_bin_dir = {pipe_bin}
  {before} = {folder}/deliver.sieve

  # Of two rules for the same plain name, Dovecot skips the second. The wildcards avoid that.
  {spam_rule}_name = {junk_pattern}
  {spam_rule}_causes = COPY APPEND
  {spam_rule}_before = file:{folder}/learn-spam.sieve
  {ham_rule}_name = **
  {ham_rule}_from = {junk}
  {ham_rule}_causes = COPY
  {ham_rule}_before = file:{folder}/learn-ham.sieve
  {append_rule}_name = **
  {append_rule}_causes = APPEND
  {append_rule}_before = file:{folder}/learn-ham.sieve
}}
""",
    "2.4": """\
sieve_plugins {{
  sieve_imapsieve = yes
  sieve_extprograms = yes
}}
sieve_global_extensions {{
{extension_lines}}}
sieve_filter_bin_dir = {filter_bin}
sieve_pipe_bin_dir = {pipe_bin}
sieve_script spamnb {{
  type = before
  path = {folder}/deliver.sieve
}}
mailbox {junk} {{
  sieve_script spamnb-spam {{
    type = before
    cause = copy append
    path = {folder}/learn-spam.sieve
  }}
}}
imapsieve_from {junk} {{
  sieve_script spamnb-ham {{
    type = before
    cause = copy
    path = {folder}/learn-ham.sieve
  }}
}}
sieve_script spamnb-append {{
  type = before
  cause = append
  path = {folder}/learn-ham.sieve
}}
""",
}

_MEMORY = """\
service {service} {{
  vsz_limit = {megabytes} M
}}
"""

_WRAPPER = """
# ==> {path}
#!/bin/sh
# This runs as the mailbox's user, who must be able to write to the model and its folder.
exec {program} "$@" --model {model}
"""


def check_folder_name(name: str, site: Site) -> None:
    if misread := re.search(r"[%$*?]" if site.version == "2.3" else r'[%$*?"]', name):
        raise SpamnbError(f"Dovecot would misread {name}; use a name without {misread[0]}")


def recipe(
    program: list[str],
    model: str,
    junk: str,
    site: Site,
    class_folders: Mapping[str, str],
    folder: str = FOLDER,
) -> str:
    """Word the settings and the scripts for one filter that everyone shares."""
    check_folder_name(junk, site)
    section = "plugin/" if site.version == "2.3" else ""
    bins = {
        f"{use}_bin": site.get(f"{section}sieve_{use}_bin_dir") or f"{folder}/bin"
        for use in ("filter", "pipe")
    }
    wrappers = list(dict.fromkeys(os.path.join(each, "spamnb") for each in bins.values()))
    unread, megabytes = _UNREAD if site.settings is None else "", megabytes_needed(model)
    parts = [
        _OPENING.format(
            version=site.version, wrappers=shlex.join(wrappers), folder=folder, unread=unread
        ),
        *(_LOAD_PLUGIN[site.version].format(*each) for each in _PLUGINS.items()),
        _SETTINGS[site.version].format(
            folder=folder,
            junk=quote(junk, '"'),
            junk_pattern=quote(junk + "*", '"'),
            **bins,
            **_beside_the_sites_own(site, folder),
        ),
        "# `learn` holds the whole model. The limit is on address space, and reserves no memory.\n",
        *(
            _MEMORY.format(service=service, megabytes=max(megabytes, site.megabytes(service)))
            for service in SERVICES
            if site.megabytes(service) < math.inf
        ),
        *(
            _WRAPPER.format(path=path, program=shlex.join(program), model=shlex.quote(model))
            for path in wrappers
        ),
    ]
    return "".join(parts) + "\n" + sieve.scripts(folder, junk, class_folders)


def megabytes_needed(model: str) -> int:
    """Estimate the address space for the encoder, and for `learn` after the model has doubled.

    `learn` needs three times the size of the model's file.
    """
    size = os.path.getsize(model) >> 20 if os.path.isfile(model) else 0
    return MEMORY_MB + 6 * size


def _beside_the_sites_own(site: Site, folder: str) -> dict[str, str]:
    """Choose values that keep the site's own settings working.

    In 2.3 the last assignment wins, and a gap ends a numbered series.
    """

    def joined(name: str, ours: str) -> str:
        return " ".join(dict.fromkeys([*site.get(f"plugin/{name}").split(), *ours.split()]))

    def is_ours(name: str) -> bool:
        return f"{folder}/" in site.get(f"plugin/{name}")

    # Users' scripts cannot use a global extension, so one that they already have is left out.
    for_users = site.get("plugin/sieve_extensions", site.get("sieve_extensions")).replace("+", "")
    extensions = [
        each
        for each in ("vnd.dovecot.filter", "vnd.dovecot.pipe", "special-use")
        if each not in for_users.split() and site.get(f"sieve_extensions/{each}") != "yes"
    ]
    befores = (f"sieve_before{number if number > 1 else ''}" for number in count(1))
    rules = (
        rule
        for rule in map("imapsieve_mailbox{}".format, count(1))
        if not site.get(f"plugin/{rule}_name") or is_ours(f"{rule}_before")
    )
    return {
        "plugins": joined("sieve_plugins", "sieve_imapsieve sieve_extprograms"),
        "extensions": joined("sieve_global_extensions", " ".join(f"+{e}" for e in extensions)),
        "extension_lines": "".join(f"  {each} = yes\n" for each in extensions),
        "before": next(each for each in befores if not site.get(f"plugin/{each}") or is_ours(each)),
        "spam_rule": next(rules),
        "ham_rule": next(rules),
        "append_rule": next(rules),
    }
