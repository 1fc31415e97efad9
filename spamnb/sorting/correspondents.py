"""Keep and look up the user's history with senders. `rules/senders.py` says what it means."""

import re

from spamnb.mail.addresses import addresses
from spamnb.mail.authentication import fails
from spamnb.mail.domains import site
from spamnb.mail.headers import Header, decode_value, header_of
from spamnb.mail.stamp import header_length
from spamnb.sorting.life import JUNKINGS, RESCUES, Lesson, Reason
from spamnb.sorting.rules.senders import NEVER, SenderHistory
from spamnb.sorting.state.contacts import Contact
from spamnb.sorting.state.file import State
from spamnb.sorting.traces import digest_of

_LONGEST_FIELD = 20_000
_ENCLOSED_ID = re.compile(rb"(?i)\nmessage-id:\s{0,9}<([^<>\s]{1,300})>")
_SEARCHED_BYTES = 200_000
_CONTACT_OF = dict.fromkeys(JUNKINGS, Contact.JUNKED) | dict.fromkeys(RESCUES, Contact.RESCUED)
_CONTACT_OF[Reason.JUNKED_UNREAD] = Contact.JUNKED_UNREAD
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


def sender_digest(header: Header) -> bytes | None:
    """Digest the sender. None for a forgery, which says nothing of whom it names."""
    sender = _true_sender(header)
    return digest_of(sender) if sender else None


def note_sent(state: State, header: Header, time: float) -> None:
    """Remember whom the user wrote to, from which address, and the message's id."""
    for address in _addresses(header, b"from"):
        state.contacts.note(Contact.OWN_ADDRESS, _untagged(address), time)
    if any(
        re.match(sign, decode_value(header.get(name)[:300], "").strip(), re.IGNORECASE)
        for name, sign in _SIGNS_OF_A_PROGRAM.items()
    ):
        return
    for address in _addresses(header, b"to", b"cc", b"bcc"):
        state.contacts.note(Contact.WRITTEN_TO, address, time)
    for message_id in _ids(header, b"message-id"):
        state.contacts.note(Contact.SENT_ID, message_id, time)


def note_lesson(state: State, header: Header, lesson: Lesson, time: float) -> None:
    """Remember that the user junked or rescued this sender's mail, if the lesson says so."""
    kind, sender = _CONTACT_OF.get(lesson.reason), _true_sender(header)
    if kind and sender and lesson.certain:
        state.contacts.note(kind, sender, time)
        if kind == Contact.RESCUED:
            state.contacts.forget(Contact.JUNKED, sender)


def forget_lesson(state: State, header: Header, reason: Reason | None) -> None:
    """Take back what `note_lesson` remembered for a lesson with this reason."""
    if reason in _CONTACT_OF and (sender := _true_sender(header)):
        state.contacts.forget(_CONTACT_OF[reason], sender)


def history(state: State, raw: bytes) -> SenderHistory:
    """Look up all that bears on a message's sender."""
    header, last = header_of(raw), state.contacts.last

    def sent(ids: list[str]) -> float:
        return max((last(Contact.SENT_ID, each) for each in ids), default=NEVER)

    body = header_length(raw)
    enclosed = [each.decode("latin-1") for each in _ENCLOSED_ID.findall(raw, body, _SEARCHED_BYTES)]
    encloses_own_message = sent(enclosed) > NEVER
    if not (sender := _true_sender(header)):
        return SenderHistory(encloses_own_message=encloses_own_message, is_forged=True)
    login = state.facts.account.partition("://")[2].rpartition("@")[0]
    own = [login.lower(), *_addresses(header, b"delivered-to", b"x-original-to")]
    (address,) = _addresses(header, b"from")
    plain = _untagged(address)
    is_own_address = plain in map(_untagged, own) or last(Contact.OWN_ADDRESS, plain) > NEVER
    others = set(_addresses(header, b"reply-to")) - {address}
    return SenderHistory(
        written_to=last(Contact.WRITTEN_TO, address),
        rescued=max(last(Contact.RESCUED, sender), last(Contact.RESCUED_ADDRESS, address)),
        junked=last(Contact.JUNKED, sender),
        junked_unread=last(Contact.JUNKED_UNREAD, sender),
        answered=sent(_ids(header, b"in-reply-to", b"references")),
        acts=state.messages.acts_on(digest_of(sender)),
        replies_go_to_a_friend=any(last(Contact.WRITTEN_TO, each) > NEVER for each in others),
        is_own_address=is_own_address,
        is_own_message=is_own_address and sent(_ids(header, b"message-id")) > NEVER,
        encloses_own_message=encloses_own_message,
    )


def _true_sender(header: Header) -> str | None:
    """Name the sender, unless there are several or the message failed its checks.

    That is the address in From, and any other site in Reply-To, since some services send
    everyone's mail from one address.
    """
    senders = addresses(_values(header, (b"from",)))
    if len(senders) != 1 or fails(header):
        return None
    sites = {site(each.domain) for each in addresses(_values(header, (b"reply-to",)))}
    return " ".join([senders[0].address, *sorted(sites - {"", site(senders[0].domain)})])


def _values(header: Header, names: tuple[bytes, ...]) -> bytes:
    return b",".join(value for name, value in header.fields if name in names)[:_LONGEST_FIELD]


def _addresses(header: Header, *names: bytes) -> list[str]:
    return [mailbox.address for mailbox in addresses(_values(header, names))]


def _ids(header: Header, *names: bytes) -> list[str]:
    return re.findall(r"<([^<>\s]+)>", _values(header, names).decode("latin-1"))


def _untagged(address: str) -> str:
    return re.sub(r"\+[^@]*", "", address)
