"""What the user's history with a sender says of that sender's mail, whatever its words."""

import re
from collections.abc import Callable
from itertools import takewhile

from spamnb.decision.people import keys_of, name_in_release_2
from spamnb.decision.reasons import Reason
from spamnb.ledger.senders import NEVER, Senders, contact_key
from spamnb.mail.addresses import Mailbox, mailboxes_in
from spamnb.mail.authentication import Proof
from spamnb.mail.headers import Header, decode_value

# The kinds of contact.
_WRITTEN_TO, _SENT_ID, _OWN_ADDRESS = "to", "id", "own"
# The reasons of `sort`'s lessons. A client's own filter also junks unread mail.
_RESCUES = ("rescued", "moved_from_unsure", "marked_not_junk")
_JUNKED_READ, _JUNKED_UNREAD = ("junked", "marked_junk"), ("junked_unread",)
_FOUND_JUNKED = ("found_junked",)
_JUNKINGS_TO_FILE, _IF_ONCE_KEPT, _LATEST_LESSONS = 2, 3, 10
_MOST_IDS = 200
_ENCLOSED_ID = rb"\n(?i:message-id):\s{0,9}<([^<>\s]{1,300})>"
_SIGNS_OF_A_PROGRAM = {
    b"auto-submitted": r"(?!no\b)\w",  # RFC 3834
    b"content-type": r"multipart/report",  # a read receipt, by RFC 8098
    b"precedence": r"auto.reply|bulk|junk",
    b"x-autoreply": r".",
    b"x-autorespond": r".",
    b"x-apple-unsubscribe": r".",
    b"subject": r"(re: *)?(please )?(unsubscribe|(unsub|remove( me)?|stop|opt.?out)\W*$)"
    r"|(auto(matic)?[ -]?(reply|response)?|out of office( autoreply)?|(not )?read):",
}
"""By field, how mail in Sent begins that is no sign of the user's interest in its recipient."""


def note_sent(senders: Senders, header: Header, time: float) -> None:
    """Remember whom the user wrote to, from which address, and the message's id."""
    for each in mailboxes_in(header, b"from"):
        note_own_address(senders, each.address)
    if not any(
        re.match(sign, decode_value(header.get(name)[:300], "").strip(), re.IGNORECASE)
        for name, sign in _SIGNS_OF_A_PROGRAM.items()
    ):
        recipients = mailboxes_in(header, b"to", b"cc", b"bcc")
        keys = [contact_key(_WRITTEN_TO, each.address) for each in recipients]
        keys += [contact_key(_SENT_ID, each) for each in _ids(header, b"message-id")]
        senders.note_contacts((key, time) for key in keys)


def note_own_address(senders: Senders, address: str) -> None:
    senders.note_contacts([(contact_key(_OWN_ADDRESS, _untagged(address.lower())), 0)])


def reason_for(
    senders: Senders, header: Header, data: bytes, proof: Callable[[], Proof]
) -> Reason | None:
    """Say which rule applies to a message. `data` is the message, with its lines ending in LF."""
    enclosed = re.compile(_ENCLOSED_ID).findall(data, header.body_start - 1)[:_MOST_IDS]
    returned = _last(senders, _SENT_ID, *(each.decode("latin-1") for each in enclosed))
    answered = _last(senders, _SENT_ID, *_ids(header, b"in-reply-to", b"references"))
    if len(found := mailboxes_in(header, b"from")) != 1:
        return Reason.BOUNCE if returned > NEVER else Reason.REPLY if answered > NEVER else None
    history = _History(senders, header, found[0], proof)
    is_server = found[0].address.startswith(("mailer-daemon@", "postmaster@"))
    if returned > NEVER and (is_server or returned >= history.junked):
        return Reason.BOUNCE  # honest bounces often fail the checks
    is_own_address = _is_own_address(senders, header, found[0].address)
    is_sent = is_own_address and _last(senders, _SENT_ID, *_ids(header, b"message-id")) > NEVER
    if is_sent and proof() != Proof.FORGED:
        return Reason.OWN_MESSAGE
    # People write to themselves, and spammers know that address best of all.
    protection = None if is_own_address else history.protection()
    if protection and proof().is_believed:
        return protection
    if NEVER < answered >= history.junked:  # lists break DMARC, but strangers seldom know the id
        return Reason.REPLY
    if protection:
        return Reason.KNOWN_BUT_FORGED if proof() == Proof.FORGED else Reason.KNOWN_BUT_UNPROVEN
    if is_own_address or not history.is_unwanted() or proof() == Proof.FORGED:
        return None
    others = {each.address for each in mailboxes_in(header, b"reply-to")} - {found[0].address}
    return None if _last(senders, _WRITTEN_TO, *others) > NEVER else Reason.SENDER_JUNKED


