"""What the stages have found out about one pool. `stages` fills it in, and explanations read it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Protocol

from notb.errors import Refusal, Unfinished
from notb.results import Assumptions, Cluster, Difference, Exclusion, PowerUp, StoredOptions
from notb.source.source import Source
from notb.triage.clocking import Clocking
from notb.triage.entries import Entry
from notb.triage.partition import Partition
from notb.triage.reading import Reading
from notb.triage.workbench import Workbench

_LOADS = "compared both as hardware and as simulated, which differ on the asynchronous load of a signal"


class LooseClusters(Protocol):
    """What is known of the clusters once their timing is left open."""

    latencies: dict[str, int]

    def undecided(self, clusters: Sequence[Cluster]) -> list[tuple[str, str]]: ...

    def difference(self, a: str, b: str) -> Difference | None: ...


@dataclass
class Analysis:
    bench: Workbench
    entries: Sequence[Entry]
    top: str | None = None
    tops: dict[str, str | Refusal] = field(default_factory=dict)
    """By id. Two designs that are compared may call their tops differently."""
    clocking: Clocking = field(default_factory=Clocking)
    partitions: list[Partition] = field(default_factory=list)
    """One for each reading of the designs."""
    refused: dict[str, Refusal] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    design_notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """What the stages have to say about single candidates, by id."""
    unknowns_left_open: bool = False
    """A pair was joined by the proof in `unknown_values`."""
    warnings: list[str] = field(default_factory=list)
    open_timing: LooseClusters | None = None

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    @cached_property
    def families(self) -> dict[str, str]:
        return {entry.id: entry.family for entry in self.entries}

    @property
    def admitted(self) -> list[str]:
        return [id for id in self.families if id not in self.refused]

    @property
    def unfinished(self) -> list[str]:
        """The candidates that another run, or a higher limit, might admit."""
        return sorted(id for id, why in self.refused.items() if isinstance(why, Unfinished))

    @property
    def readings(self) -> list[Reading]:
        return [partition.reading for partition in self.partitions]

    def sources(self, ids: Sequence[str]) -> list[Source]:
        return [each.source for each in self.entries if each.id in ids and isinstance(each.source, Source)]

    def reading_of(
        self, parameters: dict[str, str], power_up: PowerUp = None, hardware_only: bool = False
    ) -> Reading:
        """The one that a witness or a question is about."""
        simulated, *hardware = [each for each in self.readings if each.params == parameters]
        return (hardware[-1] if hardware_only and hardware else simulated).at(power_up)

    def refuse(self, refusals: Mapping[str, Refusal], params: dict[str, str]) -> None:
        """A candidate keeps the first reason that it is given."""
        where = ", ".join(f"{name}={value}" for name, value in params.items())
        for id, why in refusals.items():
            self.refused.setdefault(id, why.reworded(f"{why.reason} (with {where})") if where else why)

    def exclusions(self) -> list[Exclusion]:
        return [entry.exclusion(self.refused[entry.id]) for entry in self.entries if entry.id in self.refused]

    def alike(self, ids: Iterable[str], label: Callable[[Partition, str], Hashable]) -> list[list[str]]:
        """The sets of candidates that have the same label in every reading."""
        parts = defaultdict(list)
        for id in ids:
            parts[tuple(label(partition, id) for partition in self.partitions)].append(id)
        return list(parts.values())

    def undecided(self, clusters: Sequence[Cluster]) -> list[tuple[str, str]]:
        """A member of each, for every two clusters that were not told apart."""
        if self.open_timing:
            return self.open_timing.undecided(clusters)
        return [
            (a, b)
            for part in self.alike((cluster.members[0] for cluster in clusters), Partition.unsplit_label)
            for a, b in combinations(part, 2)
            if not any(partition.apart_without_x(a, b) for partition in self.partitions)
        ]

    def apart_in_cycles(self, a: str, b: str) -> bool:
        return any(
            each.unsplit_label(a) != each.unsplit_label(b) or each.apart_without_x(a, b)
            for each in self.partitions
        )

    def difference(self, a: str, b: str) -> Difference | None:
        return self.open_timing.difference(a, b) if self.open_timing else self.difference_in_cycles(a, b)

    def difference_in_cycles(self, a: str, b: str) -> Difference | None:
        """One that needs no particular power-up comes first, since every simulator can show it."""
        for find in (Partition.difference, Partition.difference_without_x):
            for partition in self.partitions:
                if found := find(partition, a, b):
                    return found
        return None

    def stored_options(self, ids: Iterable[str]) -> StoredOptions:
        """With only those of the pool's clocks and resets that one of these designs has."""
        designs, clocking = self.partitions[0].reading.designs, self.clocking
        ports = {port.name for id in ids for port in designs[id].ports}
        stored = {name: getattr(self.bench.options, name) for name in StoredOptions.__struct_fields__}
        named_clocks = zip(clocking.clock_names, clocking.clocks, strict=True)
        stored["top"] = self.top
        stored["clocks"] = [name for name, pin in named_clocks if pin.port in ports]
        stored["resets"] = {
            name: "high" if level else "low" for name, level in clocking.resets.items() if name in ports
        }
        return StoredOptions(**stored)

    def assumptions(self) -> Assumptions:
        options, designs = self.bench.options, self.readings[0].designs
        defaults: dict[str, dict[str, list[str]]] = {}
        noted = defaultdict(list)
        for id in self.admitted:
            for name, value in designs[id].parameters.items():
                if name not in options.params:
                    defaults.setdefault(name, {}).setdefault(value, []).append(id)
            for note in dict.fromkeys([*designs[id].notes, *self.design_notes.get(id, ())]):
                noted[note].append(id)
            if designs[id].loads_signals:
                noted[_LOADS].append(id)
        about_designs = [f"{note} in {', '.join(ids)}" for note, ids in noted.items()]
        return Assumptions(
            top=self.top,
            clocks=self.clocking.clock_names,
            resets={name: "high" if level else "low" for name, level in self.clocking.resets.items()},
            reset_cycles=options.reset_cycles,
            swept=options.params,
            defaults=dict(sorted(defaults.items())),
            assume=options.assume,
            compare=options.compare,
            latency=options.latency,
            streams=options.streams,
            defines=options.defines,
            synthesis=options.synthesis,
            blackboxes=options.blackboxes,
            notes=[*dict.fromkeys(self.notes), *self.clocking.notes, *about_designs],
        )
