"""The saved accounts: a small TOML file that `sort --save` writes, and that people may edit."""

import os
import re
import stat
import tomllib
from collections.abc import Mapping
from contextlib import suppress

from spamnb.errors import SpamnbError, reason
from spamnb.model import atomic
from spamnb.model.location import model_path
from spamnb.sorting.accounts.access import Access
from spamnb.sorting.rules.roles import CHOICE_OF, CHOICES
from spamnb.sorting.settings.options import OFF, SETTLE_DAYS, USUAL_UNSURE, Choices, Options
from spamnb.sorting.state.file import read_state, state_path


def accounts_path() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    if not os.path.isabs(folder):
        folder = os.path.expanduser("~/.config")
    return os.path.join(folder, "spamnb", "accounts.toml")


def saved_accounts() -> dict[str, Options]:
    """Read the saved accounts, by name. There are none if there is no file."""
    if not os.path.exists(accounts_path()):
        return {}
    try:
        return {name: _options(name, table) for name, table in tomllib.loads(_text()).items()}
    except tomllib.TOMLDecodeError as error:
        raise SpamnbError(f"{accounts_path()} is not valid TOML: {error}; mend it") from None


def save(name: str, options: Options) -> None:
    """Save how to reach an account, and how to run."""
    access = options.access
    values = {
        "account": access.location,
        "password_command": access.password_command,
        "xoauth2": access.xoauth2 or None,
        "on_login_failure": access.on_login_failure,
        "ssl_cert_file": access.authorities,
        "settle": None if options.settle_days == SETTLE_DAYS else options.settle_days,
        "model": options.model,
        "encoder": options.encoder,
    }
    _update(name, values)


def save_choices(name: str, choices: Choices) -> None:
    roles = {folder: CHOICE_OF[role] for folder, role in choices.roles.items()}
    values = choices._asdict() | {"roles": roles, "file": list(choices.file), "log_text": None}
    _update(name, {key: value or None for key, value in values.items()})


def saved_as(account: str) -> Options | None:
    """Find the saved account that has this address, with all that the user has said about it.

    Release 2.0 kept some of that in the account's file, beside the model that it was saved with.
    """
    for options in saved_accounts().values():
        with suppress(SpamnbError):  # another account's fault, or a damaged file, is told elsewhere
            if options.access.account().name == account:
                path = state_path(model_path(options.model), account)
                with suppress(SpamnbError), read_state(path) as state:
                    if state.facts.clock and not state.facts.follows_saved:
                        return options._replace(choices=state.choices().plus(options.choices))
                return options
    return None


def unsure_folder(account_path: str, model: str) -> str | None:
    """Name the folder in which `sort` files an account's doubtful mail, or will; None for none."""
    account = Access(account_path).account().name
    with read_state(state_path(model, account)) as state:
        choices = state.choices() if state.facts.clock else Choices(unsure=USUAL_UNSURE)
    if saved := saved_as(account):
        choices = choices.plus(saved.choices)
    return None if choices.unsure == OFF else choices.unsure


def _update(name: str, values: Mapping[str, object]) -> None:
    """Set an account's keys; None removes one. The rest of the file stays, with its comments."""
    import tomlkit  # slow to import, and only writing needs it

    path = accounts_path()
    with atomic.writers_lock(path):
        document = tomlkit.parse(_text() if os.path.exists(path) else "")
        table = document.setdefault(name, tomlkit.table())
        for key, value in values.items():
            for spelling in {key, key.replace("_", "-")} - {key if value is not None else ""}:
                table.pop(spelling, None)
            if value is not None and table.get(key) != value:
                table[key] = value
        text = tomlkit.dumps(document).encode()
        atomic.replace(path, lambda file: file.write(text))


def could_be_a_name(text: str) -> bool:
    """Say whether a text can name a saved account. An address or a longer path cannot."""
    return bool(re.fullmatch(r"\w[\w.-]*", text))


def _text() -> str:
    path = accounts_path()
    try:
        for each in (os.path.realpath(path), os.path.dirname(os.path.realpath(path))):
            _refuse_if_others_may_write(each)
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except OSError as error:
        raise SpamnbError(f"cannot read {path}: {reason(error)}; check its rights") from None
    except UnicodeDecodeError:
        raise SpamnbError(f"{path} is not in UTF-8, as TOML must be; save it so") from None


def _refuse_if_others_may_write(path: str) -> None:
    """Refuse a file or folder that someone else could change, since the file names commands."""
    status = os.stat(path)
    if status.st_uid not in (0, os.geteuid()):
        raise SpamnbError(
            f"{path} belongs to another user, who could run commands as you; chown it"
        )
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        cure = f"run `chmod go-w {path}`"
        raise SpamnbError(f"others may write {path}, and so run commands as you; {cure}")


def _options(name: str, written: object) -> Options:
    import msgspec

    from spamnb.sorting.settings.saved_table import SavedTable

    if isinstance(written, dict):
        written = {key.replace("-", "_"): value for key, value in written.items()}
    try:
        table = msgspec.convert(written, SavedTable)
    except msgspec.ValidationError as error:
        cure = 'mend it as "Saved accounts" in docs/sort.md shows'
        raise SpamnbError(f"[{name}] in {accounts_path()} is wrong: {error}; {cure}") from None
    access = Access(
        table.account,
        table.password_command,
        table.xoauth2,
        authorities=table.ssl_cert_file and os.path.expanduser(table.ssl_cert_file),
        on_login_failure=table.on_login_failure,
    )
    roles = {folder: CHOICES[role] for folder, role in table.roles.items()}
    choices = Choices(table.junk, roles, table.file, table.unsure, table.digest)
    settle = SETTLE_DAYS if table.settle is None else table.settle
    return Options(access, table.model, settle, table.encoder, name, choices, table.log_text)
