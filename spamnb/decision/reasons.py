"""Why a message's verdict does not rest on its score alone."""

from enum import StrEnum, auto

from spamnb.ledger.senders import ALLOW, BLOCK


class Reason(StrEnum):
    """The values are stored and stand in the header, so they must not change."""

    ALLOWED = auto()
    ALLOWED_TO = auto()
    WRITTEN_TO = auto()
    SENDER_RESCUED = auto()
    REPLY = auto()
    BOUNCE = auto()
    OWN_MESSAGE = auto()
    DIGEST = auto()
    BLOCKED = auto()
    BLOCKED_TO = auto()
    SENDER_JUNKED = auto()
    TEST_STRING = auto()
    ALLOWED_BUT_UNPROVEN = auto()
    KNOWN_BUT_UNPROVEN = auto()
    ALLOWED_BUT_FORGED = auto()
    KNOWN_BUT_FORGED = auto()
    LEDGER_DAMAGED = auto()


ALWAYS_HAM = {
    Reason.ALLOWED: "its sender is allowed",
    Reason.ALLOWED_TO: "it came to an allowed address",
    Reason.WRITTEN_TO: "you have written to this sender",
    Reason.SENDER_RESCUED: "you have rescued this sender's mail",
    Reason.REPLY: "it answers your own message",
    Reason.BOUNCE: "it returns a message that you sent",
    Reason.OWN_MESSAGE: "you sent it",
    Reason.DIGEST: "it is a digest",
}
ALWAYS_SPAM = {
    Reason.BLOCKED: "its sender is blocked",
    Reason.BLOCKED_TO: "it came to a blocked address",
    Reason.SENDER_JUNKED: "you have junked this sender twice",
    Reason.TEST_STRING: "it holds GTUBE, the test string for spam filters",
}
ONE_STEP_MILDER = {
    Reason.ALLOWED_BUT_UNPROVEN: "its sender is allowed, but was not proven",
    Reason.KNOWN_BUT_UNPROVEN: "you know this sender, but they were not proven",
}
WORDS = {
    **ALWAYS_HAM,
    **ALWAYS_SPAM,
    **ONE_STEP_MILDER,
    Reason.ALLOWED_BUT_FORGED: "its sender is allowed, but seems forged",
    Reason.KNOWN_BUT_FORGED: "you know this sender, but they seem forged",
    Reason.LEDGER_DAMAGED: "the ledger cannot be read, so its sender may be allowed",
}
"""Scripts read these in `--json`, so they must not change."""
LIST_OF: dict[Reason | None, str] = {
    **dict.fromkeys([Reason.ALLOWED, Reason.ALLOWED_TO], ALLOW),
    **dict.fromkeys([Reason.BLOCKED, Reason.BLOCKED_TO], BLOCK),
}
