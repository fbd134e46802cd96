"""The errors that users are meant to read."""


class MienError(Exception):
    """A problem that the user can fix. The message is one line: the cause, then the remedy."""


class RestartError(MienError):
    """A problem that a new process is likely to be free of."""
