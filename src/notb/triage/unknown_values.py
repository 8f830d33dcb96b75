"""Two versions of a design may differ only in how far NoTB spreads an X, as when a state is encoded anew.

They are equivalent all the same if they behave alike whatever the unknowns are. So each X and each value at
power-up becomes a free input, which registers of the same name share. Any behaviour of one design is then a
behaviour of the other, and an output that is truly unknown in one is so in the other at the same moment.
"""

from notb.circuit.graph import FALSE
from notb.results import Difference, Witness
from notb.triage.analysis import Analysis
from notb.triage.group import Group
from notb.triage.reading import Reading

_NOTE = (
    "X spreads differently in the two designs, but they are proven equal for every value of their unknowns"
)


def equal_for_all_unknowns(analysis: Analysis, difference: Difference) -> bool:
    """Tries that proof in every reading, if the designs were told apart only by an X."""
    ids, readings = difference.between, analysis.readings
    if analysis.bench.options.latency or analysis.bench.options.streams:
        return False
    if not _rests_on_x(difference.witness) or not all(_same_unknowns(each, ids) for each in readings):
        return False
    if not all(_proven(analysis, reading.with_open_unknowns, ids) for reading in readings):
        return False
    analysis.notes.append(_NOTE)
    analysis.unknowns_left_open = True
    return True


def _rests_on_x(witness: Witness | None) -> bool:
    if witness is None or witness.power_up:
        return False
    return all(p == q or "x" in (p, q) for p, q in zip(*witness.values, strict=True))


def _same_unknowns(reading: Reading, ids: tuple[str, str]) -> bool:
    """Free inputs cannot stand for the contents of a memory, nor for an X that a two-state variable hides."""
    a, b = designs = [reading.designs[id] for id in ids]
    rams = [ram for design in designs for ram in design.rams]
    if any(not ram.initialised or len({write.block for write in ram.writes}) > 1 for ram in rams):
        return False
    names = [{r.name for r in design.registers if r.initial is None} for design in designs]
    return a.interface == b.interface and names[0] == names[1] and a.four_state == b.four_state == FALSE


def _proven(analysis: Analysis, reading: Reading, ids: tuple[str, str]) -> bool:
    """A refutation would say nothing here, since other registers might have been paired."""
    if reading.build(ids):
        return False
    keys = [reading.key(id) for id in ids]
    machines = dict(zip(keys, map(reading.machine, ids), strict=True))
    group = Group(analysis.bench, reading.environment(ids[0]), machines)
    group.simulate()
    group.begin({key: [key] for key in keys})
    group.prove(thorough=False)
    group.prove(thorough=True)
    return len(set(map(group.clustering.group_of, keys))) == 1
