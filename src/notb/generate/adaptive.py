"""Whom adaptive sampling asks next."""

from collections.abc import Sequence

from notb.results import Result


def to_ask(panel: Sequence[str], result: Result) -> set[str]:
    """The families of the next round, from the result so far. `panel` has the family of each model.

    None is asked once an accepted cluster holds them all. The families in the dominant cluster sit out a
    round when the others' answers could not make another cluster as large, unless the rule weighs dissent:
    their one answer would then cast their whole vote.
    """
    if not result.clusters:
        return set(panel)
    dominant, *rivals = result.clusters
    outside = [family for family in panel if family not in dominant.families]
    if not outside:
        return set() if result.decision == "accept" else set(panel)
    lead = len(dominant.members) - (len(rivals[0].members) if rivals else 0)
    return set(outside if lead > len(outside) and not result.min_share else panel)
