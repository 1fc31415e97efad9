"""The account's folders in one run: their records, the user's choices, and their roles."""

from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.history.deliveries import recent_deliveries
from spamnb.ledger.senders import key_of
from spamnb.sorting import events
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.message import CopyChange
from spamnb.sorting.rules import roles
from spamnb.sorting.settings import saved
from spamnb.sorting.settings.options import DIGEST_DAYS, OFF, USUAL_UNSURE, Choices
from spamnb.sorting.state.folders import FolderRecord
from spamnb.sorting.steps.context import Run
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
        self.folders: dict[int, Folder] = {}
        self._before: dict[Folder, FolderRecord] = {}
        for folder in folders:
            self._pair(folder, known.pop(key_of(folder.place), None))
        self.gone = [record for record in known.values() if record.role]
        self._as_saved: Choices | None = None
        self._unfound: set[str] = set()
        self.new_classes: list[str] = []
        """Those of the folders that were given to --file for the first time."""

    def _pair(self, folder: Folder, record: FolderRecord | None) -> None:
        record = record or self._state.folders.add(key_of(folder.place))
        if not record.role:  # the name was out of use, and what it once held says nothing
            record.inferred = ""
        record.name, self.records[folder] = printable(folder.name), record
        self.folders[record.id], self._before[folder] = folder, replace(record)

    def apply_choices(self) -> None:
        """Give the folders the roles that the user chose: in accounts.toml, then in this run."""
        run, facts = self._run, self._state.facts
        if run.saved:
            if facts.follows_saved:
                self._drop_all_but(run.saved.choices)
            self._apply(run.saved.choices, is_saved=True)
            self._as_saved = self._state.choices()
        access, requests = run.options.access, run.requests
        for folder in filter(None, map(self._find, requests.unfile)):
            self.records[folder].files_as = ""
            facts.unsure = "" if self.records[folder].chosen == UNSURE else facts.unsure
        given = Choices(access.junk, access.roles, requests.file, requests.unsure, requests.digest)
        self._apply(given, is_saved=False)
        facts.predates_unsure &= not (requests.unsure or facts.unsure)
        if facts.unsure is None:  # a folder of that name may be meant for something else
            usual = [self.records[f] for f in roles.unsure_folders(self.records, USUAL_UNSURE)]
            is_free = len(usual) < 2 and not any(each.chosen or each.files_as for each in usual)
            facts.unsure = USUAL_UNSURE if is_free else ""
        self._choose_unsure_folder()

    def _drop_all_but(self, choices: Choices) -> None:
        """Take back the choices that have been deleted from accounts.toml."""

        def named(names: Iterable[str]) -> set[Folder]:
            return {folder for name in names for folder in roles.matching(self.records, name)}

        filed_in, with_role = named(choices.file), named([*choices.roles, choices.junk or "\0"])
        for folder, record in self.records.items():
            record.files_as = record.files_as if folder in filed_in else ""
            record.chosen = record.chosen if folder in with_role or record.chosen == UNSURE else ""
        self._state.facts.digest_days = 0

    def _apply(self, choices: Choices, is_saved: bool) -> None:
        facts, find = self._state.facts, self._find_saved if is_saved else self._find
        junk = {choices.junk: JUNK} if choices.junk else {}
        for name, role in {**choices.roles, **junk}.items():
            if folder := find(name):
                self._choose(folder, role)
                facts.junk = self.records[folder].digest.hex() if name in junk else facts.junk
                facts.unsure = "" if folder in self._unsure_folders() else facts.unsure
        self._assign_roles()
        for name in choices.file:
            if folder := find(name, to_file_in=True):
                self._file_in(folder)
        if choices.unsure:
            facts.unsure = "" if choices.unsure == OFF else choices.unsure
        if choices.digest:
            facts.digest_days = DIGEST_DAYS[choices.digest]
        self._assign_roles()

    def _unsure_folders(self) -> list[Folder]:
        name = self._state.facts.unsure
        return roles.unsure_folders(self.records, name) if name else []

    @property
    def lacks_unsure_folder(self) -> bool:
        return bool(self._state.facts.unsure) and not self._unsure_folders()

    def _choose_unsure_folder(self) -> None:
        """A folder that is no longer the unsure one is ignored, since its mail was never sorted."""
        wanted = self._unsure_folders()
        for folder, record in self.records.items():
            if record.chosen == UNSURE and folder not in wanted:
                self._choose(folder, VIEW)
                self._warn_of_recipe(record)
        name = wanted[0].name if len(wanted) == 1 else self._state.facts.unsure or ""
        is_new = wanted and self.records[wanted[0]].chosen != UNSURE
        if is_new and (found := self._find_saved(name, to_file_in=True)):
            self._choose(found, UNSURE)
        self._assign_roles()

    def _warn_of_recipe(self, former_unsure: FolderRecord) -> None:
        if recent_deliveries(self._run.model.path):
            self._run.report(events.note(Topic.RECIPE_IS_OUTDATED, folder=former_unsure.name))

    def add(self, folder: Folder) -> None:
        """Take in the unsure folder, which has just been made."""
        gone = [each for each in self._state.folders.all() if each.digest == key_of(folder.place)]
        self._pair(folder, gone[0] if gone else None)
        self.gone = [each for each in self.gone if each.id != self.records[folder].id]
        self._assign_roles()
        self._choose_unsure_folder()

    def _find(self, name: str, to_file_in: bool = False) -> Folder:
        folder = roles.find(self.records, name)
        if to_file_in:
            roles.check_can_be_filed_in(folder, self.records[folder].role)
        return folder

    def _find_saved(self, name: str, to_file_in: bool = False) -> Folder | None:
        """A folder that accounts.toml names may be of no use, and that must stop nothing."""
        with suppress(SpamnbError):
            return self._find(name, to_file_in)
        self._unfound.add(name)
        return None

    def save_choices(self) -> None:
        """Write to accounts.toml what this run was told, and the new names of renamed folders."""
        run, facts = self._run, self._state.facts
        known = {record.name for record in self._state.folders.all()}
        for name in sorted(self._unfound - known):
            run.report(events.note(Topic.NO_SUCH_FOLDER, folder=name))
        if not run.saved or run.requests.dry_run:
            facts.follows_saved = False
            return
        choices, old, kept = self._state.choices(), run.saved.choices, self._unfound - known
        if choices == self._as_saved and facts.follows_saved:
            return
        unfound = Choices(
            old.junk if old.junk in kept else None,
            {name: role for name, role in old.roles.items() if name in kept},
            tuple(name for name in old.file if name in kept),
        )
        facts.follows_saved = False  # while it cannot be written, the account's file remembers
        with suppress(SpamnbError):
            saved.save_choices(run.saved.name or "", unfound.plus(choices))
            run.saved, facts.follows_saved = run.saved._replace(choices=unfound.plus(choices)), True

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
            classes = self._run.model.loaded.classes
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
                    self._pass_choices_on(old.record, new.record)
        self._assign_roles()

    def _pass_choices_on(self, old: FolderRecord, new: FolderRecord) -> None:
        """Let the user's choice follow a folder to its new name, unless that is in Trash."""
        facts = self._state.facts
        if old.chosen and new.role == old.chosen:
            new.chosen = old.chosen
            facts.junk = new.digest.hex() if facts.junk == old.digest.hex() else facts.junk
            if old.chosen == UNSURE:
                facts.unsure = new.name
                self._warn_of_recipe(old)
        if old.id not in self.folders:
            self._state.folders.save(replace(old, role="", version="", chosen="", files_as=""))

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
                own = self._state.copies.messages_in(record.id)
                self._state.messages.mark_changed(own, CopyChange.NEW_ROLE)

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
