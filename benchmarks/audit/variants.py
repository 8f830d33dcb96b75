"""Mutants and rewrites of a pool's dominant design: our verdict on each, against a simulator's."""

import random
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from benchmarks.audit.mutants import mutants
from benchmarks.audit.rewrites import rewrites
from benchmarks.audit.trial import BRIEFLY, CYCLES, Outcome, Seen, Trial, bare, summarise
from notb import Candidate, Options
from notb.triage.engine import Engine
from notb.triage.entries import entries_of

MAX_GATES = 2_000
_BOTH = ("original", "variant")
_VERDICTS = ("equivalent", "different", "undecided", "excluded")


class Row(Struct):
    task: str
    mutant: bool
    kind: str
    text: str
    verdict: str
    against_original: Outcome | None = None
    """The variant in a simulator against the original's circuit, if the ports are the same."""
    against_itself: Outcome | None = None
    """And against its own circuit, unless the two are proven to be one."""


def audit(
    session: Engine,
    options: Options,
    task: str,
    pool: list[Candidate],
    clusters: list[list[str]],
) -> Iterator[Row]:
    if not clusters:
        return
    (text,) = (bare(candidate.code) for candidate in pool if candidate.id == clusters[0][0])
    original = Candidate(id="original", family="original", code=text)
    alone = session.analyse(entries_of([original], options), options)
    if alone.refused or alone.readings[0].machine("original").circuit.graph.size > MAX_GATES:
        return
    seen: Seen = {}
    if Trial(alone, ["original"], text, CYCLES, seen).run(text, "original")[0].simulator != "icarus":
        return  # Verilator takes seconds for each variant
    rng = random.Random(task)
    made = {new: (True, kind) for kind, new in mutants(text, rng) if new != text}
    made |= {new: (False, kind) for kind, new in rewrites(text, alone.top or "", rng)}
    for new, (mutant, kind) in made.items():
        variant = Candidate(id="variant", family="variant", code=new)
        comparison, analysis = session.compare(original, variant, options)
        if any(each.kind == "invalid" for each in comparison.excluded):
            continue
        row = Row(task, mutant, kind, new, comparison.verdict)
        if row.verdict != "excluded" and not (comparison.difference and comparison.difference.ports):
            cycles = BRIEFLY if row.verdict == "different" and mutant else CYCLES
            trial = Trial(analysis, _BOTH, text, cycles, seen)
            if row.verdict == "equivalent":
                (row.against_original,) = trial.run(new, "original")
            else:
                row.against_original, row.against_itself = trial.run(new, *_BOTH)
        yield row


def _told_apart(row: Row) -> bool:
    return row.against_original is not None and row.against_original.apart > 0


def report(rows: list[Row]) -> bool:
    """Prints the figures and each disagreement. True if no simulator contradicts a known bit."""
    merged = [(row, row.against_original) for row in rows if row.verdict == "equivalent"]
    claims = [(row, o) for row, o in [*merged, *((row, row.against_itself) for row in rows)] if o is not None]
    for row, outcome in claims:
        if outcome.note:
            print(f"{row.task}, {row.kind}, {row.verdict}: {outcome.note}")
    for mutant, title in ((True, "mutants"), (False, "rewrites")):
        _table(title, [row for row in rows if row.mutant == mutant])
    print("\nEach variant against its own circuit:")
    summarise([outcome for _, outcome in claims])
    return not any(o.refutes for _, o in claims) and not any(_told_apart(row) for row, _ in merged)


def _table(title: str, rows: list[Row]) -> None:
    print(f"\n{len(rows)} legal {title} of {len({row.task for row in rows})} designs")
    print(f"| kind | all | {' | '.join(_VERDICTS)} | told apart by the simulator | of those, equivalent |")
    for kind in [*sorted({row.kind for row in rows}), "all"]:
        part = [row for row in rows if kind in (row.kind, "all")]
        verdicts, apart = Counter(row.verdict for row in part), list(filter(_told_apart, part))
        false = sum(row.verdict == "equivalent" for row in apart)
        counts = [len(part), *(verdicts[verdict] for verdict in _VERDICTS), len(apart), false]
        print(f"| {kind} | {' | '.join(map(str, counts))} |")
