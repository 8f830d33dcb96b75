"""One pool, from texts to clusters that hold in every configuration."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations, product

from notb.circuit.netlist import Netlist
from notb.errors import NotbError, Refusal
from notb.frontend.failures import IDENTIFIER, check_names
from notb.results import Assumptions, Cluster, Difference
from notb.triage.configuration import Configuration
from notb.triage.context import Context
from notb.triage.decision import rank
from notb.triage.elaboration import elaborate_all, possible_tops
from notb.triage.entries import Entry
from notb.triage.setting import infer_setting
from notb.triage.votes import common_top

_LOADS = "compared both as hardware and as simulated, which differ on the asynchronous load of a signal"


class Analysis:
    def __init__(self, context: Context, entries: Sequence[Entry], own_tops: bool = False) -> None:
        """With `own_tops`, designs that each have one possible top need not call it the same."""
        self.context, self.entries = context, entries
        options = context.options
        check_names(options.top, options.params)
        self.families = {entry.id: entry.family for entry in entries}
        self.refused: dict[str, Refusal] = {}
        self._notes: list[str] = []
        self.top, tops = self._tops(own_tops)
        choices = [
            dict(zip(options.params, values, strict=True)) for values in product(*options.params.values())
        ]
        elaborated = [self._elaborate(tops, params) for params in choices]
        self._check_parameters()
        elaborated = [
            {id: d for id, d in designs.items() if id not in self.refused} for designs in elaborated
        ]
        voters = [(self.families[id], design) for designs in elaborated for id, design in designs.items()]
        self.setting = infer_setting(voters, options)
        self.configurations = [
            Configuration(context, params, designs, self.setting, loads_follow)
            for loads_follow in (False, True)
            for params, designs in zip(choices, elaborated, strict=True)
            if not loads_follow or any(design.loads_signals for design in designs.values())
        ]
        for configuration in self.configurations:
            self._refuse(configuration.refused, configuration.params)
        self.admitted = [id for id in self.families if id not in self.refused]
        context.checks.naive = len(entries) * (len(entries) - 1) // 2

    def _tops(self, own_tops: bool) -> tuple[str | None, dict[str, str | Refusal]]:
        if (top := self.context.options.top) is not None:
            return top, dict.fromkeys(self.families, top)
        found = possible_tops(self.context, self.entries)
        roots = {id: names for id, names in found.items() if not isinstance(names, Refusal)}
        tops: dict[str, str | Refusal] = {id: why for id, why in found.items() if isinstance(why, Refusal)}
        roots = {id: [name for name in names if IDENTIFIER.fullmatch(name)] for id, names in roots.items()}
        single = {id: names[0] for id, names in roots.items() if len(names) == 1}
        if own_tops and len(single) == len(roots) and len(set(single.values())) > 1:
            self._notes.append(f"the top modules are {' and '.join(single.values())}")
            return None, tops | single
        top = common_top(roots.values())
        return top, tops | dict.fromkeys(roots, top or Refusal("invalid", "there is no module with ports"))

    def _elaborate(self, tops: dict[str, str | Refusal], params: dict[str, str]) -> dict[str, Netlist]:
        found = elaborate_all(self.context, self.entries, tops, params)
        self._refuse({id: why for id, why in found.items() if isinstance(why, Refusal)}, params)
        return {id: design for id in self.families if isinstance(design := found[id], Netlist)}

    def _refuse(self, refusals: dict[str, Refusal], params: dict[str, str]) -> None:
        where = ", ".join(f"{name}={value}" for name, value in params.items())
        for id, why in refusals.items():
            self.refused.setdefault(
                id, Refusal(why.kind, f"{why.reason} (with {where})", why.line, why.file) if where else why
            )

    def _check_parameters(self) -> None:
        legal = [why for why in self.refused.values() if why.kind != "invalid"]
        for name in self.context.options.params if legal and len(self.refused) == len(self.entries) else ():
            if all(f"no parameter {name} " in why.reason for why in legal):
                raise NotbError(f"no design has a parameter {name} to set")

    def clusters(self) -> list[Cluster]:
        """Proves what it can. The dominant cluster comes first."""
        for configuration in self.configurations:
            configuration.cluster({id: self.families[id] for id in self.admitted})
        clusters = rank(
            Cluster(members=members, families=sorted({self.families[id] for id in members}))
            for members in self._partition(self.admitted, Configuration.label)
        )
        for cluster in clusters:
            first, dominant = cluster.members[0], cluster is clusters[0]
            cluster.ports = self.configurations[0].designs[first].ports
            unknown = {name for each in self.configurations for name in each.unknown_outputs(first, dominant)}
            cluster.unknown_outputs = sorted(unknown)
            cluster.difference = None if dominant else self.difference(clusters[0].members[0], first)
        return clusters

    def _partition(
        self, ids: Iterable[str], label: Callable[[Configuration, str], Hashable]
    ) -> list[list[str]]:
        parts = defaultdict(list)
        for id in ids:
            parts[tuple(label(configuration, id) for configuration in self.configurations)].append(id)
        return list(parts.values())

    def undecided(self, clusters: Sequence[Cluster]) -> list[tuple[str, str]]:
        parts = self._partition((cluster.members[0] for cluster in clusters), Configuration.unsplit_label)
        return [pair for part in parts for pair in combinations(part, 2)]

    def unsettled(self) -> list[str]:
        """The candidates that are out only because a search about X did not finish."""
        return sorted({id for configuration in self.configurations for id in configuration.unsettled})

    def difference(self, a: str, b: str) -> Difference | None:
        return next(filter(None, (each.difference(a, b) for each in self.configurations)), None)

    def assumptions(self) -> Assumptions:
        options, designs = self.context.options, self.configurations[0].designs
        defaults: dict[str, dict[str, list[str]]] = {}
        noted = defaultdict(list)
        for id in self.admitted:
            for name, value in designs[id].parameters.items():
                if name not in options.params:
                    defaults.setdefault(name, {}).setdefault(value, []).append(id)
            for note in designs[id].notes:
                noted[note].append(id)
            if designs[id].loads_signals:
                noted[_LOADS].append(id)
        return Assumptions(
            top=self.top,
            clocks=self.setting.clock_names,
            resets={name: "high" if level else "low" for name, level in self.setting.resets.items()},
            reset_cycles=options.reset_cycles,
            swept=options.params,
            defaults=dict(sorted(defaults.items())),
            assume=options.assume,
            compare=options.compare,
            notes=[
                *self._notes,
                *self.setting.notes,
                *(f"{note} in {', '.join(ids)}" for note, ids in noted.items()),
            ],
        )
