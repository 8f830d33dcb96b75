"""Mutants of generated programs: NoTB's verdict on each, against Icarus."""

import random
from collections.abc import Sequence

from benchmarks.audit import subject
from benchmarks.audit.programs.modules import generate
from benchmarks.audit.programs.program import Program
from benchmarks.audit.programs.running import stimulus, traces
from benchmarks.audit.verdicts import Row
from benchmarks.audit.waves import Trace, Waves, X
from notb import Session

BATCH = 20
FIRST_SEED = 1_000_000
"""These are other programs than those whose known bits are checked."""
_MUTANTS = 6
_STEPS = 200
_NO_TWO_VALUED_READING = (None, "power-up", "tri-state bus")
"""For the other sources, X is 0 in that reading, and a merge needs it to agree."""


def pool_of(seed: int) -> dict[str, tuple[str, Program]]:
    """The original first, and then its mutants, each with its kind."""
    original, rng = generate(seed), random.Random(seed)
    made = {original.text(): ("", original)}
    for _ in range(2 * _MUTANTS):
        if len(made) <= _MUTANTS and (mutant := original.mutant(rng)):
            made.setdefault(mutant[1].text(), mutant)
    return {f"m{number}": each for number, each in enumerate(made.values())}


def audit(session: Session, seeds: Sequence[int]) -> list[Row]:
    """Each mutant is held against the first of its cluster, or else against its original."""
    waves, rows, pairs = stimulus(seeds[0], _STEPS), [], []
    for seed in seeds:
        pool = pool_of(seed)
        texts = {id: program.text() for id, (_, program) in pool.items()}
        result = subject.triage(session, texts, "t", waves.interface.resets)
        leaders = {id: cluster.members[0] for cluster in result.clusters for id in cluster.members}
        illegal = {each.id for each in result.excluded if each.kind == "invalid"}
        for id in sorted(pool.keys() - illegal - {"m0"}) if "m0" in leaders else ():
            other = leaders[id] if leaders.get(id, id) != id else "m0"
            rows.append(
                Row(f"seed {seed}", f"{id} against {other}", pool[id][0], subject.verdict(result, other, id))
            )
            pairs.append((pool[other][1], pool[id][1]))
    compared = [(row, *pair) for row, pair in zip(rows, pairs, strict=True) if row.verdict != "excluded"]
    for row, first, (a, b) in _simulated(compared, "icarus", waves):
        differs = (a != b) & waves.live[:, :, None]
        if first.source and differs.any():
            differs &= (a != X) & (b != X)
        if first.source and differs.any() and row.verdict == "equivalent":
            differs &= subject.predicted(subject.circuit_of(first.text(), "t"), waves) != X
        row.apart = bool(differs.any())
    merged = [each for each in compared if each[0].verdict == "equivalent"]
    two_valued = [each for each in merged if each[1].source not in _NO_TWO_VALUED_READING]
    for row, _, (a, b) in _simulated(two_valued, "zeros", waves):
        row.apart = row.apart or bool(((a != b) & (a != X) & (b != X))[waves.live].any())
    return rows


def _simulated(
    pairs: list[tuple[Row, Program, Program]], dialect: str, waves: Waves
) -> list[tuple[Row, Program, tuple[Trace, Trace]]]:
    """The pairs that Icarus runs, with their traces."""
    programs = {id(program): program for _, *pair in pairs for program in pair}
    shown = dict(zip(programs, traces(list(programs.values()), dialect, waves), strict=True))
    found = [(row, a, (shown[id(a)], shown[id(b)])) for row, a, b in pairs]
    return [each for each in found if not any(isinstance(trace, str) for trace in each[2])]
