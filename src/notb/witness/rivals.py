"""The differences in a stored result, under the names that users see."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from notb.results import Comparison, Difference, Result, Witness


class Rival(NamedTuple):
    """A difference, and the display names of its two designs, such as `cluster 1` and `cluster 2`."""

    difference: Difference
    names: tuple[str, str]

    @property
    def stem(self) -> str:
        """How the names of its exported files start."""
        return "difference" if self.names[1] == "B" else self.names[1].replace(" ", "")


def rivals_of(outcome: Result | Comparison) -> list[Rival]:
    if isinstance(outcome, Comparison):
        return [Rival(outcome.difference, ("A", "B"))] if outcome.difference else []
    return [
        Rival(cluster.difference, ("cluster 1", f"cluster {number}"))
        for number, cluster in enumerate(outcome.clusters, 1)
        if cluster.difference
    ]


def sharing_witnesses(rivals: Iterable[Rival]) -> list[list[Rival]]:
    """In groups that the same inputs tell from the first design, at the same output."""
    groups: dict[Hashable, list[Rival]] = {}
    for rival in rivals:
        witness = rival.difference.witness
        key: Hashable = rival.stem
        if witness and not (is_raw(witness) or witness.channels or witness.lag):
            inputs = tuple(tuple(step.inputs.items()) for step in witness.steps)
            key = inputs, witness.output, witness.regular_clock, rival.difference.summary
        groups.setdefault(key, []).append(rival)
    return list(groups.values())


def is_raw(witness: Witness) -> bool:
    """Whether it is still as triage found it: inputs only, neither minimised nor traced."""
    return not witness.steps[-1].outputs
