"""The result of one check."""

from typing import Literal

import msgspec

Status = Literal["ok", "skip", "warn", "fail"]


class Finding(msgspec.Struct, frozen=True):
    check: str
    status: Status
    detail: str
    remedy: str | None = None

    @classmethod
    def of_error(cls, check: str, status: Status, error: object) -> "Finding":
        """Make a finding from a `MienError`'s message, which is the cause and then the remedy."""
        cause, _, remedy = str(error).rpartition("; ")
        return cls(check, status, cause, remedy) if cause else cls(check, status, remedy, "report this output")
