"""Joins clusters of exact equals further, under --latency or --stream.

Every member is proven against one design, its cluster's centre, so a cluster never rests on a chain.
"""

from collections.abc import Sequence
from itertools import combinations

from notb.results import Cluster, Difference
from notb.triage.analysis import Analysis
from notb.triage.judge import Judge
from notb.triage.latency_judge import LatencyJudge
from notb.triage.stream_judge import StreamJudge


class OpenTiming:
    """It answers for `Analysis` which clusters are undecided, and how two differ."""

    def __init__(self, analysis: Analysis, judge: Judge, exact: Sequence[list[str]]) -> None:
        self._analysis, self._judge = analysis, judge
        self._exact = {members[0]: members for members in exact}
        self._centre: dict[str, str] = {}
        self.latencies: dict[str, int] = {}

    def _weight(self, ids: Sequence[str]) -> tuple[int, int]:
        families = [self._analysis.families[member] for id in ids for member in self._exact[id]]
        return len(families), len(set(families))

    def join(self) -> list[list[str]]:
        """The design that could lead the largest cluster goes first. One that leads none may yet follow."""
        free, tried = sorted(self._exact), set[str]()

        def promise(centre: str) -> tuple[int, int]:
            return self._weight([id for id in free if id == centre or self._judge.promising(centre, id)])

        while untried := [id for id in free if id not in tried]:
            centre = max(untried, key=promise)
            tried.add(centre)
            if lags := self._judge.followers(centre, [id for id in free if id != centre]):
                self._form(centre, lags)
                free = [id for id in free if id not in self._centre]
        for centre in free:
            self._form(centre, {})
        centres = sorted(set(self._centre.values()))
        return [sorted(id for id in self._centre if self._centre[id] == centre) for centre in centres]

    def _form(self, centre: str, lags: dict[str, int]) -> None:
        for id, lag in {centre: 0, **lags}.items():
            self._centre |= dict.fromkeys(self._exact[id], centre)
            self.latencies |= dict.fromkeys(self._exact[id], lag)

    def _apart(self, a: str, b: str) -> bool:
        """Designs that may be equal cycle for cycle would join, whatever else is found."""
        a, b = self._centre[a], self._centre[b]
        return self._analysis.apart_in_cycles(a, b) and self._judge.apart(a, b)

    def undecided(self, clusters: Sequence[Cluster]) -> list[tuple[str, str]]:
        firsts = [cluster.members[0] for cluster in clusters]
        return [(a, b) for a, b in combinations(firsts, 2) if not self._apart(a, b)]

    def difference(self, a: str, b: str) -> Difference | None:
        if not self._apart(a, b):
            return None
        exact = self._analysis.difference_in_cycles(self._centre[a], self._centre[b])
        return self._judge.difference(exact) if exact else None


def loosen(analysis: Analysis, exact: Sequence[list[str]]) -> list[list[str]]:
    """The members of each cluster. Under --stream, designs that never answer or can lock up are refused."""
    ids = [members[0] for members in exact]
    judge = (LatencyJudge if analysis.bench.options.latency else StreamJudge)(analysis, ids)
    for members in exact:
        if refusal := judge.refusal(members[0]):
            analysis.refuse(dict.fromkeys(members, refusal), {})
    timing = OpenTiming(analysis, judge, [members for members in exact if members[0] not in analysis.refused])
    analysis.open_timing = timing
    return timing.join()
