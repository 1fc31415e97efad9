"""Judge mail as it is delivered, and keep the outcome in the model's history."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.classifying.filtering import classify_once
from spamnb.decision.decide import Decision, decide_all, decide_one
from spamnb.decision.reasons import Reason
from spamnb.errors import SpamnbError
from spamnb.history.record import FILTERING, History
from spamnb.mail.stamp import HEADER, stamp
from spamnb.model.location import model_path
from spamnb.score.verdict import SPAM, Cutoffs, Result

PROBE = b"From: a@example.org\r\nTo: b@example.org\r\nSubject: A check\r\n\r\nDoes it work?\r\n"
"""What `setup --check` sends. It is no mail of the user's, so it is left out of the history."""


def stamped(
    raw: bytes,
    model: str | None = None,
    spam_cutoff: float | None = None,
    ham_cutoff: float | None = None,
    spam_flag: bool = False,
) -> tuple[bytes, tuple[str, ...]]:
    """Do `filter`'s work: return the message with its verdict, and the model's notes on it."""
    history = History(path := model_path(model))
    if "ORIG_RECIPIENT" in os.environ:  # set by Dovecot, whose one filter serves all its users
        history.mark_shared()
    with noting_failure(history):
        scored = classify_once(raw, path, Cutoffs(spam_cutoff, ham_cutoff))
        result = decide_and_log(scored, raw, [path])
    fields: dict[str, str | None] = {HEADER: result.header}
    if spam_flag:  # never "NO", which some programs take for spam
        fields["X-Spam-Flag"] = "YES" if result.verdict == SPAM else None
    return stamp(raw, fields), (result if result.reason == Reason.LEDGER_DAMAGED else scored).notes


def decide_and_log(
    scored: Result, raw: bytes, models: list[str], with_proof: bool = False
) -> Decision:
    """Decide by these models' ledgers, and record the outcome in the last one's history."""
    history, one = History(models[-1]), (scored, raw)
    result = decide_one(*one, models) if with_proof else decide_all([one], models)[0]
    if raw != PROBE and result.reason != Reason.DIGEST:
        history.note_delivery(raw, result)
    if result.reason == Reason.LEDGER_DAMAGED:
        history.note_failure(FILTERING, result.notes[-1])
    return result


@contextmanager
def noting_failure(history: History) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the text of any but our own might quote the mail
        cause = str(error) if isinstance(error, SpamnbError) else type(error).__name__
        history.note_failure(FILTERING, cause)
        raise
