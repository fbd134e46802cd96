"""The errors that users are meant to read."""

OS_REMEDY = "check the path, its permissions and the free space"  # It follows an OSError that has no better one.


class MienError(Exception):
    """The user can fix this problem. The message is one line: the cause, then the remedy."""


class RestartError(MienError):
    """A new process is likely to be free of this problem."""
