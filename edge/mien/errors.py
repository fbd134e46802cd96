"""The errors that users are meant to read."""


class MienError(Exception):
    """The user can fix this problem. The message is one line: the cause, then the remedy."""


class RestartError(MienError):
    """A new process is likely to be free of this problem."""
