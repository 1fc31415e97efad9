"""Work out what each of an account's folders is for, and find the folders that the user names."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from spamnb.errors import SpamnbError
from spamnb.frozen.identity import digest
from spamnb.score.verdict import SPAM, UNSURE
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.settings.options import USUAL_UNSURE
from spamnb.stores import folders as names
from spamnb.stores.folders import ALL, DRAFTS, HAM, INBOX, JUNK, SENT, TRASH, VIEW

CHOICES = {"ham": HAM, "junk": JUNK, "sent": SENT, "ignore": VIEW}
"""The roles that the user may give, by their names on the command line."""
CHOICE_OF = {role: choice for choice, role in CHOICES.items()}
TEACHING = (INBOX, JUNK, HAM, ALL, UNSURE)
"""The roles whose mail can become lessons. Of other mail, only the header is read."""
# A subfolder of Junk is ignored, since it may as well be "Not spam" as "Old".
_OF_SUBFOLDERS = {TRASH: TRASH, DRAFTS: DRAFTS, SENT: SENT, VIEW: VIEW, JUNK: VIEW, UNSURE: VIEW}
_GMAIL = ("[Gmail]", "[Google Mail]")  # whatever else it keeps here is a view


def assign_roles(
    folders: Iterable[Folder], chosen: Mapping[Folder, str], inferred: Mapping[Folder, str]
) -> dict[Folder, str]:
    """Give each folder its role. The first of these that says anything decides:

    the user's choice, the store's word, the parent's role, the folder's name, and the role that
    it had under a former name.
    """
    roles = dict.fromkeys(folders, HAM)
    by_name = {folder.name: folder for folder in roles}

    def role_of(name: str) -> str:
        folder = by_name.get(name, Folder(name, ""))  # a parent need not be a folder itself
        parent, _, own = name.rpartition("/")
        inherited = _OF_SUBFOLDERS.get(role_of(parent)) if parent else None
        named = names.role_by_name(own)
        if given := chosen.get(folder) or folder.declared or inherited:
            return given
        if named != HAM:
            return named
        is_view = parent in _GMAIL or names.speaks_of_spam(own)
        return inferred.get(folder) or (VIEW if is_view else HAM)

    roles = {folder: role_of(folder.name) for folder in roles}
    # Bulk is Yahoo's Junk. Beside another Junk it may as well hold newsletters.
    if JUNK not in roles.values() and (bulk := by_name.get("Bulk")) and bulk not in chosen:
        roles[bulk] = JUNK
    return roles


def is_mere_view(folder: Folder) -> bool:
    """Say whether the store or the name shows that no mail is ever kept in this folder.

    Such a folder may be vast, or another person's, so it is not even listed.
    """
    parent, _, own = folder.name.rpartition("/")
    named = names.role_by_name(own)
    return (folder.declared or named) == VIEW or (parent in _GMAIL and named == HAM)


def likeliest_junk(candidates: Iterable[Folder]) -> Folder | None:
    """Choose among several junk folders: by the store's word, then by name, then the topmost."""

    def doubt(folder: Folder) -> tuple[bool, bool, int, str]:
        named = names.role_by_name(folder.name.rpartition("/")[2])
        levels = folder.name.removeprefix("INBOX/").count("/")
        return folder.declared != JUNK, named != JUNK, levels, folder.name

    return min(candidates, key=doubt, default=None)


def matching(folders: Collection[Folder], name: str) -> list[Folder]:
    """Give the folders with a name: as shown, as the store spells it, or without parents."""
    wanted = unicodedata.normalize("NFC", name).rstrip("/")
    loosely = "/" + wanted.casefold().replace(".", "/").lstrip("/")
    return [one for one in folders if wanted in (one.name, one.place)] or [
        one for one in folders if f"/{one.name}".casefold().replace(".", "/").endswith(loosely)
    ]


def unsure_folders(folders: Collection[Folder], name: str) -> list[Folder]:
    """Give the folders that may be the unsure one.

    A subfolder is not, if it only happens to have the usual name, or has been moved to Trash.
    """
    return [
        one
        for one in matching(folders, name)
        if name in (one.name, one.place)
        or "/" not in one.name.removeprefix("INBOX/")
        or (name != USUAL_UNSURE and assign_roles(folders, {}, {})[one] != TRASH)
    ]


def find(folders: Collection[Folder], name: str) -> Folder:
    """Find the one folder that a name means."""
    found = matching(folders, name)
    if len(found) != 1:
        ours = ", ".join(folder.name for folder in found or folders)
        raise SpamnbError(f"no single folder is called {name!r}; create it, or choose from: {ours}")
    if found[0].declared == INBOX:
        raise SpamnbError("the inbox cannot have another role; name a different folder")
    return found[0]


def check_can_be_filed_in(folder: Folder, role: str) -> None:
    """Refuse a folder for --file or --unsure that is meant for something else."""
    if role not in (HAM, VIEW):
        raise SpamnbError(
            f"{folder.name} has the role {role}, so that mail cannot go there; name another folder"
        )


def class_named_like(folder_name: str, classes: Iterable[str]) -> str | None:
    """Find the extra class that has this folder's name, in the singular or the plural."""
    own = {_plain(name).removesuffix("s") for name in (folder_name, folder_name.split("/")[-1])}
    return next((c for c in classes if c not in (HAM, SPAM) and c.removesuffix("s") in own), None)


def new_class_name(folder_name: str, taken: Collection[str]) -> str:
    """Make a class's name from a folder's. It goes into a header, so it must be plain ASCII."""
    plain = _plain(folder_name)
    name = plain[:25]
    if not name[:1].isalpha() or name == HAM or name.startswith((SPAM, UNSURE)):
        name = f"folder-{name}"[:25].rstrip("-")
    if name in taken or not plain or len(plain) > 25:
        name += "-" + digest(folder_name.encode(errors="replace")).hex()[:6]
    return name


def _plain(folder_name: str) -> str:
    letters = unicodedata.normalize("NFKD", folder_name.removeprefix("INBOX/").casefold())
    unaccented = "".join(each for each in letters if not unicodedata.combining(each))
    return "-".join(re.findall(r"[a-z0-9_]+", unaccented))
