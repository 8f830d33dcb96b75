"""What the proofs say of the candidates that a baseline put in one cluster."""

from collections.abc import Sequence
from itertools import combinations

from msgspec import Struct

from notb.errors import NotbError
from notb.results import Result


class Merges(Struct, kw_only=True):
    """Pairs of candidates that share a cluster here, by what the proofs say of them."""

    proven: int = 0
    overturned: int = 0
    unsettled: int = 0
    """Undecided, or one of the two is excluded from the proofs."""
    overturned_tasks: list[str] = []


def merges(results: Sequence[Result], proofs: Sequence[Result]) -> Merges:
    """`results` are the baseline's, and `proofs` those of triage on the same pools."""
    proof_of = {proof.task: proof for proof in proofs}
    shared = [result for result in results if result.task in proof_of]
    if not shared:
        raise NotbError("the results of --against are for other tasks")
    found = Merges()
    for result in shared:
        _count_pairs(found, result, proof_of[result.task])
    return found


def _count_pairs(found: Merges, result: Result, proof: Result) -> None:
    cluster_of = {id: number for number, cluster in enumerate(proof.clusters) for id in cluster.members}
    undecided = {frozenset(map(cluster_of.get, pair)) for pair in proof.undecided}
    overturned_before = found.overturned
    for cluster in result.clusters:
        for pair in combinations(cluster.members, 2):
            proven_clusters = frozenset(map(cluster_of.get, pair))
            if None in proven_clusters or proven_clusters in undecided:
                found.unsettled += 1
            elif len(proven_clusters) == 1:
                found.proven += 1
            else:
                found.overturned += 1
    if found.overturned > overturned_before:
        found.overturned_tasks.append(result.task)
