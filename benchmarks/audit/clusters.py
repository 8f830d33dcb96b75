"""Every cluster of a finished batch: each member's text against its representative's circuit."""

from msgspec import Struct

from benchmarks.audit.subject import Refusal, Task
from benchmarks.audit.tables import table
from benchmarks.audit.trial import Outcome, Trial, distinct

_CYCLES = 1_000
_CYCLES_ALONE = 200
"""For a design that nothing was merged with: only its own circuit is on trial."""


class Row(Struct):
    task: str
    members: list[str]
    """Those of one cluster that have the same text, but for comments and spacing."""
    representative: str
    merged: bool
    """The cluster has several texts."""
    outcome: Outcome


def audit(task: Task) -> list[Row]:
    rows = []
    for cluster in task.result.clusters:
        first, copies = cluster.members[0], distinct(task.texts, cluster.members)
        merged = len(copies) > 1
        try:
            trial = Trial(task.texts[first], task.result, _CYCLES if merged else _CYCLES_ALONE)
            outcomes = [trial.run(task.texts[ids[0]]) for ids in copies]
        except Refusal as refusal:  # pasted into the text, a library is no longer trusted
            outcomes = [Outcome(None, note=f"refused as one text: {refusal.reason}")] * len(copies)
        for ids, outcome in zip(copies, outcomes, strict=True):
            rows.append(Row(task.result.task, ids, first, merged, outcome))
    return rows


def report(rows: list[Row]) -> bool:
    """Prints each disagreement and the figures. True if no simulator contradicts a known bit."""
    for row in rows:
        if row.outcome.note:
            print(f"{row.task} {row.members[0]} against {row.representative}: {row.outcome}")
    several, one = (_figures([row for row in rows if row.merged == merged]) for merged in (True, False))
    table(["", "clusters of several texts", "clusters of one text"], ((k, several[k], one[k]) for k in one))
    return not any(row.outcome.refutes or row.outcome.told_apart for row in rows)


def _figures(rows: list[Row]) -> dict[str, int]:
    outcomes = [row.outcome for row in rows]
    return {
        "clusters": len({(row.task, row.representative) for row in rows}),
        "members": sum(len(row.members) for row in rows),
        "distinct texts": len(rows),
        "of those, run by Verilator": sum(each.simulator == "verilator" for each in outcomes),
        "of those, run by no simulator": sum(each.simulator is None for each in outcomes),
        "known bits compared": sum(each.known for each in outcomes),
        "texts where Icarus differs, and Verilator agrees with NoTB": sum(o.two_state == 0 for o in outcomes),
        "**texts with a wrong known bit**": sum(each.refutes for each in outcomes),
        "**texts told apart from their representative**": sum(each.told_apart for each in outcomes),
    }
