"""The digest: one message that tells what was filed, and what needs the user."""

import html
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from spamnb.cli.show_log import reason_of
from spamnb.cli.sort_wording import REASONS, note_text
from spamnb.decision.digests import remember_digest
from spamnb.decision.reasons import ALWAYS_SPAM
from spamnb.errors import SpamnbError
from spamnb.history import reading
from spamnb.history.record import DAY, FILTERED, Entry
from spamnb.ledger.file import open_ledger, read_ledger
from spamnb.ledger.senders import key_of
from spamnb.score.verdict import HAM
from spamnb.sorting.accounts.account import Account
from spamnb.sorting.events import EventKind
from spamnb.sorting.reports.status import account_status
from spamnb.sorting.rules.verdicts import Finding
from spamnb.sorting.state.file import State, open_state, sole_run, state_path

_MOST_LISTED = 50
_ON_A_PHONE = (
    "If you want any of the mail below, move it to your inbox. The filter learns from that."
)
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
        events = [each for each in reading.entries(model, since) if _concerns(state, each)]
        notes = account_status(state, now).attention
        attention = [note_text(note, f"spamnb sort {name or 'ACCOUNT'}") for note in notes]
        with new_warnings(model, state.log.account, attention) as warnings:
            if raw := compose(model, events, warnings):
                account.add_to_inbox(raw)
        if raw or facts.digest_at:  # the first waits only until there is something to tell
            facts.digest_at = now
            state.commit()


def _concerns(state: State, entry: Entry) -> bool:
    """The model may also judge mail that is not this account's, or that no recipe then files."""
    found = [
        m for each in entry.identities for m in state.messages.with_identity(bytes.fromhex(each))
    ]
    return any(message.filed_as or entry.kind != FILTERED for message in found)


@contextmanager
def new_warnings(model: str, reader: str, attention: Sequence[str]) -> Iterator[list[str]]:
    """Yield the warnings that this reader's last digest lacked, and then count them all as told."""
    keys = [key_of(text).hex() for text in attention]
    try:
        with read_ledger(model) as ledger:
            told = ledger.senders.warnings_told(reader)
    except SpamnbError:  # which is among the warnings
        told = []
    yield [text for text, key in zip(attention, keys, strict=True) if key not in told]
    if keys != told:
        with suppress(SpamnbError), open_ledger(model) as ledger:
            ledger.senders.set_warnings_told(reader, keys)


def compose(model: str, events: Sequence[Entry], attention: Sequence[str]) -> bytes:
    """Write a digest, and record it as the model's own. Empty if there is nothing to tell."""
    by_host = [e for e in events if e.kind == EventKind.MISPLACED and e.values["verdict"] == HAM]
    filed = sorted(reading.filed(events), key=lambda e: reason_of(e) in ALWAYS_SPAM)  # no doubt
    wanted = [e for e in events if e.values.get("reason") == Finding.BELONGS_THERE and not e.undone]
    lines = [("text", _ON_A_PHONE)] * bool(filed or by_host)
    lines += [("heading", "Needs you")] * bool(attention) + [("text", each) for each in attention]
    lines += _listed("In Junk, but may be good mail", by_host)
    lines += _listed(f"{len(filed):,} kept out of your inbox, the most doubtful first", filed)
    lines += [("heading", "Filed in your folders")] * bool(wanted)
    for folder, count in Counter(entry.values["to"] for entry in wanted).most_common():
        lines.append(("text", f"{count:,} in {folder}"))
    if not lines:
        return b""
    subject = f"{len(filed) + len(wanted):,} filed" + "; something needs you" * bool(attention)
    raw = _message(
        f"Mail digest: {subject}", [(kind, _inert(text)) for kind, text in lines if text]
    )
    with suppress(SpamnbError):  # a damaged ledger must not silence the warning about it
        remember_digest(model, raw)
    return raw


def _listed(heading: str, entries: Sequence[Entry]) -> list[tuple[str, str]]:
    lines = [("heading", heading)] * bool(entries)
    for entry in entries[:_MOST_LISTED]:
        subject, sender = (_visible(entry.values[key]) for key in ("subject", "sender"))
        lines += [("subject", subject), ("detail", sender), ("detail", _where_and_why(entry))]
    rest = len(entries[_MOST_LISTED:])
    return lines + [("subject", f"And {rest:,} more")] * bool(rest)


def _where_and_why(entry: Entry) -> str:
    values, reason = entry.values, reason_of(entry)
    usual = "Unsure" if "doubtful" in values else "Junk"
    words = [f"In {values.get('to') or values.get('folder') or usual}"]
    if values["probability"] is not None and reason not in ALWAYS_SPAM:
        words.append(f"{min(values['probability'], 0.99):.0%} spam")
    if reason not in (None, Finding.LOOKS_LIKE_SPAM, Finding.UNSURE):
        words.append(REASONS[reason])
    return ", ".join(words)


def _visible(text: str) -> str:
    """Drop the control characters, which the log spells out for a terminal."""
    return re.sub(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})", "", text)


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
