"""The account's folders in one run: their records, the user's choices, and their roles."""

from collections.abc import Iterable, Set
from dataclasses import replace
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.sorting import events, roles
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.life import CopyChange
from spamnb.sorting.run import Run
from spamnb.sorting.state.folders import FolderRecord
from spamnb.sorting.traces import digest_of
from spamnb.stores.folders import HAM, INBOX, JUNK, UNSURE, VIEW, role_by_name, speaks_of_spam
from spamnb.text import printable

_FEWEST_TO_RECOGNISE = 5


class Contents(NamedTuple):
    """What a folder held, by which it is known again under a new name or with new keys."""

    record: FolderRecord
    keys: Set[str]
    messages: Set[int]


class Layout:
    """Pairs each folder that the account has now with its record in the state."""

    def __init__(self, run: Run, folders: Iterable[Folder]) -> None:
        self._run, self._state = run, run.state
        known = {record.digest: record for record in self._state.folders.all()}
        self.records: dict[Folder, FolderRecord] = {}
        for folder in folders:
            digest = digest_of(folder.place)
            record = known.pop(digest, None) or self._state.folders.add(digest)
            if not record.role:  # the name was out of use, and what it once held says nothing
                record.inferred = ""
            record.name, self.records[folder] = printable(folder.name), record
        self.folders = {record.id: folder for folder, record in self.records.items()}
        self.gone = [record for record in known.values() if record.role]
        self._before = {folder: replace(record) for folder, record in self.records.items()}
        self.new_classes: list[str] = []
        """Those of the folders that were given to --file for the first time."""

    def apply_choices(self) -> None:
        """Remember the roles that the user gave, and the folders to file in."""
        options, requests = self._run.options, self._run.requests
        for name, role in options.access.choices.items():
            if folder := self._find(name):
                self._choose(folder, role)
                if name == options.access.junk:
                    self._state.facts.junk = self.records[folder].digest.hex()
        dropped = list(map(self._find, requests.unfile))
        for folder, record in self.records.items():
            if folder in dropped:
                record.files_as = ""
            if record.role == UNSURE and (requests.unsure or folder in dropped):
                self._choose(folder, VIEW)
        self._assign_roles()
        for name in (*options.file, *requests.file):
            if (folder := self._find(name, to_file_in=True)) and folder not in dropped:
                self._file_in(folder)
        if requests.unsure_folder and (
            folder := self._find(requests.unsure_folder, to_file_in=True)
        ):
            self._choose(folder, UNSURE)
        self._assign_roles()

    def _find(self, name: str, to_file_in: bool = False) -> Folder | None:
        """Find a folder. One that accounts.toml names may be of no use, and must stop nothing."""
        try:
            folder = roles.find(self.records, name)
            if to_file_in:
                roles.check_can_be_filed_in(folder, self.records[folder].role)
        except SpamnbError:
            if not self._run.options.name or name in self._run.requests.file:
                raise
            self._run.report(events.note(Topic.NO_SUCH_FOLDER, folder=name))
            return None
        return folder

    def _choose(self, folder: Folder, role: str) -> None:
        if self.records[folder].chosen != role:
            self.records[folder].chosen = role
            for other, record in self.records.items():  # its subfolders now follow it
                if other.name.startswith(f"{folder.name}/"):
                    record.inferred = ""

    def _file_in(self, folder: Folder) -> None:
        record = self.records[folder]
        if record.role == VIEW:
            self._choose(folder, HAM)
        if not record.files_as:
            used = {each.files_as for each in self.records.values()}
            classes = self._run.learner.model.classes
            taught = roles.class_named_like(folder.name, set(classes) - used)
            name = roles.new_class_name(folder.name, used)
            record.files_as = name if name in classes else taught or name
            self.new_classes.append(record.files_as)

    def _assign_roles(self) -> None:
        chosen = {folder: each.chosen for folder, each in self.records.items() if each.chosen}
        inferred = {folder: each.inferred for folder, each in self.records.items() if each.inferred}
        for folder, role in roles.assign_roles(self.records, chosen, inferred).items():
            self.records[folder].role = role
            self._state.folders.save(self.records[folder])

    def follow_renames(self, lost: Iterable[Contents], fresh: list[Contents]) -> None:
        """Let the new folder that holds most of a lost one's mail take its role and its class."""
        for old in lost if fresh else ():
            new = max(fresh, key=lambda each: _shared(old, each))
            if _is_same_folder(old, new):
                self._state.messages.mark_changed(new.messages & old.messages, CopyChange.RESTORED)
                if new.record.id != old.record.id and old.record.role != INBOX:
                    new.record.inferred = _own_role(old.record)
                    new.record.files_as = new.record.files_as or old.record.files_as
        self._assign_roles()

    def ignore(self, folder: Folder) -> None:
        """Ignore a folder from now on, unless the user gives it a role."""
        self.records[folder].inferred = VIEW
        self._assign_roles()

    def note_new_roles(self) -> None:
        """Mark the messages of each folder whose role or class is not what it was."""
        for folder, record in self.records.items():
            was = self._before[folder]
            teaches = {was.role, record.role} & set(roles.TEACHING)
            if was.role and was.place != record.place and teaches:
                self._state.messages.mark_changed(
                    self._state.copies.messages_in(record.id), CopyChange.NEW_ROLE
                )

    def report(self, everything: bool) -> None:
        """Report the folders that are new or have another role; or all of them."""
        for folder, record in self.records.items():
            if everything or record.place != self._before[folder].place:
                values = {"folder": folder.name, "role": record.role}
                if record.place.folder_class:
                    values["class"] = record.files_as
                self._run.report(Event(EventKind.FOLDER, values))
                sounds_like_spam = speaks_of_spam(folder.name.rpartition("/")[2])
                if record.role == VIEW and not record.chosen and sounds_like_spam:
                    self._run.report(events.note(Topic.FOLDER_SOUNDS_LIKE_SPAM, folder=folder.name))
            self._before[folder] = replace(record)

    def destination(self, label: str) -> Folder | None:
        """Give the folder to which mail of a class is moved. Ham's is the inbox."""
        places = {folder: record.place for folder, record in self.records.items()}
        if label == HAM:
            return next(folder for folder, place in places.items() if place.role == INBOX)
        own = [folder for folder, place in places.items() if place.label == label]
        named = [each for each in own if self.records[each].digest.hex() == self._state.facts.junk]
        return roles.likeliest_junk(named or own)

    def has_default_junk(self) -> bool:
        """Say whether any folder would be Junk, if the user had given it no other role."""
        return JUNK in roles.assign_roles(self.records, {}, {}).values()


def _is_same_folder(old: Contents, new: Contents) -> bool:
    """Tell a folder that was renamed from one into which some mail was moved."""
    shared = _shared(old, new)
    if old.record.generation == new.record.generation:  # most of its mail may have expired
        return 2 * shared > min(len(old.keys), len(new.keys))
    return 2 * shared > len(old.keys) and shared >= _FEWEST_TO_RECOGNISE


def _own_role(record: FolderRecord) -> str:
    """Give the role that a folder takes along to a new name. One that its parent gave it stays."""
    parent, _, name = record.name.removeprefix("INBOX/").rpartition("/")
    role = record.chosen or record.inferred or (role_by_name(name) if parent else record.role)
    return "" if role == HAM else role


def _shared(old: Contents, new: Contents) -> int:
    return max(len(old.keys & new.keys), len(old.messages & new.messages))
