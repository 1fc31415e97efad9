"""Quote a path or a folder's name for a recipe."""


def quote(text: str, mark: str = "'") -> str:
    """Quote for maildrop, which expands $ and ` in double quotes; with mark='"', for Dovecot."""
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
