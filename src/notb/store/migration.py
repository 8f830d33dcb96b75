"""Fills in what folders of the first version did not store."""

from notb.results import Comparison, Result, StoredOptions


def stored_options(outcome: Result | Comparison) -> StoredOptions:
    """The first version stored no `options`, so there they are recovered from the `assumptions`."""
    if outcome.options is not None:
        return outcome.options
    assumed = outcome.assumptions
    return StoredOptions(
        top=assumed.top,
        clocks=[name for name in assumed.clocks if _has_port(outcome, name.partition("[")[0])],
        resets={name: level for name, level in assumed.resets.items() if _has_port(outcome, name)},
        reset_cycles=assumed.reset_cycles,
        params=assumed.swept,
        assume=assumed.assume,
        compare=assumed.compare,
    )


def _has_port(outcome: Result | Comparison, name: str) -> bool:
    """The pool's clocks and resets may include some that only an excluded design has."""
    if isinstance(outcome, Comparison):
        return True
    return any(port.name == name for cluster in outcome.clusters for port in cluster.ports)
