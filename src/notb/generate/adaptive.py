"""When adaptive sampling stops."""

from notb.results import Result


def to_ask(families: set[str], result: Result) -> set[str]:
    """The families of the next round. None, once the dominant cluster holds them all."""
    settled = result.decision == "accept" and families <= set(result.clusters[0].families)
    return set() if settled else families
