"""Mutants of everyday blocks, each against the block in another style, for the methods on words alone."""

import random

from benchmarks.audit import subject
from benchmarks.audit.mutants import mutants
from benchmarks.audit.trial import Trial
from benchmarks.audit.verdicts import Row
from notb import Session

_CYCLES = 400
_SECONDS = 1


def audit(session: Session, name: str, original: str, other: str) -> list[Row]:
    result = subject.triage(session, {"original": original}, "t")
    design, trial, rows = subject.circuit_of(original, "t"), Trial(original, result, _CYCLES), []
    for number, (kind, text) in enumerate(mutants(other, random.Random(name))):
        try:
            mutant = subject.circuit_of(text, "t")
            interface = subject.interface_of([design, mutant], result)
            verdict = subject.verdict_on_words(design, mutant, interface, _SECONDS)
        except subject.Refusal:
            continue
        outcome = trial.run(text)
        rows.append(
            Row(name, f"mutant{number}", kind, verdict, outcome.told_apart if outcome.simulator else None)
        )
    return rows
