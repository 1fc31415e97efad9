"""The tables of an account file, and the migrations from earlier versions."""

import json
import sqlite3

from spamnb.sorting.accounts.account import DELETED, SEEN
from spamnb.sorting.message import CopyChange
from spamnb.sorting.rules.clock import Clock

VERSION = 4

# These are the tables of version 2, to which the migrations add. The columns of `folders` and
# `messages` are described where they are read: in the classes `FolderRecord` and `Message`.
_TABLES = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE folders (
    id INTEGER PRIMARY KEY, digest BLOB UNIQUE, name TEXT DEFAULT '', role TEXT DEFAULT '',
    chosen TEXT DEFAULT '', inferred TEXT DEFAULT '', files_as TEXT DEFAULT '',
    generation TEXT DEFAULT '', version TEXT DEFAULT '');
CREATE TABLE copies (
    folder INTEGER, key TEXT, flags INTEGER, appeared REAL,
    change INTEGER DEFAULT {CopyChange.ORDINARY:d},  -- what its appearing means for its message
    backlog INTEGER DEFAULT 0,
    left_out INTEGER DEFAULT 0,  -- one of more copies than were worth reading
    summarised INTEGER DEFAULT 0,
    message INTEGER,  -- NULL until it has been recognised
    failure TEXT,  -- why it could not be read or moved
    UNIQUE (folder, key));
CREATE INDEX copies_by_message ON copies (message) WHERE message NOT NULL;
CREATE INDEX copies_to_summarise ON copies (folder) WHERE NOT summarised;
CREATE INDEX copies_failing ON copies (folder) WHERE failure NOT NULL;
CREATE VIEW live AS
    SELECT copies.*, role FROM copies JOIN folders ON folder = folders.id
    WHERE NOT flags & {DELETED};
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, role TEXT, folder_class TEXT DEFAULT '',
    lesson_label TEXT, lesson_reason TEXT, lesson_certain INTEGER, since REAL, stage TEXT,
    change INTEGER DEFAULT 0, flags INTEGER, arrived REAL DEFAULT 0, backlog INTEGER DEFAULT 0,
    identity BLOB, route BLOB, sender BLOB, label TEXT, reason TEXT, counted_at REAL, verdict TEXT,
    seems_misplaced INTEGER DEFAULT 0, guess TEXT, lead REAL DEFAULT 0, destination TEXT,
    from_folder INTEGER, from_key TEXT, filed_as TEXT);
CREATE INDEX messages_by_stage ON messages (stage, since);
CREATE INDEX messages_by_identity ON messages (identity);
CREATE INDEX messages_by_sender ON messages (sender);
CREATE INDEX messages_by_guess ON messages (guess, arrived) WHERE guess NOT NULL;
CREATE INDEX messages_by_source ON messages (from_key) WHERE from_key NOT NULL;
CREATE INDEX messages_changed ON messages (change) WHERE change;
CREATE TABLE fingerprints (
    fingerprint BLOB, message INTEGER, PRIMARY KEY (fingerprint, message)) WITHOUT ROWID;
