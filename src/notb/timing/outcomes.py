"""What a comparison with open timing finds. These are cached."""

from msgspec import Struct

from notb.results import Witness


class Joined(Struct, frozen=True, tag=True):
    """Proven to agree."""

    lag: int = 0


class Apart(Struct, frozen=True, tag=True):
    """A run tells them apart. With no summary, their difference cycle for cycle says it best."""

    summary: str = ""
    witness: Witness | None = None


class Unsettled(Struct, frozen=True, tag=True):
    why: str = ""
    """For the user, if more time would not help."""


Outcome = Joined | Apart | Unsettled
