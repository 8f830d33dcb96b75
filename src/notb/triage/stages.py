"""The triage of one pool, as its stages: elaborate, vote, split, prove and decide."""

import time
from collections.abc import Callable, Sequence
from itertools import product
from typing import Literal, NamedTuple

from msgspec import structs

from notb.circuit.netlist import Netlist
from notb.errors import Missing, NotbError, Refusal
from notb.frontend.names import check_names
from notb.results import Cluster, Comparison, Result
from notb.rule import Calibration
from notb.source.families import lookalike_warnings
from notb.text import plural
from notb.triage.admission import admit
from notb.triage.analysis import Analysis
from notb.triage.clocking import infer_clocking
from notb.triage.decision import apply_rule, rank
from notb.triage.elaboration import elaborate_all
from notb.triage.entries import Entry, fingerprint
from notb.triage.open_timing import loosen
from notb.triage.pairing import pair_boxes
from notb.triage.partition import Partition
from notb.triage.rules import cautions, rule_name, rule_of, vote_share
from notb.triage.set_up import check_set_up
from notb.triage.tops import choose_tops
from notb.triage.undecided import partial_proof
from notb.triage.unknown_values import equal_for_all_unknowns
from notb.triage.workbench import Workbench, progress

_KEPT_FOR_TWO_VALUES = 0.25
"""The part of the pool's time that two-valued proofs have, even if other proofs used all of it."""
Screen = Callable[[Analysis], None]
"""May exclude further candidates, before any is proven equivalent to another."""


class Elaborated(NamedTuple):
    """The designs at one choice of parameter values, by id."""

    params: dict[str, str]
    designs: dict[str, Netlist]


def examine(
    bench: Workbench, entries: Sequence[Entry], task: str, screen: Screen | None = None
) -> tuple[Result, Analysis]:
    """Triages a pool."""
    start = time.monotonic()
    analysis = analyse(bench, entries)
    if screen:
        screen(analysis)
    clusters = prove(analysis)
    result = decide(analysis, clusters, task)
    if result.open and result.undecided and not analysis.open_timing:
        result.partial = partial_proof(analysis, result.undecided[0])
    result.seconds = round(time.monotonic() - start, 3)
    return result, analysis


def analyse(bench: Workbench, entries: Sequence[Entry], own_tops: bool = False) -> Analysis:
    """The stages before any proof of equivalence. They are all that explaining a stored result needs."""
    analysis = Analysis(bench, entries)
    progress.info("Reading %d %s", len(entries), plural("design", len(entries)))
    choices = elaborate(analysis, own_tops)
    vote(analysis, choices)
    progress.info("Simulating")
    split(analysis, choices)
    return analysis


def elaborate(analysis: Analysis, own_tops: bool) -> list[Elaborated]:
    """Reads every candidate at every choice of parameter values. One refusal excludes it from all."""
    bench, options = analysis.bench, analysis.bench.options
    check_names(options.top, options.params)
    tops = choose_tops(bench, analysis.entries, own_tops)
    analysis.top, analysis.tops = tops.common, tops.by_id
    analysis.notes += tops.notes
    outcomes = []
    for values in product(*options.params.values()):
        params = dict(zip(options.params, values, strict=True))
        found = elaborate_all(bench, analysis.entries, tops.by_id, params)
        analysis.refuse({id: why for id, why in found.items() if isinstance(why, Refusal)}, params)
        designs = {id: design for id, design in found.items() if isinstance(design, Netlist)}
        found = pair_boxes(analysis, designs)
        analysis.refuse({id: why for id, why in found.items() if isinstance(why, Refusal)}, params)
        outcomes.append((params, found))
    _check_parameters(analysis)
    if not own_tops:  # a comparison shows why each design is excluded, and exits with 2 as well
        check_set_up(analysis.entries, analysis.refused)
    return [
        Elaborated(
            params, {id: design for id in analysis.admitted if isinstance(design := found[id], Netlist)}
        )
        for params, found in outcomes
    ]


def _check_parameters(analysis: Analysis) -> None:
    """A parameter that no legal design has is the user's mistake, and not the candidates'."""
    legal = [why for why in analysis.refused.values() if why.kind != "invalid"]
    if analysis.admitted or not legal:
        return
    for name in analysis.bench.options.params:
        if all(why.missing == Missing("parameter", name) for why in legal):
            raise NotbError(f"no design has a parameter {name} to set", "options")


def vote(analysis: Analysis, choices: Sequence[Elaborated]) -> None:
    """Settles the clocks and resets of the whole pool."""
    voters = [(analysis.families[id], design) for each in choices for id, design in each.designs.items()]
    analysis.clocking = infer_clocking(voters, analysis.bench.options)


def split(analysis: Analysis, choices: Sequence[Elaborated]) -> None:
    """Builds and simulates the machines of each reading, which tells most of the different ones apart."""
    for loads_follow in (False, True):
        for params, designs in choices:
            if not loads_follow or any(design.loads_signals for design in designs.values()):
                analysis.partitions.append(admit(analysis, params, designs, loads_follow))
    count = len(analysis.entries)
    analysis.bench.checks.naive = count * (count - 1) // 2


