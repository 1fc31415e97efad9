"""The words for what `sort` reports. Its steps and its log hold only values."""

import shlex
from typing import Any

from spamnb.decision.reasons import WORDS
from spamnb.sorting.events import Event, EventKind, Topic
from spamnb.sorting.message import Reason
from spamnb.sorting.rules.verdicts import Finding
from spamnb.stores.folders import ALL, DRAFTS, HAM, INBOX, JUNK, SENT, TRASH, UNSURE, VIEW
from spamnb.text import tally

_ROLES = {
    INBOX: "sorted; read mail is ham",
    JUNK: "spam",
    HAM: "ham",
    ALL: "ham, unless it is in another folder too",
    UNSURE: "gets doubtful mail, which teaches once you move it out or delete it unread",
    SENT: "correspondents",
    TRASH: "ignored, as trash",
    DRAFTS: "ignored, as drafts",
    VIEW: "ignored",
}
REASONS: dict[Any, str] = {
    **WORDS,
    Reason.FOUND: "found in its folder",
    Reason.JUNKED: "moved to Junk",
    Reason.JUNKED_UNREAD: "moved to Junk",
    Reason.FOUND_IN_JUNK: "found in Junk",
    Reason.RESCUED: "moved out of Junk",
    Reason.MOVED_FROM_UNSURE: "moved out of the unsure folder",
    Reason.ARCHIVED: "archived",
    Reason.MOVED_TO_FOLDER: "put in its folder",
    Reason.MOVED_FROM_FOLDER: "moved out of its folder",
    Reason.MARKED_JUNK: "marked as junk",
    Reason.MARKED_NOT_JUNK: "marked as not junk",
    Reason.ANSWERED: "answered",
    Reason.FLAGGED: "flagged",
    Reason.SETTLED: "settled",
    Reason.NEW_ROLE: "its folder has another role",
    Reason.LEFT_OUT: "its folder is left out",
    Reason.UNDONE: "undone",
    Reason.DELETED_FROM_UNSURE: "deleted unread from the unsure folder",
    Reason.RECONSIDERED: "it only lay in the inbox, and now looks like spam",
    Reason.GOOD_MAIL_WINS: "a move and a `learn` disagree and their order is unknown, "
    "so good mail wins",
    Finding.LEARNED_AS_WANTED: "it was learned as wanted",
    Finding.STAMPED: "`filter` called it spam, so you may have rescued it",
    Finding.PUT_BACK: "it was filed once, and has been put back",
    Finding.LOOKS_LIKE_SPAM: "it looks like spam",
    Finding.BELONGS_THERE: "it is like that folder's mail",
    Finding.UNSURE: "it may be spam",
}
"""Scripts read these in `--json`, so they must not change."""
_NOTES = {
    Topic.ADVICE: "{advice}",
    Topic.BAD_FOLDER: "passed over the folder {folder}: {cause}",
    Topic.CANNOT_LEARN: "lessons wait until the model can be saved; filing goes on",
    Topic.CANNOT_LEARN_FOLDER: "nothing is filed in {folder}, since its mail cannot yet be told "
    "from other mail; move more there, or run `{sort} --unfile {quoted}`",
    Topic.CANNOT_MOVE: "cannot move {folder}:{key}{others}: {cause}; the next run tries again",
    Topic.CANNOT_READ: "cannot read {folder}:{key}{others}: {cause}; the next run tries again",
    Topic.CANNOT_UNDO: "event {number} was not undone, since {cause}",
    Topic.CUT_SHORT: "the server lists {folder} only in part, and leaves out {count:,} of its "
    "messages; those are not read",
    Topic.FAILING: "the last run failed: {cause}. Then run `{sort}`",
    Topic.FOLDER_HOLDS_SPAM: "{folder} holds spam, and is ignored; "
    "name it with --junk, or with --role NAME=ham",
    Topic.FOLDER_SOUNDS_LIKE_SPAM: "{folder} is ignored for its name; "
    "say what it holds with --role NAME=junk or --role NAME=ham",
    Topic.GOOD_MAIL_IN_JUNK: "Junk holds {messages} that may be good mail; "
    "move out what you want. `spamnb log --misplaced` lists them",
    Topic.HELD: "lessons are held for {messages}, since too many became {label} at once, "
    "and no more is filed in a --file folder that they left; "
    "move back any that are not {label}, and apply the rest with `{sort} --accept`",
    Topic.HELD_DROPPED: "dropped {count:,} held lessons; their mail stays where it is",
    Topic.INTERRUPTED: "stopped part way; the next run goes on from here",
    Topic.FOLDER_MADE: "making the folder {folder}, as the account has none",
    Topic.JUNK_WAITS: "{count:,} in Junk wait to settle before they teach, "
    "as a filter may have put them there",
    Topic.LEFT_OUT: "{count:,} older messages are left for later runs, "
    "which go on with them by themselves",
    Topic.NEVER_RUN: "no run has ended yet; run `{sort}`",
    Topic.NO_SUCH_FOLDER: "accounts.toml names a folder {folder} that is missing or cannot be "
    "used; correct that name, or take it out",
    Topic.RECIPE_IS_OUTDATED: "{folder} is no longer the unsure folder; if your delivery recipe "
    "files mail there, print it again with `spamnb setup`",
    Topic.RETRYING: "{cause}; trying again in {seconds} s",
    Topic.SPAM_IN_INBOX: "the inbox holds {messages} that may be spam; "
    "move the spam to Junk{or_file}. `spamnb log --misplaced` lists them",
    Topic.STOPPED: "it has not run for {days} day{s}; run `{sort}`, or see `spamnb setup sort`",
    Topic.STUCK: "{messages} in {folder} cannot be read or moved: {cause}. "
    "Each `{sort}` tries again",
    Topic.TOO_LITTLE_MAIL: "no spam is filed until it has learned {lacking}; {cures}",
    Topic.UNSURE_IS_ON: "mail that is probably spam, but not surely, goes to the folder {folder}; "
    "look there now and then. To keep it in the inbox, run `{sort} --unsure off`",
    Topic.UNSURE_WOULD_HELP: "you have junked {messages} that the filter was unsure of; "
    "`{sort} --unsure Unsure` keeps most such mail out of the inbox, and `--unsure off` ends "
    "this advice",
    Topic.WITHOUT_MEANING: "mail was {cause}",
}
TOTALLED = (
    EventKind.FILED,
    EventKind.UNSURE,
    EventKind.KEPT,
    EventKind.LEARNED,
    EventKind.MISPLACED,
)


