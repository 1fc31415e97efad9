"""`sort`'s way to `decision/digests.py`, until it opens the ledger itself."""

from spamnb.decision import digests
from spamnb.ledger.file import senders_of

remember = digests.remember_digest


def is_digest(model: str, raw: bytes) -> bool:
    with senders_of(model) as senders:
        return digests.is_digest(senders, raw)
