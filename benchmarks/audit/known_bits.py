"""Generated programs: each output bit that NoTB's circuit calls known, against the simulators."""

import re
from collections.abc import Sequence

from msgspec import Struct

from benchmarks.audit.programs.modules import generate
from benchmarks.audit.programs.program import Dialect, Program
from benchmarks.audit.programs.running import ports_of, stimulus, traces
from benchmarks.audit.subject import Refusal, circuit_of, predicted
from benchmarks.audit.tables import table, tally
from benchmarks.audit.waves import Trace, Waves, X, Z, first_mismatch

BATCH = 100
_STEPS = 64
_TWO_STATE = "a two-state variable"


class Row(Struct, omit_defaults=True):
    seed: int
    source: str | None = None
    sink: str | None = None
    features: list[str] = []
    refused: str = ""
    crash: str = ""
    unsimulated: str = ""
    """Icarus's error."""
    known: int = 0
    cautious: int = 0
    """Bits that we call X, and Icarus shows as 0 or 1."""
    spread: int = 0
    """Known bits that Icarus gets right only once each source of X is given a value."""
    icarus: str = ""
    """The first known bit that it contradicts."""
    verilator: str | None = None
    """The same. None if it did not run."""

    @property
    def problem(self) -> str:
        """What needs a look, or nothing."""
        if self.icarus:
            return "Icarus is outvoted" if self.verilator == "" else "wrong bit"
        if self.cautious and self.source is None:
            return "X with no source"
        found = {"Verilator is outvoted": self.verilator, "crash": self.crash, "refused": self.refused}
        return next((name for name, text in found.items() if text), "not simulated" * bool(self.unsimulated))

    @property
    def detail(self) -> str:
        return self.icarus or self.verilator or self.crash or self.refused or self.unsimulated