def prove(analysis: Analysis) -> list[Cluster]:
    """The clusters, each with its difference from the dominant one."""
    clusters = join(analysis)
    for cluster in clusters:
        _describe(analysis, cluster, clusters[0])
    for cluster in clusters[1:]:
        cluster.difference = analysis.difference(clusters[0].members[0], cluster.members[0])
    return clusters


def join(analysis: Analysis) -> list[Cluster]:
    """Joins the candidates that are proven equivalent in every reading. The dominant cluster comes first."""
    bench, families = analysis.bench, {id: analysis.families[id] for id in analysis.admitted}
    for partition in analysis.partitions:
        partition.prove(families)
    bench.spent = min(bench.spent, (1 - _KEPT_FOR_TWO_VALUES) * bench.options.pool_timeout)
    for partition in analysis.partitions:
        partition.prove_without_x(families)
    alike = analysis.alike(families, Partition.label)
    if bench.options.latency or bench.options.streams:
        alike = loosen(analysis, alike)
    return rank(Cluster(members=ids, families=sorted({families[id] for id in ids})) for ids in alike)


def _describe(analysis: Analysis, cluster: Cluster, dominant: Cluster) -> None:
    first = cluster.members[0]
    cluster.ports = analysis.readings[0].designs[first].own_ports
    unknown = [each.unknown_outputs(first, search=cluster is dominant) for each in analysis.partitions]
    seen = {name for each in unknown for name in each.seen}
    cluster.unknown_outputs = sorted(seen)
    cluster.unproven_outputs = sorted({name for each in unknown for name in each.unproven} - seen)
    if analysis.open_timing and analysis.bench.options.latency:
        cluster.latencies = {id: analysis.open_timing.latencies[id] for id in cluster.members}


def decide(analysis: Analysis, clusters: list[Cluster], task: str) -> Result:
    """Accepts the dominant cluster, or defers."""
    bench, options = analysis.bench, analysis.bench.options
    undecided, rule = analysis.undecided(clusters), rule_of(options)
    decision = apply_rule(clusters, undecided, rule, analysis.families, analysis.unfinished)
    result = Result(
        task=task,
        decision="accept" if decision.accept else "defer",
        reason=decision.reason,
        rule=rule_name(options),
        min_families=rule.min_families,
        min_share=rule.min_share,
        calibration=options.calibration if isinstance(options.calibration, Calibration) else None,
        vote_share=vote_share(clusters, analysis.families),
        model_count=len(clusters[0].families) if clusters else 0,
        selected=clusters[0].members[0] if decision.accept else None,
        open=decision.open,
        obstacle=bench.obstacle,
        candidates=analysis.families,
        clusters=clusters,
        excluded=analysis.exclusions(),
        undecided=undecided,
        assumptions=analysis.assumptions(),
        options=analysis.stored_options(analysis.admitted),
        checks=bench.checks,
        warnings=cautions(options, analysis.families) + lookalike_warnings(analysis.families.values()),
        fingerprint=fingerprint(analysis.entries, options),
        seconds=0,
    )
    result.warnings += analysis.warnings
    if bench.obstacle == "crash":
        result.warnings.append("a tool crashed or was killed; another run may settle more")
        result.fingerprint = ""
    return result


def _joined(clusters: list[Cluster]) -> Cluster:
    unknown = {name for cluster in clusters for name in cluster.unknown_outputs}
    unproven = {name for cluster in clusters for name in cluster.unproven_outputs} - unknown
    return structs.replace(clusters[0], unknown_outputs=sorted(unknown), unproven_outputs=sorted(unproven))


def compare(bench: Workbench, entries: Sequence[Entry], ids: tuple[str, str]) -> tuple[Comparison, Analysis]:
    """The same stages for two designs, with a verdict in place of the decision. `ids` gives their order."""
    start = time.monotonic()
    analysis = analyse(bench, entries, own_tops=True)
    clusters = [] if analysis.refused else join(analysis)
    difference = analysis.difference(*ids) if len(clusters) == 2 else None
    if len(clusters) == 1 or (difference and equal_for_all_unknowns(analysis, difference)):
        for cluster in clusters:  # only equivalent designs are worth a search for unknown outputs
            _describe(analysis, cluster, clusters[0])
        clusters, difference = [_joined(clusters)], None
    verdict: Literal["equivalent", "different", "undecided", "excluded"] = "excluded"
    if not analysis.refused:
        verdict = "equivalent" if len(clusters) == 1 else "different" if difference else "undecided"
    comparison = Comparison(
        verdict=verdict,
        designs=ids,
        difference=difference,
        excluded=analysis.exclusions(),
        warnings=analysis.warnings,
        obstacle=bench.obstacle,
        assumptions=analysis.assumptions(),
        options=analysis.stored_options(analysis.admitted),
        checks=bench.checks,
        seconds=0,
    )
    if verdict == "undecided" and not analysis.open_timing:
        comparison.partial = partial_proof(analysis, ids)
    comparison.seconds = round(time.monotonic() - start, 3)
    if verdict == "equivalent":
        comparison.latencies = clusters[0].latencies
        comparison.unknown_outputs = clusters[0].unknown_outputs
        comparison.unproven_outputs = clusters[0].unproven_outputs
    return comparison, analysis
