"""What `filter` does to one message."""

from spamnb.classifying.filtering import classify_once
from spamnb.classifying.lists import SenderLists
from spamnb.mail.stamp import HEADER, stamp
from spamnb.model.location import model_path
from spamnb.score.verdict import SPAM, Cutoffs


def stamped(
    raw: bytes,
    model: str | None = None,
    spam_cutoff: float | None = None,
    ham_cutoff: float | None = None,
    spam_flag: bool = False,
) -> tuple[bytes, tuple[str, ...]]:
    """Return the message with its verdict, and the model's notes on it."""
    path = model_path(model)
    scored = classify_once(raw, path, Cutoffs(spam_cutoff, ham_cutoff))
    result = SenderLists(path).applied(scored, raw)
    fields: dict[str, str | None] = {HEADER: result.header}
    if spam_flag:  # never "NO", which some programs take for spam
        fields["X-Spam-Flag"] = "YES" if result.verdict == SPAM else None
    return stamp(raw, fields), scored.notes
