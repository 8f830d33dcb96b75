"""Triage and comparison, on workers that stay warm from one pool to the next."""

import time
from collections.abc import Sequence
from typing import Literal, Self

from notb.options import Options
from notb.results import Comparison, Exclusion, Result
from notb.rule import Calibration
from notb.runtime.cache import Cache
from notb.runtime.workers import Workers, core_count
from notb.source.candidate import Candidate
from notb.source.families import lookalike_warnings
from notb.triage.analysis import Analysis
from notb.triage.context import Context
from notb.triage.decision import decide
from notb.triage.entries import Entry, entries_of, fingerprint
from notb.triage.rules import cautions, rule_name, rule_of, vote_share


class Session:
    """The job count, the memory limit and the cache are the session's. All other options are each pool's."""

    def __init__(self, options: Options) -> None:
        self._workers = Workers(options.jobs or min(core_count(), 8), options.memory_limit)
        self._cache = Cache(options.cache)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def analyse(self, entries: Sequence[Entry], options: Options, own_tops: bool = False) -> Analysis:
        """The pool's circuits, before any is proven equivalent to another."""
        return Analysis(Context(options, self._workers, self._cache), entries, own_tops)

    def triage(self, candidates: Sequence[Candidate], options: Options, task: str) -> Result:
        return self.examine(entries_of(candidates, options), options, task)[0]

    def examine(self, entries: Sequence[Entry], options: Options, task: str) -> tuple[Result, Analysis]:
        start = time.monotonic()
        analysis = self.analyse(entries, options)
        clusters = analysis.clusters()
        undecided = analysis.undecided(clusters)
        rule = rule_of(options)
        decision = decide(clusters, undecided, rule, analysis.families, analysis.unsettled())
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
            candidates=analysis.families,
            clusters=clusters,
            excluded=_exclusions(analysis),
            undecided=undecided,
            assumptions=analysis.assumptions(),
            checks=analysis.context.checks,
            warnings=cautions(options, analysis.families) + lookalike_warnings(analysis.families.values()),
            fingerprint=fingerprint(entries, options),
            seconds=round(time.monotonic() - start, 3),
        )
        if analysis.context.disturbed:
            result.warnings.append("a tool crashed or was killed; another run may settle more")
            result.fingerprint = ""
        return result, analysis

    def compare(self, a: Candidate, b: Candidate, options: Options) -> tuple[Comparison, Analysis]:
        start = time.monotonic()
        analysis = self.analyse(entries_of([a, b], options), options, own_tops=True)
        clusters = [] if analysis.refused else analysis.clusters()
        difference = analysis.difference(a.id, b.id) if len(clusters) == 2 else None
        verdicts: list[Literal["excluded", "equivalent", "undecided"]] = [
            "excluded",
            "equivalent",
            "undecided",
        ]
        comparison = Comparison(
            verdict="different" if difference else verdicts[len(clusters)],
            designs=(a.id, b.id),
            difference=difference,
            excluded=_exclusions(analysis),
            unknown_outputs=clusters[0].unknown_outputs if len(clusters) == 1 else [],
            assumptions=analysis.assumptions(),
            checks=analysis.context.checks,
            seconds=round(time.monotonic() - start, 3),
        )
        return comparison, analysis


def _exclusions(analysis: Analysis) -> list[Exclusion]:
    refused = analysis.refused
    return [entry.exclusion(refused[entry.id]) for entry in analysis.entries if entry.id in refused]
