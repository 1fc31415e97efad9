"""The one exception that spamnb raises on purpose."""


class SpamnbError(Exception):
    """Bad input or a failed operation. The text is one line with the cause and the cure."""


class CannotSave(SpamnbError):
    """A file could not be written, as on a full disk. It is as it was."""


def reason(error: BaseException) -> str:
    """Say why something failed, without Python's error number and file name."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
