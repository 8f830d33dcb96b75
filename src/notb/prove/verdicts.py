"""What the prover can say of a question: can any of its targets ever be high?"""

from msgspec import Struct

from notb.circuit.stimulus import Stimulus


class Proven(Struct, frozen=True):
    """No run of any length raises a target. Only this may join two designs."""


class Refuted(Struct, frozen=True):
    """A run that raises a target. A refutation that lacks its run is `Undecided`."""

    run: Stimulus


class Undecided(Struct, frozen=True):
    crashed: bool = False
    """A tool died, so another try could do better."""


Verdict = Proven | Refuted | Undecided
