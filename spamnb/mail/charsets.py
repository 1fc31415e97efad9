"""Bytes to text, trusting the bytes more than their label."""

import codecs
import re
from encodings.aliases import aliases
from functools import lru_cache

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WESTERN = "cp1252"
_ASCII = bytes(range(128))
# Senders label text with the narrow charset and then use the vendor's extensions.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}
_WIDE = ("utf-16", "utf-32")
_SEVEN_BIT = ("iso2022", "utf-7", "hz")

# Each language's commonest characters. The right charset yields many of them, a wrong one few.
_KANA = "のにはをたがでてとしれさあるいうかすまなっもらりくこおー"
_RUSSIAN = "оеаинтсрвл"
_MULTIBYTE = {
    "gb18030": "的一是不了在人有我他这中大来上国个到说们为你和地出会时要以可发公司请您，。",
    "big5hkscs": "的一是不了在人有我他這中大來上國個到說們為你和地出會時要以可發公司請您，。",
    "cp932": _KANA,
    "euc_jp": _KANA,
    "cp949": "이다는의에을를하가고지서한로기니사은도요리자시수대스어인습합세",
}
_SINGLE_BYTE = {
    "cp1251": _RUSSIAN,
    "koi8-r": _RUSSIAN,
    "cp1253": "αοιετνσηςρ",
    "cp1255": "יוהלארתמבש",
    "cp1256": "اليمونرتبة",
    "cp874": "านรอกเงมย่้ั",
}
_OTHER_CHARSET = {"cp1251": "koi8-r", "gb18030": "big5hkscs", "cp932": "euc_jp"}
_OTHER_CHARSET |= {second: first for first, second in _OTHER_CHARSET.items()}
_PROFILES = (_MULTIBYTE, 0.1), (_SINGLE_BYTE, 0.45)  # with the share that convinces


def marked_codec(data: bytes) -> str | None:
    """The codec that a byte-order mark announces."""
    if data[:1] not in b"\xef\xfe\xff\0":
        return None
    return next((codec for mark, codec in _BYTE_ORDER_MARKS if data.startswith(mark)), None)


def decode(data: bytes, *labels: str) -> str:
    """Decode by the first label that fits, else by what the bytes look like. Never fails."""
    if marked := marked_codec(data):
        return data.decode(marked, "replace")
    named = [codec for label in labels if label and (codec := _codec_for(label))]
    if named and named[0].startswith(_WIDE) and (b"\0" in data or not _is_utf8(data)):
        return data.decode(_byte_order(data, named[0]), "replace")
    named = [codec for codec in named if not codec.startswith(_WIDE)]
    if data.isascii():
        if named and named[0].startswith(_SEVEN_BIT):
            return data.decode(named[0], "replace")
        return data.decode("iso2022_jp_ext" if b"\x1b$" in data else "ascii", "replace")
    # Other charsets hardly ever form valid UTF-8 by chance, so UTF-8 outranks any label.
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    if not damaged:
        return text
    for codec in named:
        # The Western label is what software writes when it doesn't know.
        if codec not in ("utf-8", _WESTERN):
            labelled = data.decode(codec, "replace")
            if labelled.count("\ufffd") * 10 <= _beyond_ascii(labelled):
                return _unless_mistaken(labelled, data, codec)
    if damaged * 4 <= _beyond_ascii(text):
        return text
    return data.decode(_guess(data), "replace")


@lru_cache(256)
def _codec_for(label: str) -> str | None:
    label = label.lower().strip("\"' \t;").removeprefix("3d")
    if label in ("us-ascii", "iso-8859-1"):  # the usual labels need no table loaded
        return _WESTERN
    if label == "utf-8":
        return label
    import webencodings

    if numbered := re.search(r"8859\D?(\d\d?)|(125\d|874)", label):
        label = f"iso-8859-{numbered[1]}" if numbered[1] else f"windows-{numbered[2]}"
    for spelling in (label, label.replace("_", "-"), label.removeprefix("x-")):
        known = webencodings.lookup(spelling) if spelling.isascii() else None
        if known and known.name not in ("replacement", "x-user-defined"):
            return _SUPERSETS.get(known.codec_info.name, str(known.codec_info.name))
    # Mail also uses charsets that browsers have dropped, such as UTF-7 and ISO-2022-KR.
    name = label.replace("-", "_")
    name = aliases.get(name, name)
    if name in aliases.values() and name.startswith(("cp", "iso", "utf", "hz", "euc", "mac")):
        return codecs.lookup(name).name
    return None


def _byte_order(data: bytes, codec: str) -> str:
    """Without a mark, the zero bytes of spaces and Latin letters show the order."""
    family = codec[:6]
    first, last = data[::4].count(0), data[3 if family == "utf-32" else 1 :: 4].count(0)
    if first == last:
        return codec
    return f"{family}-be" if first > last else f"{family}-le"


def _is_utf8(data: bytes) -> bool:
    return data.decode("utf-8", "ignore").encode() == data


def _unless_mistaken(labelled: str, data: bytes, codec: str) -> str:
    """Senders mix up the two charsets of a language, and each accepts the other's bytes."""
    for candidates, enough in _PROFILES:
        if codec in candidates and codec in _OTHER_CHARSET and _beyond_ascii(labelled) >= 20:
            other = data.decode(_OTHER_CHARSET[codec], "replace")
            share = _share_of(candidates[_OTHER_CHARSET[codec]], other[:3000])
            if share >= enough and share > 1.5 * _share_of(candidates[codec], labelled[:3000]):
                return other
    return labelled


def _share_of(common: str, text: str) -> float:
    hits = sum(map(text.lower().count, common)) - text.count("\ufffd")
    return hits / max(_beyond_ascii(text), 1)


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _guess(data: bytes) -> str:
    """Western text has accents among plain letters; other scripts have runs of high bytes."""
    start = data.find(data.translate(None, _ASCII)[:1])
    data = data[start : start + 3000]
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff](?:[@-~]?[\x80-\xff]){2,}", data)))
    if in_runs * 2 < len(data.translate(None, _ASCII)):
        return _WESTERN
    for candidates, enough in _PROFILES:
        shares = {
            c: _share_of(common, data.decode(c, "replace")) for c, common in candidates.items()
        }
        best = max(shares, key=shares.__getitem__)
        if shares[best] >= enough:
            return best
    return _WESTERN
