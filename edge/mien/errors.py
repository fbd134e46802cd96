"""The one error that users are meant to read."""


class MienError(Exception):
    """A problem that the user can fix. The message is one line: the cause, then the remedy."""
