"""One model's answer."""

from msgspec import Struct

MAX_BYTES = 2_000_000
MAX_CANDIDATES = 2_000


class Candidate(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    family: str
    code: str = ""
    files: dict[str, str] = {}
    """In place of `code`, for an answer made of several files: their texts by name."""
    problem: str | None = None
    """Why there is no usable code, such as a reply that was cut off. It is excluded as `invalid`."""