def note_text(event: Event, sort: str = "spamnb sort") -> str:
    """Word a note. `sort` is the command that sorts its account."""
    values: dict[str, Any] = {**event.values, "sort": sort}
    count = values.get("count", 0)
    values["messages"] = f"{count:,} message{'s' * (count != 1)}"
    values["s"] = "s" * (values.get("days") != 1)
    values["quoted"] = shlex.quote(values.get("folder", ""))
    values["others"] = f" and {count - 1:,} more" if count > 1 else ""
    values["or_file"] = f", or file the unread with `{sort} --file-misplaced`" * bool(
        values.get("unread")
    )
    if values["topic"] == Topic.TOO_LITTLE_MAIL:
        values |= _shortage(values["ham"], values["spam"], values["unread_in_trash"])
    return _NOTES[values["topic"]].format(**values)


def _shortage(ham: int, spam: int, unread_in_trash: int) -> dict[str, str]:
    lacking, cures = [], []
    if ham:
        lacking.append(f"{ham} more ham")
        cures.append("read or archive good mail")
    if spam:
        lacking.append(f"{spam} more spam")
        cures.append("move spam to Junk instead of deleting it")
    hint = f". Trash holds {unread_in_trash:,} unread, and any spam among them will do"
    return {
        "lacking": " and ".join(lacking),
        "cures": ", and ".join(cures) + hint * bool(unread_in_trash),
    }


def as_json(event: Event, sort: str = "spamnb sort") -> dict[str, Any]:
    """Give an event as `--json` prints it."""
    if event.kind == EventKind.NOTE:
        return {"event": event.kind, "text": note_text(event, sort)}
    reason = event.values.get("reason")
    return {"event": event.kind, **event.values, **({"reason": REASONS[reason]} if reason else {})}


def line(event: Event, sort: str = "spamnb sort") -> str:
    """Word an event as one line."""
    values = as_json(event, sort)
    match values:
        case {"event": EventKind.NOTE, "text": text}:
            return str(text)
        case {"event": EventKind.FOLDER, "folder": name, "class": label}:
            return f"folder {name}: the class {label}; new mail that belongs there is filed"
        case {"event": EventKind.FOLDER, "folder": name, "role": role}:
            return f"folder {name}: {_ROLES[role]}"
        case {"event": EventKind.TRAINED, "learned": count, "messages": messages}:
            return f"Learned {count:,} messages from the folders. The model has {tally(messages)}."
        case {"event": EventKind.HELD, "lessons": count, "label": label}:
            return note_text(
                Event(EventKind.NOTE, {"topic": Topic.HELD, "count": count, "label": label}), sort
            )
        case {"event": EventKind.ESTIMATE, "folder": name, "share": share, "right": right}:
            return f"folder {name}: {estimate(share, right)}"
        case {"event": EventKind.TOTAL}:
            done = tally({kind: values[kind] for kind in TOTALLED if values[kind]})
            return f"In all: {done}." if done else "Nothing to do."
    return ": ".join(filter(None, [_what_happened(values), values["sender"], values["subject"]]))


def estimate(share: float, right: float | None) -> str:
    """Word what filing into a folder is worth."""
    if not right:
        return "its mail cannot yet be told from other mail, so none would be filed"
    return f"about {share:.0%} of its mail would be filed, and {right:.0%} of that rightly"


def _what_happened(values: dict[str, Any]) -> str:
    match values:
        case {"event": EventKind.LEARNED, "label": label, "reason": why}:
            return f"learned as {label} ({why})" if label else f"forgotten ({why})"
        case {"event": EventKind.FILED, "to": folder, "reason": why}:
            is_usual = why in (REASONS[Finding.LOOKS_LIKE_SPAM], REASONS[Finding.BELONGS_THERE])
            return f"filed in {folder}" + ("" if is_usual else f" ({why})")
        case {"event": EventKind.RETURNED, "folder": folder, "reason": why}:
            return f"put back from {folder}" + (
                "" if why == REASONS[Reason.UNDONE] else f" ({why})"
            )
        case {"event": EventKind.KEPT, "reason": why}:
            return f"kept, though it looks like spam ({why})"
        case {"event": EventKind.MISPLACED, "folder": folder, "reason": why}:
            return f"left in {folder}, but {why}"
        case {"event": EventKind.MISPLACED, "folder": folder, "verdict": verdict}:
            return f"left in {folder}, but looks like {verdict}"
    return "unsure"
