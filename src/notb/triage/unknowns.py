"""Has workers search a group's machines for X, and words what they find."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from notb.circuit.environment import Environment
from notb.circuit.machine import Goal, Machine
from notb.circuit.netlist import Netlist, Ram
from notb.errors import Refusal
from notb.prove.unknowns import (
    Finding,
    UnknownOutputs,
    can_be_unknown,
    never_known,
    output_goals,
    unknown_goals,
    watch_goal,
)
from notb.runtime.jobs import Failure, Job
from notb.triage.group import Group
from notb.triage.jobs import with_grace
from notb.triage.workbench import Workbench

G = TypeVar("G")
T = TypeVar("T")
_SHARE = 0.2
"""Of the limit for one proof. The two-valued proof guards every merge, so these searches need not finish."""
_SHARE_FOR_A_NOTE = 0.03
"""In trusted code, where a finding excludes nothing."""


def _search(
    function: Callable[[Machine, Environment, float, G], T],
    bench: Workbench,
    group: Group,
    key: str,
    goals: G,
    share: float = _SHARE,
) -> Job[T]:
    seconds = share * min(bench.options.proof_timeout, bench.options.pool_timeout / len(group.machines))
    job = Job(function, group.machines[key], group.environment, seconds, goals)
    return job.within(with_grace(seconds))


def undefined_goals(group: Group, key: str, design: Netlist, trusted: bool) -> frozenset[Goal]:
    """What simulation did not show to be known: in trusted registers, or else in all the rest."""
    machine = group.machines[key]
    goals = {watch_goal(w) for w in machine.watches if design.stores[w.register].trusted == trusted}
    return frozenset(group.unmet[key] & (goals if trusted else goals | output_goals(machine)))


def find_undefined(
    bench: Workbench, group: Group, searches: Mapping[str, tuple[str, frozenset[Goal]]], trusted: bool
) -> dict[str, Finding]:
    """Given a machine's key and its goals for each candidate, the findings by candidate."""
    found: dict[tuple[str, frozenset[Goal]], list[Finding]] = {}
    jobs, share = {}, _SHARE_FOR_A_NOTE if trusted else _SHARE
    for search in dict.fromkeys(searches.values()):
        key, goals = search
        if not goals:
            continue
        if (stored := bench.cache.get(_cache_key(group, search), list[Finding])) is None:
            jobs[search] = _search(never_known, bench, group, key, set(goals), share)
        else:
            bench.checks.cached += 1
            found[search] = stored
    for search, outcome in zip(jobs, bench.workers.map(jobs.values()), strict=True):
        if isinstance(outcome, Refusal | Failure):
            continue
        finding, calls = outcome
        bench.checks.other_calls += calls
        found[search] = [finding] if finding else []
        if finding is None or finding.certain:
            bench.cache.put(_cache_key(group, search), found[search])
    return {id: found[search][0] for id, search in searches.items() if found.get(search)}


def _cache_key(group: Group, search: tuple[str, frozenset[Goal]]) -> object:
    key, goals = search
    return "undefined", group.digest, key, sorted(goals)


def undefined_refusal(design: Netlist, finding: Finding) -> Refusal:
    """For a finding that is certain."""
    if finding.register is not None:
        register = design.stores[finding.register]
        what = (
            f"the memory {register.name}" if isinstance(register, Ram) or register.memory else register.label
        )
        reason = f"{what} stays X whatever the inputs do, and its X can reach an output"
        return Refusal("undefined", reason, register.line, register.file)
    assert finding.output is not None
    if finding.never_compared:
        reason = f"under --assume and --compare, the output {finding.output} is never compared"
    else:
        bit = f"bit {finding.bit} of " if len(design.outputs[finding.output]) > 1 else ""
        reason = f"{bit}the output {finding.output} stays X whatever the inputs do"
    return Refusal("undefined", reason, design.lines.get(finding.output), design.file)


def simulated_unknowns(group: Group, key: str) -> UnknownOutputs:
    """What is known of a machine's outputs without a search. A machine proven equal to it may know more."""
    goals = unknown_goals(group.machines[key])
    seen = [name for name, ways in goals.items() if ways - group.unmet[key]]
    equals = [unknown_goals(group.machines[member]) for member in group.clustering.members(key)]
    unproven = [name for name in goals if name not in seen and all(equal[name] for equal in equals)]
    return UnknownOutputs(seen, unproven)


def searched_unknowns(bench: Workbench, group: Group, key: str) -> UnknownOutputs:
    """As `simulated_unknowns`, with the prover's word on the rest."""
    seen, unproven = simulated = simulated_unknowns(group, key)
    if not unproven:
        return simulated
    for member in group.clustering.members(key):
        if (more := bench.cache.get(("unknown", group.digest, member, unproven), list[str])) is not None:
            return UnknownOutputs(seen + more, [])
    goals = {name: ways for name, ways in unknown_goals(group.machines[key]).items() if name in unproven}
    (outcome,) = bench.workers.map([_search(can_be_unknown, bench, group, key, goals)])
    if isinstance(outcome, Refusal | Failure):
        return simulated
    found, calls = outcome
    bench.checks.other_calls += calls
    if not found.unproven:
        bench.cache.put(("unknown", group.digest, key, unproven), found.seen)
    return UnknownOutputs(seen + found.seen, found.unproven)
