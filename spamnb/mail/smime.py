"""The entity inside an opaque S/MIME signature (RFC 5652). The signature is not checked.

ASN.1 libraries need the whole structure, however large, and we may only have its start.
"""

from spamnb.mail.budget import Budget

_CONTENT_FOLLOWS = bytes.fromhex("06092a864886f70d010701")
_BYTES, _HOLDERS_OF_BYTES = 0x04, (0x24, 0xA0)


def signed_content(data: bytes, budget: Budget) -> bytes:
    """Nothing, if the data is only a signature."""
    data, at, chunks = data.partition(_CONTENT_FOLLOWS)[2], 0, []
    while at + 2 <= len(data) and budget.covers("boundaries"):
        tag, size, at = data[at], data[at + 1], at + 2
        if size >= 0x80:  # the size takes this many further bytes
            end = at + size - 0x80
            size, at = int.from_bytes(data[at:end]), end
        if tag == _BYTES:
            chunks.append(data[at : at + size])
            at += size
        elif tag not in _HOLDERS_OF_BYTES:
            break
    return b"".join(chunks)
