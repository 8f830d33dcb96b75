"""What both simulation baselines store: results in the form of `batch`, but with nothing proven."""

import threading
from collections.abc import Collection, Hashable, Mapping, Sequence
from pathlib import Path

from notb.errors import NotbError
from notb.evaluate.journal import append_whole, earlier_rows, write_rows
from notb.results import Cluster, Exclusion, Result
from notb.source.candidate import Candidate
from notb.triage.decision import rank
from notb.triage.rules import vote_share


def clustered(
    task: str,
    pool: Sequence[Candidate],
    behaviour: Mapping[str, Hashable],
    excluded: Sequence[Exclusion],
    *,
    method: str,
    min_families: int,
) -> Result:
    """Candidates that showed the same `behaviour` share a cluster."""
    family = {candidate.id: candidate.family for candidate in pool}
    groups: dict[Hashable, list[str]] = {}
    for id in sorted(behaviour):
        groups.setdefault(behaviour[id], []).append(id)
    clusters = rank(
        [Cluster(members=ids, families=sorted({family[id] for id in ids})) for ids in groups.values()]
    )
    count = len(clusters[0].families) if clusters else 0
    return Result(
        task=task,
        decision="accept" if count >= min_families else "defer",
        rule=method,
        min_families=min_families,
        model_count=count,
        vote_share=vote_share(clusters, family),
        selected=clusters[0].members[0] if count >= min_families else None,
        candidates=family,
        clusters=clusters,
        excluded=list(excluded),
        undecided=[],
        warnings=["These clusters rest on simulation alone. Nothing is proven."],
        seconds=0,
    )


class ResultsFile:
    """A baseline's results.jsonl, in a folder that the caller has locked."""

    def __init__(self, folder: Path, method: str) -> None:
        self._path = folder / "results.jsonl"
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        rows = earlier_rows(self._path, Result)
        if any(row.rule != method for row in rows):
            raise NotbError(f"{self._path} holds the results of another method. Choose another --out.")
        self._rows = {row.task: row for row in rows}
        write_rows(self._path, list(self._rows.values()))  # an editor may have dropped the last line break

    def has(self, task: str, fingerprint: str) -> bool:
        return task in self._rows and self._rows[task].fingerprint == fingerprint

    def add(self, result: Result) -> None:
        with self._lock:
            append_whole(self._path, result)
            self._rows[result.task] = result

    def finish(self, tasks: Collection[str]) -> list[Result]:
        """One row a task, in their order. Rows of other tasks stay, at the start."""
        ours = [self._rows[task] for task in tasks]
        write_rows(self._path, [row for task, row in self._rows.items() if task not in tasks] + ours)
        return ours
