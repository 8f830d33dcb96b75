"""Tells a wait that never ends from one that is only long."""

from notb.circuit.questions import Question
from notb.circuit.simulation import simulate
from notb.circuit.stimulus import Stimulus

WAIT_BITS = (4, 7, 10, 13)
"""The widths of the counter of a wait, in the order in which they are tried."""
_LONGEST_LOOP = 300


def endless(question: Question, run: Stimulus) -> bool:
    """Holds the run's last inputs. If a target stays high until the state repeats, it does so for ever."""
    circuit, frames = question.circuit, [*run.frames, *[run.frames[-1]] * _LONGEST_LOOP]
    enables = [bit for m in circuit.memories for bit in (m.clear, *(e for w in m.writes for e in w.enable))]
    high = set(question.targets)
    seen: set[tuple[int, ...]] = set()
    for step, values in enumerate(simulate(circuit, frames, 1)):
        if step < len(run.frames) - 1:
            continue
        if not (high := {target for target in high if values[target]}):
            return False
        if (state := tuple(values[each.q] for each in circuit.states)) in seen:
            return True
        seen = set() if any(values[bit] for bit in enables) else seen | {state}
    return False
