"""A pool at one choice of parameter values: from designs to machines to clusters."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from notb.circuit.environment import Environment
from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.timing import build_machine
from notb.circuit.witness import witness_of
from notb.errors import NotbError, Refusal
from notb.prove.unknowns import Finding
from notb.results import Difference, Port
from notb.runtime.cache import digest
from notb.runtime.jobs import Job
from notb.triage.context import Context
from notb.triage.group import Group
from notb.triage.setting import Setting, environment_for


class Configuration:
    """Candidates go by their ids."""

    def __init__(
        self,
        context: Context,
        params: dict[str, str],
        designs: dict[str, Netlist],
        setting: Setting,
        loads_follow: bool = False,
    ) -> None:
        self._context, self.params, self.designs = context, params, designs
        self.refused: dict[str, Refusal] = {}
        self.unsettled: list[str] = []
        self.groups: list[Group] = []
        self._homes: dict[str, tuple[Group, str]] = {}
        interfaces: dict[tuple[Port, ...], list[str]] = defaultdict(list)
        for id, design in designs.items():
            interfaces[tuple(design.ports)].append(id)
        misfits: list[Refusal] = []
        never_compared: list[Refusal] = []
        for ids in interfaces.values():
            try:
                environment = environment_for(context, setting, [designs[id] for id in ids], loads_follow)
            except Refusal as refusal:
                misfits.append(refusal)
                self.refused |= dict.fromkeys(ids, refusal)
            else:
                never_compared += self._add_group(environment, ids)
        if misfits and len(misfits) == len(interfaces):
            raise NotbError(misfits[0].reason)
        if never_compared and not self._homes:
            raise NotbError(f"{never_compared[0].reason}, so a proof would mean nothing")

    def _add_group(self, environment: Environment, ids: list[str]) -> list[Refusal]:
        context = self._context
        shapes = {id: digest(self.designs[id].shape()) for id in ids}
        seconds = context.options.elaboration_timeout
        jobs = {shapes[id]: Job(build_machine, self.designs[id], environment).within(seconds) for id in ids}
        built = dict(zip(jobs, context.workers.map(jobs.values()), strict=True))
        machines = {shape: machine for shape, machine in built.items() if isinstance(machine, Machine)}
        keys = {shape: digest(machine) for shape, machine in machines.items()}
        self.refused |= {id: refusal for id in ids if (refusal := context.refusal(built[shapes[id]]))}
        if not keys:
            return []
        group = Group(context, environment, {key: machines[shape] for shape, key in keys.items()})
        self.groups.append(group)
        findings, never_compared = group.undefined(), []
        for id in ids:
            if (key := keys.get(shapes[id])) is None:
                continue
            if (finding := findings.get(key)) is None:
                self._homes[id] = group, key
                continue
            self.refused[id] = _undefined(self.designs[id], finding)
            self.unsettled += [id] * (not finding.certain)
            if finding.output and finding.bit is None:
                never_compared.append(self.refused[id])
        return never_compared

    def cluster(self, families: Mapping[str, str]) -> None:
        """Clusters these candidates. The larger groups get the time for hard proofs first."""
        members: dict[Group, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for id, family in families.items():
            group, key = self._homes[id]
            members[group][key].append(family)
        order = sorted(members, key=lambda group: -sum(map(len, members[group].values())))
        for group in order:
            group.begin(members[group])
            group.prove(thorough=False)
        for group in order:
            group.prove(thorough=True)

    def machine(self, id: str) -> Machine:
        group, key = self._homes[id]
        return group.machines[key]

    def environment(self, id: str) -> Environment:
        return self._homes[id][0].environment

    def label(self, id: str) -> Hashable:
        """Equal for candidates that are proven equivalent."""
        group, key = self._homes[id]
        return group, group.clustering.group_of(key)

    def unsplit_label(self, id: str) -> Hashable:
        """Equal for candidates that are not told apart."""
        group, key = self._homes[id]
        return group, group.clustering.class_of(key)

    def unknown_outputs(self, id: str, prove: bool) -> list[str]:
        group, key = self._homes[id]
        return group.unknown_outputs(key, prove)

    def difference(self, a: str, b: str) -> Difference | None:
        (group, left), (other, right) = self._homes[a], self._homes[b]
        where = "".join(f", with {name}={value}" for name, value in self.params.items())
        if group is not other:
            ports = _port_differences(self.designs[a].ports, self.designs[b].ports)
            return Difference(between=(a, b), summary=f"the ports differ{where}", ports=ports)
        if (run := group.difference(left, right)) is None:
            return None
        witness = witness_of(group.machines[left], group.machines[right], run)
        witness.parameters, witness.hardware_only = self.params, group.environment.loads_follow
        where += ", in hardware but not in a simulator" * group.environment.loads_follow
        when = f" in cycle {witness.cycle}" if group.environment.clocks else ""
        return Difference(between=(a, b), summary=f"{witness.output} differs{when}{where}", witness=witness)


def _port_differences(left: list[Port], right: list[Port]) -> list[str]:
    def described(ports: list[Port], name: str) -> str:
        return next((f"{port.width}-bit {port.direction}" for port in ports if port.name == name), "absent")

    names = sorted({port.name for port in set(left) ^ set(right)})
    return [f"{name}: {described(left, name)} against {described(right, name)}" for name in names]


def _undefined(design: Netlist, finding: Finding) -> Refusal:
    if finding.register is not None:
        register = design.registers[finding.register]
        what = f"the memory {register.name}" if register.memory else register.label
        line, tail = register.line, ", and its X can reach an output"
    elif finding.output is None:
        return Refusal("limit", "the search for bits that are never known did not finish")
    elif finding.bit is None:
        reason = f"under --assume and --compare, the output {finding.output} is never compared"
        return Refusal("undefined" if finding.certain else "limit", reason, design.lines.get(finding.output))
    else:
        single = len(design.outputs[finding.output]) == 1
        what = f"{'' if single else f'bit {finding.bit} of '}the output {finding.output}"
        line, tail = design.lines.get(finding.output), ""
    if finding.certain:
        return Refusal("undefined", f"{what} stays X whatever the inputs do{tail}", line)
    return Refusal("limit", f"no way was found in time to make {what} known", line)
