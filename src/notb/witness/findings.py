"""What only the HTML report says about a rival. It is worked out for the page, and not stored."""

from dataclasses import dataclass
from typing import NamedTuple

from notb.witness.rivals import Rival


class Cause(NamedTuple):
    """Lines of one design, each as its file and its number."""

    giving: set[tuple[str, int]]
    """The assignments that the differing value came through."""
    steering: set[tuple[str, int]]
    """Those that only decided which branches it took."""


class Agreement(NamedTuple):
    """The outputs of two designs. One that is in neither list was not settled in time."""

    equal: list[str]
    """Proven so."""
    differing: list[str]


@dataclass
class Findings:
    causes: tuple[Cause | None, Cause | None] = (None, None)
    agreement: Agreement | None = None
    separation: Rival | None = None
    """Its difference from the likest earlier rival, if its own witness shows the same in both."""
