"""What is passed over inside a folder."""

import os
import re
from stat import S_ISDIR, S_ISREG

from spamnb.stores import files, flags, folders

MAILDIR_TMP = "in Maildir's tmp"
_INDEX = re.compile(
    r"(?i)^(?:dovecot[.-]|courierimap)|\.(?:msf|plist|emlxpart|lock|cmeta|dat|ibex\.index.*)$"
    r"|^(?:maildirfolder|maildirsize|subscriptions|table_of_contents)$"
)
_AROUND_A_NAME = re.compile(
    r"(?i)^(?:inbox|\[gmail\]|\[google mail\])\.|(?:\.(?:mbox|mbx|sbd|imapmbox|gz|bz2|xz|zst))+$"
)


def why_skip(path: str, mode: int, in_maildir_root: bool) -> str:
    name = os.path.basename(path)
    if S_ISDIR(mode):
        if in_maildir_root and name not in ("cur", "new"):
            return MAILDIR_TMP if name == "tmp" else "Maildir subfolder"
        if name == "Attachments" and os.path.isdir(os.path.join(path, "..", "Messages")):
            return "Apple Mail's attachments"
        # A model may be kept among mail, and these folders beside it hold mail of every class.
        model, ending = os.path.splitext(path)
        if ending in (".lessons", ".queue", ".training") and (
            model.endswith(".npz") or os.path.isfile(model + ".lock")
        ):
            return "folder of a model's waiting lessons"
        return "hidden folder" if name.startswith(".") else ""
    if not S_ISREG(mode):
        return files.NOT_MAIL
    # An mbox may have an index's name, such as `Subscriptions`.
    if in_maildir_root or name.startswith(".") or (_INDEX.search(name) and not files.is_mbox(path)):
        return "index or hidden file"
    return flags.name_flag(name)


def is_junk_or_trash(path: str, mode: int) -> bool:
    """Whether it is a folder or an mbox with such a name."""
    name = _AROUND_A_NAME.sub("", os.path.basename(path))
    special = folders.role_by_name(folders.readable_name(name)) in (folders.JUNK, folders.TRASH)
    return special and (S_ISDIR(mode) or files.is_mbox(path))
