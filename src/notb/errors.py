"""The errors that NoTB raises on purpose."""

from typing import Literal

ExclusionKind = Literal["invalid", "unsupported", "undefined", "limit"]


class NotbError(Exception):
    """Bad usage or input. The message names the place and the fix; the command exits with 2."""


class Refusal(Exception):
    """One candidate cannot take part. The rest of its pool goes on."""

    def __init__(
        self, kind: ExclusionKind, reason: str, line: int | None = None, file: str | None = None
    ) -> None:
        super().__init__(kind, reason, line, file)
        self.kind: ExclusionKind = kind
        self.reason = reason
        self.line = line
        self.file = file