def waves_for(seed: int) -> Waves:
    return stimulus(seed // BATCH, _STEPS)


def audit(seeds: Sequence[int], with_verilator: bool, referee: bool = True) -> list[Row]:
    """Of seeds in one batch. With `referee`, Verilator runs wherever Icarus contradicts us."""
    programs = [generate(seed) for seed in seeds]
    rows = [
        Row(seed, each.source, each.sink, sorted(each.features))
        for seed, each in zip(seeds, programs, strict=True)
    ]
    judge(programs, rows, waves_for(seeds[0]), with_verilator, referee)
    return rows


def judge(
    programs: list[Program], rows: list[Row], waves: Waves, with_verilator: bool, referee: bool
) -> None:
    """Fills in the rows."""
    ours = {n: trace for n, row in enumerate(rows) if (trace := _ours(programs[n], row, waves)) is not None}

    def run(dialect: Dialect, numbers: list[int]) -> dict[int, Trace | str]:
        return dict(zip(numbers, traces([programs[n] for n in numbers], dialect, waves), strict=True))

    filled = run("filled", [n for n in ours if programs[n].source])
    for n, theirs in run("icarus", list(ours)).items():
        _against_icarus(programs[n], rows[n], waves, ours[n], theirs, filled.get(n, theirs))
    wanted = [n for n in ours if with_verilator or (referee and rows[n].icarus)]
    for n, theirs in run("verilator", [n for n in wanted if _suits_verilator(programs[n])]).items():
        if not isinstance(theirs, str):
            wrong = (ours[n] != X) & (ours[n] != Z) & (ours[n] != theirs)
            rows[n].verilator = first_mismatch(ports_of(programs[n]), wrong, ours[n], theirs) * bool(
                wrong.any()
            )


def _suits_verilator(program: Program) -> bool:
    return program.suits_verilator and program.sink != _TWO_STATE


def _ours(program: Program, row: Row, waves: Waves) -> Trace | None:
    try:
        return predicted(circuit_of(program.text(), "t"), waves)
    except Refusal as refusal:
        row.refused = f"{refusal.kind}: {refusal.reason}"
    except Exception as error:
        row.crash = f"{type(error).__name__}: {error}"[:200]
    return None


def _against_icarus(
    program: Program, row: Row, waves: Waves, ours: Trace, theirs: Trace | str, filled: Trace | str
) -> None:
    """A known bit must hold for any values of the unknowns. With X itself, Icarus may know less."""
    if isinstance(theirs, str) or isinstance(filled, str):
        row.unsimulated = theirs if isinstance(theirs, str) else filled
        return
    known, shown = ours != X, (theirs != X) & (theirs != Z)
    differs, wrong = known & (ours != theirs), known & (ours != filled)
    if program.source:
        wrong &= ours != Z
    if program.sink == _TWO_STATE:  # it turns X into 0, where the filled program has another value
        wrong &= differs
    elif program.sink in (
        None,
        "only operators",
    ):  # elsewhere X that spreads too far takes `else`, or drops a write
        wrong |= differs & ((theirs != X) | (ours == Z))
    row.known, row.spread = int(known.sum()), int((differs & ~wrong).sum())
    row.cautious = int((~known & shown & waves.live[:, :, None]).sum())
    if wrong.any():
        in_icarus = wrong & differs
        where, trace = (in_icarus, theirs) if in_icarus.any() else (wrong, filled)
        row.icarus = first_mismatch(ports_of(program), where, ours, trace)


def shrunk(seed: int) -> tuple[Program, Row]:
    """The smallest program found that has the same problem as the seed's."""

    def examine(program: Program, with_verilator: bool) -> Row:
        row = Row(seed, program.source, program.sink)
        judge([program], [row], waves_for(seed), with_verilator, referee=False)
        return row

    def symptom(row: Row) -> tuple[str, str, bool]:
        """Shrinking can leave a variable undriven, which must not pass for the first problem."""
        message = _general(row.crash or row.refused or row.unsimulated)
        return row.problem, message, row.icarus[-1:] in ("x", "z")

    program = generate(seed)
    with_verilator = not examine(program, False).problem
    first = examine(program, with_verilator)
    if first.problem:
        program = program.shrunk(lambda each: symptom(examine(each, with_verilator)) == symptom(first))
    return program, examine(program, with_verilator)


def _general(message: str) -> str:
    return re.sub(r"\d+", "N", message)


def report(rows: list[Row]) -> bool:
    """Prints each problem and the figures. True if no known bit is wrong, and nothing crashed."""
    for row in rows:
        if row.problem:
            print(f"seed {row.seed}: {row.problem}: {row.detail}")
    problems = [row.problem for row in rows]
    figures = {
        "programs": len(rows),
        "refused by NoTB": problems.count("refused"),
        "not run by Icarus": problems.count("not simulated"),
        "also run by Verilator": sum(row.verilator is not None for row in rows),
        "known bits compared": sum(row.known for row in rows),
        "Icarus differs, and Verilator agrees with NoTB": problems.count("Icarus is outvoted"),
        "Verilator differs, and Icarus agrees with NoTB": problems.count("Verilator is outvoted"),
        "X in a program with no source of X": problems.count("X with no source"),
        "crashes": problems.count("crash"),
        "**programs with a wrong known bit**": problems.count("wrong bit"),
    }
    table(["", "count"], figures.items())
    _caution([row for row in rows if row.source and not row.refused], "source")
    _caution([row for row in rows if row.source and not row.refused], "sink")
    tally(["refused as", "programs"], (_general(row.refused) for row in rows if row.refused))
    tally(["feature", "programs"], (feature for row in rows for feature in row.features))
    return not {"wrong bit", "crash"} & set(problems)


def _caution(rows: list[Row], cause: str) -> None:
    def line(name: str) -> list[str | int]:
        part = [row for row in rows if getattr(row, cause) == name]
        cautious, spread = [row.cautious for row in part], [row.spread for row in part]
        return [name, len(part), sum(map(bool, cautious)), sum(cautious), sum(map(bool, spread)), sum(spread)]

    title = "X comes from" if cause == "source" else "X may reach"
    head = [title, "programs", "Icarus knows more", "in so many bits", "NoTB knows more", "in so many bits"]
    table(head, map(line, sorted({getattr(row, cause) for row in rows})))
