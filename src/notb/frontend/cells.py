"""The meaning of Yosys's word-level operators, as its cell library defines them."""

from collections.abc import Callable
from functools import reduce

from notb.circuit import words
from notb.circuit.graph import FALSE, TRUE, Graph, check_size
from notb.circuit.words import Word
from notb.errors import Refusal
from notb.frontend.netlist import Cell

BITWISE: dict[str, Callable[[Graph, int, int], int]] = {
    "$not": lambda _, a, __: a ^ 1,
    "$and": Graph.and_,
    "$or": Graph.or_,
    "$xor": Graph.xor,
    "$xnor": lambda graph, a, b: graph.xor(a, b) ^ 1,
}
MODULAR: dict[str, Callable[[Graph, Word, Word], Word]] = {
    "$add": words.add,
    "$sub": words.subtract,
    "$mul": words.multiply,
    "$neg": lambda graph, a, _: words.negate(graph, a),
}
"""Their low bits depend on the operands' low bits alone."""
_LOGIC: dict[str, Callable[[Graph, Word, Word], int]] = {
    "$reduce_and": lambda graph, a, _: graph.all(a),
    "$reduce_or": lambda graph, a, _: graph.any(a),
    "$reduce_bool": lambda graph, a, _: graph.any(a),
    "$reduce_xor": lambda graph, a, _: reduce(graph.xor, a, FALSE),
    "$reduce_xnor": lambda graph, a, _: reduce(graph.xor, a, TRUE),
    "$logic_not": lambda graph, a, _: graph.any(a) ^ 1,
    "$logic_and": lambda graph, a, b: graph.and_(graph.any(a), graph.any(b)),
    "$logic_or": lambda graph, a, b: graph.or_(graph.any(a), graph.any(b)),
}
# Hardware has no X to compare, so === is ==.
_RELATIONS: dict[str, Callable[[Graph, Word, Word, bool], int]] = {
    "$eq": lambda graph, a, b, _: words.equal(graph, a, b),
    "$eqx": lambda graph, a, b, _: words.equal(graph, a, b),
    "$ne": lambda graph, a, b, _: words.equal(graph, a, b) ^ 1,
    "$nex": lambda graph, a, b, _: words.equal(graph, a, b) ^ 1,
    "$lt": words.less,
    "$gt": lambda graph, a, b, signed: words.less(graph, b, a, signed),
    "$le": lambda graph, a, b, signed: words.less(graph, b, a, signed) ^ 1,
    "$ge": lambda graph, a, b, signed: words.less(graph, a, b, signed) ^ 1,
}
_SHIFTS = ("$shl", "$sshl", "$shr", "$sshr", "$shift", "$shiftx")


def is_signed(cell: Cell) -> bool:
    return bool(cell.params.get("A_SIGNED") and cell.params.get("B_SIGNED", 1))


def operate(graph: Graph, cell: Cell, a: Word, b: Word) -> Word:
    """A cell that needs whole words. The result is yet to be cut or zero-extended to the output's width."""
    kind, signed = cell.kind, is_signed(cell)
    if kind in _LOGIC:
        return [_LOGIC[kind](graph, a, b)]
    if kind in _RELATIONS:
        width = max(len(a), len(b))
        return [
            _RELATIONS[kind](graph, words.resize(a, width, signed), words.resize(b, width, signed), signed)
        ]
    if kind in _SHIFTS:
        return _shift(graph, cell, a, b)
    if kind in ("$div", "$mod"):
        width = max(len(a), len(b), len(cell.output))
        results = words.divide(graph, words.resize(a, width, signed), words.resize(b, width, signed), signed)
        nonzero = graph.any(b)
        return [graph.mux(nonzero, bit, graph.leaf()) for bit in results[kind == "$mod"]]
    if kind == "$pow":
        return _power(graph, cell, a, b)
    if kind == "$demux":
        check_size(1 << min(len(b), 32))
        hits = [TRUE]
        for bit in b:
            hits = [graph.and_(hit, bit ^ flip) for flip in (1, 0) for hit in hits]
        return [graph.and_(hit, bit) for hit in hits for bit in a]
    raise Refusal("unsupported", f"the cell {kind} is not modelled", cell.line)


def _shift(graph: Graph, cell: Cell, a: Word, amount: Word) -> Word:
    kind, width = cell.kind, max(len(a), len(cell.output))
    signed = bool(cell.params.get("A_SIGNED"))
    if kind == "$shiftx":
        a = a + [graph.leaf() for _ in range(width - len(a))]
    a = words.resize(a, width, signed)
    padding = a[-1] if kind == "$sshr" and signed else FALSE
    fill = graph.leaf if kind == "$shiftx" else lambda: padding
    moved = words.shift(graph, a, amount, fill, left=kind in ("$shl", "$sshl"))
    if kind in ("$shift", "$shiftx") and cell.params.get("B_SIGNED") and amount[-1] != FALSE:
        # Shift left by one, then by the inverse: no adder, so that constant bits stay constant.
        back = words.shift(graph, [fill(), *a[:-1]], [bit ^ 1 for bit in amount[:-1]], fill, left=True)
        moved = [graph.mux(amount[-1], p, q) for p, q in zip(back, moved, strict=True)]
    return moved


def _power(graph: Graph, cell: Cell, base: Word, exponent: Word) -> Word:
    signed = bool(cell.params.get("A_SIGNED"))
    width = max(len(base), len(cell.output), 2)
    base, one = words.resize(base, width, signed), words.constant(1, width)
    negative = exponent[-1] if cell.params.get("B_SIGNED") else FALSE
    result, square = one, base
    for index, bit in enumerate(words.trim(exponent)):
        square = words.multiply(graph, square, square) if index else square
        if bit != FALSE:
            product = words.multiply(graph, result, square)
            result = [graph.mux(bit, p, q) for p, q in zip(product, result, strict=True)]
    if negative == FALSE:
        return result
    # To a negative power: 1 and -1 keep their size, zero gives X, and all else rounds to zero.
    unit = graph.or_(words.equal(graph, base, one), graph.all(base) if signed else FALSE)
    inverse = [graph.mux(graph.any(base), graph.and_(unit, bit), graph.leaf()) for bit in result]
    return [graph.mux(negative, p, q) for p, q in zip(inverse, result, strict=True)]
