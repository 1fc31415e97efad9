"""The sections of a message. Every token lies in one, and the default kind weighs them apart."""

SECTIONS = TEXT, LINKS, MARKUP, SUBJECT, SENDER, ROUTE, FIELDS, OPENING = range(8)
BODY = TEXT, LINKS, MARKUP
HEADER = SUBJECT, SENDER, ROUTE, FIELDS
"""The default kind averages the evidence of these two, and of the opening, apart."""
CORE = SUBJECT, SENDER, ROUTE
"""The part of the header that a few borrowed fields cannot dilute."""
PARTS = {
    TEXT: "text",
    OPENING: "text",
    LINKS: "links",
    SUBJECT: "subject",
    SENDER: "sender",
    ROUTE: "route",
    FIELDS: "structure",
    MARKUP: "structure",
}
"""The name under which `explain` shows each section."""
