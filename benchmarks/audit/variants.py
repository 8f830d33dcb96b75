"""Mutants and rewrites of a pool's dominant design: NoTB's verdicts, and a simulator's on each merge."""

import random

from benchmarks.audit import subject
from benchmarks.audit.mutants import mutants
from benchmarks.audit.rewrites import rewrites
from benchmarks.audit.trial import Trial, bare
from benchmarks.audit.verdicts import Row
from notb import Session

_MAX_GATES = 2_000
_CYCLES = 400


def audit(session: Session, task: subject.Task) -> list[Row]:
    if not task.result.clusters:
        return []
    name, top = task.result.task, task.result.assumptions.top or ""
    text = bare(task.texts[task.result.clusters[0].members[0]])
    try:
        if subject.gate_count(text, top) > _MAX_GATES:
            return []
    except subject.Refusal:  # pasted into the text, a library is no longer trusted
        return []
    rng = random.Random(name)
    made = {new: (False, kind) for kind, new in mutants(text, rng) if new != text}
    made |= {new: (True, kind) for kind, new in rewrites(text, top, rng)}
    texts = {f"variant{number}": new for number, new in enumerate(made)}
    result = subject.triage(session, {"original": text, **texts}, top)
    illegal = {each.id for each in result.excluded if each.kind == "invalid"}
    rows, trial = [], None
    for id, new in texts.items():
        rewrite, kind = made[new]
        row = Row(name, id, kind, subject.verdict(result, "original", id), rewrite=rewrite)
        if row.verdict == "equivalent" or (rewrite and row.verdict == "different"):
            trial = trial or Trial(text, result, _CYCLES)
            outcome = trial.run(new)
            row.apart = outcome.told_apart if outcome.simulator else None
            row.text = new if row.apart != (row.verdict == "different") else ""
        rows += [row] * (id not in illegal)
    return rows
