"""Give a scored message its final verdict, and the reason for it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache

from spamnb.decision import correspondents, lists
from spamnb.decision.digests import is_digest
from spamnb.decision.gtube import is_test_string
from spamnb.decision.reasons import ALWAYS_HAM, ALWAYS_SPAM, LIST_OF, ONE_STEP_MILDER, WORDS, Reason
from spamnb.decision.sign_in_codes import has_sign_in_code
from spamnb.errors import SpamnbError
from spamnb.frozen.identity import normalise
from spamnb.ledger.file import senders_of
from spamnb.ledger.senders import ALLOW, BLOCK, TO, ListEntry, Senders
from spamnb.mail.authentication import Proof, proof_of
from spamnb.mail.headers import header_of
from spamnb.score.verdict import HAM, SPAM, UNSURE, Result, logit

DOUBTFUL_FROM = 0.7
"""The probability from which unsure mail leaves the inbox. That moves about 1% of good mail."""
_NARROWEST_DOUBT = 3.0
"""In log odds. Under a lower spam cut-off than the default, doubt begins lower too."""
_SEARCHED_BYTES = 300_000


class Decision(Result):
    """A result once the rules have had their say. The probability is still the model's."""

    reason: Reason | None = None
    """The rule that applies, even if the score agrees with it, or that was set aside."""
    doubtful: bool = False
    """Whether it is unsure mail that belongs in the folder Unsure."""
    proof: Proof | None = None
    """Whether the sender was proven. Only `decide_one` says, since a bulk run has no use for it."""

    @property
    def overruled(self) -> bool:
        """Whether a rule gave the verdict, so that the score had no say."""
        return self.reason in ALWAYS_HAM or self.reason in ALWAYS_SPAM

    @property
    def list_name(self) -> str | None:
        """The list that gave the verdict, if one did."""
        return LIST_OF.get(self.reason)

    @property
    def words(self) -> str | None:
        """The reason in plain words."""
        return WORDS[self.reason] if self.reason else None

    @property
    def header(self) -> str:
        more = {"doubtful": self.doubtful and "yes", "reason": self.reason, "list": self.list_name}
        return super().header + "".join(f"; {key}={value}" for key, value in more.items() if value)

    def as_json(self) -> dict[str, object]:
        proof = {"proof": self.proof} if self.proof else {}
        return self._asdict() | {"doubtful": self.doubtful, "reason": self.words} | proof


def decide(scored: Result, raw: bytes, senders: Sequence[Senders]) -> Decision:
    """Decide on a message. The last ledger is the user's own; the others only add their lists."""
    reason, entry = _rule_for(raw, senders)
    if not entry:
        return _decision(scored, raw, reason)
    verdict, whose = _verdict(scored.verdict, reason), "mail to " * (entry.field == TO)
    note = f"{verdict}, because {whose}{entry.who} is on the {entry.list_name} list"
    return _decision(scored._replace(notes=(*scored.notes, note)), raw, reason)


def decide_all(scored: Sequence[tuple[Result, bytes]], models: Sequence[str]) -> list[Decision]:
    """Decide on messages by these models' ledgers. A damaged one stops nothing, but gives a note.

    A writer cannot commit meanwhile, so give a long run's messages a few hundred at a time.
    """
    try:
        with ExitStack() as opened:
            senders = [opened.enter_context(senders_of(model)) for model in models]
            return [decide(result, raw, senders) for result, raw in scored]
    except SpamnbError as error:
        return [
            _decision(
                result._replace(notes=(*result.notes, str(error))),
                raw,
                reason_for(raw, []) or Reason.LEDGER_DAMAGED,
            )
            for result, raw in scored
        ]


def decide_one(scored: Result, raw: bytes, models: Sequence[str]) -> Decision:
    (decision,) = decide_all([(scored, raw)], models)
    header = header_of(normalise(raw[:_SEARCHED_BYTES]))
    decision.proof = proof_of(header) if header.get(b"from") else None
    return decision


def reason_for(raw: bytes, senders: Sequence[Senders]) -> Reason | None:
    """Say which rule applies to a message. That does not depend on its score."""
    return _rule_for(raw, senders)[0]


def _rule_for(raw: bytes, senders: Sequence[Senders]) -> tuple[Reason | None, ListEntry | None]:
    """Find the first rule that applies, with its entry if it is a list's."""
    if senders and is_digest(senders[-1], raw):  # it quotes spam, but is our own
        return Reason.DIGEST, None
    if is_test_string(raw):
        return Reason.TEST_STRING, None
    if all(each.is_empty() for each in senders):
        return None, None
    header = header_of(data := normalise(raw[:_SEARCHED_BYTES]))
    proof = cache(lambda: proof_of(header))  # it is slow, and strangers need none
    entry = lists.sender_entry(header, senders)
    is_allowed = bool(entry and entry.list_name == ALLOW)
    if is_allowed and proof() == Proof.FORGED:  # a wider entry may still block it
        entry = lists.sender_entry(header, senders, only=BLOCK)
    if entry and (entry.list_name == BLOCK or proof().is_believed):
        return Reason.BLOCKED if entry.list_name == BLOCK else Reason.ALLOWED, entry
    if entry := lists.recipient_entry(header, senders):
        return Reason.BLOCKED_TO if entry.list_name == BLOCK else Reason.ALLOWED_TO, entry
    reason = correspondents.reason_for(senders[-1], header, data, proof)
    if is_allowed and reason not in ALWAYS_HAM:
        is_forged = proof() == Proof.FORGED
        reason = Reason.ALLOWED_BUT_FORGED if is_forged else Reason.ALLOWED_BUT_UNPROVEN
    return reason, None


def _verdict(by_score: str, reason: Reason | None) -> str:
    if reason in ALWAYS_SPAM:
        return SPAM
    if by_score == SPAM and (reason in ONE_STEP_MILDER or reason == Reason.LEDGER_DAMAGED):
        return UNSURE
    if by_score in (SPAM, UNSURE) and (reason in ALWAYS_HAM or reason in ONE_STEP_MILDER):
        return HAM
    return by_score  # which may be an extra class


def _decision(scored: Result, raw: bytes, reason: Reason | None) -> Decision:
    verdict = _verdict(scored.verdict, reason)
    too_young = scored.too_young and verdict == UNSURE
    decision = Decision(*scored._replace(verdict=verdict, too_young=too_young))
    lowest = min(logit(DOUBTFUL_FROM), logit(scored.spam_cutoff) - _NARROWEST_DOUBT)
    decision.reason = reason
    if verdict == UNSURE and not too_young:
        is_near_spam = scored.log_odds >= lowest and not has_sign_in_code(raw)
        decision.doubtful = scored.verdict == SPAM or is_near_spam
    return decision
