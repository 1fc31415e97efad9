"""How much spam gets by with a reply's header fields and a long good text as filler."""

import email.policy
from collections import Counter
from itertools import cycle

from benchmarks.accuracy import splits
from benchmarks.common import JOBS, print_table, tokenized
from spamnb.corpus.batch import Needs
from spamnb.mail.message import ParsedMessage
from spamnb.model.fitting import train
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail

REPLY_FIELDS = (
    b"User-Agent: Mutt/1.4i\n"
    b"In-Reply-To: <20020822.1234@mail.example.org>\n"
    b"References: <20020822.1234@mail.example.org>\n"
)
FILLER_WORDS = 500
PLACES = {"None": None, "Last": (0, 1), "First": (1, 0)}


def disguised(raw: bytes, filler: str, before: int, after: int) -> bytes:
    """The filler goes into every text part. The header stays as it was, but for the new fields."""
    message = email.message_from_bytes(raw, policy=email.policy.compat32)
    for part in message.walk():
        if part.get_content_maintype() == "text":
            text = part.get_payload(decode=True)
            assert isinstance(text, bytes)
            padding = b"\n" + filler.encode("ascii", "ignore") + b"\n"
            if part.get("content-transfer-encoding", "").lower() in ("base64", "quoted-printable"):
                part.replace_header("content-transfer-encoding", "8bit")
            padded = padding * before + text + padding * after
            part.set_payload(padded.decode("ascii", "surrogateescape"))
    header, _, body = message.as_bytes().partition(b"\n\n")
    return header + b"\n" + REPLY_FIELDS + b"\n" + body


def fillers(mails: list[Mail]) -> list[str]:
    """The text of the user's own long good mail, but none that the model has learned."""
    texts = [
        " ".join(ParsedMessage(mail.raw).content.texts) for mail in mails if mail.label == "ham"
    ]
    return [text for text in texts if len(text.split()) >= FILLER_WORDS]


def main() -> None:
    verdicts: dict[str, Counter[str]] = {place: Counter() for place in PLACES}
    for known, unknown in splits("spamassassin", "folds"):
        model = train(tokenized(known, Needs()), Settings())
        pairs = list(zip([m for m in unknown if m.label == "spam"], cycle(fillers(unknown))))
        for name, place in PLACES.items():
            mails = [m._replace(raw=disguised(m.raw, f, *place)) if place else m for m, f in pairs]
            results = model.classify_all(mails, Cutoffs(), JOBS)
            verdicts[name].update(result.verdict for _, result in results)
    rows = [
        [name, *(f"{100 * seen[one] / seen.total():.1f}" for one in ("ham", "unsure", "spam"))]
        for name, seen in verdicts.items()
    ]
    print_table("Disguised spam", ["Filler", "Called ham %", "Unsure %", "Called spam %"], rows)


if __name__ == "__main__":
    main()
