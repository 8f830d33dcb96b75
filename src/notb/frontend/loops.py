"""Loops. Each is unrolled until no value of the signals can make it go on."""

from collections.abc import Callable, Sequence
from itertools import count, product
from typing import Any

from pyslang import ast

from notb.circuit.wordnodes import HIGH, LOW
from notb.frontend.draftgraph import Pending
from notb.frontend.effects import signals_in
from notb.frontend.faults import Fault, Unmodelled
from notb.frontend.operators import truth
from notb.frontend.process import Handlers, Process
from notb.frontend.records import Block

BREAK, CONTINUE = object(), object()
"""What those statements jump to the end of."""
MAX_TURNS = 300_000
"""Of all the loops of one block."""
MAX_OPEN_TURNS = 1024
"""Of one loop whose end depends on a signal."""
_SUSPECT_TURNS = 2048
"""Where a loop that no jump has left is checked for a condition that cannot fail."""
_EAGER_TURNS = 64
"""Up to here, the solver is asked before each turn whether such a loop can go on. Later, ever more seldom."""


def _unroll(process: Process, node: Any, goes_on: Callable[[int], int], steps: Sequence[Any] = ()) -> None:
    """`goes_on` gives the condition for the turn with that number."""
    flow, open_turns = process.flow, 0
    with flow.scope(BREAK):
        for turn in count():
            condition = goes_on(turn)
            flow.either(condition, lambda: None, lambda: flow.jump(BREAK))
            open_turns += condition != HIGH
            due = turn >= _EAGER_TURNS and turn.bit_count() == 1
            if (due or (condition != HIGH and turn < _EAGER_TURNS)) and flow.guard > HIGH:
                flow.guard = flow.guard if process.graph.possible(flow.reached) else LOW
            if flow.guard == LOW:
                return
            _check_bound(process, node, condition, open_turns)
            with flow.scope(CONTINUE):
                process.execute(node.body)
            if flow.guard == LOW:
                return
            for step in steps:
                process.evaluate(step)


def _check_bound(process: Process, node: Any, condition: int, open_turns: int) -> None:
    graph, draft = process.graph, process.draft
    process.turns += 1
    if process.block.delayed and process.block.kind == "initial":
        raise Unmodelled("an initial block that loops after a delay is not modelled")
    if open_turns == 1 and condition != HIGH:
        for word in graph.cone([condition]):
            op, _, _, value = graph.nodes[word]
            if op == Pending.FAULT and not draft.faults[value].hazard:
                raise Unmodelled(draft.faults[value])
    if open_turns > MAX_OPEN_TURNS + 1:
        raise Unmodelled(f"this loop can take more than {MAX_OPEN_TURNS:,} turns: give it a constant bound")
    if process.turns > MAX_TURNS:
        reason = f"the loops of this block take more than {MAX_TURNS:,} turns"
        raise Unmodelled(Fault(reason, draft.place(node), kind="limit"))


def _for(process: Process, node: Any) -> None:
    for initializer in node.initializers:
        process.evaluate(initializer)
    stop = node.stopExpr

    def goes_on(turn: int) -> int:
        condition = HIGH if stop is None else truth(process, stop)
        if (
            turn == _SUSPECT_TURNS
            and condition == process.flow.guard == HIGH
            and _always_holds(process, stop)
        ):
            raise Unmodelled("this loop never ends: its counter is too narrow to fail its condition")
        return condition

    _unroll(process, node, goes_on, list(node.steps))


def _always_holds(process: Process, condition: Any) -> bool:
    """As `i <= 3` does for two bits. A process of its own knows nothing of the counter's value."""
    if condition is None or not signals_in(condition) or process.draft.effects(condition).written:
        return False
    fresh = process.sibling(Block("continuous", process.block.place))
    return not process.graph.possible(process.graph.not_(truth(fresh, condition)))


def _while(process: Process, node: Any) -> None:
    _unroll(process, node, lambda _: truth(process, node.cond))


def _do_while(process: Process, node: Any) -> None:
    _unroll(process, node, lambda turn: truth(process, node.cond) if turn else HIGH)


def _forever(process: Process, node: Any) -> None:
    _unroll(process, node, lambda _: HIGH)


def _repeat(process: Process, node: Any) -> None:
    if not node.count.type.isIntegral:
        raise Unmodelled("repeat of a real number is not modelled")
    graph, times = process.graph, process.evaluate(node.count)
    width = max(graph.width(times), 32) + 1
    times = graph.resize(times, width, node.count.type.isSigned)
    _unroll(process, node, lambda turn: graph.less(graph.constant(turn, width), times, signed=True))


def _foreach(process: Process, node: Any) -> None:
    dimensions = [dimension for dimension in node.loopDims if dimension.loopVar is not None]
    if any(dimension.range is None for dimension in dimensions):
        raise Unmodelled("foreach over an array with no fixed size is not modelled")
    counters = [process.declare(dimension.loopVar) for dimension in dimensions]
    turns = product(*(_left_to_right(dimension.range) for dimension in dimensions))

    def goes_on(_: int) -> int:
        indices = next(turns, None)
        for counter, index in zip(counters, indices or (), strict=False):
            process.write(counter, process.graph.constant(index, counter.width), counter.variable.place)
        return int(indices is not None)

    _unroll(process, node, goes_on)


def _left_to_right(bounds: Any) -> range:
    ascending = range(bounds.lower, bounds.upper + 1)
    return ascending if bounds.left <= bounds.right else ascending[::-1]


HANDLERS: Handlers = {
    ast.ForLoopStatement: _for,
    ast.WhileLoopStatement: _while,
    ast.DoWhileLoopStatement: _do_while,
    ast.ForeverLoopStatement: _forever,
    ast.RepeatLoopStatement: _repeat,
    ast.ForeachLoopStatement: _foreach,
}