CREATE INDEX fingerprints_by_message ON fingerprints (message);
CREATE TABLE IF NOT EXISTS contacts (id BLOB PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE TABLE log (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, status TEXT, kind TEXT, message INTEGER,
    details TEXT, explanation TEXT);
CREATE INDEX log_by_time ON log (time);
CREATE INDEX log_explained ON log (id) WHERE explanation NOT NULL;
CREATE INDEX log_by_status ON log (status, message);
"""

# Version 2 kept no times of corrections. Its log needs no change: those entries are simply waiting
# to go to the history.
_FROM_VERSION_2 = """
ALTER TABLE messages ADD acted_at REAL;
ALTER TABLE messages ADD gone_since REAL;
DROP INDEX log_by_time;
DROP INDEX log_explained;
"""

# The old labels and the contacts stay only until `steps/upgrade.py` has given them to the ledger.
_FROM_VERSION_3 = f"""
ALTER TABLE messages RENAME COLUMN label TO old_label;
ALTER TABLE messages RENAME COLUMN acted_at TO old_label_time;
ALTER TABLE messages ADD lesson_after_row INTEGER;
ALTER TABLE messages ADD lesson_before_row INTEGER;
DROP INDEX messages_by_sender;
DELETE FROM log WHERE kind = 'learned' AND status = 'planned';
UPDATE log SET status = 'done' WHERE kind = 'learned' AND status = 'to_undo';
DELETE FROM facts WHERE name IN ('model_version', 'model_generation');
PRAGMA user_version = {VERSION};
"""

_SET_VERSION_1_ASIDE = """
DROP VIEW live;
ALTER TABLE facts RENAME TO old_facts;
ALTER TABLE folders RENAME TO old_folders;
ALTER TABLE copies RENAME TO old_copies;
ALTER TABLE messages RENAME TO old_messages;
"""

# In version 1, `places` listed the roles of all of a message's folders, `owed` was the reason of
# a lesson that was due, `leaving` the time at which a copy had appeared outside Junk, and a
# copy's `filing` said that we were about to move it. A second delivery of some mail had a digest
# of its identity and its route as its id.
_FROM_VERSION_1 = f"""
INSERT INTO folders (id, digest, role, chosen, inferred, generation)
SELECT id, name, role, chosen_role,
    CASE WHEN chosen_role = '' AND role != 'ham' AND generation != '' THEN role ELSE '' END,
    generation
FROM old_folders;

INSERT INTO messages (
    identity, route, flags, since, change, label, role, stage, lesson_label, lesson_reason,
    lesson_certain, verdict, destination, from_folder, from_key)
SELECT id, route, old.flags, CASE WHEN leaving THEN leaving - 1 ELSE since END, id IN changed,
    CASE WHEN owed = '' THEN nullif(label, '') END,
    CASE WHEN filing THEN 'inbox' WHEN places LIKE '%junk%' THEN 'junk'
        WHEN places LIKE '%sent%' THEN 'sent' WHEN places LIKE '%inbox%' THEN 'inbox'
        WHEN places = '' THEN 'view' ELSE 'ham' END,
    CASE WHEN owed != '' THEN 'due' WHEN label NOT NULL OR places LIKE '%sent%' THEN 'done'
        WHEN filing THEN 'moving' WHEN unjudged THEN 'new'
        WHEN places LIKE '%junk%' OR old.flags & {SEEN} THEN 'settling' ELSE 'unread' END,
    CASE WHEN owed != '' THEN label END,
    CASE owed WHEN '' THEN NULL WHEN 'moved to Junk' THEN 'junked'
        WHEN 'moved out of Junk' THEN 'rescued' WHEN 'marked as junk' THEN 'marked_junk'
        WHEN 'marked as not junk' THEN 'marked_not_junk'
        WHEN 'its folder is left out' THEN 'left_out' ELSE owed END,
    owed != 'settled',
    CASE WHEN filing THEN 'spam' END, CASE WHEN filing AND label IS NULL THEN 'spam' END,
    folder, key
FROM old_messages AS old LEFT JOIN old_copies ON message = id AND filing GROUP BY id;

INSERT INTO copies (folder, key, flags, appeared, backlog, message)
SELECT folder, key, old_copies.flags, coalesce(nullif(leaving, 0), old.since, :last_run),
    :phase != 'sorting', messages.id
FROM old_copies LEFT JOIN old_messages AS old ON old.id = message
    LEFT JOIN messages ON identity = message
ORDER BY old_copies.rowid;

DROP TABLE changed;
DROP TABLE old_facts;
DROP TABLE old_folders;
DROP TABLE old_copies;
DROP TABLE old_messages;
"""


def bring_up_to_date(database: sqlite3.Connection, version: int) -> None:
    """Create the tables, or migrate those of an earlier version. It is done whole or not at all."""
    old = dict(database.execute("SELECT * FROM facts")) if version == 1 else {}
    last_run = old.get("last run")
    to_version_2 = {0: _TABLES, 1: _SET_VERSION_1_ASIDE + _TABLES + _FROM_VERSION_1}
    script = to_version_2.get(version, "") + _FROM_VERSION_2 * (version < 3) + _FROM_VERSION_3
    database.execute("BEGIN IMMEDIATE")
    for statement in script.split(";\n"):
        database.execute(statement, {"last_run": last_run or 0, "phase": old.get("phase", "")})
    if version:
        (unsure,) = database.execute(
            "SELECT max(name) FROM folders WHERE role = 'unsure'"
        ).fetchone()
        _save_facts(database, has_old_labels=True, unsure=unsure or "", predates_unsure=not unsure)
    if last_run:
        _save_facts(database, clock=Clock.starting(last_run), last_run=last_run)
    if old:
        phase, junk = old.get("phase"), old.get("junk", b"").hex()
        _save_facts(
            database,
            met_trained_model=phase == "joining",
            backlog_is_done=phase == "sorting",
            junk=junk,
        )
    database.commit()


def _save_facts(database: sqlite3.Connection, **facts: object) -> None:
    rows = [(name, json.dumps(value)) for name, value in facts.items()]
    database.executemany("INSERT INTO facts VALUES (?, ?)", rows)
