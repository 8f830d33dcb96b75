"""Which rule holds, and whether a dominant cluster meets it. docs/evaluation.md shows how each did."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction

from notb.options import Options
from notb.results import Cluster
from notb.rule import Calibration, Rule, families_text

CALIBRATED = Rule(min_families=2, min_share=0.7)
"""Chosen by the cross-validation in benchmarks/rule_study.py."""


def rule_of(options: Options) -> Rule:
    if isinstance(options.calibration, Calibration):
        return options.calibration.rule
    return CALIBRATED if options.rule == "calibrated" else Rule(min_families=options.min_families or 3)


def rule_name(options: Options) -> str:
    return "calibration" if options.calibration else options.rule or "families"


def meets(rule: Rule, ranked: Sequence[Cluster], families: Mapping[str, str]) -> bool:
    """`families` has the family of each candidate, by id."""
    if not ranked or len(ranked[0].families) < rule.min_families:
        return False
    return not rule.min_share or vote_share(ranked, families) >= rule.min_share


def vote_share(ranked: Sequence[Cluster], families: Mapping[str, str]) -> float:
    """The dominant cluster's part of the vote. Each family has one, split evenly among its answers.

    An excluded answer abstains, and so does a family that has no other.
    """
    if not ranked:
        return 0
    answers = Counter(families[id] for cluster in ranked for id in cluster.members)
    return float(sum(Fraction(1, answers[families[id]]) for id in ranked[0].members) / len(answers))


def cautions(options: Options, families: Mapping[str, str]) -> list[str]:
    """Why the rule does not suit this pool."""
    present, needed = sorted(set(families.values())), rule_of(options).min_families
    found = []
    if len(present) < needed:
        remedy = "lower --min-families" if rule_name(options) == "families" else "use --min-families instead"
        found.append(
            f"the pool has {families_text(len(present))}, so it cannot reach {needed}."
            f" Add families, or {remedy}."
        )
    if isinstance(options.calibration, Calibration) and present != sorted(options.calibration.families):
        found.append(
            f"the precision was measured on {', '.join(options.calibration.families)}, but this pool has"
            f" {', '.join(present)}, so it may not hold here"
        )
    return found
