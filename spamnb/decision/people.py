"""Tell apart the people whose mail a form, a list or a service sends from one address."""

import re

from spamnb.ledger.senders import key_of
from spamnb.mail.addresses import Mailbox, mailboxes_in
from spamnb.mail.authentication import Proof, proof_of
from spamnb.mail.domains import site
from spamnb.mail.headers import Header

_NOBODY_IN_PARTICULAR = (
    r"(?:(?:no|do.?not)?.?reply(?:\W.{12,})?|support|help|info|hello|contact|service|news)@"
)
"""An address in Reply-To that is a whole firm's, or a code that differs for each message."""
_SERVICE_ADDRESS = r"notif|reply|messag|invit|comment|share|forum|forms?\b"
_FOR_SOMEONE_ELSE = r"(?i)\b(?:via|through|on behalf of)\b"


def sender_key(header: Header) -> bytes | None:
    """Give the key for lessons about this sender. None for a forgery, or for no single sender."""
    senders, proof = mailboxes_in(header, b"from"), proof_of(header)
    if len(senders) != 1 or proof == Proof.FORGED:
        return None
    believed, unproven = keys_of(header, senders[0])
    return believed if proof.is_believed else unproven


def keys_of(header: Header, sender: Mailbox) -> tuple[bytes, bytes]:
    """Give the keys of a sender's believed mail, and of unproven mail, which anyone could send."""
    answered_at = {
        site(each.domain) if re.match(_NOBODY_IN_PARTICULAR, each.address) else each.address
        for each in mailboxes_in(header, b"reply-to")
    }
    words = [sender.address, *sorted(answered_at - {"", sender.address, site(sender.domain)})]
    if _is_anothers_name(header, sender):
        words += sender.name.lower().split()
    return key_of(" ".join(words)), key_of(" ".join([*words, "(unproven)"]))


def name_in_release_2(header: Header, sender: Mailbox) -> str:
    """Name the sender as those account files did: by From, and any other site in Reply-To."""
    sites = {site(each.domain) for each in mailboxes_in(header, b"reply-to")}
    return " ".join([sender.address, *sorted(sites - {"", site(sender.domain)})])


def _is_anothers_name(header: Header, sender: Mailbox) -> bool:
    """Say whether the display name is that of one person among many who share the address."""
    if all(word in sender.address for word in re.findall(r"\w+", sender.name.lower())):
        return False
    is_list = sender.address.encode() in header.get(b"list-post").lower()
    is_service = re.search(_SERVICE_ADDRESS, sender.address.partition("@")[0])
    return bool(is_list or is_service or re.search(_FOR_SOMEONE_ELSE, sender.name))
