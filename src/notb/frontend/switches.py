"""Turns the nested switches of an RTLIL process into `choice` cells.

Yosys's own `proc` would do this too, but it may resolve X as it likes.
"""

from dataclasses import dataclass, field
from itertools import groupby

from notb.frontend.netlist import ANY, FIRST_NET, ONE, ZERO, Cell, Nets, Rtlil, Switch

_COVER_BUDGET = 200_000


@dataclass
class _Open:
    switch: Switch
    arms: list[dict[int, int]] = field(default_factory=list)
    """What each arm assigns."""
    undo: dict[int, int | None] = field(default_factory=dict)


class Process:
    def __init__(self, netlist: Rtlil) -> None:
        self._netlist = netlist
        self._current: dict[int, int] = {}
        self._open: list[_Open | None] = []
        self._inner: _Open | None = None
        """The innermost switch that really chooses. Yosys also uses empty ones, to order assignments."""

    def assign(self, targets: Nets, sources: Nets) -> None:
        if self._inner is not None:
            undo = self._inner.undo
            for target in targets:
                if target not in undo:
                    undo[target] = self._current.get(target)
        self._current.update(zip(targets, sources, strict=True))

    def open_switch(self, switch: Switch) -> None:
        self._open.append(_Open(switch) if switch.signal else None)
        self._inner = self._open[-1] or self._inner

    def open_arm(self, labels: list[Nets]) -> None:
        if (opened := self._open[-1]) is None:
            if labels:
                raise ValueError("a label on an empty switch")
            return
        if any(len(label) != len(opened.switch.signal) for label in labels):
            raise ValueError("a label of the wrong width")
        self._close_arm(opened)
        opened.switch.arms.append(labels)

    def _close_arm(self, opened: _Open) -> None:
        """A net with no value outside the arm is a temporary of that arm, and is finished here."""
        if not opened.switch.arms:
            return
        assigned, local = {}, {}
        for target, before in opened.undo.items():
            if before is None:
                local[target] = self._current.pop(target)
            else:
                assigned[target], self._current[target] = self._current[target], before
        self._connect(local)
        opened.arms.append(assigned)
        opened.undo = {}

    def close_switch(self) -> None:
        if (opened := self._open.pop()) is None:
            return
        self._close_arm(opened)
        self._inner = next((outer for outer in reversed(self._open) if outer), None)
        switch, arms = opened.switch, opened.arms
        if [] in switch.arms:
            arms = arms[: switch.arms.index([]) + 1]
        elif not _covers(switch):
            arms = [*arms, {}]
        del switch.arms[len(arms) - 1 :]
        changed = sorted({target for arm in arms for target in arm})
        for _, group in groupby(changed, lambda net: id(self._netlist.owners[net])):
            targets = list(group)
            before = [self._current[target] for target in targets]
            values = {
                str(index): [arm.get(*pair) for pair in zip(targets, before, strict=True)] if arm else before
                for index, arm in enumerate(arms)
            }
            cell = Cell("choice", values, list(self._netlist.new_nets(len(targets))), switch=switch)
            self._netlist.add(cell)
            self.assign(targets, cell.output)

    def finish(self) -> None:
        self._connect(self._current)

    def _connect(self, values: dict[int, int]) -> None:
        if values:
            self._netlist.connect(list(values), list(values.values()))


def _covers(switch: Switch) -> bool:
    """Whether every value of the signal matches some constant label. False when it is too hard to tell."""
    cubes = []
    for label in (label for arm in switch.arms for label in arm):
        cube: dict[int, int] = {}
        for net, wanted in zip(switch.signal, label, strict=True):
            if wanted == ANY:
                continue
            if (
                wanted not in (ZERO, ONE)
                or (cube.setdefault(net, wanted) if net >= FIRST_NET else net) != wanted
            ):
                break
        else:
            cubes.append(cube)
    if sum(0.5 ** len(cube) for cube in cubes) < 1:
        return False
    stack, budget = [cubes], _COVER_BUDGET
    while stack:
        cubes = stack.pop()
        budget -= len(cubes)
        if not cubes or budget < 0:
            return False
        if all(cubes):
            shortest = min(cubes, key=len)
            net = next(iter(shortest))
            for value in (ZERO, ONE):
                kept = [cube for cube in cubes if cube.get(net, value) == value]
                stack.append([{n: v for n, v in cube.items() if n != net} for cube in kept])
    return True
