"""What a result says about conditions: those that would end a defer, and what the given ones did."""

import shlex
import time
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from msgspec import structs

from notb.circuit.channel_names import guessed_compares, guessed_streams
from notb.errors import NotbError
from notb.results import Cluster, Comparison, Result, WayOut
from notb.runtime.jobs import Job
from notb.timing.streams import may_agree
from notb.timing.switched_off import Losses, switched_off
from notb.triage.analysis import Analysis
from notb.triage.decision import merged
from notb.triage.latency_judge import LatencyJudge
from notb.triage.rules import meets, rule_of
from notb.triage.stages import analyse, join
from notb.triage.workbench import Workbench

_SHARE = 0.3
"""Of the limit for one proof. A trial has twice that for all of its proofs."""
_LONGEST_GUESSED_LAG = 4
_MOST_CLUSTERS = 8
_FLAGS = {"compare": "--compare", "streams": "--stream"}
_Changes = dict[str, Any]
"""New values for some of the options."""


def advised(result: Result, analysis: Analysis) -> tuple[Result, Analysis]:
    """Completes a result. Its decision stays as it is."""
    start = time.monotonic()
    if result.clusters:
        result.warnings += _warnings(analysis, result.clusters[0].members[0])
        if result.decision == "accept":
            result.clusters[0].parts = parts_without_conditions(analysis, result.clusters[0])
        else:
            result.way_out = way_out(analysis, result)
    result.seconds = round(result.seconds + time.monotonic() - start, 3)
    return result, analysis


def cautioned(comparison: Comparison, analysis: Analysis) -> tuple[Comparison, Analysis]:
    if comparison.verdict == "equivalent":
        comparison.warnings += _warnings(analysis, comparison.designs[0])
    return comparison, analysis


def losses_of(analysis: Analysis, id: str) -> Losses:
    """What the conditions switch off in one design, at any choice of parameter values."""
    bench, found = analysis.bench, Losses()
    seconds = _SHARE * bench.options.proof_timeout
    for each in analysis.readings if bench.options.assume or bench.options.compare else ():
        job = Job(switched_off, each.designs[id], each.machine(id), each.environment(id), seconds)
        (outcome,) = bench.workers.map([job.within(seconds + bench.options.elaboration_timeout)])
        if not isinstance(outcome, Losses):
            outcome = Losses(unsure=["something can no longer happen"])
        found.certain += [clause for clause in outcome.certain if clause not in found.certain]
        found.unsure += [clause for clause in outcome.unsure if clause not in found.unsure]
    return found


def _warnings(analysis: Analysis, id: str) -> list[str]:
    losses, warnings = losses_of(analysis, id), []
    if losses.certain:
        warnings.append(f"under the conditions, {' and '.join(losses.certain)}, so agreeing on that is empty")
    if losses.unsure:
        warnings.append(f"under the conditions, it may be that {' and '.join(losses.unsure)}")
    return warnings


def _trial(analysis: Analysis, ids: Sequence[str], changes: _Changes) -> Analysis | None:
    """These designs under other options, briefly. None if the options do not fit them."""
    bench, fitted = analysis.bench, analysis.stored_options(ids)
    seconds = _SHARE * bench.options.proof_timeout
    limits = {"proof_timeout": seconds, "pool_timeout": min(2 * seconds, bench.options.pool_timeout)}
    options = structs.replace(
        bench.options, top=analysis.top, clocks=fitted.clocks, resets=fitted.resets, **limits, **changes
    )
    try:
        entries = [entry for entry in analysis.entries if entry.id in ids]
        return analyse(Workbench(options, bench.workers, bench.cache), entries)
    except NotbError:
        return None


def parts_without_conditions(analysis: Analysis, cluster: Cluster) -> list[list[str]]:
    """Empty unless it is shown to fall apart."""
    options = analysis.bench.options
    if not (options.assume or options.compare or options.latency or options.streams):
        return []
    bare = {"assume": [], "compare": [], "latency": 0, "streams": []}
    if len(set(map(analysis.readings[0].shape, cluster.members))) == 1:
        return []
    if not (trial := _trial(analysis, cluster.members, bare)):
        return []
    parts: list[list[str]] = []
    for members in (each.members for each in join(trial)):
        if alike := [part for part in parts if not trial.apart_in_cycles(part[0], members[0])]:
            alike[0] += members
        else:
            parts.append(list(members))
    parts += [[id] for id in trial.refused]
    return parts if len(parts) > 1 else []


