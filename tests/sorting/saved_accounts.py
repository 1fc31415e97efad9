"""Accounts as a release left them, for the test that they go on.

To save one: `python -m tests.sorting.saved_accounts FOLDER COMMAND`, with that release's command.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from spamnb.ledger.senders import key_of
from spamnb.sorting.state.file import state_path
from spamnb.sorting.state.log import account_tag
from tests.sorting.users import HAMS, SEEN, SPAMS, MaildirUser, letter, start_over, variant

FOLDERS = "INBOX", "Archive", "Nonsense", "Sent", "Trash"
CHECKED = "Authentication-Results: mx.example.org; dmarc=pass\n"
_RENAMING = {
    "model.npz.ledger": "UPDATE lessons SET account = replace(account, ?, ?)",
    "model.npz.ledger.recent": "UPDATE events SET event = replace(event, ?1 || '\"', ?2 || '\"')",
}
start_over()
MAIL = {
    "filed": variant(SPAMS[0]),
    "just filed": variant(SPAMS[1]),
    "rescued": variant(SPAMS[2]),
    "junked": variant(HAMS[0]),
    "read": variant(HAMS[1]),
    "unread": variant(HAMS[2]),
    "trashed": variant(SPAMS[3]),
    "no blank line": b"Subject: minutes\nThey are attached.\nSo is the agenda.\n\nAnn\n",
}


def save(target, command):
    """Live through an account with the command, and keep all that it leaves."""
    with tempfile.TemporaryDirectory() as home:
        user, model = MaildirUser(Path(home, "Maildir")), Path(home, "model.npz")

        def sort(*options):
            subprocess.run([*command, "sort", user.root, "-m", model, *options], check=True)

        for folder in FOLDERS[1:]:
            user.create(folder)
        for folder, mails in (("Archive", HAMS[:12]), ("Nonsense", SPAMS[:12])):
            for raw in mails:
                user.add(folder, raw, SEEN)
        user.add("Archive", MAIL["no blank line"], SEEN)
        user.add("Sent", letter("ann@example.net"), SEEN)
        user.add("Trash", MAIL["trashed"])
        sort("--junk", "Nonsense", "--unsure", "off")
        for name in ("filed", "rescued", "junked", "read", "unread"):
            user.deliver(MAIL[name])
        sort()
        user.move(MAIL["rescued"], "Nonsense", "INBOX")
        user.move(MAIL["junked"], "INBOX", "Nonsense")
        user.mark("INBOX", MAIL["read"], SEEN)
        user.deliver(MAIL["just filed"])
        sort()
        target.mkdir()
        shutil.copy(model, target)
        shutil.copy(next(Path(home).glob("*.sqlite")), target / "account.sqlite")
        for path in Path(home).glob("*.ledger*"):
            shutil.copy(path, target)
        if Path(f"{model}.history").exists():
            shutil.copytree(f"{model}.history", target / "history")
        files = {
            str(path.relative_to(user.root)): (path.stat().st_mtime, path.read_text("latin-1"))
            for folder in FOLDERS
            for path in user.files(folder)
        }
        saved = {"root": str(user.root), "time": time.time(), "files": files}
        (target / "mail.json").write_text(json.dumps(saved, indent=0))


def unpack(source, root, model):
    """Put a saved account in place. Give its user, and the time at which it was saved."""
    user, saved = MaildirUser(root), json.loads((source / "mail.json").read_text())
    for folder in FOLDERS[1:]:
        user.create(folder)
    for name, (arrived, text) in saved["files"].items():
        (root / name).write_text(text, "latin-1")
        os.utime(root / name, (arrived, arrived))
    shutil.copy(source / "model.npz", model)
    path = shutil.copy(source / "account.sqlite", state_path(model, str(root)))
    # Ids, and the ledger's rows, name the account by a digest of its path.
    old, new = account_tag(state_path(model, saved["root"])), account_tag(path)
    for name, change in _RENAMING.items():
        if (source / name).exists():
            with closing(sqlite3.connect(shutil.copy(source / name, Path(model).parent))) as ledger:
                ledger.execute(change, (old, new)).connection.commit()
    for day in source.glob("history/*"):
        Path(f"{model}.history").mkdir(exist_ok=True)
        text = day.read_text().replace(f'"{old}-', f'"{new}-').replace(f'"{old}"', f'"{new}"')
        Path(f"{model}.history", day.name).write_text(text)
    with closing(sqlite3.connect(path)) as database, database:  # it knows folders by their paths
        database.execute(
            "UPDATE facts SET value = ? WHERE name = 'account'", (json.dumps(str(root)),)
        )
        column = database.execute("SELECT * FROM folders").description[1][0]
        for folder in map(user.path, FOLDERS):
            old, new = (key_of(str(folder).replace(str(root), saved["root"])), key_of(str(folder)))
            database.execute(
                f"UPDATE folders SET {column} = ?, generation = ? WHERE {column} = ?",
                (new, str(folder.stat().st_ino), old),
            )
    return user, saved["time"]


if __name__ == "__main__":
    save(Path(sys.argv[1]), sys.argv[2:])
