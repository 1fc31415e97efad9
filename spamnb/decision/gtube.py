"""GTUBE, the string with which people test a spam filter."""

from binascii import b2a_base64

from spamnb.mail.message import ParsedMessage

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
_SEARCHED_BYTES = 100_000
# A transfer encoding may break the line once, which leaves one of these two pieces whole.
_PIECES = [b"C4JDBQADN1.NSBN3*", b"STANDARD-ANTI-UBE"]
_IN_BASE64 = [b2a_base64(each[at : at + 15]).strip() for each in _PIECES for at in range(3)]


def is_test_string(raw: bytes) -> bool:
    """Say whether the whole string is in the subject or the shown text, as for SpamAssassin."""
    start = raw[:_SEARCHED_BYTES]
    signs = _PIECES + _IN_BASE64 * (b"ase64" in start or b"ASE64" in start)
    if not any(sign in start for sign in signs):  # this spares other mail a second parsing
        return False
    message = ParsedMessage(start, with_documents=False)  # or hard mail would cost twice
    return any(GTUBE in text for text in [message.text_of(message.subject), *message.content.texts])