def way_out(analysis: Analysis, result: Result) -> WayOut | None:
    """The first guess that would lead to an accept, or else the one that joins the most families."""
    options, best = analysis.bench.options, None
    clusters = result.clusters[:_MOST_CLUSTERS]
    families = {family for cluster in clusters for family in cluster.families}
    if options.latency or options.streams or len(families) <= result.model_count:
        return None
    for changes in _guesses(analysis, clusters):
        found = _proven(analysis, result, changes)
        if found and found.accepts:
            return found
        if found and (best is None or len(found.families) > len(best.families)):
            best = found
    return best


def _guesses(analysis: Analysis, clusters: Sequence[Cluster]) -> Iterator[_Changes]:
    """From the narrowest to the widest. Most pools have no such ports, and no lag survives a simulation."""
    ids, options = [cluster.members[0] for cluster in clusters], analysis.bench.options
    environment = analysis.readings[0].environment(ids[0])
    if len(environment.clocks) != 1:
        return
    gated = {text.partition(":")[0].strip() for text in options.compare}
    compares = [text for text in guessed_compares(clusters[0].ports) if text.partition(":")[0] not in gated]
    judge = LatencyJudge(analysis, ids, _LONGEST_GUESSED_LAG)
    if any(judge.fitting(a, b) for a in ids for b in ids if a != b):
        yield {"latency": _LONGEST_GUESSED_LAG}
    if compares:
        yield {"compare": options.compare + compares, "latency": _LONGEST_GUESSED_LAG}
    if streams := guessed_streams(clusters[0].ports, [*environment.resets, environment.clocks[0].port]):
        yield {"streams": streams}


def _promising(trial: Analysis, a: str, b: str) -> bool:
    """Whether simulation leaves it possible that two designs join. That spares most trials their proofs."""
    judge, reading = LatencyJudge(trial, [a, b], _LONGEST_GUESSED_LAG), trial.readings[0]
    if not judge.comparable(a, b) or not judge.in_cycles(a, b):
        return False
    if not trial.bench.options.streams:
        return judge.fits(a, b, 0) or bool(judge.fitting(a, b) or judge.fitting(b, a))
    job = Job(may_agree, reading.machine(a), reading.machine(b), reading.environment(a))
    return trial.bench.workers.map([job.within(trial.bench.options.elaboration_timeout)])[0] is True


def _proven(analysis: Analysis, result: Result, changes: _Changes) -> WayOut | None:
    """None unless more families then agree than do now, and nothing is switched off."""
    index = {cluster.members[0]: at for at, cluster in enumerate(result.clusters[:_MOST_CLUSTERS])}
    trial = _trial(analysis, list(index), changes)
    if not trial or not any(_promising(trial, *pair) for pair in combinations(trial.admitted, 2)):
        return None
    for cluster in (cluster for cluster in join(trial) if len(cluster.members) > 1):
        joined = frozenset(index[id] for id in cluster.members)
        ranked = merged(result.clusters, joined)
        if cluster.members[0] not in ranked[0].members or len(ranked[0].families) <= result.model_count:
            continue
        if losses_of(trial, cluster.members[0]) != Losses():
            continue
        latency = max(trial.open_timing.latencies[id] for id in cluster.members) if trial.open_timing else 0
        added = {name: changes.get(name, []) for name in _FLAGS}
        added["compare"] = [text for text in added["compare"] if text not in analysis.bench.options.compare]
        flags = [word for name, flag in _FLAGS.items() for text in added[name] for word in (flag, text)]
        return WayOut(
            flags=shlex.join(["--latency", str(latency)] * bool(latency) + flags),
            latency=latency,
            streams=added["streams"],
            compare=added["compare"],
            clusters=sorted(at + 1 for at in joined),
            families=ranked[0].families,
            accepts=meets(rule_of(analysis.bench.options), ranked, analysis.families),
        )
    return None
