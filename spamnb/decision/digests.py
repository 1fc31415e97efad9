"""Know a model's own digests, which are never learned or filed.

A digest is known by what it says. Servers add to a header, and anyone can copy one.
"""

from spamnb.frozen.identity import digest, normalise
from spamnb.ledger.file import open_ledger
from spamnb.ledger.senders import Senders, key_of
from spamnb.mail import charsets, transfer
from spamnb.mail.budget import Budget
from spamnb.mail.headers import decode_value, read_header
from spamnb.mail.mime import find_parts
from spamnb.mail.provenance import untagged

_LARGEST_DIGEST = 1_000_000


def remember_digest(model: str, raw: bytes) -> None:
    """Record a digest, before it is delivered."""
    data = normalise(raw)
    with open_ledger(model) as ledger:
        ledger.senders.add_digests([_key_of_body(data), *_keys_of_parts(data)])


def is_digest(senders: Senders, raw: bytes) -> bool:
    """A host may rebuild the MIME and drop parts. But each part that is left must be ours."""
    if len(raw) > _LARGEST_DIGEST or b"spamnb" not in raw:
        return False
    if senders.has_digest(_key_of_body(data := normalise(raw))):
        return True
    keys = _keys_of_parts(data)
    return bool(keys) and all(map(senders.has_digest, keys))


def _key_of_body(data: bytes) -> bytes:
    return digest(data.partition(b"\n\n")[2])


def _keys_of_parts(data: bytes) -> list[bytes]:
    """Each includes the subject, or a spammer who guessed a short digest could write their own."""
    budget, keys = Budget(), []
    header = read_header(data, 0, len(data), budget)
    subject = decode_value(untagged(header.get(b"subject")))
    for part in find_parts(data, header, budget):
        if part.body or not part.media_type.startswith("multipart/"):
            text = charsets.decode(transfer.decode(part.body, part.encoding, budget), part.charset)
            keys.append(key_of("".join((subject + text).split())))
    return [] if budget.exceeded else keys
