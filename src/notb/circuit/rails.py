"""Three-valued logic on two rails: a value, and whether it is unknown.

The value rail is the plain two-valued circuit, and means nothing while the unknown rail is high. The unknown
rail folds away outside the fan-out of X sources.
"""

from collections.abc import Callable, Iterable

from notb.circuit.graph import FALSE, LEAF, TRUE, Graph

Tri = tuple[int, int]
X: Tri = (FALSE, TRUE)


def mux(graph: Graph, s: Tri, a: Tri, b: Tri) -> Tri:
    """An unknown condition keeps what both branches agree on."""
    value = graph.mux(s[0], a[0], b[0])
    unknown = graph.mux(s[0], a[1], b[1]) if a[1] != b[1] else a[1]
    if s[1]:
        apart = graph.or_(graph.or_(a[1], b[1]), graph.xor(a[0], b[0]))
        unknown = graph.mux(s[1], apart, unknown)
    return value, unknown


class Rails:
    """Copies a three-valued graph into a two-valued one, on demand."""

    def __init__(self, source: Graph, target: Graph, leaf: Callable[[int], Tri]) -> None:
        self._source, self._target, self._leaf = source, target, leaf
        self._copies: dict[int, Tri] = {0: (FALSE, FALSE)}

    def __call__(self, literal: int) -> Tri:
        if literal >> 1 not in self._copies:
            self.prepare([literal])
        value, unknown = self._copies[literal >> 1]
        return value ^ (literal & 1), unknown

    def prepare(self, literals: Iterable[int]) -> None:
        source, copies = self._source, self._copies
        for node in source.cone(literals, copies):
            if node in copies:
                continue
            s, a, b = source.select[node], source.high[node], source.low[node]
            if s >= 0:
                copies[node] = mux(self._target, self(s), self(a), self(b))
            elif s == LEAF:
                copies[node] = self._leaf(2 * node)
            else:
                self._sum(node - b, [[self(term) for term in column] for column in source.sums[a]])

    def _sum(self, first: int, columns: list[list[Tri]]) -> None:
        """An unknown term spoils its own bit and all above, however the sum was written."""
        bits = self._target.add([[value for value, _ in column] for column in columns])
        unknown = FALSE
        for offset, column in enumerate(columns):
            unknown = self._target.any([unknown, *sorted({x for _, x in column})])
            self._copies[first + offset] = (bits[offset], unknown)
