"""Two versions of a design may differ only in how far NoTB spreads an X, as when a state is encoded anew.

With --synthesis they are equivalent all the same if they are the same hardware from every power-up. Each
value at power-up becomes a free input, which bits of the same name share, and each X a free input of its own.
An output that is truly unknown in one design is then so in the other, at the same moment.
"""

from notb.circuit.graph import FALSE
from notb.circuit.netlist import Netlist
from notb.results import Difference, Witness
from notb.triage.analysis import Analysis
from notb.triage.group import Group
from notb.triage.reading import Reading

_NOTE = "X spreads differently in the two designs, but they are proven equal from every power-up"


def equal_for_all_unknowns(analysis: Analysis, difference: Difference) -> bool:
    """Tries that proof in every reading, if the designs were told apart only by an X."""
    ids, readings = difference.between, analysis.readings
    options = analysis.bench.options
    if not options.synthesis or options.latency or options.streams:
        return False
    if not _rests_on_x(difference.witness) or not all(
        _fits(each.designs[id]) for each in readings for id in ids
    ):
        return False
    if any(each.designs[ids[0]].interface != each.designs[ids[1]].interface for each in readings):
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


def _fits(design: Netlist) -> bool:
    """Free inputs cannot stand for the contents of a memory, nor for an X that a two-state variable hides."""
    return not design.rams and design.four_state == FALSE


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
