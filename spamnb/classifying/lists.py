"""`sort`'s way to the lists, until it calls `decision/decide.py` itself."""

from spamnb.decision.decide import reason_for
from spamnb.decision.reasons import LIST_OF
from spamnb.ledger.file import senders_of
from spamnb.ledger.senders import ALLOW, BLOCK, ListEntry

__all__ = ["ALLOW", "BLOCK", "SenderLists"]


class SenderLists:
    def __init__(self, model: str) -> None:
        self._model = model

    def entry_for(self, raw: bytes) -> ListEntry | None:
        with senders_of(self._model) as senders:
            name = LIST_OF.get(reason_for(raw, [senders]))
        return ListEntry(name, "") if name else None
