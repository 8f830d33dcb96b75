"""The candidates of one reading, sorted by their behaviour."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from notb.circuit.graph import FALSE
from notb.circuit.stimulus import Stimulus
from notb.circuit.witness import summary_of, witness_of
from notb.prove.unknowns import Finding, UnknownOutputs, all_goals
from notb.results import Difference, Port
from notb.text import with_parameters
from notb.triage.group import Group
from notb.triage.reading import Reading
from notb.triage.two_valued import TwoValuedSplit, split_without_x
from notb.triage.unknowns import find_undefined, searched_unknowns, simulated_unknowns, undefined_goals
from notb.triage.workbench import Workbench


class Partition:
    """Its steps are `simulate`, `undefined`, `prove` and `prove_without_x`, in that order."""

    def __init__(self, bench: Workbench, reading: Reading) -> None:
        self._bench, self.reading = bench, reading
        self._groups: dict[str, Group] = {}
        self._without_x: dict[str, TwoValuedSplit] = {}
        self._searched: dict[Hashable, UnknownOutputs] = {}
        self._has_proofs = False

    def simulate(self, ids: Iterable[str]) -> None:
        """Runs together those that have the same ports. Their machines must have been built."""
        reading, interfaces = self.reading, defaultdict(list)
        for id in ids:
            interfaces[reading.designs[id].interface].append(id)
        for peers in interfaces.values():
            machines = {reading.key(id): reading.machine(id) for id in peers}
            group = Group(self._bench, reading.environment(peers[0]), machines)
            group.simulate(all_goals)
            self._groups |= dict.fromkeys(peers, group)

    def _by_group(self, ids: Iterable[str]) -> dict[Group, list[str]]:
        groups = defaultdict(list)
        for id in ids:
            groups[self._groups[id]].append(id)
        return groups

    def undefined(self, ids: Iterable[str], trusted: bool) -> dict[str, Finding]:
        """What may be X for ever: in the registers of trusted code, or else anywhere but there."""
        findings: dict[str, Finding] = {}
        for group, peers in self._by_group(ids).items():
            searches = {}
            for id in peers:
                key = self.reading.key(id)
                searches[id] = key, undefined_goals(group, key, self.reading.designs[id], trusted)
            findings |= find_undefined(self._bench, group, searches, trusted)
        return findings

    def prove(self, families: Mapping[str, str]) -> None:
        """Clusters these candidates with X. The larger groups get the time for hard proofs first."""
        groups = sorted(self._by_group(families).items(), key=lambda item: -len(item[1]))
        for group, peers in groups:
            members = defaultdict(list)
            for id in peers:
                members[self.reading.key(id)].append(families[id])
            group.begin(members)
            group.prove(thorough=False)
        for group, _ in groups:
            group.prove(thorough=True)
        self._has_proofs = True

    def prove_without_x(self, families: Mapping[str, str]) -> None:
        """Splits again each cluster that X may have brought together, even one of identical machines."""
        clusters = defaultdict(list)
        for id in families:
            clusters[self._label_with_x(id)].append(id)
        for ids in sorted(clusters.values(), key=len, reverse=True):
            if self._may_rest_on_x(ids):
                split = split_without_x(
                    self._bench, self.reading.two_valued, {id: families[id] for id in ids}
                )
                self._without_x |= dict.fromkeys(ids, split)

    def _may_rest_on_x(self, ids: list[str]) -> bool:
        if len(set(map(self.reading.shape, ids))) == 1:
            return False
        # No output shows the X that a two-state variable hides, or that a box takes in during the reset.
        designs = [self.reading.designs[id] for id in ids]
        return any(design.four_state != FALSE or design.boxes for design in designs) or self.may_show_x(
            ids[0]
        )

    def may_show_x(self, id: str) -> bool:
        if self.reading.designs[id].four_state != FALSE or self.unknown_outputs(id, search=False).seen:
            return True
        seen, unproven = self.unknown_outputs(id, search=True)
        return bool(seen or unproven)

    def needs_other_power_up(self, id: str) -> bool:
        """Its cluster has members that differ from a power-up of all zeros."""
        split = self._without_x.get(id)
        return split is not None and any(split.differ_from_zeros(id, other) for other in split.part_of(id))

    def unknown_outputs(self, id: str, search: bool) -> UnknownOutputs:
        """With `search`, the prover is asked about the outputs that were not X in simulation."""
        group, key, label = self._groups[id], self.reading.key(id), self._label_with_x(id)
        if search and label not in self._searched:
            self._searched[label] = searched_unknowns(self._bench, group, key)
        return self._searched.get(label) or simulated_unknowns(group, key)

    def _label_with_x(self, id: str) -> Hashable:
        group = self._groups[id]
        return group, group.clustering.group_of(self.reading.key(id))

    def label(self, id: str) -> Hashable:
        """Equal for candidates that are proven equivalent."""
        split = self._without_x.get(id)
        return self._label_with_x(id), split.part_of(id) if split else None

    def unsplit_label(self, id: str) -> Hashable:
        """Equal for candidates that no run with X tells apart."""
        group = self._groups[id]
        return group, group.clustering.class_of(self.reading.key(id))

    def differ_from_zeros(self, a: str, b: str) -> bool:
        """Without X, from a power-up of all zeros. They may still be equivalent from other power-ups."""
        return a in self._without_x and self._without_x[a].differ_from_zeros(a, b)

    def apart_without_x(self, a: str, b: str) -> bool:
        split = self._without_x.get(a)
        return split is not None and split is self._without_x.get(b) and split.apart(a, b)

    def proven_run(self, a: str, b: str) -> Stimulus | None:
        """The prover's run that tells two candidates apart with X, where the first simulation did not."""
        clustering, keys = self._groups[a].clustering, (self.reading.key(a), self.reading.key(b))
        if self._has_proofs and self._groups[a] is self._groups[b] and clustering.apart(*keys):
            return clustering.telling_run(*keys)
        return None

    def difference(self, a: str, b: str) -> Difference | None:
        """Other ports or black boxes, or a run with X that tells the candidates apart."""
        if self._groups[a] is self._groups[b]:
            return _witnessed(self.reading, self._groups[a], a, b)
        left, right = self.reading.designs[a], self.reading.designs[b]
        what, ports = "ports", _contrast(_described(left.own_ports), _described(right.own_ports))
        if not ports:
            what = "black boxes"
            ports = _contrast(left.box_kinds, right.box_kinds)
            ports = ports or _contrast(_described(left.ports), _described(right.ports))
        summary = f"the {what} differ{with_parameters(self.reading.params)}"
        return Difference(between=(a, b), summary=summary, ports=ports)

    def difference_without_x(self, a: str, b: str) -> Difference | None:
        if not self.apart_without_x(a, b):
            return None
        return _witnessed(self.reading.two_valued, self._without_x[a].zeros, a, b)


def _witnessed(reading: Reading, group: Group, a: str, b: str) -> Difference | None:
    if (run := group.difference(reading.key(a), reading.key(b))) is None:
        return None
    witness = witness_of(reading.machine(a), reading.machine(b), run)
    witness.parameters = reading.params
    return Difference(between=(a, b), summary=summary_of(witness, group.environment), witness=witness)


def _described(ports: list[Port]) -> dict[str, str]:
    return {port.name: f"{port.width}-bit {port.direction}" for port in ports}


def _contrast(left: dict[str, str], right: dict[str, str]) -> list[str]:
    names = sorted({name for name, _ in left.items() ^ right.items()})
    return [f"{name}: {left.get(name, 'absent')} against {right.get(name, 'absent')}" for name in names]
