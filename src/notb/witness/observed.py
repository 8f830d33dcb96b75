"""What a simulation of two machines shows about their difference."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import and_

from notb.circuit.environment import LIVE, Pin
from notb.circuit.machine import Machine
from notb.circuit.observation import OutputRows, lanes_apart
from notb.circuit.replay import Row
from notb.circuit.sharing import map_shared
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus


class Observed:
    def __init__(self, a: Machine, b: Machine, stimulus: Stimulus) -> None:
        left, right = (OutputRows(machine, stimulus, a.outputs) for machine in (a, b))
        self.stimulus, self._parts, self._rows = stimulus, left.parts, (left.rows, right.rows)
        self._unequal = {(p, q) for p, q in zip(*self._rows, strict=True) if p != q}

    def differing(self) -> set[str]:
        return {
            name
            for name, part in self._parts.items()
            if any(lanes_apart(p[part], q[part]) for p, q in self._unequal)
        }

    def differ_in_known_bits(self) -> bool:
        return any(_known_apart(p[part], q[part]) for p, q in self._unequal for part in self._parts.values())

    def differ_before_a_reset(self) -> bool:
        """Before any but the opening one."""
        unreset = accumulate(map_shared(lambda frame: ~self._resetting(frame), self.stimulus.frames), and_)
        return any(map(and_, unreset, self._apart(*self._rows, self._parts)))

    def differ_when_delayed(self, side: int, names: Iterable[str]) -> bool:
        """With these outputs of one side a step later, and away from resets."""
        calm = map_shared(lambda frame: frame.get(LIVE, 0) & ~self._resetting(frame), self.stimulus.frames)
        apart = self._apart(self._rows[side][:-1], self._rows[1 - side][1:], names)
        return any(map(and_, apart, map(and_, calm, calm[1:])))

    def _apart(self, left: Sequence[Row], right: Sequence[Row], names: Iterable[str]) -> list[int]:
        parts = [self._parts[name] for name in names]

        def lanes(p: Row, q: Row) -> int:
            found = 0
            for part in parts:
                found |= lanes_apart(p[part], q[part])
            return found

        return map_shared(lanes, left, right)

    def _resetting(self, frame: Frame) -> int:
        lanes = 0
        for name, level in self.stimulus.environment.resets.items():
            value = frame.get(Pin("in", name), 0)
            lanes |= value if level else ~value
        return lanes & frame.get(LIVE, 0)


def _known_apart(a: Row, b: Row) -> bool:
    """For the parts of two rows for one output: some bit differs that is X in neither."""
    width, compared = len(a) // 3, a[0] | b[0]
    for one in range(1, 1 + width):
        unknown, floating = one + width, one + 2 * width
        if compared & (a[one] ^ b[one] | a[floating] ^ b[floating]) & ~(a[unknown] | b[unknown]):
            return True
    return False
