"""An account as labelled mail, for `train` and `evaluate`. It is only read."""

from collections.abc import Iterator, Mapping, Sequence

from spamnb.decision.gtube import is_test_string
from spamnb.errors import SpamnbError
from spamnb.mail.headers import header_of
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting import events
from spamnb.sorting.accounts.access import Access, connected
from spamnb.sorting.accounts.account import DELETED, Account, Copy, Failure, Folder
from spamnb.sorting.events import Event, EventKind, Report, Topic
from spamnb.sorting.message import CopySeen, Place
from spamnb.sorting.rules import moves, roles, traces
from spamnb.sorting.rules.first_sight import label_as_found
from spamnb.sorting.rules.moves import Sighting
from spamnb.sorting.rules.sample import interleaved
from spamnb.sorting.settings import saved
from spamnb.sorting.settings.options import Choices
from spamnb.stores.folders import JUNK, VIEW
from spamnb.stores.reader import Mail

_CURES = {
    HAM: "only read mail counts in the inbox",
    SPAM: "name the folder that has it with --junk",
}


def labelled_mail(access: Access, report: Report) -> Iterator[Mail]:
    """Read an account's mail with the labels that a first run of `sort` would give it."""
    account, lacking = access.account(), dict(_CURES)
    with connected(account):
        found = account.folders()
        said = known.choices if (known := saved.saved_as(account.name)) else Choices()
        named = access._replace(junk=said.junk, roles=said.roles).choices
        chosen = {f: role for name, role in named.items() for f in roles.matching(found, name)}
        if said.unsure:
            chosen |= dict.fromkeys(roles.unsure_folders(found, said.unsure), UNSURE)
        chosen |= {roles.find(found, name): role for name, role in access.choices.items()}
        role_of = roles.assign_roles(found, chosen, {})
        for folder, role in role_of.items():
            report(Event(EventKind.FOLDER, {"folder": folder.name, "role": role}))
        seen = _without_labels(account, role_of, report)
        spam = [copy for copy in seen if seen[copy].place.role == JUNK]
        wanted = [copy for copy in seen if seen[copy].place.role != JUNK]
        for mail in account.download(interleaved(wanted, spam)):
            (folder, key), (place, flags, *_) = mail.copy, seen[mail.copy]
            if isinstance(mail, Failure):
                values = {"folder": folder.name, "key": key, "count": 1, "cause": mail.cause}
                report(events.note(Topic.CANNOT_READ, **values))
            elif is_test_string(mail.raw):
                continue
            elif label := mail.raw and label_as_found(place, flags, header_of(mail.raw)):
                lacking.pop(label, None)
                yield Mail(f"{folder.name}:{key}", mail.raw, label)
    for label, cure in lacking.items():
        raise SpamnbError(f"there is no {label} in {account.name}; {cure}")


def _without_labels(
    account: Account, role_of: Mapping[Folder, str], report: Report
) -> dict[Copy, Sighting]:
    """List the copies that can teach, without those that only label mail which lies elsewhere."""
    copies: dict[Copy, CopySeen] = {}
    for folder, role in role_of.items():
        if role != VIEW:
            listing = account.listing(folder)
            if listing.unlisted:
                report(events.note(Topic.CUT_SHORT, folder=folder.name, count=listing.unlisted))
            for key, flags in (listing.flags or {}).items():
                if not flags & DELETED:
                    copies[Copy(folder, key)] = CopySeen(0, key, Place(role), flags, 0)
    found: dict[Copy, Sighting] = {}
    for alike in _by_fingerprint(account, list(copies)):
        seen = moves.sighting(copies[copy] for copy in alike)
        if seen and seen.place.role in roles.TEACHING:
            found |= {copy: seen for copy in alike if copies[copy].place == seen.place}
    return found


def _by_fingerprint(account: Account, copies: Sequence[Copy]) -> list[list[Copy]]:
    groups: dict[bytes | Copy, list[Copy]] = {}
    for found in account.summaries(copies):
        if isinstance(found, Failure):  # its download will report it
            groups[found.copy] = [found.copy]
        else:
            fingerprint = traces.fingerprint(found, header_of(found.header))
            groups.setdefault(fingerprint, []).append(found.copy)
    return list(groups.values())
