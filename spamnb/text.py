"""Small helpers for what people read."""


def printable(text: str) -> str:
    """Make a message's text or a file name inert: escape line breaks, tabs and controls."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def tally(messages: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in messages.items())
