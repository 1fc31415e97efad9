"""The digest: one message that tells what was filed, and what needs the user."""

import html
import re
import time
from collections import Counter
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from spamnb.cli.sort_wording import note_text
from spamnb.decision.digests import remember_digest
from spamnb.history import reading
from spamnb.history.record import DAY, Entry
from spamnb.score.verdict import HAM
from spamnb.sorting.accounts.account import Account
from spamnb.sorting.events import EventKind
from spamnb.sorting.life import Reason
from spamnb.sorting.state.file import open_state, sole_run, state_path
from spamnb.sorting.status import account_status

_MOST_LISTED = 50
_STYLES = {
    "heading": "font-size:1.15em;font-weight:bold;margin-top:1.2em",
    "text": "margin-top:.5em",
    "subject": "font-weight:bold;margin-top:.7em;padding-top:.7em;border-top:1px solid #8884",
    "detail": "font-size:.9em;opacity:.75",
}
_PAGE = """<!DOCTYPE html>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="format-detection" content="telephone=no, address=no, email=no, date=no">
<div style="font:16px/1.35 sans-serif;max-width:36em;padding:0 .5em;overflow-wrap:anywhere">
{}
</div>"""
_MAKES_A_LINK = r"@|(?<=\w)[.。．](?=[^\W\d]|\d+(?:\.\d|[^\W\d]))|(?<=[^\W\d]):(?=\S)|:(?=//)"


def deliver(account: Account, model: str, name: str | None) -> None:
    """Put in the inbox what has happened since the account's last digest, if anything has."""
    path, now = state_path(model, account.name), time.time()
    with sole_run(path), open_state(path) as state:
        facts = state.facts
        since = facts.digest_at if 0 < facts.digest_at < now else now - facts.digest_days * DAY
        # The model may also filter or sort mail that is not this account's.
        events = [
            entry
            for entry in reading.entries(model, since)
            if any(map(state.messages.with_identity, map(bytes.fromhex, entry.identities)))
        ]
        notes = account_status(state, now).attention
        attention = [note_text(note, f"spamnb sort {name or 'ACCOUNT'}") for note in notes]
        if raw := compose(model, events, attention):
            account.add_to_inbox(raw)
        if raw or facts.digest_at:  # the first waits only until there is something to tell
            facts.digest_at = now
            state.commit()


def compose(model: str, events: Sequence[Entry], attention: Sequence[str]) -> bytes:
    """Write a digest, and record it as the model's own. Empty if there is nothing to tell."""
    by_host = [e for e in events if e.kind == EventKind.MISPLACED and e.values["verdict"] == HAM]
    filed = by_host + sorted(reading.filed(events), key=_is_blocked)  # those are in no doubt
    wanted = [e for e in events if e.values.get("reason") == Reason.BELONGS_THERE and not e.undone]
    lines = [("heading", "Needs you")] * bool(attention) + [("text", each) for each in attention]
    if filed:
        lines.append(("heading", f"{len(filed):,} kept out of your inbox"))
        lines.append(("text", "The most doubtful come first. Move back any that you want."))
    for entry in filed[:_MOST_LISTED]:
        values = entry.values
        lines += [("subject", values["subject"]), ("detail", values["sender"])]
        lines.append(("detail", _where_and_why(entry)))
    if rest := len(filed[_MOST_LISTED:]):
        lines.append(("subject", f"And {rest:,} more, which are surer"))
    lines += [("heading", "Filed in your folders")] * bool(wanted)
    for folder, count in Counter(entry.values["to"] for entry in wanted).most_common():
        lines.append(("text", f"{count:,} in {folder}"))
    if not lines:
        return b""
    subject = f"{len(filed) + len(wanted):,} filed" + "; something needs you" * bool(attention)
    raw = _message(
        f"Mail digest: {subject}", [(kind, _inert(text)) for kind, text in lines if text]
    )
    remember_digest(model, raw)
    return raw


def _where_and_why(entry: Entry) -> str:
    values = entry.values
    if entry.kind == EventKind.MISPLACED:
        return f"In {values['folder']}, but may be good mail"
    why = "blocked" if _is_blocked(entry) else f"{min(values['probability'], 0.99):.0%} spam"
    return f"In {values.get('to', 'Junk')}, {why}"


def _is_blocked(entry: Entry) -> bool:
    return "listed" in entry.values or entry.values.get("reason") == "blocked"


def _inert(text: str) -> str:
    """Break up what a mail client would make a link of: addresses, hosts and phone numbers."""
    text = re.sub(_MAKES_A_LINK, r"[\g<0>]", text)
    return re.sub(r"\d(?:[ ().-]{0,2}\d){6,}", lambda number: "\u2060".join(number[0]), text)


def _message(subject: str, lines: Sequence[tuple[str, str]]) -> bytes:
    """Write lines, each with its style, as plain text and as HTML."""
    message = EmailMessage()
    message["From"], message["Subject"] = "spamnb <digest@spamnb.invalid>", subject
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain="spamnb.invalid")
    message["Auto-Submitted"] = "auto-generated"
    plain = (text if kind == "detail" else f"\n{text}" for kind, text in lines)
    page = (f'<div style="{_STYLES[kind]}">{html.escape(text)}</div>' for kind, text in lines)
    # In seven bits, no server has a reason to encode the body anew.
    message.set_content("\n".join(plain).lstrip(), cte="quoted-printable")
    message.add_alternative(_PAGE.format("\n".join(page)), subtype="html", cte="quoted-printable")
    return message.as_bytes()
