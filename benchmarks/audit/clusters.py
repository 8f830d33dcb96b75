"""Every cluster of a finished batch: each member's text against its representative's circuit."""

import re
from collections.abc import Iterator

from msgspec import Struct

from benchmarks.audit.trial import BRIEFLY, CYCLES, Outcome, Trial, bare, summarise
from notb import Candidate, Options
from notb.triage.engine import Engine
from notb.triage.entries import entries_of


class Row(Struct):
    task: str
    members: list[str]
    """Those of one cluster that have the same text, but for comments and spacing."""
    representative: str
    merged: bool
    """The cluster has several texts."""
    outcome: Outcome


def audit(
    session: Engine, options: Options, task: str, pool: list[Candidate], clusters: list[list[str]]
) -> Iterator[Row]:
    analysis = session.analyse(entries_of(pool, options), options)
    texts = {candidate.id: bare(candidate.code) for candidate in pool}
    for members in clusters:
        if members[0] not in analysis.admitted:
            yield Row(task, members, members[0], len(members) > 1, Outcome(None, note="it is now excluded"))
            continue
        copies: dict[str, list[str]] = {}
        for id in members:
            copies.setdefault(" ".join(re.findall(r"\w+|[^\w\s]+", texts[id])), []).append(id)
        admitted = [id for id in members if id in analysis.admitted]
        trial = Trial(analysis, admitted, texts[members[0]], CYCLES if len(copies) > 1 else BRIEFLY, {})
        for ids in copies.values():
            yield Row(task, ids, members[0], len(copies) > 1, trial.run(texts[ids[0]], members[0])[0])


def report(rows: list[Row]) -> bool:
    """Prints the figures and each disagreement. True if no simulator contradicts a known bit."""
    for row in rows:
        if row.outcome.note:
            print(f"{row.task} {row.members[0]} against {row.representative}: {row.outcome.note}")
    for merged, title in ((True, "several texts"), (False, "one text")):
        part = [row for row in rows if row.merged == merged]
        outcomes = [row.outcome for row in part]
        print(f"\nClusters of {title}: {len({(row.task, row.representative) for row in part})}")
        print(f"  members: {sum(len(row.members) for row in part)}; distinct texts: {len(part)}")
        print(f"  texts apart from their representative: {sum(outcome.apart > 0 for outcome in outcomes)}")
        summarise(outcomes)
    return not any(row.outcome.refutes or row.outcome.apart for row in rows)
