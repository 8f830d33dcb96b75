"""A circuit in plain gates, in the binary AIGER format that ABC reads."""

from notb.circuit.machine import Circuit


def aiger(circuit: Circuit, targets: list[int]) -> bytes:
    """With an output for each target, and a spare input last. Every state bit must start at 0."""
    graph = circuit.graph
    leaves = [*(literal for _, literal in circuit.inputs), -2, *(state.q for state in circuit.states)]
    new = {0: 0} | {leaf >> 1: 2 * index for index, leaf in enumerate(leaves, 1)}
    body = bytearray()
    top = 2 * len(leaves)

    def gate(a: int, b: int) -> int:
        nonlocal top
        top += 2
        for delta in (top - max(a, b), abs(a - b)):
            while delta > 127:
                body.append(delta & 127 | 128)
                delta >>= 7
            body.append(delta)
        return top

    roots = [*(state.next for state in circuit.states), *targets]
    for node in graph.cone(roots, new):
        s, a, b = (
            new[lit >> 1] ^ (lit & 1) for lit in (graph.select[node], graph.high[node], graph.low[node])
        )
        new[node] = gate(gate(s, a) ^ 1, gate(s ^ 1, b) ^ 1) ^ 1 if b else gate(s, a)
    counts = (
        top // 2,
        len(circuit.inputs) + 1,
        len(circuit.states),
        len(targets),
        top // 2 - len(leaves),
    )
    lines = ["aig " + " ".join(map(str, counts)), *(str(new[lit >> 1] ^ (lit & 1)) for lit in roots)]
    return "\n".join(lines).encode() + b"\n" + body
