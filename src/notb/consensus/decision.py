"""The paper's rule: accept when the dominant cluster holds enough families."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from notb.results import Cluster


class Decision(NamedTuple):
    accept: bool
    open: bool
    reason: str


def rank(clusters: Iterable[Cluster]) -> list[Cluster]:
    """Largest first; then the one with more families; then the one with the smallest member id."""
    return sorted(clusters, key=lambda c: (-len(c.members), -len(c.families), min(c.members)))


def decide(ranked: Sequence[Cluster], undecided: Sequence[tuple[str, str]], min_families: int) -> Decision:
    if not ranked:
        return Decision(False, False, "no candidate could be compared")
    count, size = len(ranked[0].families), len(ranked[0].members)
    families = f"{count} famil{'y' if count == 1 else 'ies'}"
    found = f"{size} designs from {families} are proven equivalent" if size > 1 else ""
    found = found or (
        "no two designs are proven equivalent" if len(ranked) > 1 else "there is only one design"
    )
    needed = f"{min_families} famil{'y is' if min_families == 1 else 'ies are'} needed"
    if count >= min_families:
        return Decision(True, False, f"{found}; {needed}")
    is_open = _could_accept(ranked, undecided, min_families)
    return Decision(
        False, is_open, f"{found}, but {needed}" + "; undecided proofs could change that" * is_open
    )


def _could_accept(ranked: Sequence[Cluster], undecided: Sequence[tuple[str, str]], min_families: int) -> bool:
    """Whether a cluster, with all that it was not told apart from, could win with enough families."""
    home = {member: index for index, cluster in enumerate(ranked) for member in cluster.members}
    neighbours = {index: {index} for index in range(len(ranked))}
    for a, b in undecided:
        neighbours[home[a]].add(home[b])
        neighbours[home[b]].add(home[a])
    return any(
        len(group) > 1
        and sum(len(ranked[index].members) for index in group) >= len(ranked[0].members)
        and len({family for index in group for family in ranked[index].families}) >= min_families
        for group in neighbours.values()
    )