class _History:
    """The user's history with one sender. Each time is the latest of its kind."""

    def __init__(
        self, senders: Senders, header: Header, sender: Mailbox, proof: Callable[[], Proof]
    ) -> None:
        self._senders, self._keys = senders, keys_of(header, sender)
        # Junking what only claimed to be from someone must not count against their proven mail.
        is_unproven = senders.lessons_of(self._keys[1]) and not proof().is_believed
        self._blamed = self._keys if is_unproven else self._keys[:1]
        older = name_in_release_2(header, sender)  # whose files had these kinds of contact
        self.written_to = _last(senders, _WRITTEN_TO, sender.address)
        self.rescued = max(
            senders.last_lesson(self._keys, _RESCUES),
            _last(senders, "rescued sender", older),
            _last(senders, "rescued", sender.address),
        )
        junked = senders.last_lesson(self._blamed, _JUNKED_READ + _FOUND_JUNKED)
        junked = max(junked, _last(senders, "junked", older))
        self.junked = junked if junked > self.rescued else NEVER
        unread = senders.last_lesson(self._blamed, _JUNKED_UNREAD)
        self.junked_unread = max(unread, _last(senders, "junked unread", older))

    def protection(self) -> Reason | None:
        """Junking a sender's mail ends it. Junking unread mail counts only against a rescue."""
        if NEVER < self.written_to >= self.junked:
            return Reason.WRITTEN_TO
        is_rescued = NEVER < self.rescued >= max(self.junked, self.junked_unread)
        is_held = any(map(self._senders.has_held_rescue, self._keys))
        return Reason.SENDER_RESCUED if is_rescued or is_held else None

    def is_unwanted(self) -> bool:
        """Say whether the latest lessons show that all mail from this sender is junk."""
        if self.junked == self.junked_unread == NEVER:
            return False
        junkings = _JUNKED_READ + _JUNKED_UNREAD * (self.written_to == NEVER)
        lessons = [
            lesson
            for key in self._keys
            for lesson in self._senders.lessons_of(key)
            if not lesson.is_spam or (lesson.reason in junkings and key in self._blamed)
        ]
        latest = sorted(lessons, key=lambda lesson: -lesson.time)[:_LATEST_LESSONS]
        running = list(takewhile(lambda lesson: lesson.is_spam, latest))
        return len(running) >= (_JUNKINGS_TO_FILE if running == latest else _IF_ONCE_KEPT)


def _is_own_address(senders: Senders, header: Header, address: str) -> bool:
    delivered_to = mailboxes_in(header, b"delivered-to", b"x-original-to")
    is_recipient = _untagged(address) in [_untagged(each.address) for each in delivered_to]
    return is_recipient or _last(senders, _OWN_ADDRESS, _untagged(address)) > NEVER


def _last(senders: Senders, kind: str, *texts: str) -> float:
    return max((senders.last_contact(contact_key(kind, text)) for text in texts), default=NEVER)


def _ids(header: Header, *names: bytes) -> list[str]:
    values = b" ".join(value for name, value in header.fields if name in names)
    return re.findall(r"<([^<>\s]+)>", values.decode("latin-1"))[:_MOST_IDS]


def _untagged(address: str) -> str:
    return re.sub(r"\+[^@]*", "", address)
