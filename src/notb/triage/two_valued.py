"""X is never the reason for a merge: designs that agree with X in their outputs must also agree without it.

They are first clustered from a power-up of all zeros. If that splits them, each design also tries other
power-ups. Having some matching pair of power-ups is not transitive, so parts join only where one behaviour is
common to all of their designs. Designs that end up apart therefore always differ from all zeros.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.power_up import common_run, other_power_ups
from notb.circuit.stimulus import Stimulus
from notb.circuit.timing import build_machine
from notb.runtime.cache import digest
from notb.runtime.jobs import Job
from notb.triage.group import Group
from notb.triage.reading import Reading
from notb.triage.workbench import Workbench

Part = tuple[str, ...]
"""The ids of some candidates, in order."""


@dataclass
class TwoValuedSplit:
    """The two-valued clusters of candidates that are proven equivalent with X."""

    zeros: Group
    keys: dict[str, str]
    """Each candidate's machine in `zeros`. One that could not be built has none."""
    parts: list[Part]
    possible: list[set[str]] = field(default_factory=list)
    """Sets of candidates that may yet have a behaviour in common, from some power-ups."""

    def part_of(self, id: str) -> Part:
        return next(part for part in self.parts if id in part)

    def apart(self, a: str, b: str) -> bool:
        both = {*self.part_of(a), *self.part_of(b)}
        return self.differ_from_zeros(a, b) and not any(both <= ids for ids in self.possible)

    def differ_from_zeros(self, a: str, b: str) -> bool:
        return a in self.keys and b in self.keys and self.zeros.clustering.apart(self.keys[a], self.keys[b])


def split_without_x(bench: Workbench, reading: Reading, families: Mapping[str, str]) -> TwoValuedSplit:
    """Clusters these candidates, which have the same ports, in a two-valued reading."""
    ids = sorted(families)
    unbuilt = reading.build(ids)
    keys = {id: reading.key(id) for id in ids if id not in unbuilt}
    zeros = Group(bench, reading.environment(ids[0]), {key: reading.machine(id) for id, key in keys.items()})
    zeros.simulate()
    _cluster(zeros, [(key, families[id]) for id, key in keys.items()])
    parts: dict[object, list[str]] = defaultdict(list)
    for id in ids:
        parts[zeros.clustering.group_of(keys[id]) if id in keys else reading.shape(id)].append(id)
    split = TwoValuedSplit(zeros, keys, [tuple(part) for part in parts.values()])
    if any(split.differ_from_zeros(a[0], b[0]) for a, b in combinations(split.parts, 2)):
        _try_other_power_ups(bench, reading, families, split)
    return split


def _cluster(group: Group, members: Iterable[tuple[str, str]]) -> None:
    families = defaultdict(list)
    for key, family in members:
        families[key].append(family)
    group.begin(families)
    group.prove(thorough=False)
    group.prove(thorough=True)


def machines_at_other_power_ups(design: Netlist, run: Stimulus) -> list[Machine]:
    """In a worker. The one that starts from all ones is last."""
    ones, quiet = other_power_ups(design, run)
    return [build_machine(copy, run.environment) for copy in [*quiet, ones]]


class _Starts:
    """The machines of some candidates at all the power-ups that are tried, keyed by their hashes."""

    def __init__(self) -> None:
        self.machines: dict[str, Machine] = {}
        self.owners: dict[str, set[str]] = defaultdict(set)
        self._quiet: set[str] = set()

    def add(self, id: str, machines: list[Machine]) -> None:
        keys = [digest(machine) for machine in machines]
        self.machines |= zip(keys, machines, strict=True)
        self._quiet.update(keys[:-1])
        for key in keys:
            self.owners[key].add(id)

    def sharing(self, keys: list[str], label: Callable[[str], Hashable]) -> dict[Hashable, set[str]]:
        """For each label, the candidates that have a machine with it.

        All ones is there to match an inverted register. It does not count against all ones alone, since
        enables that start high in every design can overwrite what tells the designs apart.
        """
        found: dict[Hashable, set[str]] = {label(key): set() for key in keys if key in self._quiet}
        for key in keys:
            if label(key) in found:
                found[label(key)] |= self.owners[key]
        return found


def _build_starts(bench: Workbench, reading: Reading, split: TwoValuedSplit) -> _Starts | None:
    """None if a worker failed."""
    gates = max(machine.circuit.graph.size for machine in split.zeros.machines.values())
    run, seconds = common_run(split.zeros.environment, gates), bench.options.elaboration_timeout
    designs = {reading.shape(id): reading.designs[id] for id in split.keys}
    jobs = [Job(machines_at_other_power_ups, design, run).within(seconds) for design in designs.values()]
    built = dict(zip(designs, bench.workers.map(jobs), strict=True))
    starts = _Starts()
    for id in split.keys:
        others = built[reading.shape(id)]
        if not isinstance(others, list):
            bench.note_failure(others)
            return None
        starts.add(id, [reading.machine(id), *others])
    return starts


def _try_other_power_ups(
    bench: Workbench, reading: Reading, families: Mapping[str, str], split: TwoValuedSplit
) -> None:
    if (starts := _build_starts(bench, reading, split)) is None:
        split.possible = [set(families)]
        return
    group = Group(bench, split.zeros.environment, starts.machines)
    group.simulate()
    alike = starts.sharing(list(starts.machines), group.signatures.__getitem__)
    promising = {signature for signature, ids in alike.items() if len(_parts_within(ids, split.parts)) > 1}
    keys = [key for key, signature in group.signatures.items() if signature in promising]
    _cluster(group, [(key, families[id]) for key in keys for id in starts.owners[key]])
    split.parts = _joined(split.parts, list(starts.sharing(keys, group.clustering.group_of).values()))
    split.possible = list(starts.sharing(keys, group.clustering.class_of).values())


def _parts_within(ids: set[str], parts: list[Part]) -> list[Part]:
    return [part for part in parts if ids.issuperset(part)]


def _joined(parts: list[Part], behaviours: list[set[str]]) -> list[Part]:
    """Joins whole parts that share a behaviour. The largest union goes first; ties go by ids."""
    joined: list[Part] = []
    while parts:
        unions = [tuple(sorted(sum(_parts_within(ids, parts), ()))) for ids in behaviours]
        best = min([*unions, *parts], key=lambda union: (-len(union), union))
        joined.append(best)
        parts = [part for part in parts if part[0] not in best]
    return joined
