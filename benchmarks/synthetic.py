"""Distinct made-up messages whose vocabulary keeps growing. For timing only, never for accuracy."""

import base64
import random
from functools import lru_cache

_SYLLABLES = [first + second for first in "bcdfghklmnprstvz" for second in "aeiou"]


@lru_cache(100_000)
def _word(rank: int) -> str:
    rank, syllable = divmod(rank, len(_SYLLABLES))
    return _SYLLABLES[syllable] + (_word(rank) if rank else "")


class Author:
    """Words follow Zipf's law, and some sentences come again, as quotes and footers do."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.dialect = seed
        self.sentences: list[str] = []

    def word(self) -> str:
        rank = min(int(12 * self.random.paretovariate(0.5)) - 12, 10**12)
        return _word(rank if rank % 7 else rank + 7 * self.dialect)

    def sentence(self) -> str:
        if self.sentences and self.random.random() < 0.3:
            return self.random.choice(self.sentences)
        made = " ".join(self.word() for _ in range(self.random.randint(5, 17))).capitalize() + "."
        self.sentences = (
            [*self.sentences[-300:], made] if self.random.random() < 0.1 else self.sentences
        )
        return made

    def code(self, size: int) -> str:
        return base64.urlsafe_b64encode(self.random.randbytes(size)).decode()

    def header(self, number: int, content_type: str) -> str:
        domain = f"{self.word()}.example"
        hops = "".join(
            f"Received: from {self.word()}.{domain} ([198.51.100.{self.random.randrange(255)}])\n"
            f"\tby mx{hop}.example.org (Postfix) with ESMTPS id {self.code(9)}\n"
            f"\tfor <owner@example.org>; Tue, 4 Mar 2025 09:15:0{hop} +0000\n"
            for hop in range(4)
        )
        signature = "\n\t".join(
            base64.b64encode(self.random.randbytes(54)).decode() for _ in range(5)
        )
        return (
            f"Return-Path: <bounce@{domain}>\n{hops}"
            f"Authentication-Results: mx.example.org; dkim=pass header.d={domain}; spf=pass\n"
            f"DKIM-Signature: v=1; a=rsa-sha256; d={domain}; s=one; b={signature}\n"
            f"From: {self.word()} <{self.word()}@{domain}>\nTo: owner@example.org\n"
            f"Subject: {self.sentence()}\nDate: Tue, 4 Mar 2025 09:15:00 +0000\n"
            f"Message-ID: <{self.dialect}.{number}@{domain}>\nMIME-Version: 1.0\n"
            f"Content-Type: {content_type}; charset=utf-8\n\n"
        )

    def plain(self, number: int) -> str:
        """About the size of the average message in the SpamAssassin corpus."""
        return (
            self.header(number, "text/plain") + "\n".join(self.sentence() for _ in range(40)) + "\n"
        )

    def commercial(self, number: int) -> str:
        """60 kB of nested tables, inline styles and tracking links, in one of 200 house styles."""
        house = self.random.randrange(200)
        font = f"font-family:Helvetica,sans-serif;font-size:{12 + house % 9}px;color:#{house:06x}"
        table = (
            '<table role="presentation" width="100%" cellpadding="0" cellspacing="0" border="0">'
        )
        blocks = "".join(
            f'{table}<tr><td class="row{n % 5}" style="padding:{n % 12}px 24px;font-size:0px">'
            f'<!--[if mso]><table><tr><td width="600"><![endif]-->{table}<tr><td align="left">\n'
            f'<a href="https://click.{_word(house)}.example/c/{self.code(90)}" style="{font}">'
            f'<img src="https://img.{_word(house)}.example/{self.code(12)}.png" width="280" alt="">'
            f'</a></td></tr><tr><td><div style="{font};line-height:1.4">{self.sentence()}&nbsp;→'
            f"</div></td></tr></table></td></tr></table>\n"
            for n in range(70)
        )
        sheet = "".join(f".row{n}{{margin:0 {n}px}}" for n in range(40))
        preview = f'<div style="display:none">{self.sentence()}{"&zwnj;&nbsp;" * 80}</div>'
        page = f"<html><head><style>{sheet}</style></head><body>{preview}{blocks}</body></html>\n"
        return self.header(number, "text/html") + page
